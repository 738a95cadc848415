//! What each function cost by itself, apart from the functions that were inlined into it.

use crate::call_graph::CallGraph;
use crate::consumer::Consumer;
use crate::frames::{Frame, Frames};
use crate::metrics::Metric;
use crate::original::SourceLine;
use crate::stacks::Detail;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{Amount, ByteCounts, FunctionId, PathMetric, Samples};

/// The cost of some code. What was not collected is zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Part {
    pub instructions: u64,
    pub bytes: ByteCounts,
    pub time: Amount,
}

impl Part {
    const METRICS: [PathMetric; 4] =
        [PathMetric::Instructions, PathMetric::Copied, PathMetric::Filled, PathMetric::Grown];

    fn count(&mut self, metric: PathMetric) -> &mut u64 {
        match metric {
            PathMetric::Copied => &mut self.bytes.copied,
            PathMetric::Filled => &mut self.bytes.filled,
            PathMetric::Grown => &mut self.bytes.grown,
            _ => &mut self.instructions,
        }
    }

    fn add_count(&mut self, metric: PathMetric, amount: u64) {
        let sum = self.count(metric);
        *sum = sum.saturating_add(amount);
    }

    pub fn add(&mut self, mut other: Self) {
        Self::METRICS.into_iter().for_each(|metric| self.add_count(metric, *other.count(metric)));
        self.time += other.time;
    }
}

#[derive(Clone, Default)]
pub(crate) struct Breakdown {
    /// For each function, inlined or not, its part in each wasm function.
    functions: BTreeMap<Consumer, BTreeMap<FunctionId, Part>>,
    /// For each line, its part in each function.
    lines: BTreeMap<SourceLine, BTreeMap<Consumer, Part>>,
}

/// Parts by the wasm function that holds them, and by frame.
type Parts = BTreeMap<(FunctionId, Frame), Part>;

impl Breakdown {
    pub fn new(frames: &Frames<'_>, graph: &CallGraph) -> Self {
        let mut parts = Parts::new();
        for metric in Part::METRICS.into_iter().filter_map(|id| Metric::of(frames.profile, id)) {
            if frames.folds_calls() {
                add_stacks(&mut parts, frames, graph, metric);
            } else {
                add_operators(&mut parts, frames, metric);
            }
        }
        for row in frames
            .sample_rows()
            .filter(|row| row.metric == Samples::TIME && row.spot.activity.is_self())
        {
            if let Some(place) = locate(frames.stack_of(&row).into_iter().rev()) {
                parts.entry(place).or_default().time += row.amount;
            }
        }
        let mut breakdown = Self::default();
        for ((host, Frame { consumer, line }), part) in parts {
            breakdown.functions.entry(consumer).or_default().entry(host).or_default().add(part);
            line.inspect(|&line| {
                breakdown.lines.entry(line).or_default().entry(consumer).or_default().add(part)
            });
        }
        breakdown
    }

    /// Returns each function that has a cost.
    pub fn consumers(&self) -> impl Iterator<Item = Consumer> {
        self.functions.keys().copied()
    }

    pub fn of(&self, consumer: Consumer) -> Part {
        sum(self.hosts(consumer).map(|(_, part)| part))
    }

    /// Returns the wasm functions in which `consumer` had a cost, with that.
    pub fn hosts(&self, consumer: Consumer) -> impl Iterator<Item = (FunctionId, Part)> {
        self.functions.get(&consumer).into_iter().flatten().map(|(&host, &part)| (host, part))
    }

    /// Returns, for each wasm function, the functions that were inlined into it, the dearest first.
    pub fn inlined_by_host(&self) -> HashMap<FunctionId, Vec<(Consumer, Part)>> {
        let mut hosts = HashMap::<_, Vec<_>>::new();
        for inlined in self.consumers().filter(|each| each.is_inlined()) {
            self.hosts(inlined)
                .for_each(|(host, part)| hosts.entry(host).or_default().push((inlined, part)));
        }
        hosts
            .values_mut()
            .for_each(|parts| parts.sort_by_key(|(_, part)| Reverse(part.instructions)));
        hosts
    }

    /// Returns each line that has a cost, with its parts.
    pub fn lines(&self) -> impl Iterator<Item = (SourceLine, &BTreeMap<Consumer, Part>)> {
        self.lines.iter().map(|(&line, parts)| (line, parts))
    }
}

pub(crate) fn sum(parts: impl Iterator<Item = Part>) -> Part {
    let mut sum = Part::default();
    parts.for_each(|part| sum.add(part));
    sum
}

fn add_operators(parts: &mut Parts, frames: &Frames<'_>, metric: Metric<'_>) {
    let Some((id, by)) =
        metric.counted().and_then(|counted| Some((counted.id, counted.by_function.as_ref()?)))
    else {
        return;
    };
    for method in frames.profile.methods().filter(|&method| (by.own)(method) > Some(0)) {
        let amounts = match frames.source {
            Some(_) => (by.by_operator)(method, frames.source),
            None => vec![(method.body().start, (by.own)(method).unwrap_or(0))],
        };
        for (offset, amount) in amounts {
            parts
                .entry((method.id(), frames.innermost(method.id(), offset).0))
                .or_default()
                .add_count(id, amount);
        }
    }
}

/// Only stacks say which line a call of the standard library came from.
fn add_stacks(parts: &mut Parts, frames: &Frames<'_>, graph: &CallGraph, metric: Metric<'_>) {
    let tree = metric.tree(frames, graph, Detail::Lines);
    for (position, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.own > 0) {
        if let Some((place, counted)) = locate(tree.frames(position)).zip(metric.counted()) {
            parts.entry(place).or_default().add_count(counted.id, node.own);
        }
    }
}

/// Returns the innermost wasm function and the innermost frame of a `stack`, which begins with that.
fn locate(mut stack: impl Iterator<Item = Frame>) -> Option<(FunctionId, Frame)> {
    let innermost = stack.next()?;
    let host = [innermost].into_iter().chain(stack).find_map(|frame| match frame.consumer {
        Consumer::Function(function) => Some(function),
        _ => None,
    });
    Some((host?, innermost))
}
