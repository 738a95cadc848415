//! Finds the call paths that account for a change.

use super::change::Change;
use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::matching::Matching;
use crate::stacks::{Detail, TreeBuilder, steps_of};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::HashMap;
use wasm_tally_profile::PathMetric;

/// A path gets a row if it has at least one part in this many of all that moved.
const RESOLUTION: u128 = 100;

/// A path's cost, with that of its callees which changed but have no row of their own.
#[derive(Serialize)]
pub(super) struct PathChange {
    /// Outermost first.
    pub path: Vec<String>,
    #[serde(flatten)]
    pub change: Change,
}

/// A path of either profile. Functions that share a name share a node.
struct Node {
    parent: Option<usize>,
    name: usize,
    amounts: [u64; 2],
    is_in: [bool; 2],
}

/// Returns the deepest paths that changed much in `metric`, the largest change first, if both
/// profiles have it. So a caller is named where its change is spread over many callees.
pub(super) fn compare(
    both: &[Frames<'_>; 2],
    metric: PathMetric,
    matching: &Matching<'_>,
) -> Option<Vec<PathChange>> {
    let (mut nodes, mut positions) = (Vec::<Node>::new(), HashMap::new());
    let (mut names, mut numbers) = (Vec::<String>::new(), HashMap::new());
    for (side, frames) in both.iter().enumerate() {
        let mut builder = TreeBuilder::new(frames, Detail::Functions);
        builder.add_whole(
            &steps_of(frames.profile.paths().filter(|paths| paths.has(metric))?, metric).0,
            metric,
        );
        let (mut known, mut own_positions) = (HashMap::new(), Vec::new());
        for path in builder.tree.nodes {
            let name = *known.entry(path.frame.consumer).or_insert_with(|| {
                let name = matching.name(side, frames, path.frame.consumer);
                *numbers.entry(name.clone()).or_insert_with(|| {
                    names.push(name);
                    names.len() - 1
                })
            });
            let parent = path.parent.map(|parent| own_positions[parent]);
            let position = *positions.entry((parent, name)).or_insert_with(|| {
                nodes.push(Node { parent, name, amounts: [0; 2], is_in: [false; 2] });
                nodes.len() - 1
            });
            own_positions.push(position);
            nodes[position].is_in[side] = true;
            let sum = &mut nodes[position].amounts[side];
            *sum = sum.saturating_add(path.own);
        }
    }

    compare_at_cuts(&mut nodes, &positions, numbers.get(&both[0].name(Consumer::Cut)).copied());

    let step = |[old, new]: [u64; 2]| u128::from(old.abs_diff(new));
    let least = (nodes.iter().map(|node| step(node.amounts)).sum::<u128>() / RESOLUTION).max(1);
    let mut rows = Vec::new();
    for position in (0..nodes.len()).rev() {
        let Node { parent, amounts: amounts @ [old, new], .. } = nodes[position];
        if step(amounts) >= least {
            let frames = std::iter::successors(Some(position), |&node| nodes[node].parent);
            let mut path: Vec<_> = frames.map(|node| names[nodes[node].name].clone()).collect();
            path.reverse();
            rows.push(PathChange { path, change: Change { old, new } });
        } else if let Some(parent) = parent.filter(|_| old != new) {
            nodes[parent]
                .amounts
                .iter_mut()
                .zip(amounts)
                .for_each(|(sum, each)| *sum = sum.saturating_add(each));
        }
    }
    rows.sort_by_key(|row| Reverse(row.change.old.abs_diff(row.change.new)));
    Some(rows)
}

/// A path that one profile has cut is not gone from it. So the other's amount goes to the same cut.
fn compare_at_cuts(
    nodes: &mut [Node],
    positions: &HashMap<(Option<usize>, usize), usize>,
    cut: Option<usize>,
) {
    let (Some(cut), mut targets) = (cut, Vec::<Option<usize>>::new()) else { return };
    for position in 0..nodes.len() {
        let Node { parent, is_in, .. } = nodes[position];
        let beside = positions.get(&(parent, cut)).copied();
        let beside =
            beside.filter(|&beside| (0..2).any(|side| nodes[beside].is_in[side] && !is_in[side]));
        targets.push(parent.and_then(|parent| targets[parent]).or(beside));
        if let Some(target) = targets[position] {
            let moved = std::mem::take(&mut nodes[position].amounts);
            nodes[target]
                .amounts
                .iter_mut()
                .zip(moved)
                .for_each(|(sum, each)| *sum = sum.saturating_add(each));
        }
    }
}
