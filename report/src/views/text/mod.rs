//! The report as text: the overview here, and a file for each group of lists.

mod allocations;
mod boundary;
mod coverage;
mod findings;
mod functions;
mod lines;
mod memory;
mod neighbours;
mod paths;
mod places;
mod spans;
mod time;
mod timeline;
mod unused;

use super::terminal::style;
use crate::Report;
use crate::analysis::file_name;
use crate::numbers::{counted, entered, grouped, moved, percent};
use std::collections::HashSet;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::{FrameId, Metric};

impl Report<'_> {
    /// Writes the totals, and the hottest functions, lines, loops, branches, indirect calls and bulk operations.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_summary(out)?;
        self.write_moments(out)?;
        self.write_memory_details(out)?;
        self.write_javascript_callers(out)?;
        self.without_scripts().write_code(out)
    }

    fn write_code(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_lines(out)?;
        let picked = self
            .breakdown()
            .frame_ids()
            .filter(|&id| id.is_inlined() && self.filter.is_some() && self.shows(id));
        let hosts: HashSet<FrameId> =
            picked.flat_map(|id| self.breakdown().hosts(id)).map(|(host, _)| host.into()).collect();
        let functions = self.functions(|id| self.shows(id) || hosts.contains(&id));
        self.write_call_graph(out, &functions)?;
        self.write_loops(out, &functions)?;
        self.write_branches(out, &functions)?;
        self.write_call_sites(out, &functions)?;
        self.write_byte_sites(out, &functions)
    }

    /// Writes only the totals, the findings, who holds the memory, and the hottest functions and call paths.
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
        let rows = self.rows();
        if self.filter.is_none() || !rows.is_empty() {
            self.write_memory(out)?;
        }
        self.write_binaries(out)?;
        self.write_spans(out)?;
        if let (Some(text), [], []) = (&self.filter, &rows[..], &self.script_functions()[..]) {
            return writeln!(
                out,
                "\nNo function that ran has {:?} in its name.",
                text.to_lowercase()
            );
        }
        self.write_main_stack(out)?;
        let counts_lead = self.counts_lead();
        if counts_lead {
            self.write_functions(out, &rows)?;
        }
        self.write_time(out)?;
        self.write_script_lines(out)?;
        if self.profile.kinds().is_empty() {
            return Ok(());
        }
        if !counts_lead {
            self.write_functions(out, &rows)?;
        }
        self.write_crossings(out)?;
        self.write_paths(out)
    }

    fn write_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let (profile, terminal) = (self.profile, self.layout.terminal);
        let totals = [
            profile.instructions().map(|count| counted(count, "instruction", "instructions")),
            entered(profile.entries(), profile.resumptions()),
            self.go.total_backedges(profile).map(|count| counted(count, "backedge", "backedges")),
        ];
        let totals = totals.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"));
        let totals = totals.unwrap_or_else(|| format!("counters: {}", profile.kinds()));
        let file = terminal.paint(style::TITLE, &file_name(profile));
        let (style, exactness) =
            if profile.is_exact() { (style::GOOD, "exact") } else { (style::BAD, "NOT EXACT") };
        match profile.stretch() {
            Some(_) => writeln!(out, "{file}: a stretch of its time (sampled)")?,
            None => writeln!(out, "{file}: {totals} ({})", terminal.paint(style, exactness))?,
        }
        let mut remarks = moved(profile.bytes())
            .into_iter()
            .chain(self.describe_heap())
            .chain(self.describe_stack())
            .chain(self.remarks())
            .chain(self.whole_timeline_remarks());
        remarks.try_for_each(|remark| writeln!(out, "  {}", Printable(&remark)))
    }

    fn write_binaries(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.profile.binaries().count() < 2 {
            return Ok(());
        }
        let rows = Vec::from_iter(
            self.by_binary(Metric::Instructions).into_iter().zip(self.by_binary(Metric::Time)),
        );
        let [instructions, time] =
            [Metric::Instructions, Metric::Time].map(|metric| self.whole(metric));
        let title = ["Modules", "each without its callees in the others"];
        if self.profile.stretch().is_some() {
            return self.layout.write_list(
                out,
                title,
                ["time", "module"],
                &rows,
                |table, &(_, (file, own))| {
                    table.add([percent(own, time), file.to_owned()]);
                },
            );
        }
        self.layout.write_list(
            out,
            title,
            ["instructions", "share", "time", "module"],
            &rows,
            |table, &((file, count), (_, own))| {
                table.add([
                    grouped(count),
                    percent(count, instructions),
                    percent(own, time),
                    file.to_owned(),
                ]);
            },
        )
    }

    /// Returns a function's name in a table, with what else a reader needs to know it by.
    fn introduce(&self, id: FrameId) -> String {
        self.short_name(id)
            + &self.describe(id).map(|text| format!(" ({text})")).unwrap_or_default()
    }
}
