//! A comparison as text.

use super::{Change, Diff, Measure, PathChange};
use crate::inclusive::describe_cuts;
use crate::metrics::label_of;
use crate::numbers::{decimal, duration, grouped, percent};
use crate::report::{file_name, phases};
use crate::table::{Section, Table};
use crate::terminal::style;
use std::cmp::Ordering;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::{PathMetric, Profile};

impl Diff<'_> {
    /// Writes the totals, the overlap, and the functions that changed most in each direction.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let [old, new] = self.profiles.map(|profile| Printable(&file_name(profile)).to_string());
        writeln!(out, "{}", self.terminal.paint(style::TITLE, &format!("{old} -> {new}")))?;
        for (side, profile) in ["old", "new"].into_iter().zip(self.profiles) {
            if let Some(endings) = profile.endings() {
                let style = if endings.are_normal() { style::PLAIN } else { style::BAD };
                writeln!(
                    out,
                    "  {side}: {}",
                    self.terminal.paint(style, &Printable(&endings.to_string()).to_string())
                )?;
            }
            for remark in phases(profile).chain(describe_cuts(profile)) {
                writeln!(out, "  {side}: {}", Printable(&remark))?;
            }
            for caveat in profile.caveats() {
                let warning = self.terminal.paint(style::BAD, "NOT EXACT");
                writeln!(out, "{warning} ({side}): {}", Printable(&caveat.to_string()))?;
            }
        }
        self.describe_allocators().map(|warning| writeln!(out, "  {warning}")).transpose()?;
        let mut totals = Table::new(["old", "new", "change", "", "total"]);
        for (name, cells) in self.total_rows() {
            totals.add(cells.into_iter().chain([name.to_owned()]));
        }
        totals.write(out, self.terminal)?;
        let [old, new] = self.profiles.map(Profile::kinds);
        if old != new {
            writeln!(out, "Counters that both have: {}", old.intersection(new))?;
        }
        if let Some(overlap) = self.overlap() {
            const PARTS: u64 = 1 << 50;
            let overlap = percent((overlap * PARTS as f64) as u64, PARTS);
            writeln!(out, "Overlap: {overlap} (100% if each function has the same share in both)")?;
        }
        if self.write_movers(out, self.measure, ["More costly", "Less costly"])? == 0 {
            let which = if self.filter.is_empty() { "" } else { " that matches" };
            writeln!(out, "\nNo function{which} differs in {}.", noun(self.measure))?;
        }
        self.write_lines(out)?;
        if self.measure != Measure::Bytes {
            self.write_movers(out, Measure::Bytes, ["More bytes", "Fewer bytes"])?;
        }
        self.paths.iter().try_for_each(|(metric, _, rows)| self.write_paths(out, *metric, rows))
    }

    /// Returns the name and the figures of each total that is worth a row.
    pub(super) fn total_rows(&self) -> Vec<(&'static str, [String; 4])> {
        let counts = [Measure::Instructions, Measure::Entries, Measure::Time].into_iter();
        let counts = counts
            .filter_map(|measure| Some((noun(measure), cells(self.totals.of(measure)?, measure))));
        let bytes = self.totals.bytes.into_iter().flat_map(|bytes| {
            [
                ("bytes copied", bytes.copied),
                ("bytes filled", bytes.filled),
                ("bytes grown", bytes.grown),
            ]
        });
        let bytes = bytes
            .filter(|(_, change)| change.old.max(change.new) > 0 || self.measure == Measure::Bytes);
        let heap = self.paths.iter().filter(|each| each.0 >= PathMetric::Allocations);
        let amounts = bytes.chain(heap.map(|&(metric, change, _)| (label_of(metric), change)));
        let [old, new] = self.profiles.map(|profile| profile.resumptions().unwrap_or(0));
        let resumptions =
            (old.max(new) > 0).then_some(("of the entries, resumptions", Change { old, new }));
        let amounts =
            self.request_rows().into_iter().flatten().flatten().chain(resumptions).chain(amounts);
        counts.chain(amounts.map(|(name, change)| (name, cells(change, Measure::Bytes)))).collect()
    }

    /// Two servers seldom had the same traffic, so totals alone would mislead.
    fn request_rows(&self) -> Option<[Option<(&'static str, Change)>; 2]> {
        let [old, new] = self.profiles.map(|profile| profile.requests()?.total());
        let (old, new) = (old?, new?);
        let medians = old.instructions.zip(new.instructions);
        let medians = medians
            .map(|(old, new)| Change { old: old.percentile(50.0), new: new.percentile(50.0) });
        Some([
            Some(("requests", Change { old: old.requests, new: new.requests })),
            medians.map(|change| ("instructions of the median request", change)),
        ])
    }

    fn write_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let lines = self.changed_lines();
        let mut table = Table::new(["old", "new", "change", "", "line"]);
        for (function, line) in self.cut(&lines) {
            let place =
                format!("{}:{} in {}", line.file, line.line, self.name_in_path(&function.name));
            table.add(cells(line.change, Measure::Instructions).into_iter().chain([place]));
        }
        let note = "instructions; a line has its number in the new build, unless it is gone";
        Section { title: "Lines that changed", note, rows: lines.len(), top: self.top }.write(
            out,
            self.terminal,
            &table,
        )
    }

    fn write_paths(
        &self,
        out: &mut dyn Write,
        metric: PathMetric,
        rows: &[PathChange],
    ) -> io::Result<()> {
        let note =
            format!("{}, with the callees that changed too little for a row", label_of(metric));
        for (title, direction) in
            [("Paths that cost more", Ordering::Greater), ("Paths that cost less", Ordering::Less)]
        {
            let moved: Vec<_> = self
                .listed_paths(rows)
                .filter(|row| row.change.new.cmp(&row.change.old) == direction)
                .collect();
            let mut table = Table::new(["old", "new", "change", "", "path"]);
            for row in self.cut(&moved) {
                table.add_path(
                    cells(row.change, Measure::Instructions),
                    row.path.iter().map(|name| self.name_in_path(name)).collect(),
                );
            }
            Section { title, note: &note, rows: moved.len(), top: self.top }.write(
                out,
                self.terminal,
                &table,
            )?;
        }
        Ok(())
    }

    /// Returns how many functions differ in `measure`.
    fn write_movers(
        &self,
        out: &mut dyn Write,
        measure: Measure,
        [more, less]: [&str; 2],
    ) -> io::Result<usize> {
        Ok(self.write_direction(out, measure, more, Ordering::Greater)?
            + self.write_direction(out, measure, less, Ordering::Less)?)
    }

    fn write_direction(
        &self,
        out: &mut dyn Write,
        measure: Measure,
        title: &str,
        direction: Ordering,
    ) -> io::Result<usize> {
        let moved = self.movers(measure, direction);
        let mut table = Table::new(["old", "new", "change", "", "function"]);
        let colour = if direction == Ordering::Greater { style::BAD } else { style::GOOD };
        for (name, change, function) in self.cut(&moved) {
            let name = name.clone() + if function.inlined { " (inlined)" } else { "" };
            table.add_styled(colour, cells(*change, measure).into_iter().chain([name]));
        }
        let section = Section { title, note: noun(measure), rows: moved.len(), top: self.top };
        section.write(out, self.terminal, &table)?;
        Ok(moved.len())
    }
}

pub(super) fn noun(measure: Measure) -> &'static str {
    match measure {
        Measure::Instructions => "instructions",
        Measure::Entries => "entries",
        Measure::Time => "sampled time",
        Measure::Bytes => "bytes",
    }
}

pub(super) fn cells(Change { old, new }: Change, measure: Measure) -> [String; 4] {
    let amount = if measure == Measure::Time { duration } else { grouped };
    let (sign, step) = (if new < old { '-' } else { '+' }, old.abs_diff(new));
    let [change, relative] = match (old, new) {
        _ if step == 0 => ["0".to_owned(), String::new()],
        (0, _) => [format!("+{}", amount(step)), "new".to_owned()],
        (_, 0) => [format!("-{}", amount(step)), "gone".to_owned()],
        _ => {
            // Only what is gone has shrunk by 100%.
            let most = if new < old { 99.9 } else { f64::MAX };
            let share = decimal((100.0 * step as f64 / old as f64).min(most));
            [format!("{sign}{}", amount(step)), format!("{sign}{share}%")]
        }
    };
    [amount(old), amount(new), change, relative]
}
