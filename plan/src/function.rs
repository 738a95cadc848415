//! The plan of one function.

use crate::error::Error;
use crate::splices::SpliceMap;
use serde::{Deserialize, Serialize};
use wasm_tally_module::{
    Block, Edge, EdgeKind, FlowGraph, FunctionIndex, Node, Offset, Terminator, display_name,
};

/// A function's identity and flow graph. The bulky parts stay packed until the function has run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionPlan {
    /// The name as the module spells it.
    pub name: Option<String>,
    /// Where the body lies in the original file.
    pub body: (Offset, Offset),
    /// The checksum of its flow graph.
    pub checksum: u64,
    /// Why its code is unchanged, if it could not be instrumented.
    pub left_alone: Option<String>,
    /// A [`PackedGraph`].
    #[serde(with = "serde_bytes")]
    pub(crate) graph: Vec<u8>,
    /// A packed [`SpliceMap`].
    #[serde(with = "serde_bytes")]
    pub(crate) splices: Vec<u8>,
}

/// A flow graph in differences, which take a byte or two each.
#[derive(Serialize, Deserialize)]
pub(crate) struct PackedGraph {
    /// Bytes since the last block, bytes to the last operator, weight and terminator.
    blocks: Vec<(u32, u32, u32, Terminator)>,
    /// Where it begins, from where the previous edge does; where it ends, from where it begins.
    edges: Vec<(u32, u32, EdgeKind)>,
}

/// Gives 0 for the outside, and otherwise 1 more than the zigzag distance from `base`.
fn pack_node(node: Node, base: u32) -> u32 {
    node.map_or(0, |block| {
        let distance = block.wrapping_sub(base).cast_signed();
        ((distance << 1) ^ (distance >> 31)).cast_unsigned() + 1
    })
}

fn unpack_node(packed: u32, base: u32) -> Node {
    let zigzag = packed.checked_sub(1)?;
    Some(base.wrapping_add((zigzag >> 1) ^ (zigzag & 1).wrapping_neg()))
}

impl FunctionPlan {
    /// Packs the flow graph of the function at `body`.
    pub fn new(body: (Offset, Offset), graph: &FlowGraph) -> Self {
        let (mut offset, mut base) = (body.0, 0);
        let blocks = graph.blocks.iter().map(|block| {
            let gap = block.start.0 - std::mem::replace(&mut offset, block.last).0;
            (gap, block.last.0 - block.start.0, block.weight, block.terminator)
        });
        let edges = graph.edges.iter().map(|edge| {
            let from = pack_node(edge.from, base);
            base = edge.from.unwrap_or(base);
            (from, pack_node(edge.to, base), edge.kind)
        });
        let packed = PackedGraph { blocks: blocks.collect(), edges: edges.collect() };
        let mut bytes = postcard::to_stdvec(&packed).expect("writing to memory cannot fail");
        bytes.shrink_to_fit();
        Self {
            name: None,
            body,
            checksum: graph.checksum(),
            left_alone: None,
            graph: bytes,
            splices: Vec::new(),
        }
    }

    /// Gives the function its name.
    #[must_use]
    pub fn named(self, name: Option<String>) -> Self {
        Self { name, ..self }
    }

    /// Says why the function, whose index is `index`, has no counters, if it has none.
    pub fn warning(&self, index: FunctionIndex) -> Option<String> {
        let why = self.left_alone.as_ref()?;
        Some(format!(
            "{} has no counters, because {why}",
            display_name(self.name.as_deref(), index)
        ))
    }

    /// Unpacks the flow graph.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn graph(&self) -> Result<FlowGraph, Error> {
        let damaged = || Error::DamagedPlan("a flow graph is malformed".to_owned());
        let packed: PackedGraph = postcard::from_bytes(&self.graph).map_err(|_| damaged())?;
        let (mut offset, mut base) = (self.body.0, 0);
        let blocks = packed.blocks.into_iter().map(|(gap, length, weight, terminator)| {
            let start = Offset(offset.0.wrapping_add(gap));
            offset = Offset(start.0.wrapping_add(length));
            Block { start, last: offset, weight, terminator }
        });
        let edges = packed.edges.into_iter().map(|(from, to, kind)| {
            let from = unpack_node(from, base);
            base = from.unwrap_or(base);
            Edge { from, to: unpack_node(to, base), kind }
        });
        let graph = FlowGraph { blocks: blocks.collect(), edges: edges.collect() };
        graph.is_well_formed().then_some(graph).ok_or_else(damaged)
    }

    /// Records how the body was edited, as [`SpliceMap::pack`] gives it.
    pub fn set_splices(&mut self, packed: Vec<u8>) {
        self.splices = packed;
    }

    /// Unpacks the map between the original body and the instrumented one.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn splices(&self) -> Result<SpliceMap, Error> {
        SpliceMap::unpack(self.body.0, &self.splices)
            .ok_or_else(|| Error::DamagedPlan("an offset map is malformed".to_owned()))
    }
}
