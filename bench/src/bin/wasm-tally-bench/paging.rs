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
use wasm_tally_profile::{Profile, Timeline, TrackId};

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
            run(program, flags, &profile)?;

            let round = |_| {
                let written = [write(&profile, &text)?, write(&profile, &page)?];
                open(&page, &[])
                    .map(|[opening, switching]| [written[0], written[1], opening, switching])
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

/// Each program is sampled at ten times the rate until that gives the samples of ten minutes, which go on one track.
pub fn timelines(programs: &[Program], rounds: u32) -> Result<Vec<Table>> {
    const SAMPLES: u64 = 600_000;
    const PERIOD: u64 = 1_000_000;
    let headings = [
        "one sample in",
        "added to the profile",
        "added to the page",
        "median drag",
        "slowest drag",
    ];
    let mut table = Table::new("Ten minutes of timeline", headings);
    for program in programs {
        let folder = TempDir::new()?;
        let [file, page] = ["p.tally", "p.html"].map(|name| folder.path().join(name));
        run(program, &["--sample-rate", "0"], &file)?;
        let (mut profile, mut timeline, track) =
            (Profile::load(&file)?, Timeline::default(), TrackId::of_this_thread());
        let mut starts = (0..SAMPLES).map(|sample| track.origin + sample * PERIOD).peekable();
        while starts.peek().is_some() {
            run(program, &["--sample-rate", "10000"], &file)?;
            let sampled = Profile::load(&file)?;
            let (totals, more) =
                sampled.samples().zip(sampled.timeline()).context("it was not sampled")?;
            profile.add_samples(totals.clone());
            for (sample, start) in
                more.tracks().flat_map(|(_, track)| &track.samples).zip(&mut starts)
            {
                let frames = Vec::from_iter(
                    sample.stack.into_iter().flat_map(|stack| more.stacks().frames(stack)),
                );
                timeline.add_sample(
                    &track,
                    start..start + PERIOD,
                    frames.into_iter().rev(),
                    sample.spot,
                );
            }
        }
        let sizes = |profile: &Profile| {
            profile.save(&file)?;
            write(&file, &page)?;
            anyhow::Ok([file.metadata()?.len(), page.metadata()?.len()])
        };
        let without = sizes(&profile)?;
        profile.add_timeline(&timeline);
        let with = sizes(&profile)?;
        let drags: Vec<_> = (0..rounds).map(|_| open(&page, &["--drag"])).collect::<Result<_>>()?;
        let [usual, slowest] =
            [0, 1].map(|which| median(drags.iter().map(|times| times[which])).unwrap_or(f64::NAN));
        let step = Cell::Milliseconds(timeline.sample_step().unwrap_or(PERIOD) as f64 / 1e6);
        let [to_profile, to_page] =
            [0, 1].map(|which| Cell::Megabytes(with[which] - without[which]));
        table.add(
            &program.name,
            [
                step,
                to_profile,
                to_page,
                Cell::Milliseconds(usual * 1e3),
                Cell::Milliseconds(slowest * 1e3),
            ],
        );
    }
    Ok(vec![table])
}

fn run(program: &Program, flags: &[&str], profile: &Path) -> Result<String> {
    let mut run = Command::new("python3");
    run.arg(corpus_folder().join("corpus.py")).args(["check", &program.name, "--"]);
    output_of(run.arg(wasm_tally()?).args(["run", "-q"]).args(flags).arg("-o").arg(profile))
}

fn write(profile: &Path, output: &Path) -> Result<f64> {
    let started = Instant::now();
    output_of(Command::new(wasm_tally()?).arg("report").arg(profile).arg("-o").arg(output))?;
    Ok(started.elapsed().as_secs_f64())
}

fn open(page: &Path, flags: &[&str]) -> Result<[f64; 2]> {
    let printed = output_of(
        Command::new("node").arg(corpus_folder().with_file_name("page.mjs")).arg(page).args(flags),
    )?;
    let (opening, switching) =
        printed.trim().split_once(' ').context("page.mjs printed no times")?;
    Ok([opening.parse()?, switching.parse()?])
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
