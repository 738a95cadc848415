//! Temporary variables for probes.

use super::additions::Additions;
use super::records::PathFrame;
use crate::edit::BodyEditor;
use wasm_encoder::{Encode, InstructionSink, ValType};
use wasmparser::FunctionBody;

const MAX_LOCALS: u32 = 50_000;

#[derive(Clone, Copy)]
pub(crate) enum Variable {
    Local(u32),
    /// For a function at the limit on locals. No original code runs while one is in use.
    Global(u32),
}

impl Variable {
    pub fn get(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_get(index),
            Self::Global(index) => code.global_get(index),
        };
    }

    pub fn set(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_set(index),
            Self::Global(index) => code.global_set(index),
        };
    }

    pub fn tee(self, code: &mut InstructionSink<'_>) {
        match self {
            Self::Local(index) => code.local_tee(index),
            Self::Global(index) => code.global_set(index).global_get(index),
        };
    }
}

/// The locals that one function's probes ask for.
pub(crate) struct Locals {
    /// The number of parameters and locals so far.
    count: u32,
    groups: Vec<(u32, ValType)>,
    needs_words: bool,
    /// Whether the function's loops nest too deeply for inline arithmetic.
    pub has_deep_loops: bool,
    /// Those of the call paths' probe, which later probes add to as well.
    pub frame: Option<PathFrame>,
}

impl Locals {
    /// Begins with the function's own `count` parameters and locals.
    pub fn new(count: u32, has_deep_loops: bool) -> Self {
        Self { count, groups: Vec::new(), needs_words: false, has_deep_loops, frame: None }
    }

    /// Adds two globals to stand in for words, if a function with `count` locals may need them.
    pub fn append_spare_words(additions: &mut Additions<'_>, count: u32) -> Option<[u32; 2]> {
        (count + 2 > MAX_LOCALS).then(|| [(); 2].map(|()| additions.variable(ValType::I32)))
    }

    /// Returns the number of parameters and locals so far.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Adds a local, and returns its index.
    pub fn add(&mut self, ty: ValType) -> u32 {
        self.groups.push((1, ty));
        self.count += 1;
        self.count - 1
    }

    /// Asks for the two `i32` words that all probes share.
    pub fn use_words(&mut self) {
        self.needs_words = true;
    }

    /// Declares the locals and returns the words, unless there is no room.
    pub fn declare(
        mut self,
        spare_words: Option<[u32; 2]>,
        body: &FunctionBody<'_>,
        editor: &mut BodyEditor<'_>,
    ) -> wasmparser::Result<Option<[Variable; 2]>> {
        let words = match spare_words {
            _ if self.count + 2 <= MAX_LOCALS => {
                self.groups.extend(self.needs_words.then_some((2, ValType::I32)));
                [self.count, self.count + 1].map(Variable::Local)
            }
            Some(globals) if self.count <= MAX_LOCALS => globals.map(Variable::Global),
            _ => return Ok(None),
        };
        if !self.groups.is_empty() {
            let declarations = body.get_locals_reader()?;
            let count = declarations.get_count() + self.groups.len() as u32;
            editor.splice(body.range().start..declarations.original_position(), |code| {
                count.encode(code)
            });
            let end = body.get_operators_reader()?.original_position();
            editor.splice(end..end, |code| {
                for (count, ty) in self.groups {
                    count.encode(code);
                    ty.encode(code);
                }
            });
        }
        Ok(Some(words))
    }
}
