//! The report as text: the overview here, and a file for the list of each kind.

mod allocations;
mod backedges;
mod bytes;
mod edges;
mod neighbours;
mod paths;
mod places;
mod time;
mod values;

use crate::Report;
use crate::metrics;
use crate::numbers::{ABSENT, counted, grouped, optional, percent};
use crate::report::{Named, Sort};
use crate::table::{Section, Table};
use crate::terminal::style;
use crate::timing::Consumer;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::Kind;

impl Report<'_> {
    /// Writes the totals, and the hottest functions, loops, branches, indirect calls and bulk operations.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let functions = self.functions();
        self.write_overview(out, &functions)?;
        self.write_call_graph(out, &functions)?;
        self.write_loops(out, &functions)?;
        self.write_branches(out, &functions)?;
        self.write_call_sites(out, &functions)?;
        self.write_byte_sites(out, &functions)
    }

    /// Writes only the totals, and the hottest functions, call paths and allocators.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_overview(out, &self.functions())
    }

    fn write_overview(&self, out: &mut dyn Write, functions: &[Named<'_>]) -> io::Result<()> {
        self.write_totals(out)?;
        self.write_time_totals(out)?;
        if let (Some(text), []) = (&self.filter, functions) {
            return writeln!(out, "\nNo function that ran has {text:?} in its name.");
        }
        self.write_time(out)?;
        if self.profile.kinds().is_empty() {
            return Ok(());
        }
        let total = self.profile.instructions().unwrap_or(0);
        let shows_bytes = self.sort == Sort::Bytes || self.profile.kinds() == Kind::Bytes.into();
        let inclusive = self.inclusive();
        let headings = ["instructions", "share"]
            .into_iter()
            .chain(inclusive.map(|_| "inclusive"))
            .chain(["entries", "backedges"]);
        let mut table =
            Table::new(headings.chain(shows_bytes.then_some("bytes")).chain(["function"]));
        for function @ Named { method, .. } in self.cut(functions) {
            let instructions = method.instructions();
            let share =
                instructions.map_or_else(|| ABSENT.to_owned(), |count| percent(count, total));
            let counts = [optional(instructions), share]
                .into_iter()
                .chain(inclusive.map(|inclusive| grouped(inclusive.of(function.id()))))
                .chain([optional(method.entries()), optional(method.backedges())]);
            let bytes = shows_bytes.then(|| optional(method.bytes().map(|bytes| bytes.total())));
            table.add(
                counts.chain(bytes).chain([self.introduce(Consumer::Function(function.id()))]),
            );
        }
        let note = match inclusive {
            Some(_) => "inclusive adds callees, entries are calls, backedges are loop repeats",
            None => "entries are calls, backedges are loop repeats",
        };
        self.write_section(out, "Functions", note, functions.len(), &table)?;
        self.write_paths(out)?;
        self.write_allocations(out)
    }

    fn write_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let profile = self.profile;
        let totals = [
            profile.instructions().map(|count| counted(count, "instruction", "instructions")),
            profile.entries().map(|count| counted(count, "entry", "entries")),
            profile.backedges().map(|count| counted(count, "backedge", "backedges")),
        ];
        let mut totals: Vec<String> = totals.into_iter().flatten().collect();
        if totals.is_empty() {
            totals.push(format!("counters: {}", profile.kinds()));
        }
        let file = self.terminal.paint(style::TITLE, &Printable(&self.file_name()).to_string());
        let (style, exactness) =
            if profile.is_exact() { (style::GOOD, "exact") } else { (style::BAD, "NOT EXACT") };
        writeln!(out, "{file}: {} ({})", totals.join(", "), self.terminal.paint(style, exactness))?;
        metrics::bytes::describe(profile.bytes())
            .map(|bytes| writeln!(out, "  {bytes}"))
            .transpose()?;
        self.allocators()
            .map(|all| writeln!(out, "  {}", all.describe(self.profile)))
            .transpose()?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "  {}", Printable(remark)))
    }

    pub(crate) fn write_section(
        &self,
        out: &mut dyn Write,
        title: &str,
        note: &str,
        rows: usize,
        table: &Table,
    ) -> io::Result<()> {
        Section { title, note, rows, top: self.top }.write(out, self.terminal, table)
    }

    pub(crate) fn label(&self, function: &Named<'_>) -> String {
        Consumer::Function(function.id()).label(self.profile)
    }

    /// Returns a function's label, and what is known of it if it has no name.
    pub(crate) fn introduce(&self, consumer: Consumer) -> String {
        let description = self.describe_unnamed(consumer).map(|text| format!(" ({text})"));
        consumer.label(self.profile) + &description.unwrap_or_default()
    }
}
