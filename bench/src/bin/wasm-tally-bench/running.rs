//! Times each variant of each program against the untouched module.

use crate::best_of;
use crate::building::code_size;
use crate::table::{Cell, Table};
use crate::variant::{Original, Variant};
use anyhow::Result;
use std::iter::once;
use tempfile::NamedTempFile;
use wasm_tally_bench::{Program, Subject, V8};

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
        let made = make(program, variants, |variant, wasm| {
            Ok((variant.compile(wasm)?, code_size(wasm)?))
        })?;
        let run = |(subject, _): &(Subject, _)| Ok(subject.run(program)?.time.as_secs_f64());
        times.add(&program.name, ratios(&made, rounds, run)?);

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
        let files = make(program, variants, |_, wasm| {
            let file = NamedTempFile::new()?;
            std::fs::write(&file, wasm)?;
            Ok(file)
        })?;
        let mut v8 = V8::start()?;
        let run = |file: &NamedTempFile| Ok(v8.run(file.path(), program)?.as_secs_f64());
        times.add(&program.name, ratios(&files, rounds, run)?);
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

/// Returns the seconds of the first, and the ratio to it of each other.
fn ratios<T>(
    made: &[Option<T>],
    rounds: u32,
    mut run: impl FnMut(&T) -> Result<f64>,
) -> Result<Vec<Cell>> {
    let best =
        best_of(rounds, made.len(), |number| made[number].as_ref().map_or(Ok(0.0), &mut run))?;
    let ratio = |(made, time): (&Option<T>, &f64)| {
        made.as_ref().map_or(Cell::Missing, |_| Cell::Ratio(time / best[0]))
    };
    Ok(once(Cell::Seconds(best[0])).chain(made.iter().zip(&best).skip(1).map(ratio)).collect())
}
