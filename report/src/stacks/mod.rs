//! Call stacks with their costs: sampled for time and events, and estimated for instructions.

mod acyclic;
mod estimate;

use crate::Error;
use crate::call_graph::CallGraph;
use crate::timing::Consumer;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{Kind, Profile, SampleRow, Samples};

pub(crate) use estimate::apportion;

/// What the outermost frame of every estimated stack is called, so that any viewer shows it.
pub(crate) const ESTIMATED: &str = "(stacks estimated from call counts)";

/// What stands for the middle of a stack that is too deep to write out.
pub(crate) const LEFT_OUT: &str = "(frames left out)";

/// Something that stacks can be weighed by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure<'a> {
    Sampled(&'a str),
    Instructions,
}

impl<'a> Measure<'a> {
    /// Returns those that `profile` has: the metrics with samples, and then instructions.
    pub fn all_in(profile: &'a Profile) -> Vec<Self> {
        let sampled = profile.samples().into_iter().flat_map(|samples| {
            samples.metrics().iter().filter(|metric| samples.total(metric).value > 0)
        });
        let counted = profile.kinds().contains(Kind::Edge).then_some(Self::Instructions);
        sampled.map(|metric| Self::Sampled(metric)).chain(counted).collect()
    }

    /// Like [`Self::all_in`], for a format that needs at least one.
    pub fn some_in(profile: &'a Profile) -> Result<Vec<Self>, Error> {
        Some(Self::all_in(profile)).filter(|all| !all.is_empty()).ok_or_else(|| {
            Error::Missing(
                "it has neither samples nor edge counts; record it again with edge counters"
                    .to_owned(),
            )
        })
    }

    pub fn name(self) -> &'a str {
        match self {
            Self::Sampled(metric) => metric,
            Self::Instructions => "instructions",
        }
    }

    /// Tells whether its amounts are nanoseconds.
    pub fn is_duration(self) -> bool {
        matches!(self, Self::Sampled(Samples::TIME | Samples::WAITING))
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
        if self == Self::Instructions { 64 } else { usize::MAX }
    }

    pub fn tree(self, profile: &Profile, graph: &CallGraph) -> CallTree {
        match self {
            Self::Sampled(metric) => CallTree::sampled(profile, metric),
            Self::Instructions => estimate::instructions(profile, graph),
        }
    }
}

/// Returns a sample's stack, outermost first, with the import or other outside code that was running.
pub(crate) fn stack_of(row: &SampleRow<'_>) -> impl DoubleEndedIterator<Item = Consumer> {
    let outside = (!row.spot.activity.is_self() || row.stack.is_empty()).then(|| Consumer::of(row));
    row.stack.iter().copied().map(Consumer::Function).chain(outside)
}

/// Every distinct stack. A node comes after its parent.
#[derive(Default)]
pub(crate) struct CallTree {
    pub nodes: Vec<StackNode>,
}

pub(crate) struct StackNode {
    pub consumer: Consumer,
    pub parent: Option<usize>,
    /// The amount with exactly this stack.
    pub own: u64,
}

impl CallTree {
    fn sampled(profile: &Profile, metric: &str) -> Self {
        let (mut tree, mut known) = (Self::default(), HashMap::new());
        let rows = profile.samples().into_iter().flat_map(Samples::rows);
        for row in rows.filter(|row| row.metric == metric) {
            let innermost = stack_of(&row).fold(None, |parent, consumer| {
                Some(*known.entry((parent, consumer)).or_insert_with(|| tree.add(parent, consumer)))
            });
            if let Some(node) = innermost.map(|node| &mut tree.nodes[node]) {
                node.own = node.own.saturating_add(row.amount.value);
            }
        }
        tree
    }

    fn add(&mut self, parent: Option<usize>, consumer: Consumer) -> usize {
        self.nodes.push(StackNode { consumer, parent, own: 0 });
        self.nodes.len() - 1
    }

    /// Returns each node's amount with all that is below it.
    pub fn totals(&self) -> Vec<u64> {
        let mut totals: Vec<u64> = self.nodes.iter().map(|node| node.own).collect();
        for (position, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                totals[parent] = totals[parent].saturating_add(totals[position]);
            }
        }
        totals
    }

    /// Returns each stack that has an amount of its own, innermost function first. Only `reach`
    /// frames are kept at either end, and `None` stands for those between.
    pub fn stacks(&self, reach: usize) -> impl Iterator<Item = (Vec<Option<Consumer>>, u64)> {
        // For each node, its depth, and its innermost ancestor among the outer frames.
        let mut places: Vec<(usize, usize)> = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            let (depth, outer) = node.parent.map_or((0, position), |parent| places[parent]);
            places.push((depth + 1, if depth < reach { position } else { outer }));
        }
        let path = |from: usize| {
            std::iter::successors(Some(from), |&node| self.nodes[node].parent)
                .map(|node| Some(self.nodes[node].consumer))
        };
        let owners = places.into_iter().enumerate().filter(|&(node, _)| self.nodes[node].own > 0);
        owners.map(move |(node, (depth, outer))| {
            let frames = match depth / 2 > reach {
                true => path(node).take(reach).chain([None]).chain(path(outer)).collect(),
                false => path(node).collect(),
            };
            (frames, self.nodes[node].own)
        })
    }

    /// Returns what was spent below each pair of caller and callee. Only the outermost call of a
    /// recursive function has it, so that a callee's callers add up to its total.
    pub fn call_totals(&self) -> BTreeMap<(Consumer, Consumer), u64> {
        let (totals, mut children) = (self.totals(), vec![Vec::new(); self.nodes.len()]);
        let mut pending = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            node.parent.map_or(&mut pending, |parent| &mut children[parent]).push(position);
        }
        let (mut calls, mut path) = (BTreeMap::<_, u64>::new(), Vec::<usize>::new());
        let mut on_path = HashMap::<Consumer, usize>::new();
        while let Some(position) = pending.pop() {
            let node = &self.nodes[position];
            while let Some(left) = path.pop_if(|innermost| Some(*innermost) != node.parent) {
                on_path.entry(self.nodes[left].consumer).and_modify(|frames| *frames -= 1);
            }
            let frames = on_path.entry(node.consumer).or_default();
            if let Some(caller) = node.parent.filter(|_| *frames == 0) {
                let sum = calls.entry((self.nodes[caller].consumer, node.consumer)).or_default();
                *sum = sum.saturating_add(totals[position]);
            }
            *frames += 1;
            path.push(position);
            pending.append(&mut children[position]);
        }
        calls
    }
}
