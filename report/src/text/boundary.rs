//! The parts of the text report about JavaScript.

use crate::Report;
use crate::consumer::Consumer;
use crate::numbers::{grouped, percent};
use crate::table::Table;
use std::io::{self, Write};
use wasm_tally_profile::Samples;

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
        let mut table = Table::new(["calls", "direction", "function"]);
        for each in self.cut(&crossings) {
            let name = self.introduce(Consumer::Function(each.function));
            table.add([grouped(each.calls), each.direction().to_owned(), name]);
        }
        let [inwards, outwards] = [false, true].map(|is_import| {
            let calls = crossings.iter().filter(|each| each.is_import == is_import);
            grouped(calls.fold(0, |sum, each| each.calls.saturating_add(sum)))
        });
        let note = format!("calls from JavaScript: {inwards}; to it: {outwards}");
        self.write_section(out, "Crossings", &note, crossings.len(), &table)
    }

    pub(super) fn write_javascript_callers(&self, out: &mut dyn Write) -> io::Result<()> {
        let callers = self.javascript_callers();
        let all = self.profile.samples().map_or(0, |samples| samples.total(Samples::TIME).value);
        let mut table = Table::new(["total", "path"]);
        for &(frames, entry, time) in self.cut(&callers) {
            let entry = self.frames.name_in_path(Consumer::Function(entry));
            table.add_path([percent(time, all)], [frames, &[entry]].concat());
        }
        self.write_section(out, "Called from JavaScript", "sampled", callers.len(), &table)
    }
}
