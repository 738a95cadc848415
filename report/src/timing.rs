//! Self and total amounts, from the samples' stacks.

use crate::consumer::Consumer;
use crate::frames::Frames;
use std::collections::BTreeMap;
use wasm_tally_profile::{Activity, Amount, Profile, Samples};

/// One consumer's part of one metric.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    /// In its own code, probes included.
    pub own: Amount,
    pub probes: Amount,
    /// With all that it called. A recursive function counts once in a sample.
    pub total: Amount,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Timing<'a> {
    costs: BTreeMap<(Consumer, &'a str), Cost>,
}

impl<'a> Timing<'a> {
    pub fn new(frames: &Frames<'a>) -> Self {
        let mut costs = BTreeMap::<_, Cost>::new();
        for row in frames.sample_rows() {
            let mut on_stack: Vec<_> =
                frames.stack_of(&row).iter().map(|frame| frame.consumer).collect();
            let Some(&running) = on_stack.last() else { continue };
            let cost = costs.entry((running, row.metric)).or_default();
            cost.own += row.amount;
            if row.spot.activity == Activity::Probe {
                cost.probes += row.amount;
            }
            on_stack.sort_unstable();
            on_stack.dedup();
            on_stack.into_iter().for_each(|consumer| {
                costs.entry((consumer, row.metric)).or_default().total += row.amount
            });
        }
        Self { costs }
    }

    pub fn cost(&self, consumer: Consumer, metric: &str) -> Cost {
        self.costs.get(&(consumer, metric)).copied().unwrap_or_default()
    }

    /// Returns all that is on any sample's stack, in a fixed order.
    pub fn consumers(&self) -> Vec<Consumer> {
        let mut consumers: Vec<_> = self.costs.keys().map(|&(consumer, _)| consumer).collect();
        consumers.dedup();
        consumers
    }

    pub fn has(&self, consumer: Consumer) -> bool {
        self.costs.range((consumer, "")..).next().is_some_and(|((found, _), _)| *found == consumer)
    }

    /// Returns the time in our counters' code, and that outside wasm code.
    pub fn probes_and_host(&self, profile: &Profile) -> (u64, u64) {
        let probes = self.sum(Samples::TIME, |_| true, |cost| cost.probes);
        let is_host = |each: Consumer| !each.is_defined(profile) && each != Consumer::Compiling;
        let host = self.sum(Samples::TIME, is_host, |cost| cost.own);
        (probes.value, host.value)
    }

    /// Adds up a `part` of the cost of the consumers that pass `filter`.
    pub fn sum(
        &self,
        metric: &str,
        filter: impl Fn(Consumer) -> bool,
        part: impl Fn(&Cost) -> Amount,
    ) -> Amount {
        self.costs
            .iter()
            .filter(|&(&(consumer, name), _)| name == metric && filter(consumer))
            .map(|(_, cost)| part(cost))
            .sum()
    }
}
