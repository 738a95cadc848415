//! The stacks of both profiles as one tree.

use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::matching::Matching;
use crate::stacks::CallTree;
use std::collections::HashMap;

/// Numbers the names by which functions are known on both sides.
pub(super) struct Names<'f, 'a> {
    both: &'f [Frames<'a>; 2],
    matching: &'f Matching<'a>,
    pub all: Vec<String>,
    numbers: HashMap<String, usize>,
    known: HashMap<(usize, Consumer), usize>,
}

impl<'f, 'a> Names<'f, 'a> {
    pub fn new(both: &'f [Frames<'a>; 2], matching: &'f Matching<'a>) -> Self {
        Self { both, matching, all: Vec::new(), numbers: HashMap::new(), known: HashMap::new() }
    }

    pub fn number(&mut self, name: String) -> usize {
        *self.numbers.entry(name).or_insert_with_key(|name| {
            self.all.push(name.clone());
            self.all.len() - 1
        })
    }

    fn of(&mut self, side: usize, function: Consumer) -> usize {
        self.known.get(&(side, function)).copied().unwrap_or_else(|| {
            let number = self.number(self.matching.name(side, &self.both[side], function));
            self.known.insert((side, function), number);
            number
        })
    }
}

/// A stack of either profile, after its parent. Functions that share a name share a node.
pub(super) struct Node {
    pub parent: Option<usize>,
    pub name: usize,
    /// Its own, old and new.
    pub amounts: [u64; 2],
    is_in: [bool; 2],
}

#[derive(Default)]
pub(super) struct Merged {
    pub nodes: Vec<Node>,
    /// By parent and name.
    positions: HashMap<(Option<usize>, usize), usize>,
}

impl Merged {
    pub fn new(trees: [&CallTree; 2], names: &mut Names<'_, '_>) -> Self {
        let Self { mut nodes, mut positions } = Self::default();
        for (side, tree) in trees.into_iter().enumerate() {
            let mut own_positions = Vec::new();
            for stack in &tree.nodes {
                let name = names.of(side, stack.frame.consumer);
                let parent = stack.parent.map(|parent| own_positions[parent]);
                let position = *positions.entry((parent, name)).or_insert_with(|| {
                    nodes.push(Node { parent, name, amounts: [0; 2], is_in: [false; 2] });
                    nodes.len() - 1
                });
                own_positions.push(position);
                let node = &mut nodes[position];
                (node.is_in[side], node.amounts[side]) =
                    (true, node.amounts[side].saturating_add(stack.own));
            }
        }
        Self { nodes, positions }
    }

    /// A path that one profile has cut is not gone from it. So the other's amount goes to the same cut.
    pub fn compared_at_cuts(self, names: &Names<'_, '_>) -> Vec<Node> {
        let Self { mut nodes, positions } = self;
        let Some(&cut) = names.numbers.get(&names.both[0].name(Consumer::Cut)) else {
            return nodes;
        };
        let mut targets = Vec::<Option<usize>>::new();
        for position in 0..nodes.len() {
            let Node { parent, is_in, .. } = nodes[position];
            let beside = positions.get(&(parent, cut)).copied();
            let beside = beside
                .filter(|&beside| (0..2).any(|side| nodes[beside].is_in[side] && !is_in[side]));
            targets.push(parent.and_then(|parent| targets[parent]).or(beside));
            if let Some(target) = targets[position] {
                let moved = std::mem::take(&mut nodes[position].amounts);
                add_both(&mut nodes[target].amounts, moved);
            }
        }
        nodes
    }
}

pub(super) fn add_both(sums: &mut [u64; 2], amounts: [u64; 2]) {
    sums.iter_mut().zip(amounts).for_each(|(sum, each)| *sum = sum.saturating_add(each));
}
