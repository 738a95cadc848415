//! Self and total amounts, from the samples' stacks.

use super::framing::Frames;
use crate::analysis::{Detail, TreeBuilder};
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_profile::{
    Activity, Amount, Counts, FrameId, Metric, Profile, SampleRow, add_up, total,
};

/// One function's part of one metric.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sampled {
    /// In its own code. Of an event, that includes the probes.
    pub own: Amount,
    /// In its probes.
    pub probes: Amount,
    /// With all that it called. A recursive function counts once in a sample.
    pub total: Amount,
}

pub(crate) struct Timing(BTreeMap<(FrameId, Metric), Sampled>);

impl Timing {
    pub fn new(frames: &Frames<'_>) -> Self {
        let weigh = |row: &SampleRow| {
            let none = Amount::default();
            let probes = if row.spot.activity == Activity::Probe { row.amount } else { none };
            let beside_time =
                (row.metric == Metric::Probes).then_some((Metric::Time, [none, probes]));
            Some(BTreeMap::from_iter(
                beside_time.into_iter().chain([(row.metric, [row.amount, probes])]),
            ))
        };
        let (tree, mut costs) = (
            TreeBuilder::new(frames, Detail::Functions).sampled(weigh),
            BTreeMap::<_, Sampled>::new(),
        );
        for (id, amounts) in add_up(tree.nodes().map(|node| (node.frame.id, node.own.clone()))) {
            costs.extend(amounts.into_iter().map(|(metric, [own, probes])| {
                ((id, metric), Sampled { own, probes, total: Amount::default() })
            }));
        }
        for (node, totals) in tree.outermost(|frame| frame.id) {
            for (metric, [total, _]) in totals {
                costs.entry((node.frame.id, metric)).or_default().total.accumulate(&total);
            }
        }
        Self(costs)
    }

    pub fn cost(&self, id: FrameId, metric: Metric) -> Sampled {
        self.0.get(&(id, metric)).copied().unwrap_or_default()
    }

    /// Returns all that is on any sample's stack.
    pub fn frame_ids(&self) -> BTreeSet<FrameId> {
        self.0.keys().map(|&(id, _)| id).collect()
    }

    pub fn has(&self, id: FrameId) -> bool {
        self.0.range((id, Metric::ALL[0])..).next().is_some_and(|((found, _), _)| *found == id)
    }

    /// Adds up the own amounts of the functions that pass `test`.
    pub fn sum(&self, metric: Metric, test: impl Fn(FrameId) -> bool) -> Sampled {
        let costs = self.0.iter().filter(|&(&(id, each), _)| each == metric && test(id));
        let [own, probes] = total(costs.map(|(_, cost)| [cost.own, cost.probes]));
        Sampled { own, probes, total: own }
    }

    /// Returns the time outside wasm code.
    pub fn in_host(&self, profile: &Profile) -> u64 {
        let is_host = |id: FrameId| !id.is_defined(profile) && id != FrameId::Compiling;
        self.sum(Metric::Time, is_host).own.value
    }
}
