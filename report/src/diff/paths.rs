//! Finds the call paths that account for a change.

use super::change::Change;
use super::matching::name_of;
use crate::timing::Consumer;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::HashMap;
use wasm_tally_profile::{PathMetric, Profile};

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
}

/// Returns the deepest paths that changed much in `metric`, the largest change first, if both
/// profiles have it. So a caller is named where its change is spread over many callees.
pub(super) fn compare(
    profiles: [&Profile; 2],
    metric: PathMetric,
    is_one_build: bool,
) -> Option<Vec<PathChange>> {
    let (mut nodes, mut positions) = (Vec::<Node>::new(), HashMap::new());
    let (mut names, mut numbers) = (Vec::<String>::new(), HashMap::new());
    for (side, profile) in profiles.into_iter().enumerate() {
        let (mut known, mut own_positions) = (HashMap::new(), Vec::new());
        for path in profile.paths().filter(|paths| paths.has(metric))?.iter() {
            let name = *known.entry(path.step()).or_insert_with(|| {
                let name = name_of(Consumer::from(path.step()), profile, is_one_build);
                *numbers.entry(name.clone()).or_insert_with(|| {
                    names.push(name);
                    names.len() - 1
                })
            });
            let parent = path.parent().map(|parent| own_positions[parent.position()]);
            let position = *positions.entry((parent, name)).or_insert_with(|| {
                nodes.push(Node { parent, name, amounts: [0; 2] });
                nodes.len() - 1
            });
            own_positions.push(position);
            let sum = &mut nodes[position].amounts[side];
            *sum = sum.saturating_add(path.count(metric)?);
        }
    }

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
