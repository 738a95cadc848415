use crate::console;
use crate::files::{self, About, Output};
use crate::report::TEXT_ROWS;
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_report::{Gate, Gated};

/// Show what costs more or less between two runs or two builds
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally diff before.tally after.tally
  wasm-tally diff main.tally branch.tally --fail-above 2")]
pub struct Diff {
    /// The profile to compare with
    old: PathBuf,

    /// The profile of the change
    new: PathBuf,

    /// Fail if what --gate names grew by more than this
    #[arg(long, value_name = "PERCENT", value_parser = crate::numbers::parse_percent)]
    fail_above: Option<f64>,
    /// What --fail-above judges, each by itself: some of instructions,bytes
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(default_value = "instructions", requires = "fail_above", value_parser = parse_gated)]
    gate: Vec<Gated>,
    /// Compare even if a run trapped, timed out or was ended by a signal, or the exit code changed
    #[arg(long, requires = "fail_above")]
    allow_any_ending: bool,

    /// What to write [default: text, or json if that is -o's extension]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show at most N rows in each list [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// List only functions whose name contains TEXT, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

fn parse_gated(name: &str) -> Result<Gated, &'static str> {
    match name.trim().to_lowercase().as_str() {
        "instructions" => Ok(Gated::Instructions),
        "bytes" => Ok(Gated::Bytes),
        _ => Err("list some of instructions and bytes"),
    }
}

impl Diff {
    pub fn execute(self) -> Result<ExitCode> {
        let output = Output::check_optional(self.output.as_deref(), &[&self.old, &self.new])?;
        let (old, new) = (files::read_profile(&self.old)?, files::read_profile(&self.new)?);
        let by_extension =
            || Format::from_str(&files::extension(self.output.as_deref()?)?, false).ok();
        let format = self.format.or_else(by_extension).unwrap_or(Format::Text);
        let rows = self.top.unwrap_or(if format == Format::Text { TEXT_ROWS } else { usize::MAX });
        let diff = wasm_tally_report::Diff::new(&old, &new)?
            .top(rows)
            .filter(self.filter.as_deref().unwrap_or_default())
            .terminal(files::terminal_of(output.as_ref()));
        let written = files::deliver(output.as_ref(), |out| match format {
            Format::Text => Ok(diff.write_text(out)?),
            Format::Json => Ok(diff.write_json(out)?),
        });
        // The gate decides even if nobody read the report to its end.
        if let Some(percent) = self.fail_above {
            for &gated in &self.gate {
                let gate = Gate::new(gated).allow_any_ending(self.allow_any_ending);
                gate.check_profile(&old).about(&self.old)?;
                gate.check_profile(&new).about(&self.new)?;
                gate.check_growth(&old, &new, percent)?;
            }
        }
        written?;
        if format == Format::Text {
            console::hint_at_names(&new);
        }
        Ok(ExitCode::SUCCESS)
    }
}
