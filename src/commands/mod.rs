//! A file for each subcommand.

mod annotate;
mod collect;
mod completions;
mod diff;
mod hosted;
mod instrument;
mod js;
mod merge;
pub mod open;
mod optimize;
mod record;
mod relay;
pub mod report;
mod rewrite;
mod run;
mod serve;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use std::process::ExitCode;

#[derive(Subcommand)]
pub enum Command {
    Run(Box<run::Run>),
    Serve(Box<serve::Serve>),
    Record(record::Record),
    Open(open::Open),
    Instrument(instrument::Instrument),
    Js(js::Js),
    Collect(collect::Collect),
    Report(report::Report),
    Annotate(annotate::Annotate),
    Merge(merge::Merge),
    Diff(diff::Diff),
    Optimize(optimize::Optimize),
    Completions(completions::Completions),
    Rewrite(rewrite::Rewrite),
    Relay(relay::Relay),
}

impl Command {
    pub fn execute(self) -> Result<ExitCode> {
        match self {
            Self::Run(command) => command.execute(),
            Self::Serve(command) => command.execute(),
            Self::Record(command) => command.execute(),
            Self::Open(command) => command.execute(),
            Self::Instrument(command) => command.execute(),
            Self::Js(command) => command.execute(),
            Self::Collect(command) => command.execute(),
            Self::Annotate(command) => command.execute(),
            Self::Rewrite(command) => command.execute(),
            Self::Relay(command) => command.execute(),
            Self::Merge(command) => command.execute(),
            Self::Report(command) => command.execute(),
            Self::Diff(command) => command.execute(),
            Self::Optimize(command) => command.execute(),
            Self::Completions(command) => command.execute(crate::Cli::command()),
        }
    }
}
