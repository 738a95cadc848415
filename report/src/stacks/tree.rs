//! Stacks as a tree, with an amount at each node.

use crate::timing::Consumer;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{CallPath, CallPaths, PathMetric, Profile, SampleRow, Samples};

/// Returns a sample's stack, outermost first, with the import or other outside code that was running.
pub(crate) fn stack_of(row: &SampleRow<'_>) -> impl DoubleEndedIterator<Item = Consumer> {
    let outside = (!row.spot.activity.is_self() || row.stack.is_empty()).then(|| Consumer::of(row));
    row.stack.iter().copied().map(Consumer::Function).chain(outside)
}

/// Every distinct stack. A node comes after its parent.
#[derive(Default)]
pub(crate) struct CallTree {
    pub nodes: Vec<StackNode>,
}

pub(crate) struct StackNode {
    pub consumer: Consumer,
    pub parent: Option<usize>,
    /// The amount with exactly this stack.
    pub own: u64,
}

impl CallTree {
    pub fn sampled(profile: &Profile, metric: &str) -> Self {
        let (mut tree, mut known) = (Self::default(), HashMap::new());
        let rows = profile.samples().into_iter().flat_map(Samples::rows);
        for row in rows.filter(|row| row.metric == metric) {
            let innermost = stack_of(&row).fold(None, |parent, consumer| {
                Some(*known.entry((parent, consumer)).or_insert_with(|| tree.add(parent, consumer)))
            });
            if let Some(node) = innermost.map(|node| &mut tree.nodes[node]) {
                node.own = node.own.saturating_add(row.amount.value);
            }
        }
        tree
    }

    /// Keeps the call paths that lead to any of `metric`.
    pub fn counted(paths: &CallPaths, metric: PathMetric) -> Self {
        let own = |path: CallPath<'_>| path.count(metric).unwrap_or(0);
        let mut is_kept: Vec<bool> = paths.iter().map(|path| own(path) > 0).collect();
        for path in paths.iter().rev() {
            path.parent().inspect(|parent| is_kept[parent.position()] |= is_kept[path.position()]);
        }
        let (mut tree, mut positions) = (Self::default(), vec![0; is_kept.len()]);
        for path in paths.iter().filter(|path| is_kept[path.position()]) {
            let parent = path.parent().map(|parent| positions[parent.position()]);
            positions[path.position()] = tree.nodes.len();
            tree.nodes.push(StackNode { consumer: path.step().into(), parent, own: own(path) });
        }
        tree
    }

    pub(super) fn add(&mut self, parent: Option<usize>, consumer: Consumer) -> usize {
        self.nodes.push(StackNode { consumer, parent, own: 0 });
        self.nodes.len() - 1
    }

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

    /// Returns each stack that has an amount of its own, innermost function first. Only `reach`
    /// frames are kept at either end, and `None` stands for those between.
    pub fn stacks(&self, reach: usize) -> impl Iterator<Item = (Vec<Option<Consumer>>, u64)> {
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
    pub fn frames(&self, node: usize) -> impl Iterator<Item = Consumer> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
            .map(|node| self.nodes[node].consumer)
    }

    /// Returns each function's own amount.
    pub fn own_totals(&self) -> BTreeMap<Consumer, u64> {
        add_up(self.nodes.iter().map(|node| (node.consumer, node.own)))
    }

    /// Returns each function's amount with that of its callees. Recursion counts once.
    pub fn inclusive_totals(&self) -> BTreeMap<Consumer, u64> {
        add_up(self.outermost_frames().into_iter().map(|(node, total)| (node.consumer, total)))
    }

    /// Returns what was spent below each pair of caller and callee. Only the outermost call of a
    /// recursive function has it, so that a callee's callers add up to its total.
    pub fn call_totals(&self) -> BTreeMap<(Consumer, Consumer), u64> {
        let frames = self.outermost_frames().into_iter();
        add_up(frames.filter_map(|(node, total)| {
            Some(((self.nodes[node.parent?].consumer, node.consumer), total))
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
        let mut on_path = HashMap::<Consumer, usize>::new();
        while let Some(position) = pending.pop() {
            let node = &self.nodes[position];
            while let Some(left) = path.pop_if(|innermost| Some(*innermost) != node.parent) {
                on_path.entry(self.nodes[left].consumer).and_modify(|frames| *frames -= 1);
            }
            let frames = on_path.entry(node.consumer).or_default();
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
