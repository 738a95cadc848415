//! The counts of each function.

use crate::Report;
use crate::consumer::Consumer;
use crate::figures::{Figures, Sort};
use crate::numbers::{ABSENT, optional, percent};
use crate::table::Table;
use std::io::{self, Write};
use wasm_tally_profile::{Kind, MethodProfile};

impl Report<'_> {
    /// Returns the functions, inlined or not, that pass the filter, in order.
    pub(crate) fn rows(&self) -> Vec<(Consumer, Figures)> {
        let is_folded = |consumer| {
            self.frames.folds_calls()
                && self.frames.is_library(consumer)
                && self.breakdown().hosts(consumer).next().is_none()
        };
        let shown = self
            .consumers()
            .into_iter()
            .filter(|&each| each.is_defined(self.profile) && self.shows(each) && !is_folded(each));
        let mut rows: Vec<_> = shown.map(|consumer| (consumer, self.figures(consumer))).collect();
        rows.sort_by_cached_key(|(_, figures)| {
            figures.rank(self.sort, !self.profile.kinds().is_empty())
        });
        if self.sort == Sort::Name {
            rows.sort_by_cached_key(|&(consumer, _)| self.short_name(consumer));
        }
        rows
    }

    pub(super) fn write_functions(
        &self,
        out: &mut dyn Write,
        rows: &[(Consumer, Figures)],
    ) -> io::Result<()> {
        let total = self.profile.instructions().unwrap_or(0);
        let has_paths = self.profile.paths().is_some();
        let has_resumptions = self.profile.resumptions() > Some(0);
        let columns = [
            ("instructions", true),
            ("share", true),
            ("inclusive", has_paths),
            (if has_resumptions { "calls" } else { "entries" }, true),
            ("resumed", has_resumptions),
            ("backedges", true),
            ("bytes", self.sort == Sort::Bytes || self.profile.kinds() == Kind::Bytes.into()),
            ("function", true),
        ];
        let mut table = Table::new(columns.iter().filter(|column| column.1).map(|column| column.0));
        for &(consumer, figures) in self.cut(rows) {
            let cells = [
                optional(figures.instructions),
                figures
                    .instructions
                    .map_or_else(|| ABSENT.to_owned(), |count| percent(count, total)),
                optional(figures.inclusive),
                optional(figures.calls),
                optional(consumer.method(self.profile).and_then(MethodProfile::resumptions)),
                optional(figures.backedges),
                optional(figures.bytes),
                self.introduce(consumer),
            ];
            table.add(
                cells.into_iter().zip(columns).filter(|(_, column)| column.1).map(|(cell, _)| cell),
            );
        }
        let notes = [
            (
                "library calls are shared out by call counts, exactly with --paths",
                self.frames.folds_calls() && !has_paths,
            ),
            ("inclusive adds callees", has_paths),
            (
                if has_resumptions {
                    "a function is resumed after its stack was unwound"
                } else {
                    "entries are calls"
                },
                true,
            ),
            ("backedges are loop repeats", true),
        ];
        let notes: Vec<_> = notes.into_iter().filter(|note| note.1).map(|note| note.0).collect();
        self.write_section(out, "Functions", &notes.join(", "), rows.len(), &table)
    }
}
