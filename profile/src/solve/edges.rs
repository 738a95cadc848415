//! The count of every block and edge, and of the blocks that traps cut short.

use super::function::{Function, clamped};
use super::sums::Stop;
use crate::{EdgeProfile, Error};
use wasm_tally_module::EdgeKind;

pub(super) fn solve(function: &mut Function<'_>) -> Result<EdgeProfile, Error> {
    let blocks = 0..function.graph.blocks.len();
    let block_counts = blocks.map(|block| function.count(block)).collect::<Result<_, _>>()?;
    let edges = 0..function.graph.edges.len();
    let edge_count = |edge| match (function.graph.edge_arc(edge), function.graph.edges[edge].kind) {
        // A call that began before a reset and returned after it unwinds minus once.
        (arc, EdgeKind::Unwind) => function.arc(arc).map(clamped),
        (arc, _) => function.count(arc),
    };
    let edge_counts = edges.map(edge_count).collect::<Result<_, _>>()?;
    let cuts = function.stops.iter().filter_map(|&(stop, count)| match stop {
        Stop::Cut(cut) if count > 0 => Some((cut, clamped(count))),
        _ => None,
    });
    Ok(EdgeProfile {
        cuts: cuts.collect(),
        graph: std::mem::take(&mut function.graph),
        block_counts,
        edge_counts,
    })
}
