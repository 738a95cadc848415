//! The call paths that cost the most.

use crate::Report;
use crate::numbers::{grouped, optional, percent};
use crate::table::Table;
use crate::timing::Consumer;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use wasm_tally_module::short_name;
use wasm_tally_profile::{CallPath, CallPaths, PathMetric};

impl Report<'_> {
    pub(super) fn write_paths(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(paths) = self.profile.paths() else { return Ok(()) };
        let heading = ["instructions", "share", "calls", "path"];
        let section = ("Call paths", "instructions are those of the last function alone");
        self.write_heaviest(
            out,
            paths,
            [PathMetric::Instructions, PathMetric::Calls],
            heading,
            section,
        )
    }

    /// Lists the paths with the most of `metric`, with their share of it and their count of another.
    pub(super) fn write_heaviest(
        &self,
        out: &mut dyn Write,
        paths: &CallPaths,
        [metric, other]: [PathMetric; 2],
        heading: [&str; 4],
        (title, note): (&str, &str),
    ) -> io::Result<()> {
        let mut passes = HashMap::new();
        let mut is_wanted = Vec::<bool>::new();
        for path in paths.iter() {
            let consumer = Consumer::from(path.step());
            let is_named = self.filter.is_none()
                || *passes
                    .entry(consumer)
                    .or_insert_with(|| self.passes(&consumer.name(self.profile), None));
            is_wanted
                .push(is_named || path.parent().is_some_and(|parent| is_wanted[parent.position()]));
        }
        let mut rows: Vec<_> = paths
            .iter()
            .filter(|path| is_wanted[path.position()] && path.count(metric) > Some(0))
            .collect();
        rows.sort_by_key(|path| Reverse(path.count(metric)));

        let (mut table, total) = (Table::new(heading), paths.total(metric).unwrap_or(0));
        for &path in self.cut(&rows) {
            let amount = path.count(metric).unwrap_or(0);
            table.add_path(
                [grouped(amount), percent(amount, total), optional(path.count(other))],
                self.frames_of(path),
            );
        }
        self.write_section(out, title, note, rows.len(), &table)
    }

    /// Returns a path's frames, outermost first.
    fn frames_of(&self, path: CallPath<'_>) -> Vec<String> {
        let frames = std::iter::successors(Some(path), |path| path.parent());
        let mut names: Vec<_> = frames
            .map(|frame| {
                short_name(&Consumer::from(frame.step()).name(self.profile))
                    + if frame.is_folded() { " (and deeper)" } else { "" }
            })
            .collect();
        names.reverse();
        names
    }
}
