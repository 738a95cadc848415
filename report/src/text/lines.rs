//! The hottest source lines of the whole program.

use crate::Report;
use crate::breakdown::{Part, sum};
use crate::consumer::Consumer;
use crate::figures::Sort;
use crate::numbers::{grouped, percent};
use crate::original::SourceLine;
use crate::table::Table;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::Samples;

impl Report<'_> {
    /// Returns the lines of the functions that pass the filter, in order, each with the function
    /// that has most of it.
    pub(crate) fn lines(&self) -> Vec<(SourceLine, Consumer, Part)> {
        let has_counts = self.profile.instructions().is_some();
        let weight = |part: &Part| {
            let first = match self.sort {
                Sort::Time => part.time.value,
                Sort::Bytes => part.bytes.total(),
                _ => 0,
            };
            (first, part.instructions, (!has_counts).then_some(part.time.value))
        };
        let rows = self.breakdown().lines().filter_map(|(line, parts)| {
            let shown: Vec<_> =
                parts.iter().filter(|&(&consumer, _)| self.shows(consumer)).collect();
            let (&owner, _) = *shown.iter().max_by_key(|(_, part)| weight(part))?;
            Some((line, owner, sum(shown.into_iter().map(|(_, &part)| part))))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_cached_key(|(_, _, part)| Reverse(weight(part)));
        rows
    }

    pub(super) fn write_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(original) = self.frames.source else { return Ok(()) };
        let (lines, instructions) = (self.lines(), self.profile.instructions());
        let time = self
            .profile
            .samples()
            .map(|samples| samples.total(Samples::TIME).value)
            .filter(|_| lines.iter().any(|(.., part)| part.time.value > 0));
        let by_bytes = self.sort == Sort::Bytes;
        let headings = instructions.map(|_| ["instructions", "share"]).into_iter().flatten();
        let mut table = Table::new(
            headings.chain(by_bytes.then_some("bytes")).chain(time.map(|_| "time")).chain(["line"]),
        );
        for &(line, owner, part) in self.cut(&lines) {
            let counts = instructions
                .map(|all| [grouped(part.instructions), percent(part.instructions, all)]);
            let counts =
                counts.into_iter().flatten().chain(by_bytes.then(|| grouped(part.bytes.total())));
            let place =
                format!("{} in {}", original.short_line(line), self.frames.name_in_path(owner));
            table.add(counts.chain(time.map(|all| percent(part.time.value, all))).chain([place]));
        }
        let placed = sum(lines.iter().map(|&(.., part)| part)).instructions;
        let unplaced = instructions
            .filter(|&all| self.filter.is_none() && all.saturating_sub(placed) > all / 100)
            .map(|all| {
                format!("; {} of the instructions have no line", percent(all - placed, all))
            });
        let note = format!(
            "each with all its inlined copies, without callees{}",
            unplaced.unwrap_or_default()
        );
        self.write_section(out, "Lines", &note, lines.len(), &table)
    }
}
