//! The flags that choose the files of a coverage report.

use anyhow::Result;
use clap::Args;
use wasm_tally_report::PathFilter;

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
}

impl CoverageArgs {
    pub fn any_given(&self) -> bool {
        self.all_files || !self.include.is_empty() || !self.exclude.is_empty()
    }

    pub fn filter(&self) -> Result<PathFilter> {
        let mut filter = PathFilter::default();
        if self.all_files {
            filter.keep_libraries();
        }
        self.include.iter().try_for_each(|pattern| filter.include(pattern))?;
        self.exclude.iter().try_for_each(|pattern| filter.exclude(pattern))?;
        Ok(filter)
    }
}
