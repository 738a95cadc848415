//! What stacks can be weighed by. Every export and the page's flame graphs show each of these.

mod allocations;
pub(crate) mod bytes;
mod calls;
mod counted;
mod instructions;

pub(crate) use counted::{Counted, Unit};
pub(crate) use instructions::INSTRUCTIONS;

use crate::call_graph::CallGraph;
use crate::error::Error;
use crate::frames::Frames;
use crate::heap;
use crate::stacks::{CallTree, Detail, TreeBuilder, estimate, steps_of};
use wasm_tally_profile::{PathMetric, Profile, Samples};

/// With this many, a share of a half is known to within a tenth.
const ENOUGH_SAMPLES: u64 = 100;

pub(crate) const COUNTED: &[Counted] = &[
    instructions::INSTRUCTIONS,
    calls::CALLS,
    bytes::COPIED,
    bytes::FILLED,
    bytes::GROWN,
    allocations::ALLOCATIONS,
    allocations::ALLOCATED,
    allocations::LIVE_BLOCKS,
    allocations::LIVE,
    allocations::OBJECTS,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric<'a> {
    Sampled(&'a str),
    /// Counted for each call path.
    Exact(&'static Counted),
    /// Counted for each function, with stacks that are estimated from call counts.
    Estimated(&'static Counted),
}

impl<'a> Metric<'a> {
    /// Returns those that `profile` has: the sampled ones, and then the counted ones.
    fn collected_in(profile: &'a Profile) -> impl Iterator<Item = Self> {
        let sampled = profile.samples().into_iter().flat_map(|samples| {
            samples.metrics().iter().filter(|metric| samples.total(metric).value > 0)
        });
        let counted = COUNTED.iter().filter_map(|metric| match profile.paths() {
            Some(paths) => paths.has(metric.id).then_some(Self::Exact(metric)),
            None => profile
                .kinds()
                .contains(metric.by_function.as_ref()?.kind)
                .then_some(Self::Estimated(metric)),
        });
        sampled.map(|metric| Self::Sampled(metric)).chain(counted)
    }

    /// Returns those that are worth showing unasked.
    pub fn all_in(profile: &'a Profile) -> Vec<Self> {
        let bytes = profile.bytes().unwrap_or_default();
        let is_shown = |metric: &Self| match metric.counted().map(|counted| counted.id) {
            // Most programs lack one or another.
            Some(PathMetric::Copied) => bytes.copied > 0,
            Some(PathMetric::Filled) => bytes.filled > 0,
            Some(PathMetric::Grown) => bytes.grown > 0,
            Some(PathMetric::Calls) => !metric.is_estimated(),
            _ => true,
        };
        Self::collected_in(profile).filter(is_shown).collect()
    }

    /// Returns those that every profile with the same settings has.
    pub fn constant_in(profile: &'a Profile) -> impl Iterator<Item = Self> {
        let is_estimated_calls =
            |metric: &Self| metric.is_estimated() && metric.name() == PathMetric::Calls.name();
        Self::collected_in(profile).filter(move |metric| !is_estimated_calls(metric))
    }

    /// Returns those that a page offers, where each is marked as exact, sampled or estimated.
    pub fn offered_in(profile: &'a Profile) -> Vec<Self> {
        let shown = Self::all_in(profile);
        let is_calls = |metric: &Self| metric.name() == PathMetric::Calls.name();
        Self::collected_in(profile).filter(|each| shown.contains(each) || is_calls(each)).collect()
    }

    /// Returns time, if there are enough samples to go by.
    pub fn well_sampled(profile: &Profile) -> Option<Self> {
        let time = profile.samples()?.total(Samples::TIME);
        (time.samples >= ENOUGH_SAMPLES && time.value > 0).then_some(Self::Sampled(Samples::TIME))
    }

    /// Returns the one that a user asked for, or says why `profile` does not have it.
    pub fn find(profile: &'a Profile, wanted: &str) -> Result<Self, Error> {
        let is_wanted = |name: &str| name.eq_ignore_ascii_case(wanted.trim());
        Self::collected_in(profile).find(|metric| is_wanted(metric.name())).ok_or_else(|| {
            let of_heap = COUNTED
                .iter()
                .find(|metric| metric.by_function.is_none() && is_wanted(metric.id.name()));
            let others: Vec<_> = Self::collected_in(profile).map(Self::name).collect();
            Error::Missing(match of_heap {
                Some(metric) => heap::why_missing(profile, metric.id),
                None if others.is_empty() => {
                    format!("it has no {wanted}; record it again with all counters")
                }
                None => format!("it has no {wanted}; pick one of: {}", others.join(", ")),
            })
        })
    }

    /// Like [`Self::all_in`], for a format that needs at least one.
    pub fn some_in(profile: &'a Profile) -> Result<Vec<Self>, Error> {
        Some(Self::all_in(profile)).filter(|all| !all.is_empty()).ok_or_else(|| {
            Error::Missing(
                "it has neither samples nor edge counts, and no bytes were moved; record it again with edge counters"
                    .to_owned(),
            )
        })
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Sampled(metric) => metric,
            Self::Exact(metric) | Self::Estimated(metric) => metric.id.name(),
        }
    }

    /// Returns what it is called in a sentence.
    pub fn label(self) -> &'a str {
        self.counted().map_or(self.name(), |counted| label_of(counted.id))
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Sampled(Samples::TIME | Samples::WAITING) => Unit::Nanoseconds,
            Self::Sampled(_) => Unit::Count,
            Self::Exact(metric) | Self::Estimated(metric) => metric.unit,
        }
    }

    pub fn is_duration(self) -> bool {
        self.unit() == Unit::Nanoseconds
    }

    /// Tells whether its stacks are estimated from call counts.
    pub fn is_estimated(self) -> bool {
        matches!(self, Self::Estimated(_))
    }

    pub fn counted(self) -> Option<&'static Counted> {
        match self {
            Self::Sampled(_) => None,
            Self::Exact(metric) | Self::Estimated(metric) => Some(metric),
        }
    }

    /// Says in a word where its stacks come from.
    pub fn source(self) -> &'static str {
        match self {
            Self::Sampled(_) => "sampled",
            Self::Exact(_) => "exact",
            Self::Estimated(_) => "estimated",
        }
    }

    /// Returns what one step of a viewer's count stands for: a sample's nanoseconds, or else 1.
    pub fn period(self, profile: &Profile) -> u64 {
        let total =
            profile.samples().filter(|_| self.is_duration()).map(|all| all.total(self.name()));
        total.and_then(|total| total.value.checked_div(total.samples)).unwrap_or(1).max(1)
    }

    /// Returns how many frames to keep at either end of a stack, in a format that spells each one
    /// out. A chain of calls would take the square of its length. The sampler has its own limit.
    pub fn reach(self) -> usize {
        match self {
            Self::Sampled(_) => usize::MAX,
            Self::Exact(_) => 512,
            Self::Estimated(_) => 64,
        }
    }

    pub fn tree(self, frames: &Frames<'_>, graph: &CallGraph, detail: Detail) -> CallTree {
        let (profile, mut builder) = (frames.profile, TreeBuilder::new(frames, detail));
        let (metric, steps) = match self {
            Self::Sampled(metric) => return builder.sampled(metric),
            Self::Exact(metric) => {
                (metric, profile.paths().map(|paths| steps_of(paths, metric.id).0))
            }
            Self::Estimated(metric) => {
                (metric, metric.by_function.as_ref().map(|by| estimate(profile, graph, by.own)))
            }
        };
        let steps = steps.unwrap_or_default();
        match metric.by_function.as_ref().filter(|_| self.is_divided(frames, detail)) {
            Some(by) => builder.divided(&steps, |method| (by.by_operator)(method, frames.source)),
            None => {
                builder.add_whole(&steps, metric.id);
                builder.tree
            }
        }
    }

    /// Tells whether a stack's amount is divided among its innermost function's parts by their shares.
    pub fn is_divided(self, frames: &Frames<'_>, detail: Detail) -> bool {
        let has_parts =
            frames.shows_inlined() || (frames.source.is_some() && detail == Detail::Lines);
        has_parts
            && self.counted().is_some_and(|metric| {
                metric.by_function.is_some() && metric.id != PathMetric::Calls
            })
    }

    /// Returns a counted metric as `profile` has it, if it does.
    pub fn of(profile: &'a Profile, id: PathMetric) -> Option<Self> {
        Self::collected_in(profile)
            .find(|metric| metric.counted().is_some_and(|counted| counted.id == id))
    }
}

pub(crate) fn label_of(metric: PathMetric) -> &'static str {
    match metric {
        PathMetric::Copied => "bytes copied",
        PathMetric::Filled => "bytes filled",
        PathMetric::Grown => "bytes grown",
        PathMetric::Allocated => "bytes allocated",
        PathMetric::Live => "bytes live",
        PathMetric::LiveBlocks => "blocks live",
        other => other.name(),
    }
}
