//! The stacks of both profiles as one table, in which functions of one name share a frame.

use super::Diff;
use super::change::Change;
use crate::analysis::CallTree;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use wasm_tally_profile::{FrameId, Metric, StackId, StackTable};

/// Numbers the names by which functions are known on both sides.
#[derive(Default)]
pub(super) struct Names {
    pub all: Vec<String>,
    numbers: HashMap<String, usize>,
    known: HashMap<(usize, FrameId), usize>,
}

/// Stacks of those numbers, with their old and new amounts.
pub(super) type Merged = StackTable<usize, [u64; 2]>;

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

impl Names {
    pub fn number(&mut self, name: String) -> usize {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push(name.clone());
            self.all.len() - 1
        })
    }
}

impl Diff<'_> {
    /// Returns the stacks, and for each the one that it is compared as. A path that one profile has cut is
    /// not gone from it, so the other's amount goes to the same cut.
    pub(super) fn merge(&self, trees: [&CallTree; 2], names: &mut Names) -> (Merged, Vec<StackId>) {
        let mut merged = Merged::default();
        let present = [0, 1].map(|side| {
            let stacks = merged.absorb(trees[side], |node| {
                let (id, mut amounts) = (node.frame.id, [0; 2]);
                amounts[side] = node.own;
                let known = names.known.get(&(side, id)).copied();
                let number = known.unwrap_or_else(|| {
                    names.number(self.matching.name(side, &self.reports[side].frames, id))
                });
                (*names.known.entry((side, id)).or_insert(number), amounts)
            });
            HashSet::<_, FxBuildHasher>::from_iter(stacks)
        });
        let cut = names.numbers.get(&self.reports[0].frames.name(FrameId::Cut));
        let cuts: HashMap<_, _> = merged
            .iter()
            .filter(|(_, node)| Some(&node.frame) == cut)
            .map(|(stack, node)| (node.parent, stack))
            .collect();
        let moved = merged.inherit(|stack, node, outer: Option<&Option<StackId>>| {
            let is_cut_off = |cut: &&StackId| {
                present.iter().any(|side| side.contains(cut) && !side.contains(&stack))
            };
            outer.copied().flatten().or(cuts.get(&node.parent).filter(is_cut_off).copied())
        });
        let targets = merged.iter().map(|(stack, _)| moved[stack].unwrap_or(stack)).collect();
        (merged, targets)
    }

    /// Returns the deepest paths that changed much in `metric`, the largest change first. So a caller is named
    /// where its change is spread over many callees.
    pub(super) fn changed_paths(&self, metric: Metric) -> Vec<PathChange> {
        let (mut names, [old, new]) =
            (Names::default(), self.reports.each_ref().map(|report| report.undivided_tree(metric)));
        let mut merged = compared_at_cuts(self.merge([&old, &new], &mut names));
        let least =
            merged.nodes().map(|node| u128::from(Change::from(node.own).step())).sum::<u128>()
                / RESOLUTION;
        let mut rows = Vec::new();
        for stack in Vec::from_iter(merged.iter().rev().map(|each| each.0)) {
            let (amounts, change) = (merged[stack].own, Change::from(merged[stack].own));
            if u128::from(change.step()) >= least.max(1) {
                let mut path: Vec<_> =
                    merged.frames(stack).map(|name| names.all[name].clone()).collect();
                path.reverse();
                rows.push(PathChange { path, change });
            } else if change.step() > 0 {
                merged.add(merged[stack].parent, &amounts);
            }
        }
        rows.sort_by_key(|row| Reverse(row.change.step()));
        rows
    }
}

/// Moves each stack's amounts to its target.
pub(super) fn compared_at_cuts((mut merged, targets): (Merged, Vec<StackId>)) -> Merged {
    for stack in Vec::from_iter(merged.iter().map(|each| each.0)) {
        let amounts = std::mem::take(&mut merged[stack].own);
        merged.add(Some(targets[stack]), &amounts);
    }
    merged
}
