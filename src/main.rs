//! The `wasm-tally` command line.

mod annotate;
mod browser_args;
mod call_args;
mod check;
mod collect;
mod completions;
mod console;
mod counter_args;
mod coverage_args;
mod diff;
mod files;
mod framing_args;
mod gate_args;
mod hosted;
mod hot_args;
mod instrument;
mod js;
mod merge;
mod native_args;
mod numbers;
mod open;
mod optimize;
mod original_args;
mod pairing;
mod profile_folder;
mod record;
mod report;
mod run;
mod serve;
mod sum;
mod summary_args;
mod wasmtime_args;
mod wasmtime_options;

use clap::{Parser, Subcommand};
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
    command: Command,

    /// Print no progress, hints or summary; warnings and errors stay
    #[arg(short, long, global = true, display_order = 100)]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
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
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    console::set_quiet(cli.quiet);
    let result = match cli.command {
        Command::Run(command) => command.execute(),
        Command::Serve(command) => command.execute(),
        Command::Record(command) => command.execute(),
        Command::Open(command) => command.execute(),
        Command::Instrument(command) => command.execute(),
        Command::Js(command) => command.execute(),
        Command::Collect(command) => command.execute(),
        Command::Annotate(command) => command.execute(),
        Command::Merge(command) => command.execute(),
        Command::Report(command) => command.execute(),
        Command::Diff(command) => command.execute(),
        Command::Optimize(command) => command.execute(),
        Command::Completions(command) => command.execute(<Cli as clap::CommandFactory>::command()),
    };
    result.unwrap_or_else(|error| {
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
