//! The coverage of all modules of a page. `page/profile/coverage.mjs` has the same types.

use super::document::Document;
use super::parts::{printable, printable_line};
use crate::coverage::FileCoverage;
use crate::{Coverage, PathFilter, Report};
use serde::Serialize;
use std::cmp::Reverse;
use std::io;

/// Files get their text, those with the most lines that ran first, until it adds up to this many bytes.
const TEXT_BUDGET: usize = 16_000_000;
const NOT_FOUND: &str =
    "The file was not found when this page was made; see --source-dir and --remap.";
const NO_ROOM: &str =
    "Its text is left out to keep this page small; choose the files with --include.";

#[derive(Serialize)]
struct Summary {
    files: Vec<Listed>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Listed {
    path: String,
    /// How many ran of how many, for lines, functions and branches.
    hits: [(u64, u64); 3],
}

#[derive(Serialize)]
struct Covered<'a> {
    text: Vec<String>,
    why_no_text: Option<&'static str>,
    lines: Vec<(u32, u64)>,
    branches: Vec<(u32, &'a [u64])>,
}

pub(super) fn add(
    document: &mut Document,
    reports: &[Report<'_>],
    filter: PathFilter,
) -> io::Result<()> {
    let (mut coverage, mut notes) = (Coverage::new(filter), Vec::new());
    for report in reports {
        let why = match report.original {
            Some(original) => {
                coverage.add(report.profile, original).err().map(|error| error.to_string())
            }
            None => Some("the module was not at hand; pass it with --module".to_owned()),
        };
        notes
            .extend(why.map(|why| format!("No source coverage of {}: {why}.", report.file_name())));
    }
    let files: Vec<_> = coverage.records().collect();
    notes.extend((!files.is_empty()).then(|| format!("Note: {}.", coverage.advice())));
    notes.extend(coverage.describe_hidden());

    let (mut order, mut room) = (Vec::from_iter(files.iter().enumerate()), TEXT_BUDGET);
    order.sort_by_cached_key(|(_, file)| Reverse(file.hits()[0].hit));
    for (position, file) in order {
        let read = || {
            reports
                .iter()
                .find_map(|report| report.original?.read_source(&file.recorded_path))
                .ok_or(NOT_FOUND)
        };
        let text = if room > 0 { read() } else { Err(NO_ROOM) };
        let covered = Covered::new(file, text.as_deref().map_err(|why| *why));
        room = room.saturating_sub(covered.text.iter().map(String::len).sum());
        document.add(format!("file{position}"), &covered)?;
    }
    let list = |file: &FileCoverage| Listed {
        path: printable(&file.short_path.to_string_lossy()),
        hits: file.hits().map(|hits| (hits.hit, hits.found)),
    };
    let notes = notes.iter().map(|note| printable(note)).collect();
    document.add("coverage", &Summary { files: files.iter().map(list).collect(), notes })
}

impl<'a> Covered<'a> {
    fn new(file: &'a FileCoverage, text: Result<&[String], &'static str>) -> Self {
        Self {
            text: text.unwrap_or_default().iter().map(|line| printable_line(line)).collect(),
            why_no_text: text.err(),
            lines: file.lines.iter().map(|(&number, &runs)| (number, runs)).collect(),
            branches: file
                .branches
                .iter()
                .map(|(&(number, _), arms)| (number, &arms[..]))
                .collect(),
        }
    }
}
