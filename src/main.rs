//! The `wasm-tally` command line.

mod collect;
mod counter_args;
mod files;
mod hot_args;
mod instrument;
mod js;
mod merge;
mod report;
mod run;
mod wasmtime_args;

use clap::{Parser, Subcommand};
use std::io::{self, Write};
use std::process::ExitCode;
use wasm_tally_module::Printable;

/// An exact profiler for any WebAssembly module or component
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  wasm-tally run app.wasm arg1 arg2    Run a WASI program and write app.tally
  wasm-tally report app.tally          See its hottest functions, loops, branches and calls"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Instrument(instrument::Instrument),
    Js(js::Js),
    Collect(collect::Collect),
    Report(report::Report),
    Merge(merge::Merge),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(command) => command.execute(),
        Command::Instrument(command) => command.execute(),
        Command::Js(command) => command.execute(),
        Command::Collect(command) => command.execute(),
        Command::Merge(command) => command.execute(),
        Command::Report(command) => command.execute(),
    };
    result.unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        say("error", &format!("{error:#}"));
        ExitCode::FAILURE
    })
}

/// Writes one line to standard error, if that is still open.
fn say(level: &str, message: &str) {
    _ = writeln!(io::stderr(), "{level}: {}", Printable(message));
}
