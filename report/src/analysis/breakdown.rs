//! What each function cost by itself, apart from the functions that were inlined into it.

use super::IdMap;
use super::costs::Sort;
use super::framing::{Frame, Frames};
use super::operators::{amounts_by_operator, is_divisible};
use super::stacks::CallTree;
use crate::Report;
use crate::analysis::{Detail, SourceLine, TreeBuilder};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{
    Amount, Counts, FrameId, FunctionId, Metric, PathCounts, SampleRow, total,
};

/// The cost of some code. What was not collected is zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Part {
    counts: PathCounts,
    pub time: Amount,
}

impl Part {
    pub fn get(&self, metric: Metric) -> u64 {
        if metric == Metric::Time { self.time.value } else { self.counts.get(metric) }
    }
}

impl Counts for Part {
    fn accumulate(&mut self, other: &Self) {
        self.counts.accumulate(&other.counts);
        self.time.accumulate(&other.time);
    }
    fn scale(&mut self, weight: u64) {
        self.counts.scale(weight);
        self.time.scale(weight);
    }
}

#[derive(Default)]
pub(crate) struct Breakdown {
    /// For each function, inlined or not, its part in each wasm function.
    functions: BTreeMap<FrameId, BTreeMap<FunctionId, Part>>,
    /// For each line, its part in each function.
    lines: BTreeMap<SourceLine, BTreeMap<FrameId, Part>>,
}

impl Breakdown {
    pub fn new(report: &Report<'_>) -> Self {
        let (frames, mut parts) = (&report.frames, IdMap::<(FunctionId, Frame), Part>::default());
        let is_part = |&metric: &Metric| {
            is_divisible(metric) && metric != Metric::Bytes && report.has(metric)
        };
        for metric in Metric::ALL.iter().copied().filter(is_part) {
            let mut add =
                |place, amount| parts.entry(place).or_default().counts[metric].accumulate(&amount);
            if frames.folds_counts() {
                // Only stacks say where a call that is not shown came from.
                places(frames, &report.tree(metric, Detail::Lines))
                    .for_each(|(place, amount)| add(place, amount));
                continue;
            }
            for method in frames.profile.methods().filter(|method| metric.of(method) > Some(0)) {
                let amounts = match frames.source {
                    Some(_) => amounts_by_operator(metric, method, frames.source),
                    None => vec![(method.body().start, metric.of(method).unwrap_or(0))],
                };
                for (offset, amount) in amounts {
                    add((method.id(), frames.innermost(method.id(), offset).0), amount);
                }
            }
        }
        let own_time = |row: &SampleRow| {
            (row.metric == Metric::Time && row.running().is_defined(frames.profile))
                .then_some(row.amount)
        };
        for (place, time) in
            places(frames, &TreeBuilder::new(frames, Detail::Lines).sampled(own_time))
        {
            parts.entry(place).or_default().time.accumulate(&time);
        }
        let mut breakdown = Self::default();
        for ((host, Frame { id, line }), part) in parts {
            breakdown.functions.entry(id).or_default().entry(host).or_default().accumulate(&part);
            if let Some(line) = line {
                breakdown.lines.entry(line).or_default().entry(id).or_default().accumulate(&part);
            }
        }
        breakdown
    }

    /// Returns each function that has a cost.
    pub fn frame_ids(&self) -> impl Iterator<Item = FrameId> {
        self.functions.keys().copied()
    }

    pub fn of(&self, id: FrameId) -> Part {
        total(self.hosts(id).map(|(_, part)| part))
    }

    /// Returns the wasm functions in which `id` had a cost, with that.
    pub fn hosts(&self, id: FrameId) -> impl Iterator<Item = (FunctionId, Part)> {
        self.functions.get(&id).into_iter().flatten().map(|(&host, &part)| (host, part))
    }

    /// Returns, for each wasm function, the functions that were inlined into it, the dearest first.
    pub fn inlined_by_host(&self) -> HashMap<FunctionId, Vec<(FrameId, Part)>> {
        let mut hosts = HashMap::<_, Vec<_>>::new();
        for inlined in self.frame_ids().filter(|each| each.is_inlined()) {
            self.hosts(inlined)
                .for_each(|(host, part)| hosts.entry(host).or_default().push((inlined, part)));
        }
        hosts.values_mut().for_each(|parts| {
            parts.sort_by_key(|(_, part)| Reverse(part.get(Metric::Instructions)))
        });
        hosts
    }

    /// Returns each line that has a cost, with its parts.
    pub fn lines(&self) -> impl Iterator<Item = (SourceLine, &BTreeMap<FrameId, Part>)> {
        self.lines.iter().map(|(&line, parts)| (line, parts))
    }
}

/// Returns the amount of each stack that has one, by its innermost wasm function and its innermost frame.
fn places<V: Counts + Copy + Default + PartialEq>(
    frames: &Frames<'_>,
    tree: &CallTree<V>,
) -> impl Iterator<Item = ((FunctionId, Frame), V)> {
    tree.iter().filter(|(_, node)| node.own != V::default()).filter_map(|(stack, node)| {
        let host = tree.frames(stack).find_map(|frame| frame.id.method(frames.profile))?;
        Some(((host.id(), node.frame), node.own))
    })
}

impl Report<'_> {
    /// Returns the lines of the functions that pass the filter, in order, each with the function that
    /// has most of it.
    pub(crate) fn lines(&self) -> Vec<(SourceLine, FrameId, Part)> {
        let weight = |part: &Part| {
            let first =
                if let Sort::By(measure) = self.sort { part.get(measure.metric) } else { 0 };
            let next =
                if self.has(Metric::Instructions) { Metric::Instructions } else { Metric::Time };
            (first, part.get(next))
        };
        let rows = self.breakdown().lines().filter_map(|(line, parts)| {
            let shown: Vec<_> = parts.iter().filter(|&(&id, _)| self.shows(id)).collect();
            let (&owner, _) = *shown.iter().max_by_key(|(_, part)| weight(part))?;
            Some((line, owner, total(shown.into_iter().map(|(_, &part)| part))))
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_cached_key(|(_, _, part)| Reverse(weight(part)));
        rows
    }
}
