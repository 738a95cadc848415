//! Go sends every jump through one `br_table`, which hides the function's real loops from the estimate.

use std::collections::HashMap;
use wasm_tally_module::go::Dispatch;
use wasm_tally_module::{Edge, EdgeKind, FlowGraph};

/// Of a case by which a goroutine only resumes.
const RESUME_FREQUENCY: f32 = 0.001;

/// Makes the `estimate` for a graph whose jumps lead straight to their targets, and carries it over.
pub(super) fn see_through(
    graph: &FlowGraph,
    dispatch: &Dispatch,
    estimate: impl Fn(&FlowGraph) -> Vec<f32>,
) -> Option<Vec<f32>> {
    let table = graph.find_block(dispatch.table)?;
    let exits = graph.edges.iter().enumerate().filter(|(_, edge)| edge.from == Some(table as u32));
    let cases: HashMap<u32, usize> = exits
        .filter_map(|(position, edge)| match edge.kind {
            EdgeKind::Case { label } => Some((label, position)),
            _ => None,
        })
        .collect();
    let labels: HashMap<_, _> = dispatch.jumps.iter().copied().collect();
    let case_after = |(position, edge): (usize, &Edge)| {
        Some((position, *cases.get(labels.get(&graph.blocks[edge.from? as usize].last)?)?))
    };
    let jumps: Vec<_> = graph.edges.iter().enumerate().filter_map(case_after).collect();
    let start = *cases.get(&dispatch.label_of(0))?;

    let mut direct = graph.clone();
    for (edge, case) in cases.values().map(|&case| (case, start)).chain(jumps.iter().copied()) {
        direct.edges[edge].to = graph.edges[case].to;
    }
    let mut frequencies = estimate(&direct);
    cases.values().for_each(|&case| frequencies[graph.edge_arc(case)] = RESUME_FREQUENCY);
    frequencies[graph.edge_arc(start)] = 1.0;
    for (jump, case) in jumps {
        let passes = frequencies[graph.edge_arc(jump)];
        frequencies[graph.edge_arc(case)] += passes;
        frequencies[table] += passes;
    }
    Some(frequencies)
}
