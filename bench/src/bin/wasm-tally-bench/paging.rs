//! How long the page takes to write and to open, by the clock.

use crate::recording::wasm_tally;
use crate::running::median;
use crate::table::{Cell, Table};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use tempfile::TempDir;
use wasm_tally_bench::{Program, corpus_folder};

pub fn pages(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    let mut table = Table::new(
        "The page",
        ["text report", "page", "page over text", "size", "opens in", "slowest other view"],
    );
    for program in programs {
        for flags in [&[][..], &["--paths"]] {
            let folder = TempDir::new()?;
            let [profile, text, page] =
                ["p.tally", "p.txt", "p.html"].map(|name| folder.path().join(name));
            let mut run = Command::new("python3");
            run.arg(corpus_folder().join("corpus.py")).args(["check", &program.name, "--"]);
            output_of(
                run.arg(wasm_tally()?).args(["run", "-q"]).args(flags).arg("-o").arg(&profile),
            )?;

            let round = |_| {
                let written = [write(&profile, &text)?, write(&profile, &page)?];
                open(&page).map(|[opening, switching]| [written[0], written[1], opening, switching])
            };
            let rounds: Vec<_> = (0..rounds).map(round).collect::<Result<_>>()?;
            let median = |figure: fn(&[f64; 4]) -> f64| {
                median(rounds.iter().map(figure)).unwrap_or(f64::NAN)
            };
            let cells = [
                Cell::Seconds(median(|times| times[0])),
                Cell::Seconds(median(|times| times[1])),
                Cell::Ratio(median(|times| times[1] / times[0])),
                Cell::Megabytes(page.metadata()?.len()),
                Cell::Seconds(median(|times| times[2])),
                Cell::Seconds(median(|times| times[3])),
            ];
            table.add(&[&[program.name.as_str()], flags].concat().join(" "), cells);
        }
    }
    Ok(vec![table])
}

fn write(profile: &Path, output: &Path) -> Result<f64> {
    let started = Instant::now();
    output_of(Command::new(wasm_tally()?).arg("report").arg(profile).arg("-o").arg(output))?;
    Ok(started.elapsed().as_secs_f64())
}

fn open(page: &Path) -> Result<[f64; 2]> {
    let printed =
        output_of(Command::new("node").arg(corpus_folder().with_file_name("page.mjs")).arg(page))?;
    let (opening, switching) =
        printed.trim().split_once(' ').context("page.mjs printed no times")?;
    Ok([opening.parse()?, switching.parse()?])
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
