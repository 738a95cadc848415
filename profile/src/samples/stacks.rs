//! Samples by their stack, and by where in its innermost function they fell.

use super::code::{ImageId, NativeOffset};
use crate::arithmetic::impl_counts;
use crate::{Counts, FrameId, FunctionIndex, Metric, StackFrame, StackId, StackTable};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The samples of each stack.
pub type SampleTable = StackTable<StackFrame, BTreeMap<(Spot, Metric), Amount>>;

/// A sampler's stacks. They take room for each distinct stack and address, not for each sample.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampledStacks {
    /// The stacks.
    pub table: SampleTable,
    /// How they were shortened, if they were.
    pub shortening: Option<Shortening>,
}

/// How a sampler shortened its stacks, when it met too many distinct ones to keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shortening {
    /// Repeated frames were left out. Self and total amounts are unchanged.
    RecursionFolded,
    /// Outer frames were left out too, so total amounts may be too low.
    OuterFramesDropped,
}

impl std::fmt::Display for Shortening {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::RecursionFolded => "recursion is folded in the sampled stacks, to bound their size",
            Self::OuterFramesDropped => {
                "sampled stacks lack their outer frames, to bound their size, so total times are too low"
            }
        })
    }
}

/// Where in its innermost function a sample fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Spot {
    /// What was running.
    pub activity: Activity,
    /// The instruction that was running, or that had called out, if it is known.
    pub address: Option<(ImageId, NativeOffset)>,
}

/// What the thread was doing on behalf of the innermost function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Activity {
    /// Running its own code.
    Code,
    /// Running a probe.
    Probe,
    /// Running this import of its module.
    Import(FunctionIndex),
    /// Running the engine's support for an instruction, such as `memory.copy` or an allocation.
    Runtime,
    /// Running other code from outside: reached by an indirect call, or with no wasm on the stack.
    Host,
    /// Waiting for V8 to compile a function that it calls for the first time. This is an estimate.
    Compiling,
}

impl Spot {
    /// Returns what samples of `metric` that fell here are kept under.
    pub fn key(self, metric: Metric) -> (Self, Metric) {
        let is_of_probes = self.activity == Activity::Probe && metric == Metric::Time;
        (self, if is_of_probes { Metric::Probes } else { metric })
    }
}

impl Activity {
    /// Tells whether this is part of the function's self time.
    pub fn is_self(self) -> bool {
        matches!(self, Self::Code | Self::Probe)
    }
}

/// How much of a metric was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    /// The number of samples.
    pub samples: u64,
    /// What they stand for: nanoseconds for [`Metric::Time`] and [`Metric::Waiting`], else events.
    pub value: u64,
}

impl Amount {
    /// Stands for so many `samples`, of one `period` each.
    pub fn new(samples: u64, period: u64) -> Self {
        Self { samples, value: samples.saturating_mul(period) }
    }
}

impl_counts!(Amount: samples, value);

/// The samples of one metric that share a stack and a spot.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SampleRow {
    /// Their stack in the [`SampleTable`].
    pub stack: StackId,
    /// Its innermost frame, which is [`FrameId::Host`] if no wasm was running.
    pub frame: FrameId,
    /// Where they fell.
    pub spot: Spot,
    /// What was sampled.
    pub metric: Metric,
    /// How much.
    pub amount: Amount,
}

impl SampleRow {
    /// Returns what was running: the innermost frame, or the outside code that it had called.
    pub fn running(&self) -> FrameId {
        match (self.spot.activity, self.frame) {
            (Activity::Code | Activity::Probe, frame) => frame,
            (Activity::Import(import), FrameId::Function((module, _))) => (module, import).into(),
            (Activity::Runtime, _) => FrameId::Runtime,
            (Activity::Compiling, _) => FrameId::Compiling,
            _ => FrameId::Host,
        }
    }
}

impl SampledStacks {
    /// Adds samples with these `frames`, outermost first.
    pub fn add(
        &mut self,
        frames: impl IntoIterator<Item = StackFrame>,
        spot: Spot,
        metric: Metric,
        amount: Amount,
    ) {
        let stack = self.table.extend(None, frames);
        let stack = stack.unwrap_or_else(|| self.table.child(None, FrameId::Host.into()));
        self.table[stack].own.entry(spot.key(metric)).or_default().accumulate(&amount);
    }

    /// Returns all samples.
    pub fn rows(&self) -> impl Iterator<Item = SampleRow> {
        self.table.iter().flat_map(|(stack, node)| {
            let frame = node.frame.id;
            node.own.iter().map(move |(&(spot, metric), &amount)| SampleRow {
                stack,
                frame,
                spot,
                metric,
                amount,
            })
        })
    }

    pub(super) fn sort(&mut self) {
        self.table = self.table.sorted(|samples| !samples.is_empty());
    }
}

impl Counts for SampledStacks {
    fn accumulate(&mut self, other: &Self) {
        self.table.accumulate(&other.table);
        self.shortening = self.shortening.max(other.shortening);
    }
    fn scale(&mut self, weight: u64) {
        self.table.scale(weight);
    }
}
