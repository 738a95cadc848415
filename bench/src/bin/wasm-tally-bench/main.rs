//! Prints what profiling costs and what optimising gains, as ratios from interleaved runs.

mod building;
mod other_tools;
mod paging;
mod recording;
mod running;
mod serving;
mod table;
mod variant;
mod waiting;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use std::path::PathBuf;
use variant::Variant;
use wasm_tally_bench::Program;

/// Measures wasm-tally on the corpus
#[derive(Parser)]
struct Cli {
    /// Programs of the corpus, or files of WASI commands that need no input
    #[arg(default_values = ["bzip2", "sqlite", "zstd", "lua", "boolector", "nextpnr", "esbuild", "resvg", "quickjs", "wren", "syn", "flite", "lua-O0", "yosys", "clang"])]
    programs: Vec<String>,

    /// What to measure
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "counters,counters-v8,record,crossings,wait,serve,page,timeline,compile,rewrite,optimize,optimize-v8"
    )]
    parts: Vec<Part>,

    /// Compare these with the untouched module, not each part's own
    #[arg(long, value_delimiter = ',')]
    variants: Vec<Variant>,

    /// How often to run each
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// Run the variants one after another, not in turns, so that they share no caches
    #[arg(long)]
    alone: bool,

    /// Rewrite one module and print what that took; `rewrite` does so in a process of its own
    #[arg(long, hide = true, requires = "module")]
    rewriter: Option<building::Rewriter>,

    #[arg(long, hide = true)]
    module: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Increments, and run time under wasmtime
    Counters,
    /// Run time under V8
    CountersV8,
    /// Start and run time of a Node command under the `record` of the binary in WASM_TALLY
    Record,
    /// Calls between JavaScript and wasm, alone and under that `record`
    Crossings,
    /// The time before and after the guest, in a second `run` of the binary in WASM_TALLY
    Wait,
    /// The throughput of `serve`, for components of its own
    Serve,
    /// Writing the page with the binary in WASM_TALLY, and opening it in Chromium
    Page,
    /// What ten minutes of timeline add to that page, and how soon a drag redraws it
    Timeline,
    /// Code size and wasmtime's compile time, with all four kinds
    Compile,
    /// The time and memory that instrumenting takes
    Rewrite,
    /// Optimised modules under wasmtime
    Optimize,
    /// Optimised modules under V8
    OptimizeV8,
}

fn main() -> Result<()> {
    use Variant::*;
    let cli = Cli::parse();
    if let Some((rewriter, module)) = cli.rewriter.zip(cli.module) {
        return building::rewrite_once(rewriter, &module);
    }
    let find = |name: &String| {
        if name.contains('.') { Ok(Program::from_file(name)) } else { Program::fetch(name) }
    };
    let needs_programs =
        cli.parts.iter().any(|part| !matches!(part, Part::Serve | Part::Crossings));
    let programs = cli.programs.iter().filter(|_| needs_programs);
    let programs: Vec<_> = programs.map(find).collect::<Result<_>>()?;
    let or =
        |usual: &[Variant]| if cli.variants.is_empty() { usual } else { &cli.variants }.to_vec();
    let counters = or(&[
        Untouched,
        EntryBackedge,
        Default,
        Spans,
        Paths,
        Allocations,
        Stack,
        Guided,
        Sampled,
        Epochs,
        Fuel,
        Whamm,
    ]);
    // Globals are for engines like V8; wasmtime takes very long to compile esbuild with them.
    let v8_counters = or(&[EntryBackedge, Default, Paths, Guided, Globals]);
    let optimizers = or(&[Untouched, Optimized]);
    let schedule = running::Schedule { rounds: cli.rounds, is_alone: cli.alone };
    for part in cli.parts {
        let tables = match part {
            Part::Counters => running::under_wasmtime(&programs, &counters, schedule),
            Part::CountersV8 => running::under_v8(&programs, &v8_counters, schedule),
            Part::Record => recording::under_record(&programs, cli.rounds),
            Part::Crossings => recording::crossings(cli.rounds),
            Part::Wait => waiting::waits(&programs, cli.rounds),
            Part::Serve => serving::serving(cli.rounds),
            Part::Timeline => paging::timelines(&programs, cli.rounds),
            Part::Page => paging::pages(&programs, cli.rounds),
            Part::Compile => building::compiling(&programs, cli.rounds),
            Part::Rewrite => building::rewriting(&programs, cli.rounds),
            Part::Optimize => running::under_wasmtime(&programs, &optimizers, schedule),
            Part::OptimizeV8 => running::under_v8(&programs, &optimizers, schedule),
        };
        tables?.iter().for_each(|table| println!("{table}"));
    }
    Ok(())
}
