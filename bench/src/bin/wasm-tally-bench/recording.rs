//! What `wasm-tally record` costs a Node command. Each process runs alone, and only once.

use crate::running::median;
use crate::table::{Cell, Table};
use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::process::Command;
use std::time::SystemTime;
use tempfile::TempDir;
use wasm_tally_bench::{Program, V8, corpus_folder};

/// The seconds until the guest began, of its thread's CPU time, and of the whole command.
type Times = [f64; 3];

pub fn under_record(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    let binary = wasm_tally()?;
    let mut table =
        Table::new("Under record", ["time", "added to the start", "run", "whole command"]);
    for program in programs {
        let folder = TempDir::new()?;
        let record = [
            binary.clone(),
            "-q".into(),
            "record".into(),
            "-o".into(),
            folder.path().into(),
            "--".into(),
        ];
        // This fills the cache.
        time(&record, program)?;
        ensure!(folder.path().join("originals").exists(), "{} was not recorded", program.name);
        let pairs = (0..rounds).map(|_| Ok((time(&[], program)?, time(&record, program)?)));
        let pairs: Vec<_> = pairs.collect::<Result<_>>()?;
        let median = |figure: fn(&Times, &Times) -> f64| {
            median(pairs.iter().map(|(plain, recorded)| figure(plain, recorded)))
                .unwrap_or(f64::NAN)
        };
        let cells = [
            Cell::Seconds(median(|plain, _| plain[2])),
            Cell::Seconds(median(|plain, recorded| recorded[0] - plain[0])),
            Cell::Ratio(median(|plain, recorded| recorded[1] / plain[1])),
            Cell::Ratio(median(|plain, recorded| recorded[2] / plain[2])),
        ];
        table.add(&program.name, cells);
    }
    Ok(vec![table])
}

pub fn crossings(rounds: u32) -> Result<Vec<Table>> {
    let (folder, script) = (TempDir::new()?, corpus_folder().with_file_name("crossings.mjs"));
    std::fs::write(folder.path().join("m.wasm"), wat::parse_file(script.with_extension("wat"))?)?;
    let run = |command: &mut Command| -> Result<Vec<f64>> {
        // The module's functions are so small that V8 would otherwise inline them into the loop.
        let command = command.arg("--no-turbo-inline-js-wasm-calls").arg(&script).arg("m.wasm");
        let output = command.current_dir(folder.path()).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout)?.split_whitespace().map(|time| Ok(time.parse()?)).collect()
    };
    let pair = |_| {
        Ok([
            run(&mut Command::new("node"))?,
            run(Command::new(wasm_tally()?).args(["-q", "record", "--", "node"]))?,
        ])
    };
    let pairs: Vec<_> = (0..rounds).map(pair).collect::<Result<_>>()?;
    let mut table = Table::new("A crossing", ["alone", "under record"]);
    for (position, name) in ["into wasm", "into JavaScript"].into_iter().enumerate() {
        let times = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side][position])));
        table.add(name, times.map(|time| time.map_or(Cell::Missing, Cell::Nanoseconds)));
    }
    Ok(vec![table])
}

fn time(wrapper: &[OsString], program: &Program) -> Result<Times> {
    let started = SystemTime::now();
    let mut v8 = V8::start_under(wrapper)?;
    let run = v8.run(&program.module, program)?;
    let start = v8.began.duration_since(started)?;
    drop(v8);
    Ok([start, run, started.elapsed()?].map(|time| time.as_secs_f64()))
}

/// Returns the path of our own binary.
pub fn wasm_tally() -> Result<OsString> {
    std::env::var_os("WASM_TALLY").context("put the path of wasm-tally in WASM_TALLY")
}
