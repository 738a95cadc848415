//! A function's control-flow graph.

use crate::{FunctionIndex, Offset};
use serde::{Deserialize, Serialize};

/// The reachable blocks of a function, in code order, and the edges between them.
///
/// Block 0 begins the body and edge 0 enters it. Every call ends its block and has an
/// [`EdgeKind::Unwind`] edge, so that flow is conserved even when a callee never comes back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FlowGraph {
    /// The blocks, by rising offset.
    pub blocks: Vec<Block>,
    /// The edges, in the order of the operators that cause them.
    pub edges: Vec<Edge>,
}

/// A run of operators that only a trap can leave early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// The first operator.
    pub start: Offset,
    /// The last operator.
    pub last: Offset,
    /// How many of its operators count as instructions.
    pub weight: u32,
    /// What the last operator does.
    pub terminator: Terminator,
}

/// How a block ends. Plans store variants by position: add new ones last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Terminator {
    /// Goes on to one place: `br`, or falling into a label.
    Jump,
    /// Falls into a `loop`, whose header is the next block.
    Loop,
    /// `if`.
    If,
    /// `br_if`.
    BrIf,
    /// `br_on_null`, `br_on_cast` and the like.
    BrOn,
    /// `br_table`.
    BrTable,
    /// Leaves the function: a return, a throw or `unreachable`.
    Leave,
    /// A call.
    Call(Callee),
    /// A tail call.
    TailCall(Callee),
}

/// What a call instruction names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    /// A function.
    Direct(FunctionIndex),
    /// A slot of a table.
    Table {
        /// The table's index.
        table: u32,
        /// The index of the expected type.
        ty: u32,
    },
    /// A function reference.
    Reference {
        /// The index of the reference's type.
        ty: u32,
    },
}

/// An end of an edge: a block's position, or `None` for all that is outside the function.
pub type Node = Option<u32>;

/// One way for control to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where control comes from.
    pub from: Node,
    /// Where it goes.
    pub to: Node,
    /// Why.
    pub kind: EdgeKind,
}

/// Why control follows an edge. Plans store variants by position: add new ones last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EdgeKind {
    /// The function is called.
    Entry,
    /// The block's only way on; after a call, its return.
    Next,
    /// The condition holds.
    Taken,
    /// The condition does not hold.
    NotTaken,
    /// A `br_table` picks a label. Cases that share a label share an edge.
    Case {
        /// The label's depth, as the instruction writes it.
        label: u32,
    },
    /// A handler catches an exception.
    Catch {
        /// The `try_table`, or the legacy `catch` or `catch_all`.
        offset: Offset,
        /// The clause's position in a `try_table`.
        clause: u32,
    },
    /// A call does not return. No code runs on this edge, so it can only be solved for.
    Unwind,
}

impl Terminator {
    /// Returns what is called, if this is a call or a tail call.
    pub fn callee(self) -> Option<Callee> {
        match self {
            Self::Call(callee) | Self::TailCall(callee) => Some(callee),
            _ => None,
        }
    }

    /// Returns what is called, if this call finds its target at run time.
    pub fn indirect_callee(self) -> Option<Callee> {
        self.callee().filter(|callee| !matches!(callee, Callee::Direct(_)))
    }
}

impl FlowGraph {
    /// Tells whether a graph that was read from a file is safe to walk.
    pub fn is_well_formed(&self) -> bool {
        let exists = |node: Node| node.is_none_or(|block| (block as usize) < self.blocks.len());
        !self.blocks.is_empty()
            && !self.edges.is_empty()
            && self.blocks.iter().all(|block| block.start <= block.last)
            && self.blocks.is_sorted_by(|a, b| a.last < b.start)
            && self.edges.iter().all(|edge| exists(edge.from) && exists(edge.to))
    }

    /// Returns the position of the block that holds the operator at `offset`.
    pub fn find_block(&self, offset: Offset) -> Option<usize> {
        let position = self.blocks.partition_point(|block| block.last < offset);
        (self.blocks.get(position)?.start <= offset).then_some(position)
    }

    /// Returns the number of arcs: the things that have a count. Blocks come first, then edges.
    pub fn arc_count(&self) -> usize {
        self.blocks.len() + self.edges.len()
    }

    /// Returns the arc of the edge at `position`.
    pub fn edge_arc(&self, position: usize) -> usize {
        self.blocks.len() + position
    }

    /// Returns the number of junctions that arcs run between: each block's way in, then each
    /// block's way out, and last the outside of the function.
    pub fn junction_count(&self) -> usize {
        2 * self.blocks.len() + 1
    }

    /// Returns the junctions where `arc` begins and ends.
    pub fn arc_ends(&self, arc: usize) -> (usize, usize) {
        let blocks = self.blocks.len();
        let Some(edge) = arc.checked_sub(blocks).map(|position| self.edges[position]) else {
            return (arc, blocks + arc);
        };
        let outside = 2 * blocks;
        (
            edge.from.map_or(outside, |block| blocks + block as usize),
            edge.to.map_or(outside, |block| block as usize),
        )
    }

    /// Returns, for each loop, the position of the edge that falls into it and of its header.
    pub fn loops(&self) -> impl Iterator<Item = (usize, usize)> {
        self.edges.iter().enumerate().filter_map(|(position, edge)| {
            let (from, header) = (edge.from? as usize, edge.to? as usize);
            (self.blocks[from].terminator == Terminator::Loop).then_some((position, header))
        })
    }

    /// Hashes the graph's shape (64-bit FNV-1a). Offsets, indices and straight-line code play no
    /// part, so a function keeps its checksum across builds until its control flow changes.
    pub fn checksum(&self) -> u64 {
        let blocks = self.blocks.iter().map(|block| match block.terminator {
            Terminator::Jump => 0,
            Terminator::Loop => 1,
            Terminator::If => 2,
            Terminator::BrIf => 3,
            Terminator::BrOn => 4,
            Terminator::BrTable => 5,
            Terminator::Leave => 6,
            Terminator::Call(Callee::Direct(_)) => 7,
            Terminator::Call(_) => 8,
            Terminator::TailCall(Callee::Direct(_)) => 9,
            Terminator::TailCall(_) => 10,
        });
        let ends = self.edges.iter().flat_map(|edge| [edge.from, edge.to]);
        blocks
            .chain(ends.map(|node| node.unwrap_or(u32::MAX)))
            .flat_map(u32::to_le_bytes)
            .fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
            })
    }
}
