//! The coverage of all modules of a page. `js/page/profile/coverage.mjs` has the same types.

use super::document::Document;
use super::parts::{printable, printable_line};
use crate::analysis::{FileCoverage, file_name};
use crate::views::object;
use crate::{Coverage, PathFilter, Report};
use std::cmp::Reverse;
use std::io;

/// Files get their text, those with the most lines that ran first, until it adds up to this many bytes.
const TEXT_BUDGET: usize = 16_000_000;
/// For each line.
const SPANS_SHOWN: usize = 5;
const NOT_FOUND: &str =
    "The file was not found when this page was made; see --source-dir and --remap.";
const NO_ROOM: &str =
    "Its text is left out to keep this page small; choose the files with --include.";

pub(super) fn add(
    document: &mut Document,
    report: &Report<'_>,
    filter: PathFilter,
) -> io::Result<()> {
    let mut coverage = Coverage::new(filter);
    let why = match report.original {
        Some(original) => {
            coverage.add(report.profile, original).err().map(|error| error.to_string())
        }
        None => Some("the module was not at hand; pass it with --module".to_owned()),
    };
    let files: Vec<_> = coverage.records().collect();
    let subject =
        if files.is_empty() { file_name(report.profile) } else { "one of the modules".to_owned() };
    let mut notes =
        Vec::from_iter(why.map(|why| format!("No source coverage of {subject}: {why}.")));
    notes.extend((!files.is_empty()).then(|| format!("Note: {}.", coverage.advice())));
    notes.extend(coverage.describe_hidden());
    let (mut order, mut room) = (Vec::from_iter(files.iter().enumerate()), TEXT_BUDGET);
    order.sort_by_cached_key(|(_, file)| Reverse(file.hits()[0].hit));
    for (position, file) in order {
        let read =
            || report.original.and_then(|original| original.read_source(&file.recorded_path));
        let source = if room > 0 { read().ok_or(NOT_FOUND) } else { Err(NO_ROOM) };
        let text = Vec::from_iter(
            source.iter().flat_map(|lines| lines.iter()).map(|line| printable_line(line)),
        );
        room = room.saturating_sub(text.iter().map(String::len).sum());
        let branches =
            Vec::from_iter(file.branches.iter().map(|((number, _), arms)| (number, arms)));
        let spans = file.spans_by_line().into_iter().map(|(line, spans)| {
            (
                line,
                spans.len(),
                Vec::from_iter(spans.iter().take(SPANS_SHOWN).map(|(name, _)| printable(name))),
            )
        });
        let covered = object! {
            spans: Vec::from_iter(spans),
            text: text,
            why_no_text: source.err(),
            lines: Vec::from_iter(&file.lines),
            branches: branches,
        };
        document.add(format!("file{position}"), &covered)?;
    }
    let list = |file: &FileCoverage| {
        object! {
            path: printable(&file.short_path.to_string_lossy()),
            hits: file.hits().map(|hits| (hits.hit, hits.found)),
        }
    };
    let notes = Vec::from_iter(notes.iter().map(|note| printable(note)));
    document
        .add("coverage", &object! { files: Vec::from_iter(files.iter().map(list)), notes: notes })
}
