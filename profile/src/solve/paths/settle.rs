//! Makes the paths of each function add up to its own counts.
//!
//! They do by themselves, unless a trap's path is not known or the cells were read while they moved.

use crate::paths::Tree;
use crate::{FunctionIndex, MethodProfile, PathMetric, PathStep};
use std::collections::{BTreeSet, HashMap};

type OwnCount = fn(&MethodProfile) -> Option<u64>;

/// The metrics that functions count as well.
const SHARED: [(PathMetric, OwnCount); 5] = [
    (PathMetric::Calls, MethodProfile::calls),
    (PathMetric::Instructions, MethodProfile::instructions),
    (PathMetric::Copied, |method| Some(method.bytes()?.copied)),
    (PathMetric::Filled, |method| Some(method.bytes()?.filled)),
    (PathMetric::Grown, |method| Some(method.bytes()?.grown)),
];

/// Settles the tree of one module, and tells whether that took no guess.
pub(super) fn settle(
    tree: &mut Tree,
    methods: &[MethodProfile],
    unplaced: &BTreeSet<FunctionIndex>,
) -> bool {
    let mut by_step = HashMap::<PathStep, Vec<usize>>::new();
    for (position, node) in tree.nodes.iter_mut().enumerate() {
        node.amounts
            .iter_mut()
            .for_each(|amount| *amount = amount.cast_signed().max(0).cast_unsigned());
        by_step.entry(node.step).or_default().push(position);
    }
    let cuts = by_step.remove(&PathStep::Cut).unwrap_or_default();
    let mut is_certain = true;
    for (metric, own_count) in SHARED {
        let mut in_cuts = 0_u64;
        for method in methods {
            let (step, due) = (PathStep::Function(method.id()), own_count(method).unwrap_or(0));
            if due > 0 && cuts.is_empty() && !by_step.contains_key(&step) {
                by_step.insert(step, vec![tree.child(None, step, None) as usize]);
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

fn sum(tree: &Tree, paths: &[usize], metric: PathMetric) -> u64 {
    paths.iter().map(|&path| tree.nodes[path].amounts[metric as usize]).fold(0, u64::saturating_add)
}

/// Scales `paths` so that they add up to `due`, and tells whether they did not. Records that are
/// read after the other counters, while the guest runs on, are all ahead by about the same share.
fn adjust(tree: &mut Tree, paths: &[usize], metric: PathMetric, due: u64) -> bool {
    let (mut found, mut due) = (u128::from(sum(tree, paths, metric)), u128::from(due));
    if found == due {
        return false;
    }
    for &path in paths {
        let amount = &mut tree.nodes[path].amounts[metric as usize];
        let own = u128::from(*amount).min(found);
        let share = (own * due + found / 2).checked_div(found).unwrap_or(due);
        (*amount, found, due) = (share as u64, found - own, due - share);
    }
    true
}
