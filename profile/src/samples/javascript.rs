//! What V8's sampler saw around a module.

use super::FunctionId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a thread of a JavaScript engine was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Side {
    /// This module's code, with its probes.
    Wasm,
    /// Another module's code.
    OtherWasm,
    /// JavaScript, and the native code that it called.
    #[serde(rename = "javascript")]
    JavaScript,
    /// The engine's adapters between JavaScript and wasm.
    Crossings,
    /// The garbage collector, and the engine's other work.
    Engine,
    /// wasm-tally's own JavaScript.
    Profiler,
    /// Compiling this module's functions at their first call. This is an estimate.
    Compiling,
}

/// The time, in nanoseconds, of the threads in which a module was sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JavaScriptTime {
    pub(crate) sides: BTreeMap<Side, u64>,
    pub(crate) callers: BTreeMap<(Vec<String>, FunctionId), u64>,
}

impl JavaScriptTime {
    /// Returns how the time is split.
    pub fn sides(&self) -> impl Iterator<Item = (Side, u64)> {
        self.sides.iter().map(|(&side, &time)| (side, time))
    }

    /// Returns the last few JavaScript frames before each way into the module, outermost first,
    /// the function that they called, and the time with all its callees.
    pub fn callers(&self) -> impl Iterator<Item = (&[String], FunctionId, u64)> {
        self.callers.iter().map(|((frames, entry), &time)| (&frames[..], *entry, time))
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.sides().for_each(|(side, time)| add_count(&mut self.sides, side, time));
        for (key, &time) in &other.callers {
            add_count(&mut self.callers, key.clone(), time);
        }
    }

    pub(super) fn scale(&mut self, weight: u64) {
        let times = self.sides.values_mut().chain(self.callers.values_mut());
        times.for_each(|time| *time = time.saturating_mul(weight));
    }
}

pub(crate) fn add_count<K: Ord>(counts: &mut BTreeMap<K, u64>, key: K, count: u64) {
    let sum = counts.entry(key).or_default();
    *sum = sum.saturating_add(count);
}
