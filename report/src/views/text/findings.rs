//! The sentences at the top of the text report.

use crate::Report;
use crate::numbers::percent;
use crate::views::style;
use crate::views::terminal::wrap;
use std::io::{self, Write};
use wasm_tally_module::Printable;

/// Longer lines of prose are hard to read, however wide the terminal.
const WIDTH: usize = 100;
const INDENT: &str = "    ";

impl Report<'_> {
    pub(super) fn write_findings(&self, out: &mut dyn Write) -> io::Result<()> {
        let findings = self.findings();
        if findings.is_empty() || self.layout.top == Some(0) {
            return Ok(());
        }
        writeln!(out, "\n{}", self.layout.terminal.paint(style::TITLE, "Findings"))?;
        let room = self
            .layout
            .terminal
            .columns
            .map_or(usize::MAX, |columns| columns.min(WIDTH).saturating_sub(INDENT.len()));
        for finding in findings {
            let (share, sentence) =
                (finding.share, finding.spell(|each| self.frames.name_in_path(each)));
            let text = format!(
                "{} of {}: {sentence} {}",
                percent(share.part, share.whole),
                share.of,
                finding.advice
            );
            writeln!(
                out,
                "  - {}",
                wrap(&Printable(&text).to_string(), room).join(&format!("\n{INDENT}"))
            )?;
        }
        Ok(())
    }
}
