//! What comes before a run: rewriting and compiling.

use crate::table::{Cell, Table};
use anyhow::{Context, Result};
use clap::ValueEnum;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use wasm_tally_bench::{Program, Subject, config};
use wasm_tally_instrument::{Options, instrument};
use wasmparser::{Parser, Payload};

/// These take long, and vary little.
const MAX_ROUNDS: u32 = 3;

#[derive(Clone, Copy, ValueEnum)]
pub enum Rewriter {
    Instrument,
    Walrus,
}

pub fn code_size(wasm: &[u8]) -> Result<usize> {
    let size = Parser::new(0).parse_all(wasm).find_map(|payload| match payload {
        Ok(Payload::CodeSectionStart { range, .. }) => Some(range.len()),
        _ => None,
    });
    size.context("the module has no code")
}

pub fn compiling(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    let mut table =
        Table::new("Compiling with all four kinds", ["untouched", "time", "code section"]);
    for program in programs {
        let original = wat::parse_file(&program.module)?;
        let counted = instrument(&original, &Options::new())?.into_wasm();
        let best = best_of(rounds.min(MAX_ROUNDS), 2, |number| {
            let started = Instant::now();
            match number {
                0 => Subject::untouched(&config(false), &original)?,
                _ => Subject::counted(&config(false), &counted, &Options::new())?,
            };
            Ok(started.elapsed().as_secs_f64())
        })?;
        let growth = code_size(&counted)? as f64 / code_size(&original)? as f64;
        table.add(
            &program.name,
            [Cell::Seconds(best[0]), Cell::Ratio(best[1] / best[0]), Cell::Ratio(growth)],
        );
    }
    Ok(vec![table])
}

pub fn rewriting(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    let columns = [
        "instrument",
        "walrus's time over ours",
        "peak memory over file size",
        "the same for walrus",
    ];
    let mut table = Table::new("Instrumenting, and a round trip through walrus", columns);
    for program in programs {
        let mut peaks = [0.0_f64; 2];
        let best = best_of(rounds.min(MAX_ROUNDS), 2, |number| {
            let mut child = Command::new(std::env::current_exe()?);
            child
                .args(["--rewriter", ["instrument", "walrus"][number], "--module"])
                .arg(&program.module);
            let (seconds, peak) =
                serde_json::from_slice(&child.stderr(Stdio::inherit()).output()?.stdout)?;
            peaks[number] = peaks[number].max(peak);
            Ok(seconds)
        })?;
        let size = program.module.metadata()?.len() as f64;
        let ratios = [best[1] / best[0], peaks[0] / size, peaks[1] / size].map(Cell::Ratio);
        table.add(&program.name, [Cell::Seconds(best[0])].into_iter().chain(ratios));
    }
    Ok(vec![table])
}

/// Prints the seconds from reading `module` to having the new bytes, and the process's peak bytes.
pub fn rewrite_once(rewriter: Rewriter, module: &Path) -> Result<()> {
    let started = Instant::now();
    let wasm = std::fs::read(module)?;
    // Neither is charged for freeing what it built.
    match rewriter {
        Rewriter::Instrument => std::mem::forget(instrument(&wasm, &Options::new())?),
        Rewriter::Walrus => {
            _ = Box::leak(Box::new(walrus::Module::from_buffer(&wasm)?)).emit_wasm().leak()
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    println!("[{seconds}, {}]", 1024 * peak.context("no peak memory")?.trim().parse::<u64>()?);
    Ok(())
}

/// Takes each of `count` measurements in turn, `rounds` times, and returns the least of each.
fn best_of(
    rounds: u32,
    count: usize,
    mut measure: impl FnMut(usize) -> Result<f64>,
) -> Result<Vec<f64>> {
    let mut best = vec![f64::MAX; count];
    for _ in 0..rounds {
        for (number, best) in best.iter_mut().enumerate() {
            *best = best.min(measure(number)?);
        }
    }
    Ok(best)
}
