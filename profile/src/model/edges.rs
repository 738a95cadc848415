//! The edge profile of a function.

use crate::arithmetic::{Counts, ratio, total};
use crate::{FunctionIndex, Offset, add_up};
use serde::Serialize;
use wasm_tally_module::{Block, Callee, Edge, EdgeKind, FlowGraph, Terminator};

/// How often each block of a function ran, and each way out of it was taken.
///
/// The key of every count is an instruction's [`Offset`]. Code that can never run has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EdgeProfile {
    pub(crate) graph: FlowGraph,
    pub(crate) block_counts: Vec<u64>,
    pub(crate) edge_counts: Vec<u64>,
    /// Sorted, with the times that each happened.
    pub(crate) cuts: Vec<(Cut, u64)>,
}

/// A place where a block was left early, by a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cut {
    pub block: u32,
    /// The block's operators from here on did not run.
    pub from: Offset,
    /// How many of those count as instructions.
    pub skipped: u32,
}

/// The outcomes of an `if`, a `br_if` or a `br_on_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Branch {
    /// The instruction.
    pub offset: Offset,
    /// The times that its condition held.
    pub taken: u64,
    /// The times that it did not.
    pub not_taken: u64,
}

impl Branch {
    /// Returns the times that it ran.
    pub fn count(&self) -> u64 {
        self.taken.saturating_add(self.not_taken)
    }

    /// Returns the share of runs in which it was taken, or `None` if it never ran.
    pub fn probability(&self) -> Option<f64> {
        ratio(self.taken, self.count())
    }
}

/// The outcomes of a `br_table`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Switch {
    /// The instruction.
    pub offset: Offset,
    /// One arm for each label that it names, by rising depth.
    pub arms: Vec<SwitchArm>,
}

/// The cases of a `br_table` that share a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SwitchArm {
    /// The label's depth, as the instruction writes it.
    pub label: u32,
    /// The times that it was picked.
    pub count: u64,
}

impl Switch {
    /// Returns the times that it ran.
    pub fn count(&self) -> u64 {
        total(self.arms.iter().map(|arm| arm.count))
    }

    /// Returns the share of runs that picked `label`, or `None` if it never ran.
    pub fn probability(&self, label: u32) -> Option<f64> {
        let arm = self.arms.iter().find(|arm| arm.label == label);
        ratio(arm.map_or(0, |arm| arm.count), self.count())
    }
}

/// How often a call ran, and how often it did not come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Call {
    /// The instruction.
    pub offset: Offset,
    /// The function that it names; `None` for an indirect call.
    pub callee: Option<FunctionIndex>,
    /// Whether it is a tail call.
    pub is_tail: bool,
    /// The times that it ran.
    pub count: u64,
    /// The times that it ended in an exception, an exit or a trap, or was still running. It is
    /// zero for a tail call, which has nowhere to return to.
    pub did_not_return: u64,
}

/// How often a catch clause caught an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Handler {
    /// The `try_table`, or the legacy `catch` or `catch_all`.
    pub offset: Offset,
    /// The clause's position in a `try_table`; otherwise 0.
    pub clause: u32,
    /// The exceptions that it caught.
    pub caught: u64,
}

impl EdgeProfile {
    pub(crate) const EMPTY: Self = Self {
        graph: FlowGraph { blocks: Vec::new(), edges: Vec::new() },
        block_counts: Vec::new(),
        edge_counts: Vec::new(),
        cuts: Vec::new(),
    };

    /// Returns the operators that the function executed.
    pub fn instructions(&self) -> u64 {
        let whole =
            total(self.blocks().map(|(block, count)| count.saturating_mul(block.weight.into())));
        let skipped =
            total(self.cuts.iter().map(|(cut, count)| count.saturating_mul(cut.skipped.into())));
        if whole == u64::MAX { whole } else { whole.saturating_sub(skipped) }
    }

    /// Returns the times that the instruction at `offset` ran: zero for one that cannot.
    pub fn count_at(&self, offset: Offset) -> u64 {
        self.graph.find_block(offset).map_or(0, |block| self.count_in(block, offset))
    }

    /// Returns every conditional branch, by rising offset.
    pub fn branches(&self) -> impl Iterator<Item = Branch> {
        self.exits().filter_map(|(block, edges, counts)| match (edges[0].kind, counts) {
            (EdgeKind::Taken, &[taken, not_taken]) => {
                Some(Branch { offset: block.last, taken, not_taken })
            }
            _ => None,
        })
    }

    /// Returns every `br_table`, by rising offset.
    pub fn switches(&self) -> impl Iterator<Item = Switch> {
        let arm = |(edge, &count): (&Edge, &u64)| match edge.kind {
            EdgeKind::Case { label } => Some(SwitchArm { label, count }),
            _ => None,
        };
        self.exits().filter(|(block, ..)| block.terminator == Terminator::BrTable).map(
            move |(block, edges, counts)| Switch {
                offset: block.last,
                arms: edges.iter().zip(counts).filter_map(arm).collect(),
            },
        )
    }

    /// Returns every call, direct or not, by rising offset.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        self.exits().filter_map(|(block, _, counts)| {
            let callee = match block.terminator.callee()? {
                Callee::Direct(function) => Some(function),
                _ => None,
            };
            Some(Call {
                offset: block.last,
                callee,
                is_tail: matches!(block.terminator, Terminator::TailCall(_)),
                count: self.count_at(block.last),
                did_not_return: counts.get(1).copied().unwrap_or(0),
            })
        })
    }

    /// Returns every catch clause, by rising offset.
    pub fn handlers(&self) -> impl Iterator<Item = Handler> {
        self.edges().filter_map(|(edge, caught)| match edge.kind {
            EdgeKind::Catch { offset, clause } => Some(Handler { offset, clause, caught }),
            _ => None,
        })
    }

    /// Returns where each block starts, and the operators that it executed.
    pub fn instructions_by_block(&self) -> impl Iterator<Item = (Offset, u64)> {
        (0..).zip(self.blocks()).map(|(position, (block, count))| {
            let cuts = self.cuts.iter().filter(|(cut, _)| cut.block == position);
            let skipped = total(cuts.map(|(cut, count)| count.saturating_mul(cut.skipped.into())));
            (block.start, count.saturating_mul(block.weight.into()).saturating_sub(skipped))
        })
    }

    /// Returns each basic block, with its runs.
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = (&Block, u64)> {
        self.graph.blocks.iter().zip(self.block_counts.iter().copied())
    }

    /// Returns each edge, with the times that it was taken.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = (&Edge, u64)> {
        self.graph.edges.iter().zip(self.edge_counts.iter().copied())
    }

    fn count_in(&self, block: usize, offset: Offset) -> u64 {
        let earlier =
            self.cuts.iter().filter(|(cut, _)| cut.block as usize == block && cut.from <= offset);
        self.block_counts[block].saturating_sub(total(earlier.map(|(_, count)| *count)))
    }

    /// Returns each block with the edges that leave it, which are neighbours, and their counts.
    fn exits(&self) -> impl Iterator<Item = (&Block, &[Edge], &[u64])> {
        let mut rest = self.edge_counts.as_slice();
        self.graph.edges.chunk_by(|a, b| a.from == b.from).filter_map(move |edges| {
            let counts = rest.split_off(..edges.len())?;
            Some((&self.graph.blocks[edges[0].from? as usize], edges, counts))
        })
    }
}

impl Counts for EdgeProfile {
    fn has_shape_of(&self, other: &Self) -> bool {
        self.graph == other.graph
    }

    fn accumulate(&mut self, other: &Self) {
        self.block_counts.accumulate(&other.block_counts);
        self.edge_counts.accumulate(&other.edge_counts);
        self.cuts = add_up(self.cuts.iter().chain(&other.cuts).copied()).into_iter().collect();
    }

    fn scale(&mut self, weight: u64) {
        self.block_counts.scale(weight);
        self.edge_counts.scale(weight);
        self.cuts.iter_mut().for_each(|(_, count)| count.scale(weight));
    }
}
