//! Makes the paths of each function add up to its own counts.
//!
//! They do by themselves, unless a trap's path is not known or the cells were read while they moved.

use crate::{Counts, FrameId, FunctionIndex, MethodProfile, Metric, PathTable, StackId, total};
use std::collections::{BTreeSet, HashMap};

/// Settles the tree of one module, and tells whether that took no guess.
pub(super) fn settle(
    tree: &mut PathTable,
    methods: &[MethodProfile],
    unplaced: &BTreeSet<FunctionIndex>,
) -> bool {
    [Metric::Live, Metric::LiveBlocks, Metric::Peak]
        .into_iter()
        .for_each(|metric| offset_frees(tree, metric));
    for (_, counts) in tree.amounts_mut() {
        counts.cells = counts.cells.map(|count| count.cast_signed().max(0).cast_unsigned());
    }
    let mut by_step = HashMap::<FrameId, Vec<StackId>>::new();
    tree.iter().for_each(|(path, node)| by_step.entry(node.frame.id).or_default().push(path));
    let cuts = by_step.remove(&FrameId::Cut).unwrap_or_default();
    let mut is_certain = true;
    for metric in Metric::on_paths().filter(|metric| metric.is_of_functions()) {
        let mut in_cuts = 0_u64;
        for method in methods {
            let (step, due) = (FrameId::Function(method.id()), metric.of(method).unwrap_or(0));
            if due > 0 && cuts.is_empty() && !by_step.contains_key(&step) {
                by_step.insert(step, vec![tree.child(None, step.into())]);
                is_certain = false;
            }
            let paths = by_step.get(&step).map_or(&[][..], Vec::as_slice);
            let rest =
                if cuts.is_empty() { 0 } else { due.saturating_sub(sum(tree, paths, metric)) };
            in_cuts = in_cuts.saturating_add(rest);
            let was_off =
                adjust(tree, paths, metric, due - rest) || unplaced.contains(&method.index());
            is_certain &= !was_off || (paths.len() <= 1 && cuts.is_empty());
        }
        is_certain &= !adjust(tree, &cuts, metric, in_cuts);
    }
    is_certain
}

/// In a span or a phase, a block from before may have been freed. That comes off what the same caller got from its
/// other allocators, as when it has resized the block.
fn offset_frees(tree: &mut PathTable, metric: Metric) {
    let mut freed = HashMap::<_, u64>::new();
    for node in tree.nodes().filter(|node| node.own[metric].cast_signed() < 0) {
        freed.entry(node.parent).or_default().accumulate(&node.own[metric].wrapping_neg());
    }
    let siblings = tree
        .iter()
        .filter(|(_, node)| freed.contains_key(&node.parent) && node.own[metric].cast_signed() > 0);
    for (path, parent) in Vec::from_iter(siblings.map(|(path, node)| (path, node.parent))) {
        let (own, rest) = (&mut tree[path].own[metric], freed.entry(parent).or_default());
        let offset = (*own).min(*rest);
        (*own, *rest) = (*own - offset, *rest - offset);
    }
}

fn sum(tree: &PathTable, paths: &[StackId], metric: Metric) -> u64 {
    total(paths.iter().map(|&path| tree[path].own[metric]))
}

/// Scales `paths` so that they add up to `due`, and tells whether they did not. Records that are
/// read after the other counters, while the guest runs on, are all ahead by about the same share.
fn adjust(tree: &mut PathTable, paths: &[StackId], metric: Metric, due: u64) -> bool {
    let (mut found, mut due) = (u128::from(sum(tree, paths, metric)), u128::from(due));
    if found == due {
        return false;
    }
    for &path in paths {
        let amount = &mut tree[path].own[metric];
        let own = u128::from(*amount).min(found);
        let share = (own * due + found / 2).checked_div(found).unwrap_or(due);
        (*amount, found, due) = (share as u64, found - own, due - share);
    }
    true
}
