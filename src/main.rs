//! The `wasm-tally` command line.

mod args;
mod commands;
mod console;
mod files;

use clap::Parser;
use console::say;
use std::io;
use std::process::ExitCode;

/// An exact profiler for any WebAssembly module or component
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  wasm-tally run app.wasm arg1 arg2                        Run a program, and write app.tally
  wasm-tally record -- node app.js                         Profile the wasm in a Node program
  wasm-tally serve app.wasm                                Serve HTTP, and profile the requests
  wasm-tally report app.tally                              See where the work went
  wasm-tally open                                          The same, in a browser
  wasm-tally diff old.tally app.tally --fail-above 2       Catch a regression"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Print no progress, hints or summary; warnings and errors stay
    #[arg(short, long, global = true, display_order = 100)]
    quiet: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    console::set_quiet(cli.quiet);
    cli.command.execute().unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if is_closed_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        say("error", &format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let wrapped = match error.downcast_ref() {
        Some(wasm_tally_report::Error::Io(error)) => Some(error),
        _ => None,
    };
    wrapped
        .or(error.downcast_ref::<io::Error>())
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
