//! Stacks as a tree, with an amount at each node.

use crate::consumer::{Consumer, IdMap};
use crate::frames::Frame;
use std::collections::BTreeMap;

/// Every distinct stack. A node comes after its parent.
#[derive(Default)]
pub(crate) struct CallTree {
    pub nodes: Vec<StackNode>,
}

pub(crate) struct StackNode {
    pub frame: Frame,
    pub parent: Option<usize>,
    /// The amount with exactly this stack.
    pub own: u64,
}

impl CallTree {
    /// Returns each node's amount with all that is below it.
    pub fn totals(&self) -> Vec<u64> {
        let mut totals: Vec<u64> = self.nodes.iter().map(|node| node.own).collect();
        for (position, node) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                totals[parent] = totals[parent].saturating_add(totals[position]);
            }
        }
        totals
    }

    pub fn whole(&self) -> u64 {
        self.nodes.iter().fold(0, |sum, node| node.own.saturating_add(sum))
    }

    /// Returns each stack that has an amount of its own, innermost function first. Only `reach`
    /// frames are kept at either end, and `None` stands for those between.
    pub fn stacks(&self, reach: usize) -> impl Iterator<Item = (Vec<Option<Frame>>, u64)> {
        // For each node, its depth, and its innermost ancestor among the outer frames.
        let mut places: Vec<(usize, usize)> = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            let (depth, outer) = node.parent.map_or((0, position), |parent| places[parent]);
            places.push((depth + 1, if depth < reach { position } else { outer }));
        }
        let path = |from: usize| self.frames(from).map(Some);
        let owners = places.into_iter().enumerate().filter(|&(node, _)| self.nodes[node].own > 0);
        owners.map(move |(node, (depth, outer))| {
            let frames = match depth / 2 > reach {
                true => path(node).take(reach).chain([None]).chain(path(outer)).collect(),
                false => path(node).collect(),
            };
            (frames, self.nodes[node].own)
        })
    }

    /// Returns the frames of the stack that ends at `node`, innermost first.
    pub fn frames(&self, node: usize) -> impl Iterator<Item = Frame> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
            .map(|node| self.nodes[node].frame)
    }

    /// Returns each function's own amount.
    pub fn own_totals(&self) -> BTreeMap<Consumer, u64> {
        add_up(self.nodes.iter().map(|node| (node.frame.consumer, node.own)))
    }

    /// Returns each function's amount with that of its callees. Recursion counts once.
    pub fn inclusive_totals(&self) -> BTreeMap<Consumer, u64> {
        add_up(
            self.outermost_frames().into_iter().map(|(node, total)| (node.frame.consumer, total)),
        )
    }

    /// Returns the amount of the stacks that have any of `subjects`.
    pub fn total_within(&self, subjects: &[Consumer]) -> u64 {
        let mut is_within = Vec::<bool>::new();
        for node in &self.nodes {
            is_within.push(
                subjects.contains(&node.frame.consumer)
                    || node.parent.is_some_and(|parent| is_within[parent]),
            );
        }
        self.nodes
            .iter()
            .zip(is_within)
            .filter(|each| each.1)
            .fold(0, |sum, (node, _)| node.own.saturating_add(sum))
    }

    /// Returns what was spent below each pair of caller and callee. Only the outermost call of a
    /// recursive function has it, so that a callee's callers add up to its total.
    pub fn call_totals(&self) -> BTreeMap<(Consumer, Consumer), u64> {
        let frames = self.outermost_frames().into_iter();
        add_up(frames.filter_map(|(node, total)| {
            Some(((self.nodes[node.parent?].frame.consumer, node.frame.consumer), total))
        }))
    }

    /// Returns the nodes whose function is not among their callers, each with all that is below it.
    fn outermost_frames(&self) -> Vec<(&StackNode, u64)> {
        let (totals, mut children) = (self.totals(), vec![Vec::new(); self.nodes.len()]);
        let mut pending = Vec::new();
        for (position, node) in self.nodes.iter().enumerate() {
            node.parent.map_or(&mut pending, |parent| &mut children[parent]).push(position);
        }
        let (mut outermost, mut path) = (Vec::new(), Vec::<usize>::new());
        let mut on_path = IdMap::<Consumer, usize>::default();
        while let Some(position) = pending.pop() {
            let node = &self.nodes[position];
            while let Some(left) = path.pop_if(|innermost| Some(*innermost) != node.parent) {
                on_path.entry(self.nodes[left].frame.consumer).and_modify(|frames| *frames -= 1);
            }
            let frames = on_path.entry(node.frame.consumer).or_default();
            outermost.extend((*frames == 0).then_some((node, totals[position])));
            *frames += 1;
            path.push(position);
            pending.append(&mut children[position]);
        }
        outermost
    }
}

/// Sums the amounts of each key.
pub(crate) fn add_up<K: Ord>(amounts: impl Iterator<Item = (K, u64)>) -> BTreeMap<K, u64> {
    let mut sums = BTreeMap::<K, u64>::new();
    for (key, amount) in amounts {
        let sum = sums.entry(key).or_default();
        *sum = sum.saturating_add(amount);
    }
    sums
}
