//! An edge profile as a file holds it: rows of integers, since a large program has millions.

use super::{Cut, EdgeProfile};
use crate::{FunctionIndex, Offset};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use wasm_tally_module::{Block, Callee, Edge, EdgeKind, FlowGraph, Node, Terminator};

/// A variant's number and up to two operands.
type Code = (u8, u32, u32);

#[derive(Serialize, Deserialize)]
struct StoredEdges {
    /// Start, last, weight, count and the terminator's [`Code`].
    blocks: Vec<(Offset, Offset, u32, u64, u8, u32, u32)>,
    /// From, to, count and the kind's [`Code`].
    edges: Vec<(Node, Node, u64, u8, u32, u32)>,
    /// Block, from, skipped and count.
    cuts: Vec<(u32, Offset, u32, u64)>,
}

impl Serialize for EdgeProfile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredEdges::from(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EdgeProfile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredEdges::deserialize(deserializer)?.try_into().map_err(de::Error::custom)
    }
}

impl From<&EdgeProfile> for StoredEdges {
    fn from(profile: &EdgeProfile) -> Self {
        let blocks = profile.blocks().map(|(block, count)| {
            let (code, a, b) = encode_terminator(block.terminator);
            (block.start, block.last, block.weight, count, code, a, b)
        });
        let edges = profile.edges().map(|(edge, count)| {
            let (code, a, b) = encode_kind(edge.kind);
            (edge.from, edge.to, count, code, a, b)
        });
        let cuts =
            profile.cuts.iter().map(|&(cut, count)| (cut.block, cut.from, cut.skipped, count));
        Self { blocks: blocks.collect(), edges: edges.collect(), cuts: cuts.collect() }
    }
}

impl TryFrom<StoredEdges> for EdgeProfile {
    type Error = &'static str;

    fn try_from(stored: StoredEdges) -> Result<Self, Self::Error> {
        let mut profile = Self::EMPTY;
        for (start, last, weight, count, code, a, b) in stored.blocks {
            let terminator = decode_terminator((code, a, b)).ok_or("unknown kind of block")?;
            profile.graph.blocks.push(Block { start, last, weight, terminator });
            profile.block_counts.push(count);
        }
        for (from, to, count, code, a, b) in stored.edges {
            let kind = decode_kind((code, a, b)).ok_or("unknown kind of edge")?;
            profile.graph.edges.push(Edge { from, to, kind });
            profile.edge_counts.push(count);
        }
        let cuts = stored.cuts.into_iter();
        profile.cuts = cuts
            .map(|(block, from, skipped, count)| (Cut { block, from, skipped }, count))
            .collect();
        FlowGraph::is_well_formed(&profile.graph)
            .then_some(profile)
            .ok_or("a flow graph is malformed")
    }
}

fn encode_terminator(terminator: Terminator) -> Code {
    let call = |first: u8, callee| match callee {
        Callee::Direct(function) => (first, function.0, 0),
        Callee::Table { table, ty } => (first + 1, ty, table),
        Callee::Reference { ty } => (first + 2, ty, 0),
    };
    match terminator {
        Terminator::Jump => (0, 0, 0),
        Terminator::Loop => (1, 0, 0),
        Terminator::If => (2, 0, 0),
        Terminator::BrIf => (3, 0, 0),
        Terminator::BrOn => (4, 0, 0),
        Terminator::BrTable => (5, 0, 0),
        Terminator::Leave => (6, 0, 0),
        Terminator::Call(callee) => call(7, callee),
        Terminator::TailCall(callee) => call(10, callee),
    }
}

fn decode_terminator((code, a, b): Code) -> Option<Terminator> {
    let callees = [
        Callee::Direct(FunctionIndex(a)),
        Callee::Table { ty: a, table: b },
        Callee::Reference { ty: a },
    ];
    Some(match usize::from(code) {
        0 => Terminator::Jump,
        1 => Terminator::Loop,
        2 => Terminator::If,
        3 => Terminator::BrIf,
        4 => Terminator::BrOn,
        5 => Terminator::BrTable,
        6 => Terminator::Leave,
        code @ 7..=9 => Terminator::Call(callees[code - 7]),
        code @ 10..=12 => Terminator::TailCall(callees[code - 10]),
        _ => return None,
    })
}

fn encode_kind(kind: EdgeKind) -> Code {
    match kind {
        EdgeKind::Entry => (0, 0, 0),
        EdgeKind::Next => (1, 0, 0),
        EdgeKind::Taken => (2, 0, 0),
        EdgeKind::NotTaken => (3, 0, 0),
        EdgeKind::Case { label } => (4, label, 0),
        EdgeKind::Catch { offset, clause } => (5, offset.0, clause),
        EdgeKind::Unwind => (6, 0, 0),
    }
}

fn decode_kind((code, a, b): Code) -> Option<EdgeKind> {
    Some(match code {
        0 => EdgeKind::Entry,
        1 => EdgeKind::Next,
        2 => EdgeKind::Taken,
        3 => EdgeKind::NotTaken,
        4 => EdgeKind::Case { label: a },
        5 => EdgeKind::Catch { offset: Offset(a), clause: b },
        6 => EdgeKind::Unwind,
        _ => return None,
    })
}
