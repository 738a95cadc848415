//! Finds an access that can only trap, which Cranelift has folded into the branch that leads to it.

use wasm_tally_module::{FlowGraph, Terminator};
use wasm_tally_plan::parts::edges::CounterMap;
use wasm_tally_profile::Offset;

/// Returns the position among `accesses` of the one that the code at `branch` leads straight to,
/// if there is only one. A way with a counter on it is not straight: it would not have been folded.
pub(super) fn find_access(
    graph: &FlowGraph,
    counters: &CounterMap,
    branch: Offset,
    accesses: &[Offset],
) -> Option<usize> {
    let first_access = |block: usize, from: Offset| {
        let position = accesses.partition_point(|&offset| offset < from);
        accesses
            .get(position)
            .filter(|&&offset| offset <= graph.blocks[block].last)
            .map(|_| position)
    };
    let uncounted_successors = |block: usize| {
        let exits =
            graph.edges.iter().enumerate().filter(move |(_, edge)| edge.from == Some(block as u32));
        let successors = exits
            .filter(|&(edge, _)| counters[graph.edge_arc(edge)].is_none())
            .filter_map(|(_, edge)| edge.to);
        successors.map(|to| to as usize).filter(|&to| counters[to].is_none())
    };
    let follow = |first: usize| {
        let falls_on = |&block: &usize| {
            matches!(graph.blocks[block].terminator, Terminator::Jump | Terminator::Loop)
        };
        let path = std::iter::successors(Some(first), |block| {
            falls_on(block).then(|| uncounted_successors(*block).next())?
        });
        path.take(graph.blocks.len())
            .find_map(|block| first_access(block, graph.blocks[block].start))
    };

    let block = graph.find_block(branch)?;
    if let Some(access) = first_access(block, branch) {
        return Some(access);
    }
    let mut candidates = uncounted_successors(block).filter_map(follow);
    let candidate = candidates.next()?;
    candidates.all(|other| other == candidate).then_some(candidate)
}
