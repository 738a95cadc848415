//! The parts of the text report about JavaScript.

use crate::Report;
use crate::numbers::{grouped, percent};
use std::io::{self, Write};
use wasm_tally_profile::Metric;

impl Report<'_> {
    pub(super) fn write_sides(&self, out: &mut dyn Write) -> io::Result<()> {
        let sides: Vec<_> =
            self.sides().iter().map(|(share, side)| format!("{share} {side}")).collect();
        if sides.is_empty() {
            return Ok(());
        }
        writeln!(out, "  its threads spent {}", sides.join(", "))
    }

    pub(super) fn write_crossings(&self, out: &mut dyn Write) -> io::Result<()> {
        let crossings = self.crossings().unwrap_or_default();
        let [inwards, outwards] = [false, true].map(|is_import| {
            let calls = crossings.iter().filter(|each| each.is_import == is_import);
            grouped(calls.fold(0, |sum, each| each.calls.saturating_add(sum)))
        });
        let note = format!("calls from JavaScript: {inwards}; to it: {outwards}");
        self.layout.write_list(
            out,
            ["Crossings", &note],
            ["calls", "direction", "function"],
            &crossings,
            |table, each| {
                table.add([
                    grouped(each.calls),
                    each.direction().to_owned(),
                    self.introduce(each.function.into()),
                ]);
            },
        )
    }

    pub(super) fn write_javascript_callers(&self, out: &mut dyn Write) -> io::Result<()> {
        let (callers, all) = (self.javascript_callers(), self.whole(Metric::Time));
        self.layout.write_list(
            out,
            ["Called from JavaScript", "sampled"],
            ["total", "path"],
            &callers,
            |table, ((frames, entry), time)| {
                table.add_path(
                    [percent(*time, all)],
                    [frames, &[self.frames.name_in_path((*entry).into())][..]].concat(),
                );
            },
        )
    }
}
