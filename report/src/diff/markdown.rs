//! A comparison as a comment on a pull request, in GitHub's Markdown.

use super::Diff;
use super::text::noun;
use crate::Verdict;
use crate::analysis::file_name;
use crate::views::{join_path, shorten};
use std::cmp::Ordering;
use std::io::{self, Write};
use wasm_tally_module::Printable;
use wasm_tally_profile::Metric;

const NAME_WIDTH: usize = 100;
const REMARK_WIDTH: usize = 400;
const LINES_SHOWN: usize = 2;
/// A comment has at most 65,536 characters.
const SPANS_SHOWN: usize = 200;
const REMARKS_SHOWN: usize = 30;

impl Diff<'_> {
    /// Writes the verdicts of any `gates`, the totals and what changed most.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_markdown(&self, out: &mut dyn Write, gates: &[Verdict]) -> io::Result<()> {
        self.write_verdict(out, gates)?;
        self.write_spans(out)?;
        writeln!(out, "\n| total | old | new | change | |\n| --- | ---: | ---: | ---: | ---: |")?;
        self.total_rows()
            .iter()
            .try_for_each(|(name, cells)| writeln!(out, "| {name} | {} |", cells.join(" | ")))?;

        let by_bytes = (self.measure != Metric::Bytes).then_some(Metric::Bytes);
        for measure in [self.measure].into_iter().chain(by_bytes) {
            self.write_functions(out, measure, "More", Ordering::Greater)?;
            self.write_functions(out, measure, "Fewer", Ordering::Less)?;
        }
        for (metric, _, rows) in &self.paths {
            let rows = self.listed_paths(rows);
            if self.layout.cut(&rows).is_empty() {
                continue;
            }
            writeln!(out, "\n<details><summary>Call paths, by {}</summary>", metric.label())?;
            writeln!(
                out,
                "\n| path | old | new | change | |\n| --- | ---: | ---: | ---: | ---: |"
            )?;
            for row in self.layout.cut(&rows) {
                let names: Vec<_> = row.path.iter().map(|name| self.name_in_path(name)).collect();
                writeln!(
                    out,
                    "| {} | {} |",
                    in_cell(&join_path(&names, NAME_WIDTH)),
                    row.change.cells(Metric::Instructions).join(" | ")
                )?;
            }
            writeln!(out, "\n</details>")?;
        }
        Ok(())
    }

    fn write_spans(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.spans.is_empty() {
            return Ok(());
        }
        let shown = &self.spans[..self.spans.len().min(SPANS_SHOWN)];
        writeln!(
            out,
            "\n**Instructions of each span** ({} of {} names)",
            shown.len(),
            self.spans.len()
        )?;
        writeln!(
            out,
            "\n| span | count | old | new | change | |\n| --- | ---: | ---: | ---: | ---: | ---: |"
        )?;
        shown.iter().try_for_each(|row| {
            writeln!(out, "| {} | {} |", in_cell(row.name), row.cells().join(" | "))
        })
    }

    fn write_verdict(&self, out: &mut dyn Write, gates: &[Verdict]) -> io::Result<()> {
        let failures: Vec<_> = gates.iter().filter_map(|gate| gate.failure.as_ref()).collect();
        let verdict = match (gates, &failures[..]) {
            ([], _) => "",
            (_, []) => "Passed: ",
            _ => "Failed: ",
        };
        // Gates go by spans where both have them, so the total may say nothing.
        let paired = self.spans.iter().filter(|row| row.count.old.min(row.count.new) > 0);
        let mut paired = paired.filter(|_| self.measure == Metric::Instructions);
        let (first, last) = (paired.next(), paired.next_back());
        let (subject, total) =
            match first.filter(|row| row.instructions.step() > 0).or(last).or(first) {
                Some(row) if row.instructions.step() == 0 => {
                    (" of each span".to_owned(), row.instructions)
                }
                Some(row) => (format!(" of {}", code(row.name, NAME_WIDTH)), row.instructions),
                None => (String::new(), self.totals.of(self.measure).unwrap_or_default()),
            };
        let [_, _, step, share] = total.cells(self.measure);
        let change =
            if total.step() == 0 { "unchanged".to_owned() } else { format!("{step} ({share})") };
        writeln!(
            out,
            "### {verdict}{}{subject} {change} in {}",
            noun(self.measure),
            code(&file_name(self.profiles[1]), NAME_WIDTH)
        )?;

        let mut remarks: Vec<_> = failures
            .iter()
            .take(REMARKS_SHOWN)
            .map(|failure| ("Failed".to_owned(), failure.to_string()))
            .collect();
        let passed = gates.iter().filter(|gate| gate.failure.is_none());
        remarks.extend(passed.map(|gate| ("Passed".to_owned(), gate.demand.clone())));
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
        measure: Metric,
        title: &str,
        direction: Ordering,
    ) -> io::Result<()> {
        let moved = self.movers(measure, direction);
        let shown = self.layout.cut(&moved);
        if shown.is_empty() {
            return Ok(());
        }
        let title = if measure == Metric::Time && title == "Fewer" { "Less" } else { title };
        writeln!(
            out,
            "\n**{title} {}** ({} of {} functions)",
            noun(measure),
            shown.len(),
            moved.len()
        )?;
        let has_lines = measure == Metric::Instructions
            && shown.iter().any(|(.., function)| !function.lines.is_empty());
        let [heading, rule] = if has_lines { [" lines |", " --- |"] } else { ["", ""] };
        writeln!(
            out,
            "\n| function | old | new | change | |{heading}\n| --- | ---: | ---: | ---: | ---: |{rule}"
        )?;
        for (name, change, function) in shown {
            let lines = function.lines.iter().filter(|line| line.change.direction() == direction);
            let lines: Vec<_> = lines
                .take(LINES_SHOWN)
                .map(|line| {
                    format!(
                        "{} {}",
                        in_cell(&format!("{}:{}", line.file, line.line)),
                        line.change.cells(measure)[2]
                    )
                })
                .collect();
            let lines = if has_lines { format!(" {} |", lines.join(", ")) } else { String::new() };
            let inlined = if function.inlined { " (inlined)" } else { "" };
            writeln!(
                out,
                "| {}{inlined} | {} |{lines}",
                in_cell(name),
                change.cells(measure).join(" | ")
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
