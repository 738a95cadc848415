//! Prints what profiling costs, as ratios to the untouched module from interleaved runs.

use anyhow::Result;
use clap::{Parser, ValueEnum};
use wasm_tally_bench::{Program, Subject, config, fuel_config};
use wasm_tally_instrument::{Kind, Kinds, Options, Placement, Storage};

/// Measures wasm-tally on the corpus
#[derive(Parser)]
struct Cli {
    /// The programs to run
    #[arg(default_values = ["bzip2", "sqlite", "zstd", "lua", "boolector", "nextpnr", "esbuild", "resvg"])]
    programs: Vec<String>,

    /// What to compare with the untouched module
    #[arg(long, value_delimiter = ',', default_value = "sampled,entry-backedge,all,epochs,fuel")]
    variants: Vec<Variant>,

    /// How often to run each; the fastest run counts
    #[arg(long, default_value_t = 5)]
    rounds: u32,
}

#[derive(Clone, Copy, ValueEnum)]
enum Variant {
    /// No counters, and the sampler at 1 kHz
    Sampled,
    /// Entry and backedge counters
    EntryBackedge,
    /// Edge counters
    Edge,
    /// All four kinds
    All,
    /// All four kinds, with every edge counted
    Direct,
    /// All four kinds, in globals
    Globals,
    /// wasmtime's epoch checks
    Epochs,
    /// wasmtime's fuel
    Fuel,
}

impl Variant {
    fn compile(self, wasm: &[u8]) -> Result<Subject> {
        let counted = |options: Options| Subject::counted(&config(true), wasm, &options);
        match self {
            Self::Sampled => Ok(counted(Options::new().kinds(Kinds::NONE))?.sampled()),
            Self::EntryBackedge => {
                counted(Options::new().kinds(Kinds::from(Kind::Entry).with(Kind::Backedge)))
            }
            Self::Edge => counted(Options::new().kinds(Kind::Edge)),
            Self::All => counted(Options::new()),
            Self::Direct => counted(Options::new().placement(Placement::Direct)),
            Self::Globals => counted(Options::new().storage(Storage::Globals)),
            Self::Epochs => Subject::untouched(config(true).epoch_interruption(true), wasm),
            Self::Fuel => Subject::untouched(&fuel_config(config(true)), wasm),
        }
    }
}

/// One program's results, for each variant.
struct Row {
    ratios: Vec<f64>,
    /// Increments of block and edge counters, which noise cannot move.
    increments: Vec<Option<u64>>,
    untouched_seconds: f64,
}

fn measure(cli: &Cli, name: &str) -> Result<Row> {
    let program = Program::fetch(name)?;
    let wasm = std::fs::read(&program.module)?;
    let mut subjects = vec![Subject::untouched(&config(true), &wasm)?];
    for variant in &cli.variants {
        subjects.push(variant.compile(&wasm)?);
    }
    let mut best = vec![f64::MAX; subjects.len()];
    for _ in 0..cli.rounds {
        for (subject, best) in subjects.iter().zip(&mut best) {
            *best = best.min(subject.run(&program)?.time.as_secs_f64());
        }
    }
    let increments =
        |subject: &Subject| subject.profiler.as_ref()?.increments().ok().filter(|&count| count > 0);
    Ok(Row {
        ratios: best[1..].iter().map(|time| time / best[0]).collect(),
        increments: subjects[1..].iter().map(increments).collect(),
        untouched_seconds: best[0],
    })
}

fn print_row(first: &str, second: &str, cells: impl Iterator<Item = String>) {
    println!("| {first} | {second} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    let names = cli.variants.iter().filter_map(Variant::to_possible_value);
    print_row("program", "untouched", names.map(|name| name.get_name().to_owned()));
    print_row("---", "---", cli.variants.iter().map(|_| "---".to_owned()));
    let mut rows = Vec::new();
    for name in &cli.programs {
        let row = measure(&cli, name)?;
        let cell = |(ratio, increments): (&f64, &Option<u64>)| match increments {
            Some(count) => format!("{ratio:.3} ({} M)", count / 1_000_000),
            None => format!("{ratio:.3}"),
        };
        print_row(
            name,
            &format!("{:.2} s", row.untouched_seconds),
            row.ratios.iter().zip(&row.increments).map(cell),
        );
        rows.push(row);
    }
    let mean = |column: usize| {
        (rows.iter().map(|row| row.ratios[column].ln()).sum::<f64>() / rows.len() as f64).exp()
    };
    print_row(
        "geometric mean",
        "",
        (0..cli.variants.len()).map(|column| format!("{:.3}", mean(column))),
    );
    Ok(())
}
