//! What stacks can be weighed by. Every export and the page's flame graphs show each of these.

pub(crate) mod bytes;
mod counted;
mod instructions;

pub(crate) use counted::{Counted, Unit};

use crate::call_graph::CallGraph;
use crate::error::Error;
use crate::stacks::{CallTree, estimate};
use wasm_tally_profile::{Profile, Samples};

pub(crate) const COUNTED: &[Counted] =
    &[instructions::INSTRUCTIONS, bytes::COPIED, bytes::FILLED, bytes::GROWN];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Metric<'a> {
    Sampled(&'a str),
    Counted(&'static Counted),
}

impl<'a> Metric<'a> {
    /// Returns those that `profile` has: the sampled ones, and then the counted ones.
    pub fn all_in(profile: &'a Profile) -> Vec<Self> {
        let sampled = profile.samples().into_iter().flat_map(|samples| {
            samples.metrics().iter().filter(|metric| samples.total(metric).value > 0)
        });
        let counted = COUNTED.iter().filter(|metric| (metric.is_in)(profile));
        sampled.map(|metric| Self::Sampled(metric)).chain(counted.map(Self::Counted)).collect()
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
            Self::Counted(metric) => metric.name,
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::Sampled(Samples::TIME | Samples::WAITING) => Unit::Nanoseconds,
            Self::Sampled(_) => Unit::Count,
            Self::Counted(metric) => metric.unit,
        }
    }

    pub fn is_duration(self) -> bool {
        self.unit() == Unit::Nanoseconds
    }

    /// Tells whether its stacks are estimated from call counts.
    pub fn is_estimated(self) -> bool {
        matches!(self, Self::Counted(_))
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
        if self.is_estimated() { 64 } else { usize::MAX }
    }

    pub fn tree(self, profile: &Profile, graph: &CallGraph) -> CallTree {
        match self {
            Self::Sampled(metric) => CallTree::sampled(profile, metric),
            Self::Counted(metric) => estimate(profile, graph, metric.own),
        }
    }
}
