//! A function in the WebAssembly text format.

use super::line::Line;
use super::margin::Margin;
use crate::{Error, Original};
use std::collections::HashMap;
use wasm_encoder::{CodeSection, RawSection, SectionId};
use wasm_tally_module::{Binary, CoreModule};
use wasm_tally_profile::{MethodProfile, ModuleIndex, Offset};

/// Deeper code is not indented further, since a `switch` can nest hundreds of blocks.
const MAX_INDENT: usize = 32;

/// Lines of text, each with the offset that it stands for.
pub(crate) type Text = Vec<(Offset, String)>;

pub(super) fn list(margin: &Margin<'_>, original: &Original<'_>, text: &Text) -> Vec<Line> {
    let operators = original.operators(margin.method);
    let mut position = None;
    let line = |(offset, text): &(Offset, String)| {
        let operator = operators
            .binary_search_by_key(offset, |&(offset, _)| offset)
            .ok()
            .map(|found| operators[found]);
        let mut notes = margin.notes(*offset);
        if let found @ Some(_) = original
            .short_position(margin.method.module(), *offset)
            .filter(|found| Some(found) != position.as_ref())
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
            ..Line::default()
        }
    };
    text.iter().map(line).collect()
}

/// Returns the text of each of `methods`. One that cannot be printed gets a line that says why.
pub(crate) fn print(
    modules: &[(ModuleIndex, &CoreModule<'_>)],
    methods: &[&MethodProfile],
) -> Vec<Text> {
    let mut texts = HashMap::<_, HashMap<_, _>>::new();
    for &(index, module) in modules {
        let starts = methods
            .iter()
            .filter(|method| method.module() == index)
            .map(|method| method.body().start.as_usize());
        print_what_can_be(module, &Vec::from_iter(starts), texts.entry(index).or_default());
    }
    let text = |method: &&MethodProfile| {
        texts.get_mut(&method.module())?.remove(&method.body().start.as_usize())
    };
    methods.iter().map(text).map(Option::unwrap_or_default).collect()
}

/// Prints the bodies at `starts`. If that fails, it finds those that are at fault by halving.
fn print_what_can_be(module: &CoreModule<'_>, starts: &[usize], texts: &mut HashMap<usize, Text>) {
    if starts.is_empty() {
        return;
    }
    match print_bodies(module, starts) {
        Ok(printed) => texts.extend(printed),
        Err(_) if starts.len() > 1 && print_bodies(module, &[]).is_ok() => {
            let (first, second) = starts.split_at(starts.len() / 2);
            print_what_can_be(module, first, texts);
            print_what_can_be(module, second, texts);
        }
        Err(error) => {
            let excuse = |&start: &usize| {
                (start, vec![(Offset::at(start), format!("(it cannot be listed: {error})"))])
            };
            texts.extend(starts.iter().map(excuse));
        }
    }
}

/// Returns the text of the bodies at `starts`. wasmprinter prints only whole modules, so it is
/// given one with no data, in which all other bodies are empty.
fn print_bodies(module: &CoreModule<'_>, starts: &[usize]) -> Result<HashMap<usize, Text>, Error> {
    const DATA: [SectionId; 2] = [SectionId::Data, SectionId::DataCount];
    const EMPTY_BODY: &[u8] = &[0, 0x0b];
    let mut texts: HashMap<_, _> = starts.iter().map(|&start| (start, Text::new())).collect();
    let mut reduced = wasm_encoder::Module::new();
    for section in &module.sections {
        let is_needed = section
            .custom
            .as_ref()
            .map_or(!DATA.map(u8::from).contains(&section.id), |custom| custom.name() == "name");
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
    for (offset, line) in lines.map_err(|error| Error::Missing(error.to_string()))? {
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
                " ".repeat(indent) + line.trim(),
            ));
        }
    }
    Ok(texts)
}
