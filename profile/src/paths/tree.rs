//! A tree of call paths that is still being added to.

use super::metric::{Amounts, PathMetric};
use crate::{FunctionId, ModuleIndex, Offset};
use std::collections::HashMap;

/// What a call path adds to the one that it continues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum PathStep {
    /// A call of this function.
    Function(FunctionId),
    /// The making of a struct or an array, whose type has this index in this module.
    Object(ModuleIndex, u32),
    /// All the paths from here on for which the instance had no room.
    Cut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    /// The position of its parent, which comes before it.
    pub parent: Option<u32>,
    pub step: PathStep,
    /// A call in its parent that it may have come by, if the others lie in other inlined functions.
    pub site: Option<Offset>,
    pub is_folded: bool,
    pub amounts: Amounts,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    positions: HashMap<(Option<u32>, PathStep, Option<Offset>), u32>,
}

impl Tree {
    /// Returns the position of a path, which is added if it is new.
    pub fn child(&mut self, parent: Option<u32>, step: PathStep, site: Option<Offset>) -> u32 {
        *self.positions.entry((parent, step, site)).or_insert_with(|| {
            self.nodes.push(Node {
                parent,
                step,
                site,
                is_folded: false,
                amounts: Amounts::default(),
            });
            self.nodes.len() as u32 - 1
        })
    }

    /// Adds the counts of other paths, each of which comes after its parent.
    pub fn merge(&mut self, nodes: impl IntoIterator<Item = Node>) {
        let mut positions = Vec::new();
        for node in nodes {
            let parent = node.parent.map(|parent| positions[parent as usize]);
            let position = self.child(parent, node.step, node.site);
            positions.push(position);
            let sum = &mut self.nodes[position as usize];
            sum.is_folded |= node.is_folded;
            sum.amounts
                .iter_mut()
                .zip(node.amounts)
                .for_each(|(sum, each)| *sum = sum.saturating_add(each));
        }
    }

    /// Probes count an allocation in the allocator's own record, and an object in that of its type.
    /// It is the caller that allocates, unless that is the host.
    pub fn charge_callers(&mut self) {
        for position in 0..self.nodes.len() {
            let Node { parent, step, .. } = self.nodes[position];
            let Some(caller) = parent.filter(|_| step != PathStep::Cut) else { continue };
            for metric in PathMetric::ALL.into_iter().filter(|metric| metric.is_of_caller()) {
                let amount = std::mem::take(&mut self.nodes[position].amounts[metric as usize]);
                let sum = &mut self.nodes[caller as usize].amounts[metric as usize];
                *sum = sum.saturating_add(amount);
            }
        }
    }

    /// Returns the paths that lead to any count, depth first and by step, so that the order in which
    /// they were found makes no difference.
    pub fn into_sorted(self) -> Vec<Node> {
        let nodes = self.nodes;
        let mut is_kept: Vec<bool> =
            nodes.iter().map(|node| node.amounts != Amounts::default()).collect();
        for (position, node) in nodes.iter().enumerate().rev() {
            node.parent.inspect(|&parent| is_kept[parent as usize] |= is_kept[position]);
        }
        let mut by_parent: Vec<_> = (0..)
            .zip(&nodes)
            .filter(|&(position, _)| is_kept[position as usize])
            .map(|(position, node): (u32, _)| (node.parent, (node.step, node.site), position))
            .collect();
        by_parent.sort_unstable();
        let children = |parent: Option<u32>| {
            let start = by_parent.partition_point(|child| child.0 < parent);
            let end =
                start + by_parent[start..].iter().take_while(|child| child.0 == parent).count();
            by_parent[start..end].iter().rev().map(|child| child.2)
        };

        let mut sorted = Vec::with_capacity(by_parent.len());
        let mut pending: Vec<_> = children(None).map(|root| (None, root)).collect();
        while let Some((parent, position)) = pending.pop() {
            pending
                .extend(children(Some(position)).map(|child| (Some(sorted.len() as u32), child)));
            sorted.push(Node { parent, ..nodes[position as usize] });
        }
        sorted
    }
}
