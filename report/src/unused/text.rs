//! Unused code, as tables.

use super::blocks::unused_stretches;
use super::{Unused, references, size_of};
use crate::consumer::Consumer;
use crate::numbers::{counted, grouped, percent};
use crate::table::{Section, Table};
use crate::terminal::style;
use crate::{Error, Report};
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::MethodProfile;

impl Report<'_> {
    /// Writes where the code that never ran is and, with the original, what keeps it in the module.
    ///
    /// # Errors
    ///
    /// Fails if entries were not counted, or if `out` fails.
    pub fn write_unused(&self, out: &mut dyn Write) -> Result<(), Error> {
        let unused = Unused::required(self.profile)?;
        let title = Printable(&self.file_name()).to_string();
        writeln!(
            out,
            "{}: {} of {} bytes of code ({}) are in {} that never ran",
            self.terminal.paint(style::TITLE, &title),
            grouped(unused.bytes),
            grouped(unused.code_bytes),
            percent(unused.bytes, unused.code_bytes),
            counted(unused.functions.len() as u64, "function", "functions"),
        )?;
        for warning in self.warnings() {
            writeln!(out, "{}", self.terminal.paint(style::BAD, &Printable(&warning).to_string()))?;
        }
        self.write_groups(out)?;
        self.write_keepers(out)?;
        self.write_unused_functions(out, &unused)?;
        Ok(self.write_stretches(out)?)
    }

    fn name_of(&self, method: &MethodProfile) -> String {
        self.frames.name_in_path(Consumer::Function(method.id()))
    }

    fn is_picked(&self, method: &MethodProfile) -> bool {
        self.shows(Consumer::Function(method.id()))
    }

    fn write_groups(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut groups = self.groups();
        groups.retain(|group| group.unused_bytes > 0 && self.passes(&group.name, None));
        let mut table = Table::new(["unused", "of", "share", "crate, namespace or source"]);
        for group in self.cut(&groups) {
            let (unused, all) = (group.unused_bytes, group.bytes);
            table.add([grouped(unused), grouped(all), percent(unused, all), group.name.clone()]);
        }
        let note = "bytes of code";
        let section = Section { title: "Where it is", note, rows: groups.len(), top: self.top };
        section.write(out, self.terminal, &table)
    }

    fn write_keepers(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(original) = self.original else {
            return writeln!(out, "\nTo see what keeps it in the module, pass that with --module.");
        };
        let mut keepers = self.keepers(references(&original.binary));
        keepers.retain(|keeper| self.is_picked(keeper.method));
        let mut table = Table::new(["bytes", "functions", "function <- what names it"]);
        for keeper in self.cut(&keepers) {
            let text = format!("{} <- {}", self.name_of(keeper.method), self.cause_of(keeper));
            table.add([grouped(keeper.bytes), grouped(keeper.functions), text]);
        }
        let note = "with all that only this function leads to";
        let section = Section { title: "What keeps it", note, rows: keepers.len(), top: self.top };
        section.write(out, self.terminal, &table)
    }

    fn write_unused_functions(&self, out: &mut dyn Write, unused: &Unused<'_>) -> io::Result<()> {
        let picked = unused.functions.iter().filter(|method| self.is_picked(method));
        let functions: Vec<_> = picked.collect();
        let mut table = Table::new(["bytes", "share", "function"]);
        for method in self.cut(&functions) {
            let bytes = size_of(method);
            table.add([grouped(bytes), percent(bytes, unused.code_bytes), self.name_of(method)]);
        }
        let note = "never entered";
        let section = Section { title: "Functions", note, rows: functions.len(), top: self.top };
        section.write(out, self.terminal, &table)
    }

    fn write_stretches(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(mut stretches) = unused_stretches(self.profile) else { return Ok(()) };
        let all = grouped(stretches.iter().map(|stretch| stretch.bytes).sum());
        stretches.retain(|stretch| self.is_picked(stretch.method));
        let mut table = Table::new(["bytes", "from"]);
        for stretch in self.cut(&stretches) {
            let line = self.original.and_then(|original| {
                original.short_position(original.next_with_line(stretch.method, stretch.start)?)
            });
            let line = line.map(|line| format!(" ({line})")).unwrap_or_default();
            let place = format!("{} @ {:#x}{line}", self.name_of(stretch.method), stretch.start.0);
            table.add([grouped(stretch.bytes), place]);
        }
        let note = &format!("{all} further bytes never ran, in functions that did");
        let section = Section { title: "Blocks", note, rows: stretches.len(), top: self.top };
        section.write(out, self.terminal, &table)
    }
}
