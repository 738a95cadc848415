//! The hottest source lines of the whole program.

use crate::analysis::ScriptLine;
use crate::numbers::{grouped, percent};
use crate::{Report, Sort};
use std::io::{self, Write};
use wasm_tally_profile::{Kind, Metric, total};

impl Report<'_> {
    pub(super) fn write_script_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let (lines, whole) = (self.script_lines(), self.whole(Metric::Time));
        let title = ["Script lines", "sampled; without the script's functions that they call"];
        self.layout.write_list(out, title, ["time", "line"], &lines, |table, line| {
            table.add([percent(line.time.value, whole), self.describe_script_line(line)]);
        })
    }

    fn describe_script_line(
        &self,
        ScriptLine { function, number, text, .. }: &ScriptLine,
    ) -> String {
        let place = self.frames.external(*function).map(|function| match function.line {
            Some(first) if function.is_anonymous() || function.name == "function" => {
                format!("{}:{number} in the function at line {first}", function.file)
            }
            _ => format!("{}:{number} in {}", function.file, function.name),
        });
        place.unwrap_or_default()
            + &text.as_ref().map(|text| format!(": {text}")).unwrap_or_default()
    }

    pub(super) fn write_lines(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(original) = self.frames.source else { return Ok(()) };
        let (lines, instructions) = (self.lines(), self.profile.instructions());
        let time = self
            .profile
            .total(Metric::Time)
            .filter(|_| lines.iter().any(|line| line.2.time.value > 0));
        let bytes = match self.sort {
            Sort::By(key) if key.metric.kind() == Some(Kind::Bytes) => Some(key.metric),
            _ => None,
        };
        let placed = total(lines.iter().map(|line| line.2.get(Metric::Instructions)));
        let unplaced = instructions
            .filter(|&all| self.filter.is_none() && all.saturating_sub(placed) > all / 100)
            .map(|all| {
                format!("; {} of the instructions have no line", percent(all - placed, all))
            });
        let note = format!(
            "each with all its inlined copies, without callees{}",
            unplaced.unwrap_or_default()
        );
        let headings = instructions.map(|_| ["instructions", "share"]).into_iter().flatten();
        let headings =
            headings.chain(bytes.map(Metric::name)).chain(time.map(|_| "time")).chain(["line"]);
        self.layout.write_list(
            out,
            ["Lines", &note],
            headings,
            &lines,
            |table, &(line, owner, part)| {
                let own = part.get(Metric::Instructions);
                let counts =
                    instructions.map(|all| [grouped(own), percent(own, all)]).into_iter().flatten();
                let counts = counts.chain(bytes.map(|metric| grouped(part.get(metric))));
                let place =
                    format!("{} in {}", original.short_line(line), self.frames.name_in_path(owner));
                table.add(
                    counts.chain(time.map(|all| percent(part.time.value, all))).chain([place]),
                );
            },
        )
    }
}
