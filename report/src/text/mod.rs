//! The report as text: the overview here, and a file for the list of each kind.

mod allocations;
mod backedges;
mod boundary;
mod bytes;
mod edges;
mod findings;
mod functions;
mod lines;
mod neighbours;
mod paths;
mod places;
mod requests;
mod time;
mod values;

use crate::Report;
use crate::consumer::Consumer;
use crate::metrics;
use crate::numbers::{counted, entered};
use crate::report::Named;
use crate::table::{Section, Table};
use crate::terminal::style;
use std::collections::HashSet;
use std::io::{self, Write};
use wasm_tally_module::Printable;

impl Report<'_> {
    /// Writes the totals, and the hottest functions, lines, loops, branches, indirect calls and bulk operations.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_summary(out)?;
        self.write_javascript_callers(out)?;
        self.write_lines(out)?;
        let inlined = self
            .breakdown()
            .consumers()
            .filter(|&each| each.is_inlined() && self.filter.is_some() && self.shows(each));
        let hosts: HashSet<_> =
            inlined.flat_map(|each| self.breakdown().hosts(each)).map(|(host, _)| host).collect();
        let functions = self.functions_where(|each| {
            self.shows(Consumer::Function(each.id())) || hosts.contains(&each.id())
        });
        self.write_call_graph(out, &functions)?;
        self.write_loops(out, &functions)?;
        self.write_branches(out, &functions)?;
        self.write_call_sites(out, &functions)?;
        self.write_byte_sites(out, &functions)
    }

    /// Writes only the totals, the findings, and the hottest functions, call paths and allocators.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_summary(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_totals(out)?;
        self.write_time_totals(out)?;
        self.write_sides(out)?;
        self.write_request_totals(out)?;
        self.write_findings(out)?;
        self.write_routes(out)?;
        let rows = self.rows();
        if let (Some(text), []) = (&self.filter, &rows[..]) {
            return writeln!(out, "\nNo function that ran has {text:?} in its name.");
        }
        self.write_time(out)?;
        if self.profile.kinds().is_empty() {
            return Ok(());
        }
        self.write_functions(out, &rows)?;
        self.write_crossings(out)?;
        self.write_paths(out)?;
        self.write_allocations(out)
    }

    fn write_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let profile = self.profile;
        let totals = [
            profile.instructions().map(|count| counted(count, "instruction", "instructions")),
            entered(profile.entries(), profile.resumptions()),
            self.go.total_backedges(profile).map(|count| counted(count, "backedge", "backedges")),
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
        self.short_name(Consumer::Function(function.id()))
    }

    /// Returns a function's name in a table, with what else a reader needs to know it by.
    pub(crate) fn introduce(&self, consumer: Consumer) -> String {
        self.short_name(consumer)
            + &self.describe(consumer).map(|text| format!(" ({text})")).unwrap_or_default()
    }
}
