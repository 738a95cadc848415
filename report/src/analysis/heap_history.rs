//! The history of the heap, with its paths in the frames that are shown.

use super::heap::owners;
use super::stacks::{CallTree, Detail, TreeBuilder};
use crate::Report;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_profile::{FrameId, HeapPoint, History, Metric, StackId, add_up};

const UNKNOWN_PATH: &str = "(the host, or paths that were not kept)";

pub(crate) struct ShownHistory<'a> {
    pub history: &'a History,
    tree: CallTree,
    owners: Vec<FrameId>,
    /// Where each of the history's stacks is in the tree.
    places: HashMap<StackId, StackId>,
}

impl<'a> Report<'a> {
    pub(crate) fn heap_history(&self) -> Option<ShownHistory<'a>> {
        let heap = self.profile.heap()?;
        let (history, allocators) = (heap.history()?, BTreeSet::from_iter(heap.allocators()));
        let mut builder = TreeBuilder::new(&self.frames, Detail::Functions);
        // An allocator's part is its caller's, and a function that grows the memory itself keeps that.
        let [of_callers, own] = [Metric::Live, Metric::Grown]
            .map(|metric| builder.charge(&history.stacks, |&own| own, metric));
        let places = of_callers.into_iter().zip(own).filter_map(|((stack, caller), (_, own))| {
            let is_allocator = history.stacks[stack]
                .frame
                .id
                .function()
                .is_some_and(|id| allocators.contains(&id));
            Some((stack, if is_allocator { caller } else { own }?))
        });
        let (places, tree) = (places.collect(), builder.tree);
        Some(ShownHistory { history, owners: owners(self, &tree), tree, places })
    }
}

impl ShownHistory<'_> {
    /// Returns the names on one of the history's stacks, outermost first.
    pub fn names(&self, report: &Report<'_>, stack: Option<StackId>) -> Vec<String> {
        let Some(&place) = stack.and_then(|stack| self.places.get(&stack)) else {
            return vec![UNKNOWN_PATH.to_owned()];
        };
        let mut names = Vec::from_iter(
            self.tree.frames(place).map(|frame| report.frames.name_in_path(frame.id)),
        );
        names.reverse();
        names
    }

    /// Returns each path that grew the memory, the most bytes first, with those and the times.
    pub fn growth_by_path(&self, report: &Report<'_>) -> Vec<(Vec<String>, [u64; 2])> {
        let by_stack =
            add_up(self.history.growths.iter().map(|each| (each.stack, [each.bytes, each.times])));
        let mut paths = Vec::from_iter(add_up(
            by_stack.into_iter().map(|(stack, sums)| (self.names(report, stack), sums)),
        ));
        paths.sort_by_key(|each| Reverse(each.1));
        paths
    }

    /// Returns the functions that the heaviest paths of a `point` are charged to, the most bytes first.
    pub fn holders(&self, point: &HeapPoint) -> Vec<(FrameId, u64)> {
        let held = point
            .heaviest
            .iter()
            .filter_map(|(stack, live)| Some((self.owners[*self.places.get(stack)?], *live)));
        let mut held = Vec::from_iter(add_up(held));
        held.sort_by_key(|each| Reverse(each.1));
        held
    }
}
