//! Writes the module again with further imports, which move every function that it defines.

use crate::Error;
use crate::edit::metadata::{self, BRANCH_HINT};
use crate::edit::{Appendix, BodyEditor, EditedBody, ModuleWriter, branch_hints};
use crate::emit::Additions;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    ElementSection, Elements, ExportSection, GlobalSection, StartSection, TableSection,
};
use wasm_tally_module::CoreModule;
use wasm_tally_plan::PLAN_SECTION;
use wasmparser::{CustomSectionReader, KnownCustom, Operator, Parser, Payload};

pub(super) struct Renumbering<'a> {
    pub module: &'a CoreModule<'a>,
    pub added_imports: u32,
    /// The functions that take the place of some imports.
    pub replaced: HashMap<u32, u32>,
    /// The function to call before each `unreachable` of the guest.
    pub abort: u32,
}

/// Gives the new index of each function.
struct Mapping<F>(F);

impl<F: Fn(u32) -> u32> Reencode for Mapping<F> {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Result<u32, reencode::Error> {
        Ok(self.0(function))
    }
}

impl Renumbering<'_> {
    /// Writes all but the plan. The `additions` have all the exports, and the first `guest_bodies` are no helpers.
    pub fn write(
        &self,
        mut additions: Additions<'_>,
        guest_bodies: usize,
    ) -> Result<ModuleWriter, Error> {
        let edit = |position| self.edit_body(position, position < guest_bodies);
        let edited: Vec<_> =
            (0..self.module.bodies.len()).into_par_iter().map(edit).collect::<Result<_, _>>()?;
        let (bodies, referenced): (Vec<_>, Vec<_>) = edited.into_iter().unzip();
        // An export may have been all that declared a function for `ref.func`.
        let referenced = BTreeSet::from_iter(referenced.into_iter().flatten());
        if !referenced.is_empty() {
            additions.elements().declared(Elements::Functions(referenced.into_iter().collect()));
        }
        let mut appendix = additions.finish();
        appendix.elements_lead = false;
        self.replace_sections(&mut appendix).expect("the module is valid");

        let hints = branch_hints(self.module, &bodies).and_then(|hints| self.move_hints(&hints));
        let code: Vec<&[u8]> = bodies.iter().map(|body| body.code.as_slice()).collect();
        let custom = |section: &CustomSectionReader<'_>| self.custom_section(section);
        Ok(ModuleWriter::write(self.module, &code, &appendix, hints.as_deref(), custom)?)
    }

    fn moved(&self, function: u32) -> u32 {
        let is_defined = function >= self.module.imported_function_count();
        function + if is_defined { self.added_imports } else { 0 }
    }

    /// Returns what is used in place of `function`.
    fn target(&self, function: u32) -> u32 {
        self.replaced.get(&function).copied().unwrap_or(self.moved(function))
    }

    /// Also returns the functions that the body takes references to.
    fn edit_body(&self, position: usize, is_guest: bool) -> Result<(EditedBody, Vec<u32>), Error> {
        let body = self.module.body(position);
        let mut editor = BodyEditor::new(self.module.file, body.range());
        let (mut operators, mut referenced) = (body.get_operators_reader()?, Vec::new());
        while !operators.eof() {
            let (operator, at) = operators.read_with_offset()?;
            let span = at..operators.original_position();
            match operator {
                Operator::Call { function_index } => {
                    editor.replace(span, |code| _ = code.call(self.target(function_index)));
                }
                Operator::ReturnCall { function_index } => {
                    editor.replace(span, |code| _ = code.return_call(self.target(function_index)));
                }
                Operator::RefFunc { function_index } => {
                    referenced.push(self.target(function_index));
                    editor.replace(span, |code| _ = code.ref_func(self.target(function_index)));
                }
                Operator::Unreachable if is_guest => {
                    editor.insert(at, |code| _ = code.call(self.abort))
                }
                _ => {}
            }
        }
        Ok((editor.finish(), referenced))
    }

    /// Replaces the sections that can name a function, other than the code.
    fn replace_sections(&self, appendix: &mut Appendix) -> Result<(), reencode::Error> {
        let mut mapping = Mapping(|function| self.target(function));
        for payload in Parser::new(0).parse_all(self.module.file) {
            match payload? {
                Payload::TableSection(old) => {
                    let mut tables = TableSection::new();
                    mapping.parse_table_section(&mut tables, old)?;
                    appendix.replace(&tables);
                }
                Payload::GlobalSection(old) => {
                    let mut globals = GlobalSection::new();
                    mapping.parse_global_section(&mut globals, old)?;
                    appendix.replace(&globals);
                }
                Payload::ElementSection(old) => {
                    let mut elements = ElementSection::new();
                    mapping.parse_element_section(&mut elements, old)?;
                    appendix.replace(&elements);
                }
                Payload::ExportSection(_) => appendix.replace(&ExportSection::new()),
                Payload::StartSection { func, .. } => {
                    appendix.replace(&StartSection { function_index: self.target(func) });
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn move_hints(&self, data: &[u8]) -> Option<Vec<u8>> {
        let hints = metadata::decode(BRANCH_HINT, data)?.into_iter();
        let moved = hints.map(|((function, offset), hint)| ((self.moved(function), offset), hint));
        Some(metadata::encode(BRANCH_HINT, &moved.collect()))
    }

    /// Damaged names cannot be moved, and other hints than those of branches may hold indices, so they go.
    fn custom_section(&self, section: &CustomSectionReader<'_>) -> Option<Vec<u8>> {
        if let KnownCustom::Name(names) = section.as_known() {
            let names = Mapping(|function| self.moved(function)).custom_name_section(names).ok()?;
            return Some(names.as_custom().data.into_owned());
        }
        let is_stale =
            section.name() == PLAN_SECTION || section.name().starts_with(metadata::PREFIX);
        (!is_stale).then(|| section.data().to_vec())
    }
}
