//! A function in the WebAssembly text format.

use super::Line;
use super::margin::Margin;
use crate::{Error, Original};
use std::collections::HashMap;
use wasm_encoder::{CodeSection, RawSection, SectionId};
use wasm_tally_module::internal::{Binary, CoreModule};
use wasm_tally_profile::{MethodProfile, Offset};

/// Deeper code is not indented further, since a `switch` can nest hundreds of blocks.
const MAX_INDENT: usize = 32;

/// Lines of text, each with the offset that it stands for.
pub(super) type Text = Vec<(Offset, String)>;

pub(super) fn list(margin: &Margin<'_>, original: &Original<'_>, text: &Text) -> Vec<Line> {
    let operators = original.operators(margin.method);
    let mut position = None;
    let line = |(offset, text): &(Offset, String)| {
        let operator = operators
            .binary_search_by_key(offset, |&(offset, _)| offset)
            .ok()
            .map(|found| operators[found]);
        let mut notes = margin.notes(*offset);
        if let found @ Some(_) =
            original.short_position(*offset).filter(|found| Some(found) != position.as_ref())
        {
            notes.extend(found.clone());
            position = found;
        }
        let count =
            operator.filter(|&(_, is_counted)| is_counted).and_then(|_| margin.count(*offset));
        Line {
            label: offset.to_string(),
            text: text.clone(),
            count,
            amounts: margin.amounts(*offset).to_vec(),
            notes,
        }
    };
    text.iter().map(line).collect()
}

/// Returns the text of each of `methods`.
pub(super) fn print(
    original: &Original<'_>,
    methods: &[&MethodProfile],
) -> Result<Vec<Text>, Error> {
    let mut texts: HashMap<usize, Text> =
        methods.iter().map(|method| (method.body().start.as_usize(), Text::new())).collect();
    for module in &original.binary.modules {
        if module.bodies.iter().any(|body| texts.contains_key(&body.start)) {
            print_module(module, &mut texts)?;
        }
    }
    Ok(methods.iter().map(|method| texts[&method.body().start.as_usize()].clone()).collect())
}

/// Fills in `texts`, whose keys are where bodies start. wasmprinter prints only whole modules, so
/// it is given one in which all other bodies are empty.
fn print_module(module: &CoreModule<'_>, texts: &mut HashMap<usize, Text>) -> Result<(), Error> {
    const EMPTY_BODY: &[u8] = &[0, 0x0b];
    let mut reduced = wasm_encoder::Module::new();
    for section in &module.sections {
        let is_needed = section
            .custom
            .as_ref()
            .map_or(section.id != SectionId::Data as u8, |custom| custom.name() == "name");
        if section.id == SectionId::Code as u8 {
            let mut code = CodeSection::new();
            for body in &module.bodies {
                code.raw(if texts.contains_key(&body.start) {
                    &module.file[body.clone()]
                } else {
                    EMPTY_BODY
                });
            }
            reduced.section(&code);
        } else if is_needed {
            reduced.section(&RawSection {
                id: section.id,
                data: &module.file[section.contents.clone()],
            });
        }
    }
    let (reduced, mut storage) = (reduced.finish(), String::new());
    let bodies = Binary::parse(&reduced)?.modules.swap_remove(0).bodies;
    let lines = wasmprinter::Config::new().offsets_and_lines(&reduced, &mut storage);
    for (offset, line) in
        lines.map_err(|error| Error::Missing(format!("the module cannot be printed: {error}")))?
    {
        let Some(offset) = offset else { continue };
        let position = bodies.partition_point(|body| body.end <= offset);
        let body = bodies
            .get(position)
            .filter(|body| body.contains(&offset))
            .zip(module.bodies.get(position));
        if let Some((moved, body)) = body
            && let Some(text) = texts.get_mut(&body.start)
        {
            let indent = (line.len() - line.trim_start().len()).saturating_sub(2).min(MAX_INDENT);
            text.push((
                Offset::at(offset - moved.start + body.start),
                format!("{:indent$}{}", "", line.trim()),
            ));
        }
    }
    Ok(())
}
