//! Counts instructions on the arcs that have a counter anyway.
//!
//! Each such arc gets a constant weight, so that the weights along any walk from the outside of the
//! function to the outside add up to its instructions (Ball, 1994). A call has an edge to the
//! outside that is never counted, so the sum is also right at every call.

use crate::parts::edges::CountedArcs;
use wasm_tally_module::{Callee, FlowGraph, FunctionIndex};

/// The weights of one function.
pub struct Weights<'a> {
    graph: &'a FlowGraph,
    per_call: i32,
    /// For each block, what its call adds to its own instructions.
    called: Vec<i64>,
    /// For each junction, the instructions that a frame there has run but not yet added.
    owed: Vec<i64>,
}

impl<'a> Weights<'a> {
    /// Weighs the arcs of a function whose every call is charged `per_call` instructions anyway.
    pub fn new(graph: &'a FlowGraph, counted: &CountedArcs, per_call: i32) -> Self {
        Self::with_callees(graph, counted, per_call, |_| 0)
    }

    /// Does the same where a direct call also stands for what `callee` returns.
    pub fn with_callees(
        graph: &'a FlowGraph,
        counted: &CountedArcs,
        per_call: i32,
        callee: impl Fn(FunctionIndex) -> i64,
    ) -> Self {
        let called = graph.blocks.iter().map(|block| match block.terminator.callee() {
            Some(Callee::Direct(function)) => callee(function),
            _ => 0,
        });
        let mut weights = Self {
            graph,
            per_call,
            called: called.collect(),
            owed: vec![0; graph.junction_count()],
        };
        let mut neighbours = vec![Vec::new(); graph.junction_count()];
        for arc in (0..graph.arc_count()).filter(|&arc| !counted.contains(arc)) {
            let (from, to) = graph.arc_ends(arc);
            neighbours[from].push((to, weights.length(arc)));
            neighbours[to].push((from, weights.length(arc).wrapping_neg()));
        }
        // The outside is the last junction, so it is the root of its tree and owes nothing.
        let mut is_reached = vec![false; graph.junction_count()];
        for root in (0..graph.junction_count()).rev() {
            let mut pending = Vec::from_iter((!is_reached[root]).then_some(root));
            is_reached[root] = true;
            while let Some(junction) = pending.pop() {
                for &(next, length) in &neighbours[junction] {
                    if !std::mem::replace(&mut is_reached[next], true) {
                        weights.owed[next] = weights.owed[junction].wrapping_add(length);
                        pending.push(next);
                    }
                }
            }
        }
        weights
    }

    /// Returns what passing `arc` adds. That is zero unless it has a counter.
    pub fn of(&self, arc: usize) -> i64 {
        let (from, to) = self.graph.arc_ends(arc);
        self.owed[from].wrapping_add(self.length(arc)).wrapping_sub(self.owed[to])
    }

    /// Returns the instructions that a frame has run but not added, at the end of `block` and before any call there.
    pub fn owed_after(&self, block: usize) -> i64 {
        self.owed[self.graph.arc_ends(block).1].wrapping_sub(self.called[block])
    }

    fn length(&self, arc: usize) -> i64 {
        match self.graph.blocks.get(arc) {
            Some(block) => self.called[arc].wrapping_add(block.weight.into()),
            None if arc == self.graph.edge_arc(0) => -i64::from(self.per_call),
            None => 0,
        }
    }
}
