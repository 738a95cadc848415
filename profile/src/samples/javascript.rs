//! What V8's sampler saw around a module.

use crate::FunctionId;
use crate::arithmetic::impl_counts;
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
    /// The part of those that an earlier module of the same recording has too.
    #[serde(default)]
    pub(crate) repeated: BTreeMap<Side, u64>,
    /// Up to version 2 of the file, the stacks had no JavaScript frames, and these stood beside them.
    pub(crate) callers: BTreeMap<(Vec<String>, FunctionId), u64>,
}

impl_counts!(JavaScriptTime: sides, repeated, callers);

impl JavaScriptTime {
    /// Returns how the time is split.
    pub fn sides(&self) -> impl Iterator<Item = (Side, u64)> {
        self.sides.iter().map(|(&side, &time)| (side, time))
    }

    /// Returns the callers that an old file has apart from its stacks: the last few JavaScript frames,
    /// outermost first, the function that they called, and the time with all its callees.
    pub fn stored_callers(&self) -> impl Iterator<Item = ((Vec<String>, FunctionId), u64)> {
        self.callers.clone().into_iter()
    }
}
