//! Prints what counters cost, as ratios to the untouched module from interleaved runs.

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
    #[arg(long, value_delimiter = ',', default_value = "entry-backedge,edge,all,epochs,fuel")]
    variants: Vec<Variant>,

    /// How often to run each; the fastest run counts
    #[arg(long, default_value_t = 5)]
    rounds: u32,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Variant {
    EntryBackedge,
    Edge,
    All,
    Direct,
    Globals,
    Epochs,
    Fuel,
}

impl Variant {
    fn compile(self, wasm: &[u8]) -> Result<Subject> {
        let counted = |options: Options| Subject::counted(&config(true), wasm, &options);
        match self {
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

fn main() -> Result<()> {
    let cli = Cli::parse();
    let mut all = Vec::new();
    println!("{:?}", cli.variants);
    for name in &cli.programs {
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
        let ratios: Vec<f64> = best[1..].iter().map(|time| time / best[0]).collect();
        let increments: Vec<u64> = subjects
            .iter()
            .filter_map(|subject| subject.profiler.as_ref()?.increments().ok())
            .map(|count| count / 1_000_000)
            .collect();
        println!("{name:10} {:.3} s {ratios:.3?} {increments:?}", best[0]);
        all.push(ratios);
    }
    let mean = |column: usize| {
        (all.iter().map(|ratios| ratios[column].ln()).sum::<f64>() / all.len() as f64).exp()
    };
    println!(
        "{:18} {:.3?}",
        "geometric mean",
        (0..cli.variants.len()).map(mean).collect::<Vec<_>>()
    );
    Ok(())
}
