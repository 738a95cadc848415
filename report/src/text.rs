//! The report as text.

use crate::Report;
use crate::metrics::bytes;
use crate::numbers::{ABSENT, counted, decimal, grouped, optional, percent};
use crate::report::Named;
use crate::table::{Section, Table};
use crate::terminal::style;
use crate::timing::Consumer;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::{CallSite, Kind, MethodProfile, Offset};

/// The targets that are listed for one call site.
const TARGETS_SHOWN: usize = 5;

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

    /// Writes only the totals and the hottest functions.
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
        let mut table = Table::new(["instructions", "share", "entries", "backedges", "function"]);
        for function @ Named { method, .. } in self.cut(functions) {
            let instructions = method.instructions();
            let share =
                instructions.map_or_else(|| ABSENT.to_owned(), |count| percent(count, total));
            table.add([
                optional(instructions),
                share,
                optional(method.entries()),
                optional(method.backedges()),
                self.introduce(Consumer::Function(function.id())),
            ]);
        }
        self.write_section(
            out,
            "Functions",
            "entries are calls, backedges are loop repeats",
            functions.len(),
            &table,
        )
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
        bytes::describe(profile.bytes()).map(|bytes| writeln!(out, "  {bytes}")).transpose()?;
        self.remarks().iter().try_for_each(|remark| writeln!(out, "  {}", Printable(remark)))
    }

    fn write_loops(&self, out: &mut dyn Write, functions: &[Named<'_>]) -> io::Result<()> {
        let loops = ranked(
            functions,
            |method| method.loops().unwrap_or_default(),
            |each| each.iterations(),
        );
        let mut table = Table::new(["iterations", "entered", "mean trips", "loop"]);
        for (function, each) in self.cut(&loops) {
            let trips = each.mean_trip_count().map_or_else(|| ABSENT.to_owned(), decimal);
            table.add([
                grouped(each.iterations()),
                grouped(each.entries),
                trips,
                self.place_of_loop(function, each.offset),
            ]);
        }
        self.write_section(out, "Loops", "a trip is one pass through the body", loops.len(), &table)
    }

    fn write_branches(&self, out: &mut dyn Write, functions: &[Named<'_>]) -> io::Result<()> {
        let branches = ranked(
            functions,
            |method| method.edges().into_iter().flat_map(|edges| edges.branches()),
            |branch| branch.count(),
        );
        let mut table = Table::new(["runs", "taken", "branch"]);
        for (function, branch) in self.cut(&branches) {
            table.add([
                grouped(branch.count()),
                percent(branch.taken, branch.count()),
                self.place(function, branch.offset),
            ]);
        }
        self.write_section(
            out,
            "Branches",
            "taken means that the condition held",
            branches.len(),
            &table,
        )
    }

    fn write_call_sites(&self, out: &mut dyn Write, functions: &[Named<'_>]) -> io::Result<()> {
        let sites = ranked(
            functions,
            |method| method.call_sites().unwrap_or_default(),
            |site| site.count(),
        );
        if sites.is_empty() && self.profile.kinds().contains(Kind::Value) && !functions.is_empty() {
            let scope = if self.filter.is_some() { " in these functions" } else { "" };
            return writeln!(out, "\nNo indirect call ran{scope}.");
        }
        let mut table = Table::new(["calls", "share", "call site, and its targets"]);
        for &(function, site) in self.cut(&sites) {
            table.add([
                grouped(site.count()),
                String::new(),
                format!("{}: {}", self.place(function, site.offset()), shape(site)),
            ]);
            let mut add = |count, what: String| {
                table.add([grouped(count), percent(count, site.count()), format!("  -> {what}")])
            };
            // One more target takes no more room than a line to say that it is there.
            let shown = if site.targets().len() > TARGETS_SHOWN + 1 {
                TARGETS_SHOWN
            } else {
                site.targets().len()
            };
            let (listed, others) = site.targets().split_at(shown);
            for target in listed {
                add(target.count, self.profile.name(function.method.module(), target.function));
            }
            if !others.is_empty() {
                add(
                    others.iter().fold(0, |sum, target| target.count.saturating_add(sum)),
                    format!("({} more targets)", others.len()),
                );
            }
            if site.not_recorded() > 0 {
                add(
                    site.not_recorded(),
                    "(not recorded: outside the module, or the table was full)".to_owned(),
                );
            }
        }
        self.write_section(
            out,
            "Indirect calls",
            "through a table or a reference",
            sites.len(),
            &table,
        )
    }

    fn write_byte_sites(&self, out: &mut dyn Write, functions: &[Named<'_>]) -> io::Result<()> {
        let sites =
            ranked(functions, |method| method.byte_sites().unwrap_or_default(), |site| site.bytes);
        let mut table = Table::new(["bytes", "how", "runs", "site"]);
        for &(function, site) in self.cut(&sites) {
            let runs = optional(function.method.edges().map(|edges| edges.count_at(site.offset)));
            table.add([
                grouped(site.bytes),
                site.operation.name().to_owned(),
                runs,
                self.place(function, site.offset),
            ]);
        }
        let explanation = "each run is one instruction, whatever its length";
        self.write_section(out, "Bytes", explanation, sites.len(), &table)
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

    fn place(&self, function: &Named<'_>, offset: Offset) -> String {
        format!("{} @ {offset}{}", self.label(function), self.position(Some(offset)))
    }

    fn place_of_loop(&self, function: &Named<'_>, offset: Offset) -> String {
        let body =
            self.original.and_then(|original| original.next_with_line(function.method, offset));
        format!("{} @ {offset}{}", self.label(function), self.position(body))
    }

    fn position(&self, offset: Option<Offset>) -> String {
        let position = self
            .original
            .zip(offset)
            .and_then(|(original, offset)| original.short_position(offset));
        position.map(|position| format!(" ({position})")).unwrap_or_default()
    }
}

/// Returns those `items` of all functions whose `count` is not zero, the largest first.
fn ranked<'f, 'p, I: IntoIterator>(
    functions: &'f [Named<'p>],
    items: impl Fn(&'p MethodProfile) -> I,
    count: impl Fn(&I::Item) -> u64,
) -> Vec<(&'f Named<'p>, I::Item)> {
    let all = functions
        .iter()
        .flat_map(|function| items(function.method).into_iter().map(move |item| (function, item)));
    let mut rows: Vec<_> = all.filter(|(_, item)| count(item) > 0).collect();
    rows.sort_by_key(|(_, item)| Reverse(count(item)));
    rows
}

fn shape(site: &CallSite) -> String {
    match site.morphism() {
        Some(morphism) => format!(
            "{}, {}",
            morphism.name(),
            counted(site.targets().len() as u64, "target", "targets")
        ),
        None => "no target recorded".to_owned(),
    }
}
