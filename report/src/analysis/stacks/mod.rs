//! Weighted call stacks: sampled for time and events. For what is counted they are the call paths, or
//! else estimated.

mod acyclic;
mod builder;
mod divide;
mod estimate;

pub(crate) use builder::{Detail, TreeBuilder};
pub(crate) use divide::apportion;

use super::framing::Frame;
use super::metrics::Basis;
use super::operators::is_divisible;
use crate::Report;
use std::collections::BTreeMap;
use wasm_tally_profile::{FrameId, Metric, StackId, StackTable, add_up};

/// Stacks of the frames that are shown.
pub(crate) type CallTree<V = u64> = StackTable<Frame, V>;

/// What the outermost frame of every estimated stack is called, so that any viewer shows it.
pub(crate) const ESTIMATED: &str = "(stacks estimated from call counts, exact with --paths)";

/// What stands for the middle of a stack that is too deep to write out.
pub(crate) const LEFT_OUT: &str = "(frames left out)";

impl Report<'_> {
    pub(crate) fn tree(&self, metric: Metric, detail: Detail) -> CallTree {
        self.build_tree(metric, detail, self.is_divided(metric, detail))
    }

    /// Leaves the amount of each call path with its wasm function, whatever was inlined into that.
    pub(crate) fn undivided_tree(&self, metric: Metric) -> CallTree {
        self.build_tree(metric, Detail::Functions, false)
    }

    fn build_tree(&self, metric: Metric, detail: Detail, is_divided: bool) -> CallTree {
        let builder = TreeBuilder::new(&self.frames, detail);
        match (self.basis(metric), self.profile.paths()) {
            (Basis::Sampled, _) => {
                builder.sampled(|row| (row.metric == metric).then_some(row.amount.value))
            }
            (Basis::Exact, Some(paths)) => {
                builder.counted(paths.table(), |counts| counts.get(metric), metric, is_divided)
            }
            _ => builder.counted(
                &estimate::estimate(self.profile, self.call_graph(), metric),
                |&own| own,
                metric,
                is_divided,
            ),
        }
    }

    /// Tells whether a stack's amount is divided among its innermost function's parts by their shares.
    pub(crate) fn is_divided(&self, metric: Metric, detail: Detail) -> bool {
        let has_lines = self.frames.source.is_some() && detail == Detail::Lines;
        is_divisible(metric) && (has_lines || self.frames.shows_inlined())
    }
}

/// Returns each stack that has an amount, innermost frame first, for a format that spells each one out.
///
/// A chain of calls would take the square of its length, so `None` stands for the middle of a deep one.
pub(crate) fn written_stacks(
    tree: &CallTree,
    basis: Basis,
) -> impl Iterator<Item = (Vec<Option<Frame>>, u64)> {
    // How many frames are kept at either end. The sampler has its own limit.
    let reach = match basis {
        Basis::Sampled => usize::MAX,
        Basis::Exact => 512,
        Basis::Estimated => 64,
    };
    // For each stack, its depth, and its innermost ancestor among the outer frames.
    let places = tree.inherit(|stack, _, parent: Option<&(usize, StackId)>| {
        let (depth, outer) = parent.copied().unwrap_or((0, stack));
        (depth + 1, if depth < reach { stack } else { outer })
    });
    let path = |from| tree.frames(from).map(Some);
    tree.iter().filter(|(_, node)| node.own > 0).map(move |(stack, node)| match places[stack] {
        (depth, outer) if depth / 2 > reach => {
            (path(stack).take(reach).chain([None]).chain(path(outer)).collect(), node.own)
        }
        _ => (path(stack).collect(), node.own),
    })
}

/// Returns each function's own amount.
pub(crate) fn own_totals(tree: &CallTree) -> BTreeMap<FrameId, u64> {
    add_up(tree.nodes().map(|node| (node.frame.id, node.own)))
}
