//! A comparison as text.

use super::change::Change;
use super::stacks::PathChange;
use super::{Diff, USUAL};
use crate::analysis::{describe_cuts, file_name, parts_counted};
use crate::numbers::percent;
use crate::views::{Table, style};
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::{Kind, Metric, Profile};

impl Diff<'_> {
    /// Writes the totals, the overlap, and the functions that changed most in each direction.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let [old, new] = self.profiles.map(file_name);
        writeln!(out, "{}", self.layout.terminal.paint(style::TITLE, &format!("{old} -> {new}")))?;
        for (side, report) in ["old", "new"].into_iter().zip(&self.reports) {
            let profile = report.profile;
            if let Some(endings) = profile.endings() {
                let style = if endings.are_normal() { style::PLAIN } else { style::BAD };
                writeln!(
                    out,
                    "  {side}: {}",
                    self.layout.terminal.paint(style, &endings.to_string())
                )?;
            }
            for remark in parts_counted(profile).chain(describe_cuts(&report.frames)) {
                writeln!(out, "  {side}: {}", Printable(&remark))?;
            }
            for caveat in profile.caveats() {
                let warning = self.layout.terminal.paint(style::BAD, "NOT EXACT");
                writeln!(out, "{warning} ({side}): {}", Printable(&caveat.to_string()))?;
            }
        }
        self.remarks().iter().try_for_each(|remark| writeln!(out, "  {}", Printable(remark)))?;
        let mut totals = Table::new(headings("total"));
        for (name, cells) in self.total_rows() {
            totals.add(cells.into_iter().chain([name.to_owned()]));
        }
        totals.write(out, self.layout.terminal)?;
        let [old, new] = self.profiles.map(Profile::kinds);
        if old != new {
            writeln!(out, "Counters that both have: {}", old.intersection(new))?;
        }
        if let Some(overlap) = self.overlap() {
            const PARTS: u64 = 1 << 50;
            let overlap = percent((overlap * PARTS as f64) as u64, PARTS);
            writeln!(out, "Overlap: {overlap} (100% if each function has the same share in both)")?;
        }
        let columns = ["count"].into_iter().chain(headings("span"));
        self.layout.write_list(
            out,
            ["Spans", "instructions of the mean span"],
            columns,
            &self.spans,
            |table, row| {
                table.add(row.cells().into_iter().chain([row.name.to_owned()]));
            },
        )?;
        if self.write_movers(out, self.measure, ["More costly", "Less costly"])? == 0 {
            let which = if self.reports[1].filter.is_none() { "" } else { " that matches" };
            writeln!(out, "\nNo function{which} differs in {}.", noun(self.measure))?;
        }
        self.write_lines(out)?;
        if self.measure != Metric::Bytes {
            self.write_movers(out, Metric::Bytes, ["More bytes", "Fewer bytes"])?;
        }
        self.paths.iter().try_for_each(|(metric, _, rows)| self.write_paths(out, *metric, rows))
    }

    /// Returns the name and the figures of each total that is worth a row.
    pub(super) fn total_rows(&self) -> Vec<(&'static str, [String; 4])> {
        let row = |metric: Metric| Some((noun(metric), self.totals.of(metric)?.cells(metric)));
        let mut rows = Vec::from_iter(USUAL[..3].iter().filter_map(|&metric| row(metric)));
        let resumptions =
            Change::from(self.profiles.map(|profile| profile.resumptions().unwrap_or(0)));
        let resumptions = (resumptions.old.max(resumptions.new) > 0)
            .then_some(("of the entries, resumptions", resumptions));
        let counts = self.request_rows().into_iter().flatten().flatten().chain(resumptions);
        rows.extend(counts.map(|(name, change)| (name, change.cells(Metric::Entries))));
        let heap =
            self.paths.iter().filter(|each| each.0.is_of_caller()).map(|each| (each.0, each.1));
        for (metric, change) in BTreeMap::from_iter(self.totals.0.clone().into_iter().chain(heap)) {
            let is_idle = metric.kind() == Some(Kind::Bytes)
                && change.old.max(change.new) == 0
                && !self.measure.parts().contains(&metric);
            rows.extend(
                (!USUAL.contains(&metric) && !is_idle)
                    .then(|| (noun(metric), change.cells(metric))),
            );
        }
        rows
    }

    /// Two servers seldom had the same traffic, so totals alone would mislead.
    fn request_rows(&self) -> Option<[Option<(&'static str, Change)>; 2]> {
        let [old, new] = self.profiles.map(|profile| profile.requests());
        let (old, new) = (old?, new?);
        let medians = old.instructions.zip(new.instructions);
        let medians = medians
            .map(|(old, new)| Change { old: old.percentile(50.0), new: new.percentile(50.0) });
        Some([
            Some(("requests", Change { old: old.count, new: new.count })),
            medians.map(|change| ("instructions of the median request", change)),
        ])
    }

    fn write_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let title = [
            "Lines that changed",
            "instructions; a line has its number in the new build, unless it is gone",
        ];
        self.layout.write_list(
            out,
            title,
            headings("line"),
            &self.changed_lines(),
            |table, (function, line)| {
                let place =
                    format!("{}:{} in {}", line.file, line.line, self.name_in_path(&function.name));
                table.add(line.change.cells(Metric::Instructions).into_iter().chain([place]));
            },
        )
    }

    fn write_paths(
        &self,
        out: &mut dyn Write,
        metric: Metric,
        rows: &[PathChange],
    ) -> io::Result<()> {
        let note =
            format!("{}, with the callees that changed too little for a row", metric.label());
        for (title, direction) in
            [("Paths that cost more", Ordering::Greater), ("Paths that cost less", Ordering::Less)]
        {
            let mut moved = self.listed_paths(rows);
            moved.retain(|row| row.change.direction() == direction);
            self.layout.write_list(
                out,
                [title, &note],
                headings("path"),
                &moved,
                |table, row| {
                    table.add_path(
                        row.change.cells(metric),
                        row.path.iter().map(|name| self.name_in_path(name)).collect(),
                    );
                },
            )?;
        }
        Ok(())
    }

    /// Returns how many functions differ in `measure`.
    fn write_movers(
        &self,
        out: &mut dyn Write,
        measure: Metric,
        [more, less]: [&str; 2],
    ) -> io::Result<usize> {
        let mut count = 0;
        for (title, direction, colour) in
            [(more, Ordering::Greater, style::BAD), (less, Ordering::Less, style::GOOD)]
        {
            let moved = self.movers(measure, direction);
            self.layout.write_list(
                out,
                [title, noun(measure)],
                headings("function"),
                &moved,
                |table, (name, change, function)| {
                    let name = name.clone() + if function.inlined { " (inlined)" } else { "" };
                    table.add_styled(colour, change.cells(measure).into_iter().chain([name]));
                },
            )?;
            count += moved.len();
        }
        Ok(count)
    }
}

fn headings(last: &str) -> [&str; 5] {
    ["old", "new", "change", "", last]
}

pub(super) fn noun(measure: Metric) -> &'static str {
    if measure == Metric::Time { "sampled time" } else { measure.label() }
}
