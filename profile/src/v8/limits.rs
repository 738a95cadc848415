//! Holds V8's samples against the exact counts, where it charges the wrong code.
//!
//! V8 compiles a function at its first call, and charges that to the caller. And where it cannot walk
//! the innermost frame, a sample seems to end in the adapter by which JavaScript entered wasm.

use crate::samples::add_count;
use crate::{Activity, FunctionId, MethodProfile, Profile, Samples, Side};
use std::collections::{BTreeMap, BTreeSet};

// The most nanoseconds that these are taken to need. Each is many times what is usual: an instruction may miss every cache.
const AN_INSTRUCTION: u64 = 100;
const A_BYTE_MOVED: u64 = 1;
const A_BYTE_COMPILED: u64 = 1_000;
const A_CROSSING: u64 = 500;

/// Corrects `samples`, which are of so many `threads`, and of the same run as `profile`.
pub(super) fn apply(samples: &mut Samples, profile: &Profile, threads: u64) {
    let excess = find_compiling(samples, profile, threads);
    let compiling = samples.take_for_compiling(excess);
    let Some(sides) = samples.javascript.as_mut().map(|time| &mut time.sides) else { return };
    sides.entry(Side::Wasm).and_modify(|time| *time = time.saturating_sub(compiling));
    add_count(sides, Side::Compiling, compiling);
    if let Some(crossings) = profile.crossings() {
        let calls = crossings.fold(0, |sum: u64, (_, calls)| sum.saturating_add(calls));
        let time = sides.remove(&Side::Crossings).unwrap_or(0);
        // Less than this would be one sample by chance, at best.
        let most =
            Some(calls.saturating_mul(A_CROSSING)).filter(|&most| most >= 100_000).unwrap_or(0);
        add_count(sides, Side::Crossings, time.min(most));
        add_count(sides, Side::Wasm, time.saturating_sub(most));
    }
    sides.retain(|_, time| *time > 0);
}

/// Returns the self time of each function that its own work cannot explain, and compiling its callees can.
fn find_compiling(samples: &Samples, profile: &Profile, threads: u64) -> BTreeMap<FunctionId, u64> {
    let mut times = BTreeMap::new();
    for row in samples
        .rows()
        .filter(|row| row.metric == Samples::TIME && row.spot.activity == Activity::Code)
    {
        row.stack.last().inspect(|&&function| add_count(&mut times, function, row.amount.value));
    }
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
