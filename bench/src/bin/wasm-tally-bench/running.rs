//! Times each variant of each program against the untouched module.

use crate::building::code_size;
use crate::table::{Cell, Table};
use crate::variant::{Original, Variant};
use anyhow::Result;
use std::iter::once;
use std::time::Duration;
use tempfile::NamedTempFile;
use wasm_tally_bench::{Program, V8, in_turns};

/// In these V8 finds the hot functions, and optimises them.
const WARM_UP_RUNS: u32 = 2;

/// How often the variants run, and how they share the machine.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub rounds: u32,
    /// Whether each runs to its end before the next begins, with the caches to itself.
    pub is_alone: bool,
}

pub fn under_wasmtime(
    programs: &[Program],
    variants: &[Variant],
    schedule: Schedule,
) -> Result<Vec<Table>> {
    let counted: Vec<_> = variants.iter().filter(|variant| variant.has_counters()).collect();
    let mut increments =
        Table::new("Increments of block and edge counters", counted.iter().map(|each| each.name()));
    let mut times = Table::new("Run time under wasmtime", columns(variants));
    let mut sizes =
        Table::new("Size of the code section", variants.iter().map(|variant| variant.name()));
    for program in programs {
        let modules = make(program, variants, |variant, wasm| Ok((variant, wasm.to_vec())))?;
        let mut subjects = Vec::new();
        let round = |number| {
            // Where code lands in memory can move its time by several percent, so each round loads it anew.
            let load = |(variant, wasm): &(Variant, Vec<u8>)| variant.compile(wasm);
            subjects = modules
                .iter()
                .map(|module| module.as_ref().map(load).transpose())
                .collect::<Result<_>>()?;
            schedule.time_each(number, &mut subjects, |subject| Ok(subject.run(program)?.time))
        };
        times.add(&program.name, ratios(schedule.rounds, round)?);

        let size =
            |module: &Option<(_, Vec<u8>)>| Some(code_size(&module.as_ref()?.1).ok()? as f64);
        let growth = |module| Some(Cell::Ratio(size(module)? / size(&modules[0])?));
        sizes.add(
            &program.name,
            modules[1..].iter().map(|module| growth(module).unwrap_or(Cell::Missing)),
        );
        let with_counters =
            variants.iter().zip(&subjects[1..]).filter(|(variant, _)| variant.has_counters());
        let counts = with_counters.filter_map(|(_, subject)| {
            Some(subject.as_ref()?.profiler.as_ref()?.tally().increments())
        });
        increments.add(&program.name, counts.map(Cell::Millions));
    }
    Ok((!counted.is_empty()).then_some(increments).into_iter().chain([times, sizes]).collect())
}

pub fn under_v8(
    programs: &[Program],
    variants: &[Variant],
    schedule: Schedule,
) -> Result<Vec<Table>> {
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
        times.add(
            &program.name,
            ratios(schedule.rounds, |number| schedule.time_each(number, &mut engines, run))?,
        );
    }
    Ok(vec![times])
}

fn columns(variants: &[Variant]) -> impl Iterator<Item = String> {
    once("time".to_owned()).chain(variants.iter().map(|variant| variant.name()))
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

/// The time of each variant that could be made, the untouched module first.
type Round = Vec<Option<Duration>>;

impl Schedule {
    fn time_each<T: Send>(
        self,
        round: u32,
        made: &mut [Option<T>],
        run: impl Fn(&mut T) -> Result<Duration> + Sync,
    ) -> Result<Round> {
        let run = |made: &mut Option<T>| made.as_mut().map(&run).transpose();
        if !self.is_alone {
            return in_turns(made, run);
        }
        // Each round begins with another, so that none always follows the same one.
        let mut times = vec![None; made.len()];
        for position in
            (0..made.len()).map(|step| (step + round as usize) % times.len()).collect::<Vec<_>>()
        {
            times[position] = in_turns(&mut made[position..=position], run)?[0];
        }
        Ok(times)
    }
}

/// Returns the seconds of the first, and the ratio to it of each other: the medians over the rounds.
fn ratios(rounds: u32, round: impl FnMut(u32) -> Result<Round>) -> Result<Vec<Cell>> {
    let rounds: Vec<Round> = (0..rounds).map(round).collect::<Result<_>>()?;
    let seconds = median(rounds.iter().filter_map(|times| Some(times[0]?.as_secs_f64())));
    let ratio = |number: usize| {
        median(rounds.iter().filter_map(|times| Some(times[number]?.div_duration_f64(times[0]?))))
    };
    let ratios =
        (1..rounds[0].len()).map(|number| ratio(number).map_or(Cell::Missing, Cell::Ratio));
    Ok(once(seconds.map_or(Cell::Missing, Cell::Seconds)).chain(ratios).collect())
}

pub fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len() / 2)? + values[(values.len() - 1) / 2]) / 2.0)
}
