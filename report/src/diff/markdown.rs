//! A comparison as a comment on a pull request, in GitHub's Markdown.

use super::text::{cells, noun};
use super::{Diff, Measure};
use crate::Error;
use crate::metrics::label_of;
use crate::report::file_name;
use crate::terminal::{join_path, shorten};
use std::cmp::Ordering;
use std::io::{self, Write};
use wasm_tally_module::Printable;

const NAME_WIDTH: usize = 100;
const REMARK_WIDTH: usize = 400;
const LINES_SHOWN: usize = 2;

impl Diff<'_> {
    /// Writes the verdict, the totals and what changed most. `gates` has a description and the result of
    /// each [`Gate`](crate::Gate) that was checked.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    #[doc(hidden)]
    pub fn write_markdown(
        &self,
        out: &mut dyn Write,
        gates: &[(String, Result<(), Error>)],
    ) -> io::Result<()> {
        self.write_verdict(out, gates)?;
        writeln!(out, "\n| total | old | new | change | |\n| --- | ---: | ---: | ---: | ---: |")?;
        self.total_rows()
            .iter()
            .try_for_each(|(name, cells)| writeln!(out, "| {name} | {} |", cells.join(" | ")))?;

        let by_bytes = (self.measure != Measure::Bytes).then_some(Measure::Bytes);
        for measure in [self.measure].into_iter().chain(by_bytes) {
            self.write_functions(out, measure, "More", Ordering::Greater)?;
            self.write_functions(out, measure, "Fewer", Ordering::Less)?;
        }
        for (metric, _, rows) in &self.paths {
            let rows: Vec<_> = self.listed_paths(rows).collect();
            if self.cut(&rows).is_empty() {
                continue;
            }
            writeln!(out, "\n<details><summary>Call paths, by {}</summary>", label_of(*metric))?;
            writeln!(
                out,
                "\n| path | old | new | change | |\n| --- | ---: | ---: | ---: | ---: |"
            )?;
            for row in self.cut(&rows) {
                let names: Vec<_> = row.path.iter().map(|name| self.name_in_path(name)).collect();
                writeln!(
                    out,
                    "| {} | {} |",
                    in_cell(&join_path(&names, NAME_WIDTH)),
                    cells(row.change, Measure::Instructions).join(" | ")
                )?;
            }
            writeln!(out, "\n</details>")?;
        }
        Ok(())
    }

    fn write_verdict(
        &self,
        out: &mut dyn Write,
        gates: &[(String, Result<(), Error>)],
    ) -> io::Result<()> {
        let failures: Vec<_> = gates.iter().filter_map(|gate| gate.1.as_ref().err()).collect();
        let verdict = match (gates, &failures[..]) {
            ([], _) => "",
            (_, []) => "Passed: ",
            _ => "Failed: ",
        };
        let total = self.totals.of(self.measure).unwrap_or_default();
        let [_, _, step, share] = cells(total, self.measure);
        let change =
            if total.step() == 0 { "unchanged".to_owned() } else { format!("{step} ({share})") };
        writeln!(
            out,
            "### {verdict}{} {change} in {}",
            noun(self.measure),
            code(&file_name(self.profiles[1]), NAME_WIDTH)
        )?;

        let mut remarks: Vec<_> =
            failures.iter().map(|failure| ("Failed".to_owned(), failure.to_string())).collect();
        let passed = gates.iter().filter(|gate| gate.1.is_ok());
        remarks.extend(passed.map(|gate| ("Passed".to_owned(), gate.0.clone())));
        remarks.extend(self.warnings().into_iter().map(|(side, warning)| {
            (side.map_or("Warning".to_owned(), |side| format!("Warning, {side} profile")), warning)
        }));
        if !remarks.is_empty() {
            writeln!(out)?;
        }
        remarks.iter().try_for_each(|(kind, text)| {
            writeln!(out, "- **{kind}:** {}", code(text, REMARK_WIDTH))
        })
    }

    fn write_functions(
        &self,
        out: &mut dyn Write,
        measure: Measure,
        title: &str,
        direction: Ordering,
    ) -> io::Result<()> {
        let moved = self.movers(measure, direction);
        let shown = self.cut(&moved);
        if shown.is_empty() {
            return Ok(());
        }
        let title = if measure == Measure::Time && title == "Fewer" { "Less" } else { title };
        writeln!(
            out,
            "\n**{title} {}** ({} of {} functions)",
            noun(measure),
            shown.len(),
            moved.len()
        )?;
        let has_lines = measure == Measure::Instructions
            && shown.iter().any(|(.., function)| !function.lines.is_empty());
        let [heading, rule] = if has_lines { [" lines |", " --- |"] } else { ["", ""] };
        writeln!(
            out,
            "\n| function | old | new | change | |{heading}\n| --- | ---: | ---: | ---: | ---: |{rule}"
        )?;
        for (name, change, function) in shown {
            let lines = function
                .lines
                .iter()
                .filter(|line| line.change.new.cmp(&line.change.old) == direction);
            let lines: Vec<_> = lines
                .take(LINES_SHOWN)
                .map(|line| {
                    format!(
                        "{} {}",
                        in_cell(&format!("{}:{}", line.file, line.line)),
                        cells(line.change, measure)[2]
                    )
                })
                .collect();
            let lines = if has_lines { format!(" {} |", lines.join(", ")) } else { String::new() };
            let inlined = if function.inlined { " (inlined)" } else { "" };
            writeln!(
                out,
                "| {}{inlined} | {} |{lines}",
                in_cell(name),
                cells(*change, measure).join(" | ")
            )?;
        }
        Ok(())
    }
}

/// Returns a code span, in which nothing is markup, a link or a mention.
fn code(text: &str, width: usize) -> String {
    let text = shorten(&Printable(text).to_string(), width).into_owned();
    let fence = "`".repeat(1 + text.split(|each| each != '`').map(str::len).max().unwrap_or(0));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A table's cell ends at a bar, even within code. Readers differ on a backslash before an escaped one.
fn in_cell(text: &str) -> String {
    code(text, NAME_WIDTH).replace("\\|", "\\ |").replace('|', "\\|")
}
