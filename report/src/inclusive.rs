//! Instructions with those of the callees, which only call paths can give exactly.

use crate::call_graph::calls_on_paths;
use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::numbers::{grouped, percent};
use crate::stacks::{Detail, TreeBuilder, steps_of};
use std::collections::BTreeMap;
use wasm_tally_profile::{FunctionId, PathMetric, Profile};

#[derive(Clone)]
pub(crate) struct Inclusive {
    functions: BTreeMap<Consumer, u64>,
    calls: BTreeMap<(Consumer, Consumer), u64>,
    /// The calls between neighbours on a path. A tail call makes none, and a callback makes one.
    pairs: BTreeMap<(FunctionId, FunctionId), u64>,
}

impl Inclusive {
    pub fn new(profile: &Profile) -> Option<Self> {
        let frames = Frames::plain(profile);
        let mut builder = TreeBuilder::new(&frames, Detail::Functions);
        builder.add_whole(
            &steps_of(profile.paths()?, PathMetric::Instructions).0,
            PathMetric::Instructions,
        );
        let tree = builder.tree;
        let mut functions = tree.inclusive_totals();
        // Where paths were cut, a function's own count may say more.
        for method in profile.methods().filter(|method| method.ran()) {
            let total = functions.entry(Consumer::Function(method.id())).or_default();
            *total = method.instructions().unwrap_or(0).max(*total);
        }
        Some(Self { functions, calls: tree.call_totals(), pairs: calls_on_paths(profile.paths()?) })
    }

    /// Returns what ran while `function` was on the path. Recursion counts once.
    pub fn of(&self, function: FunctionId) -> u64 {
        self.functions.get(&Consumer::Function(function)).copied().unwrap_or(0)
    }

    /// Returns the part of [`Self::of`] a `callee` whose outermost call came from `caller`. It is `None`
    /// if no path has the two together, as when the one tail-calls the other.
    pub fn of_call(&self, caller: FunctionId, callee: FunctionId) -> Option<u64> {
        let pair = (Consumer::Function(caller), Consumer::Function(callee));
        self.calls.get(&pair).copied().or(self.pairs.contains_key(&(caller, callee)).then_some(0))
    }

    /// Returns each caller and callee that are neighbours on a path, with the calls.
    pub fn pairs(&self) -> impl Iterator<Item = ((FunctionId, FunctionId), u64)> {
        self.pairs.iter().map(|(&pair, &calls)| (pair, calls))
    }
}

/// Says how much is on paths that were cut, if any were.
pub(crate) fn describe_cuts(profile: &Profile) -> Option<String> {
    let paths = profile.paths()?;
    let [calls, instructions, allocations] =
        [PathMetric::Calls, PathMetric::Instructions, PathMetric::Allocations]
            .map(|metric| paths.cut(metric).unwrap_or(0));
    (calls.max(instructions).max(allocations) > 0).then(|| {
        format!(
            "there was no room for all call paths: {} instructions ({}) and {} calls are charged to a prefix marked as cut, so inclusive counts may be too low; raise --max-paths",
            grouped(instructions),
            percent(instructions, paths.total(PathMetric::Instructions).unwrap_or(0)),
            grouped(calls)
        )
    })
}
