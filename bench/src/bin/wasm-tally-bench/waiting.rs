//! How long a repeated `wasm-tally run` takes before the guest starts and after it ends, by the clock.

use crate::recording::wasm_tally;
use crate::running::median;
use crate::table::{Cell, Table};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;
use std::time::{Instant, SystemTime};
use tempfile::TempDir;
use wasm_tally_bench::{Program, Subject, config};
use wasm_tally_runtime::Profile;

pub fn waits(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    let columns =
        ["untouched, from wasmtime's cache", "our start over that", "after the guest", "profile"];
    let mut table = Table::new("Around a second run", columns);
    for program in programs {
        let folder = TempDir::new()?;
        let profile = folder.path().join("p.tally");
        let round = |_| Ok((load_untouched(program)?, around_run(program, &profile)?));
        // The first fills the caches.
        let rounds = (0..=rounds).map(round).collect::<Result<Vec<_>>>()?.split_off(1);
        let median = |figure: fn(&(f64, [f64; 2])) -> f64| {
            median(rounds.iter().map(figure)).unwrap_or(f64::NAN)
        };
        let cells = [
            Cell::Seconds(median(|(untouched, _)| *untouched)),
            Cell::Ratio(median(|(untouched, [before, _])| before / untouched)),
            Cell::Seconds(median(|(_, [_, after])| *after)),
            Cell::Megabytes(profile.metadata()?.len()),
        ];
        table.add(&program.name, cells);
    }
    Ok(vec![table])
}

fn load_untouched(program: &Program) -> Result<f64> {
    let started = Instant::now();
    let _loaded = Subject::untouched(&config(true), &wat::parse_file(&program.module)?)?;
    Ok(started.elapsed().as_secs_f64())
}

/// Returns the seconds before and after the guest's run, as its `profile` records that.
fn around_run(program: &Program, profile: &Path) -> Result<[f64; 2]> {
    let mut runner = Command::new(wasm_tally()?);
    runner.args(["run", "-o"]).arg(profile);
    let started = SystemTime::now();
    program.run_under(runner)?;
    let (ended, profile) = (SystemTime::now(), Profile::load(profile)?);
    let (run, _) = profile.runs().next().context("the profile records no run")?;
    let after = ended.duration_since(run.started() + run.duration())?;
    Ok([run.started().duration_since(started)?, after].map(|time| time.as_secs_f64()))
}
