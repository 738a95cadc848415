//! Finds the arcs that cannot run, because they follow a call that never returns, such as a panic.
//! A counter there keeps its cell, and needs no code.

use crate::probes::contract::{Function, Module};
use wasm_tally_module::{Callee, EdgeKind, FlowGraph, FunctionIndex, Terminator};

/// Tells whether all ways out of `function` are traps, throws or calls that do not come back.
pub(super) fn never_returns(module: &Module<'_>, function: &Function<'_>) -> bool {
    const UNREACHABLE: u8 = 0x00;
    const THROWS: [u8; 3] = [0x08, 0x09, 0x0a];
    let graph = function.graph;
    graph.edges.iter().filter(|edge| edge.to.is_none()).all(|edge| {
        let last =
            edge.from.map(|from| module.core.file[graph.blocks[from as usize].last.as_usize()]);
        edge.kind == EdgeKind::Unwind
            || last.is_some_and(|last| last == UNREACHABLE || THROWS.contains(&last))
    })
}

/// Tells for each arc whether it can run, given the callees that never return.
pub(super) fn live_arcs(
    graph: &FlowGraph,
    never_returns: impl Fn(FunctionIndex) -> bool,
) -> Vec<bool> {
    let mut live = vec![false; graph.arc_count()];
    // One pass will do: edges are in code order, and a loop first runs by the way into it.
    let handlers = graph.edges.iter().filter(|edge| edge.from.is_none());
    handlers.filter_map(|edge| edge.to).for_each(|to| live[to as usize] = true);
    for (position, edge) in graph.edges.iter().enumerate() {
        let is_live = edge.from.is_none_or(|from| match graph.blocks[from as usize].terminator {
            Terminator::Call(Callee::Direct(callee)) if never_returns(callee) => false,
            _ => live[from as usize],
        });
        live[graph.edge_arc(position)] = is_live;
        edge.to.inspect(|&to| live[to as usize] |= is_live);
    }
    live
}
