//! Times each variant of each program against the untouched module.

use crate::building::code_size;
use crate::table::{Cell, Table};
use crate::variant::{Original, Variant};
use anyhow::Result;
use std::iter::once;
use std::time::Duration;
use tempfile::NamedTempFile;
use wasm_tally_bench::{Program, Subject, V8, in_turns};

/// In these V8 finds the hot functions, and optimises them.
const WARM_UP_RUNS: u32 = 2;

pub fn under_wasmtime(
    programs: &[Program],
    variants: &[Variant],
    rounds: u32,
) -> Result<Vec<Table>> {
    let counted: Vec<_> = variants.iter().filter(|variant| variant.has_counters()).collect();
    let mut increments =
        Table::new("Increments of block and edge counters", counted.iter().map(|each| each.name()));
    let mut times = Table::new("Run time under wasmtime", columns(variants));
    let mut sizes =
        Table::new("Size of the code section", variants.iter().map(|variant| variant.name()));
    for program in programs {
        let mut made = make(program, variants, |variant, wasm| {
            Ok((variant.compile(wasm)?, code_size(wasm)?))
        })?;
        let run = |(subject, _): &mut (Subject, _)| Ok(subject.run(program)?.time);
        times.add(&program.name, ratios(&mut made, rounds, run)?);

        let size = |made: &Option<(_, usize)>| made.as_ref().map(|&(_, size)| size as f64);
        let growth = |each| {
            size(each)
                .zip(size(&made[0]))
                .map_or(Cell::Missing, |(new, old)| Cell::Ratio(new / old))
        };
        sizes.add(&program.name, made[1..].iter().map(growth));
        let with_counters =
            variants.iter().zip(&made[1..]).filter(|(variant, _)| variant.has_counters());
        let counts = with_counters
            .filter_map(|(_, made)| Some(made.as_ref()?.0.profiler.as_ref()?.increments()));
        increments.add(
            &program.name,
            counts.collect::<Result<Vec<_>, _>>()?.into_iter().map(Cell::Millions),
        );
    }
    Ok((!counted.is_empty()).then_some(increments).into_iter().chain([times, sizes]).collect())
}

pub fn under_v8(programs: &[Program], variants: &[Variant], rounds: u32) -> Result<Vec<Table>> {
    let mut times = Table::new("Run time under V8", columns(variants));
    for program in programs {
        let mut engines = make(program, variants, |_, wasm| {
            let (mut v8, file) = (V8::start()?, NamedTempFile::new()?);
            std::fs::write(&file, wasm)?;
            for _ in 0..WARM_UP_RUNS {
                v8.run(file.path(), program)?;
            }
            v8.join_turns()?;
            Ok((v8, file))
        })?;
        let run = |(v8, file): &mut (V8, NamedTempFile)| v8.run(file.path(), program);
        times.add(&program.name, ratios(&mut engines, rounds, run)?);
    }
    Ok(vec![times])
}

fn columns(variants: &[Variant]) -> impl Iterator<Item = String> {
    once(&Variant::Untouched).chain(variants).map(|variant| variant.name())
}

/// Prepares the untouched module, and then each variant that can be made.
fn make<T>(
    program: &Program,
    variants: &[Variant],
    prepare: impl Fn(Variant, &[u8]) -> Result<T>,
) -> Result<Vec<Option<T>>> {
    let mut original = Original::read(program)?;
    let make =
        |&variant| original.rewrite(variant)?.map(|wasm| prepare(variant, &wasm)).transpose();
    once(&Variant::Untouched).chain(variants).map(make).collect()
}

/// Returns the seconds of the first, and the ratio to it of each other: the medians over the rounds.
fn ratios<T: Send>(
    made: &mut [Option<T>],
    rounds: u32,
    run: impl Fn(&mut T) -> Result<Duration> + Sync,
) -> Result<Vec<Cell>> {
    let round = |_| in_turns(made, |made| made.as_mut().map(&run).transpose());
    let rounds: Vec<Vec<Option<Duration>>> = (0..rounds).map(round).collect::<Result<_>>()?;
    let seconds = median(rounds.iter().filter_map(|times| Some(times[0]?.as_secs_f64())));
    let ratio = |number: usize| {
        median(rounds.iter().filter_map(|times| Some(times[number]?.div_duration_f64(times[0]?))))
    };
    let ratios = (1..made.len()).map(|number| ratio(number).map_or(Cell::Missing, Cell::Ratio));
    Ok(once(seconds.map_or(Cell::Missing, Cell::Seconds)).chain(ratios).collect())
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}
