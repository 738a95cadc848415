//! Finds the call paths that account for a change.

use super::change::Change;
use super::merged::{Merged, Names, Node, add_both};
use crate::frames::Frames;
use crate::matching::Matching;
use crate::stacks::{Detail, TreeBuilder, steps_of};
use serde::Serialize;
use std::cmp::Reverse;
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

/// Returns the deepest paths that changed much in `metric`, the largest change first, if both
/// profiles have it. So a caller is named where its change is spread over many callees.
pub(super) fn compare<'a>(
    both: &[Frames<'a>; 2],
    metric: PathMetric,
    matching: &Matching<'a>,
) -> Option<Vec<PathChange>> {
    let tree_of = |frames: &Frames<'a>| {
        let mut builder = TreeBuilder::new(frames, Detail::Functions);
        builder.add_whole(
            &steps_of(frames.profile.paths().filter(|paths| paths.has(metric))?, metric).0,
            metric,
        );
        Some(builder.tree)
    };
    let mut names = Names::new(both, matching);
    let mut nodes = Merged::new([&tree_of(&both[0])?, &tree_of(&both[1])?], &mut names)
        .compared_at_cuts(&names);

    let step = |[old, new]: [u64; 2]| u128::from(old.abs_diff(new));
    let least = (nodes.iter().map(|node| step(node.amounts)).sum::<u128>() / RESOLUTION).max(1);
    let mut rows = Vec::new();
    for position in (0..nodes.len()).rev() {
        let Node { parent, amounts: amounts @ [old, new], .. } = nodes[position];
        if step(amounts) >= least {
            let frames = std::iter::successors(Some(position), |&node| nodes[node].parent);
            let mut path: Vec<_> = frames.map(|node| names.all[nodes[node].name].clone()).collect();
            path.reverse();
            rows.push(PathChange { path, change: Change { old, new } });
        } else if let Some(parent) = parent.filter(|_| old != new) {
            add_both(&mut nodes[parent].amounts, amounts);
        }
    }
    rows.sort_by_key(|row| Reverse(row.change.old.abs_diff(row.change.new)));
    Some(rows)
}
