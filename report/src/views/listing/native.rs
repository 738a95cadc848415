//! A function as the machine code that was sampled.

use super::line::Line;
use super::margin::Margin;
use super::wasm::Text;
use crate::Original;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use wasm_tally_profile::{
    CodeSpan, CompiledFunction, FunctionId, Metric, MetricCursor, NativeOffset, Profile, Samples,
};

/// The machine code that a profile holds.
pub(super) struct Compilations<'a> {
    cursors: Vec<MetricCursor<'a>>,
    /// Each with the position of its cursor.
    functions: HashMap<FunctionId, Vec<(usize, &'a CompiledFunction)>>,
}

impl<'a> Compilations<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let cursors: Vec<_> = profile.samples().into_iter().flat_map(Samples::cursors).collect();
        let mut functions = HashMap::<_, Vec<_>>::new();
        for (position, cursor) in cursors.iter().enumerate() {
            for compiled in cursor.functions() {
                functions
                    .entry((compiled.module, compiled.function))
                    .or_default()
                    .push((position, compiled));
            }
        }
        Self { cursors, functions }
    }
}

/// Lists each compilation of the function beside its own samples, and never another's.
pub(super) fn list(
    margin: &Margin<'_>,
    Compilations { cursors, functions }: &Compilations<'_>,
    original: Option<&Original<'_>>,
    text: &Text,
) -> Vec<Line> {
    let mut lines = Vec::new();
    for &(position, function) in functions.get(&margin.method.id()).into_iter().flatten() {
        let (number, cursor) = (position + 1, &cursors[position]);
        if cursors.len() > 1 {
            lines.push(Line::heading(format!(
                "compilation {number} of {}, {}",
                cursors.len(),
                cursor.architecture()
            )));
        }
        let (mut previous, mut noted) = (None, HashSet::new());
        for (range, instruction) in disassemble(cursor.architecture(), function) {
            let span = function.find_span(range.start);
            let is_probe = span.is_some_and(|span| span.is_probe);
            let mut line = Line {
                label: format!("{:x}", range.start.0),
                text: instruction,
                amounts: amounts(
                    margin,
                    cursor,
                    if is_probe { range.start..range.start } else { range },
                ),
                ..Line::default()
            };
            if let Some(span) = span.filter(|_| std::mem::replace(&mut previous, span) != span) {
                describe(&mut line, span, margin, original, text);
                let first = span.offset.filter(|&offset| !span.is_probe && noted.insert(offset));
                line.notes.extend(first.into_iter().flat_map(|offset| margin.notes(offset)));
            }
            lines.push(line);
        }
    }
    lines
}

fn amounts(margin: &Margin<'_>, cursor: &MetricCursor<'_>, range: Range<NativeOffset>) -> Vec<u64> {
    let sums = cursor.sum(range);
    let amount = |metric: &Metric| {
        cursor
            .metrics()
            .iter()
            .position(|known| known == metric)
            .map_or(0, |position| sums[position].value)
    };
    margin.metrics.iter().map(amount).collect()
}

/// Says at the first instruction of a span what it was compiled from.
fn describe(
    line: &mut Line,
    span: &CodeSpan,
    margin: &Margin<'_>,
    original: Option<&Original<'_>>,
    text: &Text,
) {
    let Some(offset) = span.offset else { return };
    if span.is_probe {
        return line.notes.push("probe".to_owned());
    }
    let found = text.binary_search_by_key(&offset, |(offset, _)| *offset).ok();
    let word = found.and_then(|found| text[found].1.split_whitespace().next());
    // The text format shows the locals in parentheses, and the last `end` as a closing one.
    let operator = word
        .filter(|word| !word.starts_with('('))
        .map(|word| if word == ")" { "end" } else { word });
    let origin = [
        Some(offset.to_string()),
        operator.map(str::to_owned),
        original.and_then(|original| original.short_position(margin.method.module(), offset)),
    ];
    line.notes.push(origin.into_iter().flatten().collect::<Vec<_>>().join(" "));
    // A trap's stub carries the offset of its check, which runs far more often.
    let is_stub = line.text.starts_with("ud2");
    line.count = margin.count(offset).filter(|_| !is_stub && offset >= margin.first_operator());
}

fn disassemble(
    architecture: &str,
    function: &CompiledFunction,
) -> Vec<(Range<NativeOffset>, String)> {
    let range = |start: u64, size: usize| {
        NativeOffset(start as u32)..NativeOffset((start + size as u64) as u32)
    };
    if architecture != "x86_64" {
        let words = (u64::from(function.start.0)..).step_by(4).zip(function.code.as_chunks().0);
        return words
            .map(|(start, &word)| {
                (range(start, 4), format!(".inst {:#010x}", u32::from_le_bytes(word)))
            })
            .collect();
    }
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    let instructions =
        Decoder::with_ip(64, &function.code, function.start.0.into(), DecoderOptions::NONE)
            .into_iter();
    let format = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        (range(instruction.ip(), instruction.len()), format!("{text:38}"))
    };
    instructions.map(format).collect()
}
