//! A function as source lines.

use super::line::Line;
use super::margin::Margin;
use crate::analysis::{Frames, Placed, SourceLine, lines_of};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use wasm_tally_profile::{Counts, FrameId, Offset};

/// A line into which a library was inlined can have dozens of branches.
const MAX_NOTES: usize = 6;
/// A longer run of lines without code is left out.
const MAX_GAP: u32 = 12;

/// What follows the name of a file that cannot be read.
pub(crate) const NOT_FOUND: &str = " (not found; see --source-dir and --remap)";

#[derive(Default)]
pub(super) struct SourceListing {
    pub lines: Vec<Line>,
    /// Whether the function's own file could be read.
    pub has_text: bool,
}

/// Lists `subject`, given the margin of each wasm function that holds it. Its own file comes first,
/// and then those that code was inlined from.
pub(super) fn list(frames: &Frames<'_>, subject: FrameId, margins: &[Margin<'_>]) -> SourceListing {
    let mut listing = SourceListing::default();
    let Some(original) = frames.source else { return listing };
    let mut lines = BTreeMap::<SourceLine, (Line, Vec<(Option<u64>, String)>)>::new();
    let mut unplaced = Line::heading("(code that the compiler ascribes to no line)".to_owned());
    for margin in margins {
        let operators = frames.operators_within(margin.method, subject);
        let place = |&(offset, is_counted, line, copy): &(_, _, Option<_>, _)| {
            Some(Placed { offset, is_counted, line: line?, copy })
        };
        for (number, code) in lines_of(original, margin.method, operators.iter().filter_map(place))
        {
            let (line, notes) = lines.entry(number).or_default();
            line.count = line.count.into_iter().chain(code.count).reduce(u64::saturating_add);
            for offset in code.operators {
                add_samples(line, margin, offset);
                notes.extend(
                    margin
                        .source_notes(offset)
                        .into_iter()
                        .map(|note| (margin.count(offset), note)),
                );
            }
        }
        for &(offset, is_counted, number, _) in &operators {
            if let Some((line, _)) = number.filter(|_| is_counted).and_then(|at| lines.get_mut(&at))
            {
                line.instructions.accumulate(&margin.count(offset).unwrap_or(0));
            }
        }
        let without_line = operators.iter().filter(|(_, _, line, _)| line.is_none());
        without_line.for_each(|&(offset, ..)| add_samples(&mut unplaced, margin, offset));
    }

    let mut files = BTreeMap::<_, Vec<_>>::new();
    let home = frames.home_of(subject).map(|home| home.file);
    for (SourceLine { file, number }, (line, notes)) in lines {
        let line = Line { notes: most_frequent(notes), ..line };
        files.entry((Some(file) != home, original.path(file))).or_default().push((number, line));
    }
    for ((_, file), code) in files {
        let text = original.read_source(&file);
        listing.has_text |= listing.lines.is_empty() && text.is_some();
        let hint = if text.is_some() { "" } else { NOT_FOUND };
        listing
            .lines
            .push(Line::heading(format!("{}{hint}", original.sources.shown(&file).display())));
        list_file(code, text.as_deref().unwrap_or_default(), &mut listing.lines);
    }
    if !(unplaced.amounts.is_empty() || listing.lines.is_empty()) {
        listing.lines.push(unplaced);
    }
    listing
}

fn add_samples(line: &mut Line, margin: &Margin<'_>, offset: Offset) {
    if let amounts @ [_, ..] = margin.amounts(offset) {
        line.amounts.accumulate(&amounts.to_vec());
        line.sampled.push((margin.method.id(), offset));
    }
}

/// Keeps the notes of the operators that ran most, in their order.
fn most_frequent(notes: Vec<(Option<u64>, String)>) -> Vec<String> {
    let mut notes: Vec<_> = notes.into_iter().enumerate().collect();
    notes.sort_by_key(|(_, (runs, _))| Reverse(*runs));
    notes.truncate(MAX_NOTES);
    notes.sort_by_key(|(position, _)| *position);
    notes.into_iter().map(|(_, (_, note))| note).collect()
}

fn list_file(code: Vec<(u32, Line)>, text: &[String], lines: &mut Vec<Line>) {
    let with_text = |number: u32, line: Line| {
        let text = text.get(number as usize - 1).cloned().unwrap_or_default();
        Line { label: number.to_string(), text, ..line }
    };
    let mut previous = None;
    for (number, line) in code {
        match previous.replace(number).filter(|_| !text.is_empty()) {
            Some(previous) if number - previous <= MAX_GAP => lines
                .extend((previous + 1..number).map(|number| with_text(number, Line::default()))),
            Some(_) => lines.push(Line::heading("…".to_owned())),
            None => {}
        }
        lines.push(with_text(number, line));
    }
}
