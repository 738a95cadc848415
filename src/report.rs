use crate::files::{self, Output};
use crate::original_args::OriginalArgs;
use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_profile::Profile;
use wasm_tally_report::{Original, Sort};

/// The rows of each table, unless `--top` says otherwise.
pub const TEXT_ROWS: usize = 10;

/// Show a profile's hottest functions, loops, branches and indirect calls
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally report app.tally --top 30 --sort entries
  wasm-tally report app.tally --filter parse
  wasm-tally report app.tally --format json -o app.json")]
pub struct Report {
    /// The profile
    #[arg(value_name = "PROFILE")]
    profile: PathBuf,

    /// What to write
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,

    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show at most N rows in each list [default: 10 in text, all in JSON]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// What to order functions by [default: instructions]
    #[arg(long, value_enum, ignore_case = true, value_name = "KEY")]
    sort: Option<SortArg>,

    /// Show only functions whose name contains TEXT, in any letter case
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,

    #[command(flatten)]
    original: OriginalArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortArg {
    Instructions,
    Entries,
    Backedges,
    Time,
    Name,
}

impl From<SortArg> for Sort {
    fn from(sort: SortArg) -> Self {
        match sort {
            SortArg::Instructions => Self::Instructions,
            SortArg::Entries => Self::Entries,
            SortArg::Backedges => Self::Backedges,
            SortArg::Time => Self::Time,
            SortArg::Name => Self::Name,
        }
    }
}

impl Report {
    pub fn execute(self) -> Result<ExitCode> {
        let output =
            self.output.as_deref().map(|path| Output::check(path, &[&self.profile])).transpose()?;
        let profile = files::read_profile(&self.profile)?;

        self.original.with(&self.profile, profile, false, |profile, original| {
            let report = self.select(profile, original)?;
            files::deliver(output.as_ref(), |out| match self.format {
                Format::Text => Ok(report.write_text(out)?),
                Format::Json => Ok(report.write_json(out)?),
            })
        })?;
        Ok(ExitCode::SUCCESS)
    }

    fn select<'a>(
        &self,
        profile: &'a Profile,
        original: Option<&'a Original<'a>>,
    ) -> Result<wasm_tally_report::Report<'a>> {
        let mut report = wasm_tally_report::Report::new(profile);
        if let Some(sort) = self.sort.map(Sort::from) {
            if let Some(kind) = sort.needs().filter(|&kind| !profile.kinds().contains(kind)) {
                bail!(
                    "{}: it has no {} counts to sort by; record it again with them",
                    self.profile.display(),
                    kind.name()
                );
            }
            if sort == Sort::Time && profile.samples().is_none() {
                bail!(
                    "{}: it has no samples to sort by; record it with `wasm-tally run`",
                    self.profile.display()
                );
            }
            report = report.sort(sort);
        }
        if let Some(top) = self.top.or((self.format == Format::Text).then_some(TEXT_ROWS)) {
            report = report.top(top);
        }
        if let Some(text) = &self.filter {
            report = report.filter(text);
        }
        Ok(original.into_iter().fold(report, wasm_tally_report::Report::original))
    }
}
