use crate::files::{self, Output};
use anyhow::Result;
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;

/// Write the ES module that collects counters in JavaScript hosts that `record` cannot drive, such as Safari
#[derive(Args)]
#[command(after_help = "\
Examples:
  mv lib.wasm lib.original.wasm
  wasm-tally instrument lib.original.wasm -o lib.wasm    For Safari, Bun 1.3 or Node 20: --storage globals
  wasm-tally js -o wasm-tally.mjs
  node --import ./wasm-tally.mjs app.js                  Writes wasm-tally-*.dump.json at exit
  wasm-tally collect lib.wasm wasm-tally-*.dump.json -o lib.tally")]
pub struct Js {
    /// Write to a file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Js {
    pub fn execute(self) -> Result<ExitCode> {
        let output = Output::check_optional(self.output.as_deref(), &[])?;
        files::deliver(output.as_ref(), |out| {
            Ok(out.write_all(wasm_tally_js::RUNTIME.as_bytes())?)
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
