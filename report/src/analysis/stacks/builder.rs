//! Turns a profile's stacks of wasm functions into stacks of the frames that are shown.

use super::CallTree;
use super::divide::spread;
use crate::analysis::{Callers, Frame, Frames, amounts_by_operator};
use std::collections::BTreeMap;
use wasm_tally_profile::{
    Counts, FrameId, Kind, Metric, SampleRow, StackFrame, StackId, StackNode, StackTable, add_up,
};

/// What tells the nodes of a tree apart.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Functions,
    Lines,
}

pub(crate) struct TreeBuilder<'f, 'a, V> {
    frames: &'f Frames<'a>,
    detail: Detail,
    pub tree: CallTree<V>,
    /// For each stack, what is on it.
    callers: Vec<Callers>,
}

impl<'f, 'a, V: Counts + Default + Clone> TreeBuilder<'f, 'a, V> {
    pub fn new(frames: &'f Frames<'a>, detail: Detail) -> Self {
        Self { frames, detail, tree: CallTree::default(), callers: Vec::new() }
    }

    /// Returns the tree of the samples for which `weigh` gives an amount.
    pub fn sampled(mut self, weigh: impl Fn(&SampleRow) -> Option<V>) -> CallTree<V> {
        let Some(stacks) = self.frames.sampled() else { return self.tree };
        let (rows, amounts): (Vec<_>, Vec<_>) =
            stacks.rows().filter_map(|row| Some((row, weigh(&row)?))).unzip();
        for (stack, amount) in self.place(&stacks.table, &rows).into_iter().zip(amounts) {
            self.tree.add(stack, &amount);
        }
        self.tree
    }

    /// Returns the stack that each of `rows` is charged to. They refer to `stacks`.
    pub fn place<W>(
        &mut self,
        stacks: &StackTable<StackFrame, W>,
        rows: &[SampleRow],
    ) -> Vec<Option<StackId>> {
        let callers = self.add_callers(stacks, rows.iter().map(|row| row.stack), true);
        let place = |row: &SampleRow| {
            let mut frames = match row.frame.function().filter(|_| self.needs_positions()) {
                Some(function) => self.frames.at(function, self.frames.profile.find_operator(row)),
                None => vec![row.frame.into()],
            };
            if !row.spot.activity.is_self() && row.frame != FrameId::Host {
                frames.push(row.running().into());
            }
            self.extend(callers[row.stack], &frames)
        };
        rows.iter().map(place).collect()
    }

    /// Returns the stack that each path with any of `metric` is charged to: that of its wasm function, or
    /// for an allocation that of the frame which called that. A call that is not shown has none.
    pub fn charge<W>(
        &mut self,
        paths: &StackTable<StackFrame, W>,
        own: impl Fn(&W) -> u64,
        metric: Metric,
    ) -> Vec<(StackId, Option<StackId>)> {
        let owners: Vec<_> = paths.iter().filter(|(_, node)| own(&node.own) > 0).collect();
        let callers = self.add_callers(paths, owners.iter().map(|each| each.0), false);
        let charge = |(path, node): (StackId, &StackNode<StackFrame, W>)| {
            let (caller, id) = (callers[path], node.frame.id);
            let is_of_caller = metric.is_of_caller() && id != FrameId::Cut;
            let stack =
                caller.filter(|_| is_of_caller).or_else(|| self.extend(caller, &[id.into()]));
            (path, stack.filter(|_| !is_entry_count(metric) || stack != caller))
        };
        owners.into_iter().map(charge).collect()
    }

    /// Returns the stack of the calling frame for each of `stacks` that leads to one of the `wanted`.
    ///
    /// A sample's site is the very call. That of a call path stands for all in the same inlined code.
    fn add_callers<W>(
        &mut self,
        stacks: &StackTable<StackFrame, W>,
        wanted: impl Iterator<Item = StackId>,
        has_exact_sites: bool,
    ) -> Vec<Option<StackId>> {
        let is_needed = stacks.leading_to(wanted);
        stacks.inherit(|stack, node, outer| {
            let (outer, caller) =
                (*outer.filter(|_| is_needed[stack])?, stacks[node.parent?].frame.id);
            match (caller.function().filter(|_| self.needs_positions()), node.frame.site) {
                (None, _) => self.extend(outer, &[caller.into()]),
                (Some(caller), Some(site)) if has_exact_sites => {
                    self.extend(outer, &self.frames.at(caller, Some(site)))
                }
                (Some(caller), site) => {
                    self.extend(outer, &self.frames.at_call(caller, node.frame.id, site))
                }
            }
        })
    }

    fn needs_positions(&self) -> bool {
        self.detail == Detail::Lines || self.frames.shows_inlined()
    }

    fn extend(&mut self, mut parent: Option<StackId>, frames: &[Frame]) -> Option<StackId> {
        let mut callers = parent.map(|parent| self.callers[parent]).unwrap_or_default();
        for &frame in frames {
            if self.frames.keeps(frame.id, &mut callers) {
                parent = Some(self.tree.child(parent, self.shown(frame)));
                self.callers.resize(self.tree.iter().len(), callers);
            }
        }
        parent
    }

    fn shown(&self, frame: Frame) -> Frame {
        if self.detail == Detail::Lines { frame } else { frame.id.into() }
    }
}

impl TreeBuilder<'_, '_, u64> {
    /// Returns the tree of `paths`, whose amounts of `metric` are given by `own`.
    ///
    /// If it `is_divided`, each path is divided among the frames of its function, in proportion to the amounts
    /// of the function's operators over all paths. So each frame's sum is exact, and so is each path's.
    pub fn counted<W>(
        mut self,
        paths: &StackTable<StackFrame, W>,
        own: impl Fn(&W) -> u64,
        metric: Metric,
        is_divided: bool,
    ) -> CallTree {
        if !is_divided {
            for (path, stack) in self.charge(paths, &own, metric) {
                self.tree.add(stack, &own(&paths[path].own));
            }
            return self.tree;
        }
        let mut by_function = BTreeMap::<_, Vec<_>>::new();
        for (path, node) in paths.iter().filter(|(_, node)| own(&node.own) > 0) {
            by_function.entry(node.frame.id).or_default().push(path);
        }
        let callers = self.add_callers(paths, by_function.values().flatten().copied(), false);
        for (id, owners) in by_function {
            let parts = id.method(self.frames.profile).into_iter().flat_map(|method| {
                let amounts = amounts_by_operator(metric, method, self.frames.source).into_iter();
                amounts.map(|(offset, amount)| (self.frames.at(method.id(), Some(offset)), amount))
            });
            let parts = add_up(parts.map(|(frames, amount)| {
                (Vec::from_iter(frames.into_iter().map(|frame| self.shown(frame))), amount)
            }));
            let (parts, amounts): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let (rows, whole): (Vec<_>, _) =
                (owners.iter().map(|&path| own(&paths[path].own)).collect(), [id.into()]);
            for (row, part, amount) in spread(&rows, amounts) {
                let stack =
                    self.extend(callers[owners[row]], part.map_or(&whole, |part| &parts[part]));
                self.tree.add(stack, &amount);
            }
        }
        self.tree
    }

    /// Returns a `tree` of `metric` with only the frames that this builder shows.
    pub fn refolded(mut self, tree: &CallTree, metric: Metric) -> CallTree {
        let stacks = self.refold(tree);
        for (old, node) in tree.iter() {
            let (stack, caller) = (stacks[old], node.parent.and_then(|caller| stacks[caller]));
            self.tree.add(stack.filter(|_| !is_entry_count(metric) || stack != caller), &node.own);
        }
        self.tree
    }

    /// Adds the stacks of `tree` in the same way, without their amounts. Returns where each went.
    pub fn refold(&mut self, tree: &CallTree) -> Vec<Option<StackId>> {
        tree.inherit(|_, node, caller: Option<&Option<StackId>>| {
            self.extend(caller.copied().flatten(), &[node.frame])
        })
    }
}

/// Tells whether `metric` is lost with a frame that is not shown, and not charged to its caller.
fn is_entry_count(metric: Metric) -> bool {
    metric.kind() == Some(Kind::Entry)
}
