use crate::args::CounterArgs;
use anyhow::Result;
use clap::Args;
use std::ffi::OsString;
use std::process::ExitCode;
use wasm_tally_host::record::{end_as, relay};

/// Run a Chromium for the Node process that `record` is recording
#[derive(Args)]
#[command(hide = true)]
pub struct Relay {
    #[command(flatten)]
    counters: CounterArgs,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Relay {
    pub fn execute(self) -> Result<ExitCode> {
        Ok(end_as(&relay(&self.command[0], &self.command[1..], self.counters.options()?)?))
    }
}
