//! Builds a tree of frames from samples, or from steps.

use super::divide::spread;
use super::steps::Step;
use super::tree::{CallTree, StackNode};
use crate::consumer::{Consumer, IdMap};
use crate::frames::{Frame, Frames};
use crate::metrics::Metric;
use std::collections::BTreeMap;
use wasm_tally_profile::{MethodProfile, Offset, PathMetric};

/// What tells the nodes of a tree apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Functions,
    Lines,
}

pub(crate) struct TreeBuilder<'f, 'a> {
    frames: &'f Frames<'a>,
    detail: Detail,
    pub tree: CallTree,
    known: IdMap<(Option<usize>, Frame), usize>,
    /// For each node, whether any frame of its stack is the program's own.
    has_user: Vec<bool>,
}

impl<'f, 'a> TreeBuilder<'f, 'a> {
    pub fn new(frames: &'f Frames<'a>, detail: Detail) -> Self {
        Self {
            frames,
            detail,
            tree: CallTree::default(),
            known: IdMap::default(),
            has_user: Vec::new(),
        }
    }

    pub fn sampled(mut self, metric: &str) -> CallTree {
        for row in self.frames.sample_rows().filter(|row| row.metric == metric) {
            let node = self.extend(None, &self.frames.stack_of(&row));
            self.add(node, row.amount.value);
        }
        self.tree
    }

    /// Charges each step to its wasm function, or for an allocation to the frame that called that.
    /// Returns the node of each, unless it is a call that is not shown.
    pub fn add_whole(&mut self, steps: &[Step], metric: PathMetric) -> Vec<Option<usize>> {
        let callers = self.add_callers(steps);
        let charge = |(step, caller): (&Step, Option<usize>)| {
            let is_of_caller = metric.is_of_caller() && step.consumer != Consumer::Cut;
            let node = caller
                .filter(|_| is_of_caller)
                .or_else(|| self.extend(caller, &[step.consumer.into()]));
            let node = node.filter(|_| metric != PathMetric::Calls || node != caller);
            self.add(node, step.own);
            node
        };
        steps.iter().zip(callers).map(charge).collect()
    }

    /// Divides each step among the frames of its function, in proportion to the amounts of the
    /// function's operators over all steps. So each frame's sum is exact, and so is each step's.
    pub fn divided(
        mut self,
        steps: &[Step],
        by_operator: impl Fn(&MethodProfile) -> Vec<(Offset, u64)>,
    ) -> CallTree {
        let callers = self.add_callers(steps);
        let mut by_function = BTreeMap::<_, Vec<usize>>::new();
        (0..steps.len())
            .filter(|&step| steps[step].own > 0)
            .for_each(|step| by_function.entry(steps[step].consumer).or_default().push(step));
        for (consumer, own) in by_function {
            let mut parts = BTreeMap::<Vec<Frame>, u64>::new();
            if let Some(method) = consumer.method(self.frames.profile) {
                for (offset, amount) in by_operator(method) {
                    let frames = self
                        .frames
                        .at(method.id(), Some(offset))
                        .into_iter()
                        .map(|frame| self.shown(frame));
                    let sum = parts.entry(frames.collect()).or_default();
                    *sum = sum.saturating_add(amount);
                }
            }
            let (parts, amounts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let (rows, whole): (Vec<_>, _) =
                (own.iter().map(|&step| steps[step].own).collect(), [consumer.into()]);
            for (row, part, amount) in spread(&rows, amounts) {
                let node = self.extend(callers[own[row]], part.map_or(&whole, |part| &parts[part]));
                self.add(node, amount);
            }
        }
        self.tree
    }

    /// Returns a `tree` of `metric` with only the frames that this builder shows.
    pub fn refolded(mut self, tree: &CallTree, metric: Metric<'_>) -> CallTree {
        let is_calls = metric.counted().is_some_and(|counted| counted.id == PathMetric::Calls);
        let mut places = Vec::<Option<usize>>::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let caller = node.parent.and_then(|parent| places[parent]);
            let place = self.extend(caller, &[node.frame]);
            self.add(place.filter(|_| !is_calls || place != caller), node.own);
            places.push(place);
        }
        self.tree
    }

    /// Returns, for each step, the node of the frame that called it.
    fn add_callers(&mut self, steps: &[Step]) -> Vec<Option<usize>> {
        let mut callers = Vec::<Option<usize>>::with_capacity(steps.len());
        for step in steps {
            let caller = step.parent.and_then(|parent| match steps[parent].consumer {
                Consumer::Function(function) => self.extend(
                    callers[parent],
                    &self.frames.at_call(function, step.consumer, step.site),
                ),
                other => self.extend(callers[parent], &[other.into()]),
            });
            callers.push(caller);
        }
        callers
    }

    fn extend(&mut self, mut parent: Option<usize>, frames: &[Frame]) -> Option<usize> {
        for &frame in frames {
            let (frame, mut has_user) =
                (self.shown(frame), parent.is_some_and(|parent| self.has_user[parent]));
            if self.frames.keeps(frame.consumer, &mut has_user) {
                parent = Some(*self.known.entry((parent, frame)).or_insert_with(|| {
                    self.tree.nodes.push(StackNode { frame, parent, own: 0 });
                    self.has_user.push(has_user);
                    self.has_user.len() - 1
                }));
            }
        }
        parent
    }

    fn shown(&self, frame: Frame) -> Frame {
        if self.detail == Detail::Lines { frame } else { frame.consumer.into() }
    }

    fn add(&mut self, node: Option<usize>, amount: u64) {
        if let Some(node) = node.map(|node| &mut self.tree.nodes[node]) {
            node.own = node.own.saturating_add(amount);
        }
    }
}
