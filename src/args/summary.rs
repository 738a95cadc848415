//! What is shown when a profile has been made.

use crate::commands::report::{SUMMARY_ROWS, TEXT_ROWS};
use crate::console;
use clap::Args;
use std::io::{self, Write};
use std::path::Path;
use wasm_tally_profile::Profile;
use wasm_tally_report::{Framing, Original, Report};

#[derive(Args)]
pub struct SummaryArgs {
    /// Print the whole report at exit, not the summary
    #[arg(long)]
    pub report: bool,
    /// Open the report in a browser at exit
    #[arg(long)]
    open: bool,
}

impl SummaryArgs {
    pub fn prints(&self) -> bool {
        self.report || !console::is_quiet()
    }

    /// Writes what is to be printed on standard error.
    pub fn write<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let report = Report::framed(profile, original, Framing::default());
        let report = report.terminal(console::terminal_of(&io::stderr()));
        writeln!(out)?;
        if self.report {
            report.top(TEXT_ROWS).write_text(out)?;
        } else {
            report.top(SUMMARY_ROWS).write_summary(out)?;
        }
        out.flush()
    }

    pub fn open_if_asked(&self, path: &Path) {
        if self.open {
            crate::commands::open::show_or_warn(path);
        }
    }
}
