//! The flags of a coverage report.

use clap::Args;
use wasm_tally_report::{Error, PathFilter};

#[derive(Args)]
#[command(next_help_heading = "Coverage")]
pub struct CoverageArgs {
    /// Keep only these files or folders; * and ** stand for parts of a path
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,

    /// Leave out these files or folders
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,

    /// Show standard libraries and dependencies too
    #[arg(long)]
    all_files: bool,

    /// Fail if fewer of the lines ran
    #[arg(long, value_name = "PERCENT", value_parser = parse_share)]
    pub fail_under: Option<f64>,
}

impl CoverageArgs {
    pub fn picks_files(&self) -> bool {
        self.all_files || !self.include.is_empty() || !self.exclude.is_empty()
    }

    pub fn filter(&self) -> Result<PathFilter, Error> {
        let mut filter = PathFilter::default();
        if self.all_files {
            filter.keep_libraries();
        }
        self.include.iter().try_for_each(|pattern| filter.include(pattern))?;
        self.exclude.iter().try_for_each(|pattern| filter.exclude(pattern))?;
        Ok(filter)
    }
}

fn parse_share(text: &str) -> Result<f64, String> {
    let percent = crate::args::parse_percent(text).map_err(|error| error.to_string())?;
    if percent <= 100.0 { Ok(percent) } else { Err("give at most 100".to_owned()) }
}
