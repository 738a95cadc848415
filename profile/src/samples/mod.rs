//! Where the time went: samples by call stack and by machine address.

mod code;
mod cursor;
mod flow;
mod javascript;
mod sited;

pub use code::{CodeSpan, CompiledFunction, FunctionId, NativeOffset};
pub use cursor::MetricCursor;
pub(crate) use javascript::add_count;
pub use javascript::{JavaScriptTime, Side};

use crate::model::total;
use crate::{FunctionIndex, Offset};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a sampler saw. It takes room for each distinct stack and address, not for each sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Samples {
    /// The metrics that were recorded, even those with no sample.
    metrics: Vec<String>,
    /// By [`ImageId`]. There are several if runs with different machine code were merged.
    images: BTreeMap<ImageId, Image>,
    /// By call stack, outermost function first.
    stacks: BTreeMap<Vec<FunctionId>, Spots>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shortening: Option<Shortening>,
    /// The same samples again, by call site. Those of an earlier release lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sited: Option<sited::Sited>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) javascript: Option<JavaScriptTime>,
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

/// A hash of all the machine code of one compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ImageId(#[doc(hidden)] pub u64);

/// By the metric's name.
type Amounts = BTreeMap<String, Amount>;
type Spots = BTreeMap<Spot, Amounts>;

/// The sampled functions of one compilation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Image {
    architecture: String,
    /// By their first byte.
    functions: BTreeMap<NativeOffset, CompiledFunction>,
}

/// Where in its innermost function a sample fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spot {
    /// What was running.
    pub activity: Activity,
    /// The instruction that was running, or that had called out, if it is known.
    pub address: Option<(ImageId, NativeOffset)>,
}

impl Spot {
    #[doc(hidden)]
    pub fn new(activity: Activity, address: Option<(ImageId, NativeOffset)>) -> Self {
        Self { activity, address }
    }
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

impl Activity {
    /// Tells whether this is part of the function's self time.
    #[doc(hidden)]
    pub fn is_self(self) -> bool {
        matches!(self, Self::Code | Self::Probe)
    }
}

/// How much of a metric was seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Amount {
    /// The number of samples.
    pub samples: u64,
    /// What they stand for: nanoseconds for [`Samples::TIME`] and [`Samples::WAITING`], else events.
    pub value: u64,
}

impl Amount {
    #[doc(hidden)]
    pub fn new(samples: u64, period: u64) -> Self {
        Self { samples, value: samples.saturating_mul(period) }
    }
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            samples: total([self.samples, other.samples]),
            value: total([self.value, other.value]),
        };
    }
}

impl std::iter::Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        let mut sum = Self::default();
        amounts.for_each(|amount| sum += amount);
        sum
    }
}

/// The samples of one metric that share a stack and a spot.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SampleRow<'a> {
    /// The call stack, outermost function first. It is empty if no wasm was running.
    pub stack: &'a [FunctionId],
    /// The call in each caller, where that is known.
    #[doc(hidden)]
    pub sites: &'a [Option<Offset>],
    /// Where they fell.
    pub spot: Spot,
    /// The metric's name.
    pub metric: &'a str,
    /// How much.
    pub amount: Amount,
}

impl Samples {
    /// The metric of time spent computing.
    pub const TIME: &'static str = "time";
    /// The metric of time spent blocked in the host.
    pub const WAITING: &'static str = "waiting";

    #[doc(hidden)]
    pub fn new(metrics: impl IntoIterator<Item = String>) -> Self {
        let mut samples = Self::default();
        samples.add_metrics(metrics);
        samples
    }

    #[doc(hidden)]
    pub fn add(&mut self, stack: &[FunctionId], spot: Spot, metric: &str, amount: Amount) {
        add_to(self.stacks.entry(stack.to_vec()).or_default(), spot, metric, amount);
    }

    #[doc(hidden)]
    pub fn add_function(&mut self, image: ImageId, architecture: &str, function: CompiledFunction) {
        let image = self.images.entry(image).or_insert_with(|| Image {
            architecture: architecture.to_owned(),
            functions: BTreeMap::new(),
        });
        image.functions.insert(function.start, function);
    }

    /// Returns the metrics that were recorded: time, waiting, and then any events by name.
    pub fn metrics(&self) -> &[String] {
        &self.metrics
    }

    /// Returns the time around the module, if V8 took the samples. Its samples have no addresses.
    pub fn javascript(&self) -> Option<&JavaScriptTime> {
        self.javascript.as_ref()
    }

    /// Returns how the stacks were shortened, if they were.
    pub fn shortening(&self) -> Option<Shortening> {
        self.shortening
    }

    #[doc(hidden)]
    pub fn record_shortening(&mut self, shortening: Option<Shortening>) {
        self.shortening = self.shortening.max(shortening);
    }

    /// Returns all samples.
    pub fn rows(&self) -> impl Iterator<Item = SampleRow<'_>> {
        self.stacks.iter().flat_map(|(stack, spots)| rows_of(stack, &[], spots))
    }

    /// Returns the samples in which `function` is the innermost.
    pub fn rows_in(&self, function: FunctionId) -> impl Iterator<Item = SampleRow<'_>> {
        let stacks = self.stacks.iter().filter(move |(stack, _)| stack.last() == Some(&function));
        stacks.flat_map(|(stack, spots)| rows_of(stack, &[], spots))
    }

    /// Returns the operator of the original file that a spot is charged to.
    pub fn find_operator(&self, spot: Spot) -> Option<Offset> {
        self.operators_from(spot).next()
    }

    /// Returns a spot's own operator, if it has one, and those that must run after it.
    pub(crate) fn operators_from(&self, spot: Spot) -> impl Iterator<Item = Offset> {
        let operators = spot.address.and_then(|(image, address)| {
            let image = self.images.get(&image)?;
            let (_, function) = image.functions.range(..=address).next_back()?;
            Some(flow::operators_from(function, &image.architecture, address))
        });
        operators.into_iter().flatten()
    }

    /// Takes the self time of each function in `excess`, in whole samples, for [`Activity::Compiling`].
    /// Returns how much that was.
    pub(crate) fn take_for_compiling(&mut self, mut excess: BTreeMap<FunctionId, u64>) -> u64 {
        let mut all = 0;
        for (stack, spots) in &mut self.stacks {
            let left = stack.last().and_then(|function| excess.get_mut(function));
            let amounts = spots.get_mut(&Spot::new(Activity::Code, None));
            let Some((left, own)) = left.zip(amounts.and_then(|each| each.get_mut(Self::TIME)))
            else {
                continue;
            };
            let period = (own.value / own.samples.max(1)).max(1);
            let samples = (left.saturating_add(period / 2) / period).min(own.samples);
            let taken = if samples == own.samples { *own } else { Amount::new(samples, period) };
            *own = Amount {
                samples: own.samples - taken.samples,
                value: own.value.saturating_sub(taken.value),
            };
            (*left, all) = (left.saturating_sub(taken.value), total([all, taken.value]));
            if taken.samples > 0 {
                add_to(spots, Spot::new(Activity::Compiling, None), Self::TIME, taken);
            }
        }
        all
    }

    /// Returns the whole of a metric.
    pub fn total(&self, metric: &str) -> Amount {
        self.rows().filter(|row| row.metric == metric).map(|row| row.amount).sum()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.merge_sited(other);
        other.javascript().inspect(|time| self.javascript.get_or_insert_default().merge(time));
        self.add_metrics(other.metrics.iter().cloned());
        self.record_shortening(other.shortening);
        other.rows().for_each(|row| self.add(row.stack, row.spot, row.metric, row.amount));
        for (&id, image) in &other.images {
            image
                .functions
                .values()
                .for_each(|function| self.add_function(id, &image.architecture, function.clone()));
        }
    }

    pub(crate) fn scale(&mut self, weight: u64) {
        self.javascript.iter_mut().for_each(|time| time.scale(weight));
        let sited = self.sited.iter_mut().flat_map(|sited| sited.stacks.values_mut());
        let spots = self.stacks.values_mut().chain(sited);
        for amount in spots.flat_map(BTreeMap::values_mut).flat_map(BTreeMap::values_mut) {
            *amount = Amount {
                samples: amount.samples.saturating_mul(weight),
                value: amount.value.saturating_mul(weight),
            };
        }
    }

    fn add_metrics(&mut self, metrics: impl IntoIterator<Item = String>) {
        self.metrics.extend(metrics);
        self.metrics
            .sort_by_key(|metric| (metric != Self::TIME, metric != Self::WAITING, metric.clone()));
        self.metrics.dedup();
    }
}

fn rows_of<'a>(
    stack: &'a [FunctionId],
    sites: &'a [Option<Offset>],
    spots: &'a Spots,
) -> impl Iterator<Item = SampleRow<'a>> {
    spots.iter().flat_map(move |(&spot, amounts)| {
        amounts.iter().map(move |(metric, &amount)| SampleRow {
            stack,
            sites,
            spot,
            metric,
            amount,
        })
    })
}

fn add_to(spots: &mut Spots, spot: Spot, metric: &str, amount: Amount) {
    *spots.entry(spot).or_default().entry(metric.to_owned()).or_default() += amount;
}
