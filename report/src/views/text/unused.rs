//! Unused code, as tables.

use crate::analysis::{Unused, body_size, file_name, references, unused_stretches};
use crate::numbers::{counted, grouped, percent};
use crate::views::style;
use crate::{Error, Report};
use std::io::{self, Write};
use wasm_tally_profile::{FrameId, MethodProfile};

impl Report<'_> {
    /// Writes where the code that never ran is and, with the original, what keeps it in the module.
    ///
    /// # Errors
    ///
    /// Fails if entries were not counted, or if `out` fails.
    pub fn write_unused(&self, out: &mut dyn Write) -> Result<(), Error> {
        let unused = Unused::required(self.profile)?;

        writeln!(
            out,
            "{}: {} of {} bytes of code ({}) are in {} that never ran",
            self.layout.terminal.paint(style::TITLE, &file_name(self.profile)),
            grouped(unused.bytes),
            grouped(unused.code_bytes),
            percent(unused.bytes, unused.code_bytes),
            counted(unused.functions.len() as u64, "function", "functions"),
        )?;
        for warning in self.warnings() {
            writeln!(out, "{}", self.layout.terminal.paint(style::BAD, &warning))?;
        }
        self.write_groups(out)?;
        self.write_keepers(out)?;
        self.write_unused_functions(out, &unused)?;
        Ok(self.write_stretches(out)?)
    }

    fn name_of(&self, method: &MethodProfile) -> String {
        self.frames.name_in_path(FrameId::Function(method.id()))
    }

    fn is_picked(&self, method: &MethodProfile) -> bool {
        self.shows(FrameId::Function(method.id()))
    }

    fn write_groups(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut groups = self.groups();
        groups.retain(|group| group.unused_bytes > 0 && self.passes(&group.name));
        let headings = ["unused", "of", "share", "crate, namespace or source"];
        self.layout.write_list(
            out,
            ["Where it is", "bytes of code"],
            headings,
            &groups,
            |table, group| {
                let (unused, all) = (group.unused_bytes, group.bytes);
                table.add([
                    grouped(unused),
                    grouped(all),
                    percent(unused, all),
                    group.name.clone(),
                ]);
            },
        )
    }

    fn write_keepers(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(original) = self.original else {
            return writeln!(out, "\nTo see what keeps it in the module, pass that with --module.");
        };
        let mut keepers = self.keepers(references(&original.core_modules()));
        keepers.retain(|keeper| self.is_picked(keeper.method));
        let title = ["What keeps it", "with all that only this function leads to"];
        self.layout.write_list(
            out,
            title,
            ["bytes", "functions", "function <- what names it"],
            &keepers,
            |table, keeper| {
                let text = format!("{} <- {}", self.name_of(keeper.method), self.cause_of(keeper));
                table.add([grouped(keeper.bytes), grouped(keeper.kept.len() as u64), text]);
            },
        )
    }

    fn write_unused_functions(&self, out: &mut dyn Write, unused: &Unused<'_>) -> io::Result<()> {
        let picked = unused.functions.iter().filter(|method| self.is_picked(method));
        let functions: Vec<_> = picked.collect();
        self.layout.write_list(
            out,
            ["Functions", "never entered"],
            ["bytes", "share", "function"],
            &functions,
            |table, method| {
                let bytes = body_size(method);
                table.add([
                    grouped(bytes),
                    percent(bytes, unused.code_bytes),
                    self.name_of(method),
                ]);
            },
        )
    }

    fn write_stretches(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(mut stretches) = unused_stretches(self.profile) else { return Ok(()) };
        let all = grouped(stretches.iter().map(|stretch| stretch.bytes).sum());
        stretches.retain(|stretch| self.is_picked(stretch.method));
        let note = &format!("{all} further bytes never ran, in functions that did");
        self.layout.write_list(
            out,
            ["Blocks", note],
            ["bytes", "from"],
            &stretches,
            |table, stretch| {
                let line = self.original.and_then(|original| {
                    original.short_position(
                        stretch.method.module(),
                        original.next_with_line(stretch.method, stretch.start)?,
                    )
                });
                let line = line.map(|line| format!(" ({line})")).unwrap_or_default();
                let place =
                    format!("{} @ {:#x}{line}", self.name_of(stretch.method), stretch.start.0);
                table.add([grouped(stretch.bytes), place]);
            },
        )
    }
}
