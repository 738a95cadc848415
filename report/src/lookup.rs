//! Finds a function by what a person types.

use crate::Error;
use crate::consumer::Consumer;
use crate::frames::Frames;
use std::collections::HashSet;
use wasm_tally_profile::{MethodProfile, Profile};

const MATCHES_SHOWN: usize = 8;

/// Does what [`find`] does, among wasm functions only.
pub(crate) fn find_methods<'a>(
    profile: &'a Profile,
    wanted: &str,
) -> Result<Vec<&'a MethodProfile>, Error> {
    let found = find(&Frames::plain(profile), [], wanted)?;
    Ok(found.into_iter().filter_map(|consumer| consumer.method(profile)).collect())
}

/// Returns the wasm functions and those of `inlined` that [are called](find_by_name) `wanted`, or have
/// this `INDEX` or `MODULE:INDEX`, or else the one whose name contains it.
pub(crate) fn find(
    frames: &Frames<'_>,
    inlined: impl IntoIterator<Item = Consumer>,
    wanted: &str,
) -> Result<Vec<Consumer>, Error> {
    let has_index = |method: &&MethodProfile| {
        let (module, index) = method.id();
        [format!("{index}"), format!("{module}:{index}"), format!("func[{index}]")]
            .iter()
            .any(|form| form == wanted)
    };
    let by_index: Vec<_> = frames
        .profile
        .methods()
        .filter(has_index)
        .map(|method| Consumer::Function(method.id()))
        .collect();
    let inlined: Vec<_> = inlined.into_iter().collect();
    match find_by_name(frames, inlined.iter().copied(), wanted) {
        Err(Error::NoSuchFunction(_)) if by_index.is_empty() => {}
        _ if !by_index.is_empty() => return Ok(by_index),
        found => return found,
    }
    let part = wanted.to_lowercase();
    let mut partial: Vec<_> = candidates(frames, inlined)
        .filter(|&each| frames.name(each).to_lowercase().contains(&part))
        .collect();
    prefer(&mut partial, |each| has_run(frames, each));
    prefer(&mut partial, |each| !each.is_inlined());
    match partial.len() {
        0 => Err(Error::NoSuchFunction(wanted.to_owned())),
        1 => Ok(partial),
        _ => Err(ambiguous(frames, &partial)),
    }
}

/// Returns those that have this name or symbol, or else the ones whose short name is it or ends in it.
pub(crate) fn find_by_name(
    frames: &Frames<'_>,
    inlined: impl IntoIterator<Item = Consumer>,
    wanted: &str,
) -> Result<Vec<Consumer>, Error> {
    let all: Vec<_> = candidates(frames, inlined).collect();
    let named: Vec<_> = all
        .iter()
        .copied()
        .map(|each| (each, frames.symbol(each).unwrap_or_else(|| frames.name(each))))
        .collect();
    let is_exact =
        |(each, symbol): &&(Consumer, String)| symbol == wanted || frames.name(*each) == wanted;
    let exact: Vec<_> = named.iter().filter(is_exact).map(|each| each.0).collect();
    if !exact.is_empty() {
        return Ok(exact);
    }
    let is_ending = |each: &Consumer| {
        frames
            .short_name(*each)
            .strip_suffix(wanted)
            .is_some_and(|path| path.is_empty() || path.ends_with([':', '.', '/']))
    };
    let mut found: Vec<_> = named.into_iter().map(|each| each.0).filter(is_ending).collect();
    if found.is_empty() {
        // With its tags, or cut to fit a terminal.
        found.extend(all.into_iter().filter(|&each| frames.is_shown_as(each, wanted)));
    }
    prefer(&mut found, |each| *frames.short_name(each) == *wanted);
    prefer(&mut found, |each| has_run(frames, each));
    match found.iter().map(|&each| frames.short_name(each)).collect::<HashSet<_>>().len() {
        0 => Err(Error::NoSuchFunction(wanted.to_owned())),
        1 => Ok(found),
        _ => Err(ambiguous(frames, &found)),
    }
}

fn candidates(
    frames: &Frames<'_>,
    inlined: impl IntoIterator<Item = Consumer>,
) -> impl Iterator<Item = Consumer> {
    frames.profile.methods().map(|method| Consumer::Function(method.id())).chain(inlined)
}

fn has_run(frames: &Frames<'_>, consumer: Consumer) -> bool {
    consumer.method(frames.profile).is_none_or(MethodProfile::ran)
}

/// Keeps only those that pass `test`, if any does.
fn prefer(found: &mut Vec<Consumer>, test: impl Fn(Consumer) -> bool) {
    if found.iter().any(|&each| test(each)) {
        found.retain(|&each| test(each));
    }
}

fn ambiguous(frames: &Frames<'_>, found: &[Consumer]) -> Error {
    let describe = |&each: &Consumer| {
        let index = each
            .method(frames.profile)
            .map_or("inlined".to_owned(), |method| method.index().to_string());
        format!("{} ({index})", frames.name(each))
    };
    let names: Vec<_> = found.iter().take(MATCHES_SHOWN).map(describe).collect();
    Error::AmbiguousFunction(
        names.join(", ") + if found.len() > MATCHES_SHOWN { ", …" } else { "" },
    )
}
