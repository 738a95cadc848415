//! Holds V8's samples against the exact counts, where it charges the wrong code.
//!
//! V8 compiles a function at its first call, and charges that to the caller. And where it cannot walk
//! the innermost frame, a sample seems to end in the adapter by which JavaScript entered wasm.

use crate::{
    Activity, Amount, Counts, FunctionId, MethodProfile, Metric, Profile, Samples, Side, Spot,
    TimedSample, Timeline, add_up, total,
};
use std::collections::{BTreeMap, BTreeSet};

// The most nanoseconds that these are taken to need. Each is many times what is usual: an instruction may miss every cache.
const AN_INSTRUCTION: u64 = 100;
const A_BYTE_MOVED: u64 = 1;
const A_BYTE_COMPILED: u64 = 1_000;
const A_CROSSING: u64 = 500;

const OWN_CODE: Spot = Spot { activity: Activity::Code, address: None };
const COMPILING: Spot = Spot { activity: Activity::Compiling, address: None };

/// Corrects `samples` and their `timeline`, which are of so many `threads`, and of the same run as `profile`.
pub(super) fn apply(
    samples: &mut Samples,
    timeline: &mut Timeline,
    profile: &Profile,
    threads: u64,
) {
    let excess = find_compiling(samples, profile, threads);
    *timeline = with_compiling(timeline, excess.clone());
    let compiling = take_for_compiling(samples, excess);
    let Some(sides) = samples.javascript.as_mut().map(|time| &mut time.sides) else { return };
    sides.entry(Side::Wasm).and_modify(|time| *time = time.saturating_sub(compiling));
    sides.insert(Side::Compiling, compiling);
    if let Some(crossings) = profile.crossings() {
        let calls = crossings.fold(0, |sum: u64, (_, calls)| sum.saturating_add(calls));
        let time = sides.remove(&Side::Crossings).unwrap_or(0);
        // Less than this would be one sample by chance, at best.
        let most =
            Some(calls.saturating_mul(A_CROSSING)).filter(|&most| most >= 100_000).unwrap_or(0);
        sides.insert(Side::Crossings, time.min(most));
        sides.entry(Side::Wasm).or_default().accumulate(&time.saturating_sub(most));
    }
    sides.retain(|_, time| *time > 0);
}

/// Returns the self time of each function that its own work cannot explain, and compiling its callees can.
fn find_compiling(samples: &Samples, profile: &Profile, threads: u64) -> BTreeMap<FunctionId, u64> {
    let rows = samples.rows().filter(|row| (row.metric, row.spot) == (Metric::Time, OWN_CODE));
    let times = add_up(rows.filter_map(|row| Some((row.frame.function()?, row.amount.value))));
    let excess = |(id, time): (FunctionId, u64)| {
        let method = profile.method(id.0, id.1)?;
        let moved = method.bytes().unwrap_or_default().total().saturating_mul(A_BYTE_MOVED);
        let own = method.instructions()?.saturating_mul(AN_INSTRUCTION).saturating_add(moved);
        let compiling = size_of_callees(profile, method).saturating_mul(A_BYTE_COMPILED * threads);
        Some((id, time.saturating_sub(own).min(compiling)))
    };
    times.into_iter().filter_map(excess).collect()
}

fn size_of_callees(profile: &Profile, method: &MethodProfile) -> u64 {
    let callees: BTreeSet<_> = method.callees().map(|(_, callee, _)| callee).collect();
    let bodies = callees.into_iter().filter_map(|callee| profile.method(method.module(), callee));
    bodies.map(|callee| u64::from(callee.body().end.0.saturating_sub(callee.body().start.0))).sum()
}

/// Takes the self time of each function in `excess`, in whole samples, for [`Activity::Compiling`].
/// Returns how much that was.
fn take_for_compiling(samples: &mut Samples, mut excess: BTreeMap<FunctionId, u64>) -> u64 {
    let mut all = 0;
    for (frame, spots) in samples.by_site.table.amounts_mut() {
        let left = frame.id.function().and_then(|function| excess.get_mut(&function));
        let Some((left, own)) = left.zip(spots.get_mut(&(OWN_CODE, Metric::Time))) else {
            continue;
        };
        let period = (own.value / own.samples.max(1)).max(1);
        let samples = (left.saturating_add(period / 2) / period).min(own.samples);
        let taken = if samples == own.samples { *own } else { Amount::new(samples, period) };
        *own =
            Amount { samples: own.samples - samples, value: own.value.saturating_sub(taken.value) };
        (*left, all) = (left.saturating_sub(taken.value), total([all, taken.value]));
        if samples > 0 {
            spots.insert((COMPILING, Metric::Time), taken);
        }
    }
    all
}

/// Does the same with the earliest samples of each function on each track.
fn with_compiling(timeline: &Timeline, mut excess: BTreeMap<FunctionId, u64>) -> Timeline {
    let mut correct = |sample: &TimedSample| {
        let stack = sample.stack.filter(|_| sample.spot == (OWN_CODE, Some(Metric::Time)))?;
        let left = excess.get_mut(&timeline.stacks()[stack].frame.id.function()?)?;
        let is_compiling = *left > sample.length() / 2;
        *left = left.saturating_sub(sample.length());
        is_compiling.then_some((COMPILING, Some(Metric::Time)))
    };
    let mut corrected = Timeline::default();
    corrected.absorb(timeline, |_, frame| frame, |sample| correct(sample).or(Some(sample.spot)));
    corrected
}
