use super::instrument::StorageArg;
use crate::args::{CounterArgs, SymbolArgs};
use crate::files::Output;
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_host::record::rewrite;

/// Instrument a module for the Node process that `record` is recording
#[derive(Args)]
#[command(hide = true)]
pub struct Rewrite {
    input: PathBuf,
    #[arg(short)]
    output: PathBuf,
    #[arg(long, value_enum)]
    storage: StorageArg,
    #[arg(long)]
    cached_as: Option<PathBuf>,
    #[command(flatten)]
    symbols: SymbolArgs,
    #[command(flatten)]
    counters: CounterArgs,
}

impl Rewrite {
    /// The reason for a failure is all that it prints.
    pub fn execute(self) -> Result<ExitCode> {
        let work = || {
            let options = self.counters.options()?.storage(self.storage.into());
            let counted =
                rewrite(|| self.symbols.read(&self.input), options, self.cached_as.as_deref())?;
            Output::check(&self.output, &[])?.write(&counted)
        };
        Ok(work().map_or_else(
            |error| {
                print!("{error:#}");
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        ))
    }
}
