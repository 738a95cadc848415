use crate::counter_args::CounterArgs;
use crate::files::{self, Output};
use crate::original_args::SymbolArgs;
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::path::PathBuf;
use std::process::ExitCode;
use wasm_tally_instrument::Storage;

/// Put counters into a module or component, to run it in any engine
#[derive(Args)]
#[command(after_help = "\
Examples:
  wasm-tally instrument app.wasm -o app.counted.wasm
  wasm-tally instrument app.wasm -o app.counted.wasm --counters entry,backedge --storage globals")]
pub struct Instrument {
    /// The module or component, as .wasm or .wat
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Where to write the instrumented binary
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    #[command(flatten)]
    symbols: SymbolArgs,

    #[command(flatten)]
    counters: CounterArgs,

    /// Where the counters live
    #[arg(long, value_enum, ignore_case = true, default_value = "memory")]
    storage: StorageArg,
}

#[derive(Clone, Copy, ValueEnum)]
enum StorageArg {
    /// In a second memory
    Memory,
    /// In globals, for engines without multi-memory, such as Node 20
    Globals,
}

impl Instrument {
    pub fn execute(self) -> Result<ExitCode> {
        let inputs =
            [&self.input].into_iter().chain(&self.symbols.symbols).chain(&self.counters.guide);
        let output =
            Output::check(&self.output, &inputs.map(PathBuf::as_path).collect::<Vec<_>>())?;
        let storage = match self.storage {
            StorageArg::Memory => Storage::Memory,
            StorageArg::Globals => Storage::Globals,
        };
        let options = self
            .counters
            .options()?
            .storage(storage)
            .source_path(files::recorded_path(&self.input));
        let files = self.symbols.debug_files(&self.input, files::read_wasm(&self.input)?)?;
        output.write(&self.counters.instrument(&self.input, &files, options)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
