//! A prefix tree of frames.

use crate::{Counts, total};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::{Index, IndexMut};

/// A stack in a [`StackTable`]. It also indexes any vector that has an item for each stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StackId(pub(crate) u32);

/// One stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackNode<F, V> {
    /// Its innermost frame.
    pub frame: F,
    /// The stack without that frame, which comes earlier in the table.
    pub parent: Option<StackId>,
    /// The amounts with exactly this stack.
    pub own: V,
}

/// Distinct stacks of frames `F`, each with its amounts `V`.
#[derive(Clone, Debug)]
pub struct StackTable<F, V> {
    pub(super) nodes: Vec<StackNode<F, V>>,
    /// Has the first `indexed` nodes. A table that is only read never needs it.
    ids: HashMap<(Option<StackId>, F), StackId, FxBuildHasher>,
    indexed: usize,
}

impl<F, V> Default for StackTable<F, V> {
    fn default() -> Self {
        Self { nodes: Vec::new(), ids: HashMap::default(), indexed: 0 }
    }
}

impl<F: PartialEq, V: PartialEq> PartialEq for StackTable<F, V> {
    fn eq(&self, other: &Self) -> bool {
        self.nodes == other.nodes
    }
}

impl<F: Eq, V: Eq> Eq for StackTable<F, V> {}

impl<F: Copy + Ord + Hash, V: Counts + Default + Clone> StackTable<F, V> {
    /// Returns the stack that continues `parent` with `frame`, which is added if it is new.
    pub fn child(&mut self, parent: Option<StackId>, frame: F) -> StackId {
        for (position, node) in self.nodes.iter().enumerate().skip(self.indexed) {
            self.ids.insert((node.parent, node.frame), StackId(position as u32));
        }
        let id = *self.ids.entry((parent, frame)).or_insert_with(|| {
            self.nodes.push(StackNode { frame, parent, own: V::default() });
            StackId(self.nodes.len() as u32 - 1)
        });
        self.indexed = self.nodes.len();
        id
    }

    /// Returns the stack that continues `parent` with `frames`, outermost first.
    pub fn extend(
        &mut self,
        parent: Option<StackId>,
        frames: impl IntoIterator<Item = F>,
    ) -> Option<StackId> {
        frames.into_iter().fold(parent, |parent, frame| Some(self.child(parent, frame)))
    }

    /// Adds `amounts` to a `stack`, if there is one.
    pub fn add(&mut self, stack: Option<StackId>, amounts: &V) {
        if let Some(stack) = stack {
            self[stack].own.accumulate(amounts);
        }
    }

    /// Adds the stacks of `other`, with the frame and the amounts that `convert` gives for each node.
    /// Returns where each went.
    pub fn absorb<G, W>(
        &mut self,
        other: &StackTable<G, W>,
        mut convert: impl FnMut(&StackNode<G, W>) -> (F, V),
    ) -> Vec<StackId> {
        other.inherit(|_, node, parent| {
            let (frame, amounts) = convert(node);
            let stack = self.child(parent.copied(), frame);
            self[stack].own.accumulate(&amounts);
            stack
        })
    }

    /// Returns here the `stack` of `other`, which is added with no amounts if it is new.
    pub(crate) fn copy<W>(&mut self, other: &StackTable<F, W>, stack: StackId) -> StackId {
        let outward = Vec::from_iter(other.ancestors(stack).map(|each| other[each].frame));
        self.extend(None, outward.into_iter().rev()).expect("it has a frame")
    }

    /// Returns the same stacks and amounts, with the frames that `convert` gives. It must keep them apart.
    pub(crate) fn with_frames(&self, convert: impl Fn(F) -> F) -> Self {
        let convert =
            |node: &StackNode<F, V>| StackNode { frame: convert(node.frame), ..node.clone() };
        Self { nodes: self.nodes.iter().map(convert).collect(), ..Self::default() }
    }

    /// Returns the frames of a `stack`, innermost first.
    pub fn frames(&self, stack: StackId) -> impl Iterator<Item = F> {
        self.ancestors(stack).map(|each| self[each].frame)
    }

    /// Returns the sum over all stacks.
    pub fn whole(&self) -> V {
        total(self.nodes.iter().map(|node| node.own.clone()))
    }

    /// Returns each stack's amounts with those of all that continue it.
    pub fn totals(&self) -> Vec<V> {
        let mut totals: Vec<V> = self.nodes.iter().map(|node| node.own.clone()).collect();
        for (stack, node) in self.iter().rev() {
            if let Some(parent) = node.parent {
                let amounts = totals[stack].clone();
                totals[parent].accumulate(&amounts);
            }
        }
        totals
    }

    /// Returns the stacks whose innermost frame has a `key` that no outer frame has, with their totals.
    /// These add up to each key's inclusive amounts, in which recursion counts once.
    pub fn outermost<K: Hash + Eq>(&self, key: impl Fn(F) -> K) -> Vec<(&StackNode<F, V>, V)> {
        let (totals, mut outermost, mut path) = (self.totals(), Vec::new(), Vec::new());
        let mut on_path = HashMap::<K, usize, FxBuildHasher>::default();
        for stack in self.depth_first(|_| ()) {
            let node = &self[stack];
            while let Some(left) = path.pop_if(|innermost| Some(*innermost) != node.parent) {
                on_path.entry(key(self[left].frame)).and_modify(|frames| *frames -= 1);
            }
            let frames = on_path.entry(key(node.frame)).or_default();
            if *frames == 0 {
                outermost.push((node, totals[stack].clone()));
            }
            *frames += 1;
            path.push(stack);
        }
        outermost
    }

    /// Returns the stacks that lead to any which `is_kept`, depth first and by frame, so that the order in
    /// which they were added makes no difference.
    pub fn sorted(&self, is_kept: impl Fn(&V) -> bool) -> Self {
        let is_kept =
            self.leading_to(self.iter().filter(|(_, node)| is_kept(&node.own)).map(|each| each.0));
        let (mut sorted, mut moved) = (Self::default(), vec![StackId(0); self.nodes.len()]);
        for stack in self.depth_first(|frame| frame).into_iter().filter(|&stack| is_kept[stack]) {
            moved[stack] = StackId(sorted.nodes.len() as u32);
            let parent = self[stack].parent.map(|parent| moved[parent]);
            sorted.nodes.push(StackNode { parent, ..self[stack].clone() });
        }
        sorted
    }

    /// Visits each stack's children in the order of their `rank`.
    fn depth_first<R: Ord>(&self, rank: impl Fn(F) -> R) -> Vec<StackId> {
        let mut by_parent: Vec<_> =
            self.iter().map(|(stack, node)| (node.parent, rank(node.frame), stack)).collect();
        by_parent.sort_unstable();
        let children = |parent: Option<StackId>| {
            let rest = &by_parent[by_parent.partition_point(|child| child.0 < parent)..];
            let count = rest.iter().take_while(|child| child.0 == parent).count();
            rest[..count].iter().rev().map(|child| child.2)
        };
        let (mut order, mut pending) = (Vec::new(), Vec::from_iter(children(None)));
        while let Some(stack) = pending.pop() {
            order.push(stack);
            pending.extend(children(Some(stack)));
        }
        order
    }
}

impl<F, V> StackTable<F, V> {
    /// Returns all stacks, each after its parent.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = (StackId, &StackNode<F, V>)> + DoubleEndedIterator {
        (0..self.nodes.len() as u32).map(StackId).zip(&self.nodes)
    }

    /// Returns their nodes.
    pub fn nodes(&self) -> impl Iterator<Item = &StackNode<F, V>> {
        self.nodes.iter()
    }

    /// Returns each stack's innermost frame, with its amounts to change.
    pub fn amounts_mut(&mut self) -> impl Iterator<Item = (&F, &mut V)> {
        self.nodes.iter_mut().map(|node| (&node.frame, &mut node.own))
    }

    /// Returns `stack` and all that it continues, innermost first.
    pub fn ancestors(&self, stack: StackId) -> impl Iterator<Item = StackId> {
        std::iter::successors(Some(stack), |&each| self[each].parent)
    }

    /// Returns a value for each stack, which `derive` works out from that of its parent.
    pub fn inherit<T>(
        &self,
        mut derive: impl FnMut(StackId, &StackNode<F, V>, Option<&T>) -> T,
    ) -> Vec<T> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for (stack, node) in self.iter() {
            values.push(derive(stack, node, node.parent.map(|parent| &values[parent])));
        }
        values
    }

    /// Tells for each stack whether it is one of `ends`, or is continued by one.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = StackId>) -> Vec<bool> {
        let mut leads = vec![false; self.nodes.len()];
        for end in ends {
            self.ancestors(end).find(|&stack| std::mem::replace(&mut leads[stack], true));
        }
        leads
    }
}

impl<F: Copy + Ord + Hash, V: Counts + Default + Clone> Counts for StackTable<F, V> {
    fn accumulate(&mut self, other: &Self) {
        self.absorb(other, |node| (node.frame, node.own.clone()));
    }
    fn scale(&mut self, weight: u64) {
        self.amounts_mut().for_each(|(_, amounts)| amounts.scale(weight));
    }
}

impl<F, V> Index<StackId> for StackTable<F, V> {
    type Output = StackNode<F, V>;
    fn index(&self, stack: StackId) -> &Self::Output {
        &self.nodes[stack]
    }
}

impl<F, V> IndexMut<StackId> for StackTable<F, V> {
    fn index_mut(&mut self, stack: StackId) -> &mut Self::Output {
        &mut self.nodes[stack]
    }
}

impl<T> Index<StackId> for Vec<T> {
    type Output = T;
    fn index(&self, stack: StackId) -> &T {
        &self[stack.0 as usize]
    }
}

impl<T> IndexMut<StackId> for Vec<T> {
    fn index_mut(&mut self, stack: StackId) -> &mut T {
        &mut self[stack.0 as usize]
    }
}
