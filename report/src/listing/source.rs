//! A function as source lines.

use super::line::Line;
use super::margin::{Margin, add_amounts};
use crate::Original;
use crate::line_counts::{LineCode, lines_of};
use std::collections::{BTreeMap, HashSet};

/// A longer run of lines without code is left out.
const MAX_GAP: u32 = 12;

/// What follows the name of a file that cannot be read.
pub(crate) const NOT_FOUND: &str = " (not found; see --source-dir and --remap)";

pub(super) struct SourceListing {
    pub lines: Vec<Line>,
    /// Whether the function's own file could be read.
    pub has_text: bool,
}

/// Lists the function's own file first, and then those that code was inlined from.
pub(super) fn list(margin: &Margin<'_>, original: &Original<'_>) -> SourceListing {
    let mut files: Vec<_> = lines_of(original, margin.method).into_iter().collect();
    let first_operator =
        files.iter().flat_map(|(_, lines)| lines.values()).flat_map(|code| &code.operators).min();
    let own_file = first_operator
        .and_then(|&offset| original.debug.find_frames(offset).pop())
        .map(|frame| frame.file);
    files.sort_by_key(|(file, _)| Some(*file) != own_file.as_deref());

    let placed: HashSet<_> = files
        .iter()
        .flat_map(|(_, lines)| lines.values())
        .flat_map(|code| &code.operators)
        .collect();
    let mut unplaced = Line::heading("(code that the compiler ascribes to no line)".to_owned());
    margin
        .sampled()
        .filter(|(offset, _)| !placed.contains(offset))
        .for_each(|(_, amounts)| add_amounts(&mut unplaced.amounts, amounts));

    let mut listing = SourceListing { lines: Vec::new(), has_text: false };
    for (position, (file, code)) in files.iter().enumerate() {
        let text = original.read_source(file);
        listing.has_text |= position == 0 && text.is_some();
        let hint = if text.is_some() { "" } else { NOT_FOUND };
        listing
            .lines
            .push(Line::heading(format!("{}{hint}", original.sources.shown(file).display())));
        list_file(margin, code, text.as_deref().unwrap_or_default(), &mut listing.lines);
    }
    listing
        .lines
        .extend(Some(unplaced).filter(|line| !(line.amounts.is_empty() || files.is_empty())));
    listing
}

fn list_file(
    margin: &Margin<'_>,
    code: &BTreeMap<u32, LineCode>,
    text: &[String],
    lines: &mut Vec<Line>,
) {
    let plain = |number: u32| {
        let text = text.get(number as usize - 1).cloned().unwrap_or_default();
        Line { label: number.to_string(), text, ..Line::default() }
    };
    let mut previous = None;
    for (&number, code) in code {
        match previous.replace(number).filter(|_| !text.is_empty()) {
            Some(previous) if number - previous <= MAX_GAP => {
                lines.extend((previous + 1..number).map(plain))
            }
            Some(_) => lines.push(Line::heading("…".to_owned())),
            None => {}
        }
        let mut line = Line { count: code.count, ..plain(number) };
        for &offset in &code.operators {
            add_amounts(&mut line.amounts, margin.amounts(offset));
            line.notes.extend(margin.source_notes(offset));
        }
        lines.push(line);
    }
}
