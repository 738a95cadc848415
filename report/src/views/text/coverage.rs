//! Coverage as a table of files.

use crate::analysis::Hits;
use crate::numbers::{grouped, percent};
use crate::views::{Table, style};
use crate::{Coverage, Error, Terminal};
use std::io::Write;
use wasm_tally_module::Printable;

impl Coverage {
    /// Writes how many of each file's lines, functions and branches ran.
    ///
    /// # Errors
    ///
    /// Fails if no file is left to report on, or if `out` fails.
    pub fn write_summary(&self, out: &mut dyn Write, terminal: Terminal) -> Result<(), Error> {
        self.check_has_files()?;
        let row = |all: [Hits; 3], name: String| {
            let cells = all.into_iter().flat_map(|Hits { hit, found }| {
                [format!("{}/{}", grouped(hit), grouped(found)), percent(hit, found)]
            });
            cells.chain([name])
        };
        let mut table = Table::new(["lines", "", "functions", "", "branches", "", "file"]);
        let mut totals = [Hits::default(); 3];
        for file in self.records() {
            let hits = file.hits();
            for (total, part) in totals.iter_mut().zip(hits) {
                *total = Hits { hit: total.hit + part.hit, found: total.found + part.found };
            }
            let style = if hits[0].hit == 0 { style::BAD } else { style::PLAIN };
            table.add_styled(style, row(hits, file.short_path.display().to_string()));
        }
        table.add_styled(style::TITLE, row(totals, "total".to_owned()));
        table.write(out, terminal)?;

        writeln!(out, "\nNote: {}.", self.advice())?;
        self.describe_hidden().map(|hidden| writeln!(out, "{hidden}")).transpose()?;
        for endings in self.abnormal_endings() {
            writeln!(out, "{}", terminal.paint(style::BAD, endings))?;
        }
        for caveat in self.caveats() {
            writeln!(out, "{}: {}", terminal.paint(style::BAD, "NOT EXACT"), Printable(caveat))?;
        }
        Ok(())
    }
}
