//! Finds the counts that were not measured, from the conservation of flow.
//!
//! Each block is an arc from its way in to its way out, so blocks and edges are unknowns alike.
//! What flows into a node flows out of it; a node with one unknown arc therefore solves that arc.
//! The arcs without a counter form a forest, so peeling leaves solves them all.

use std::collections::VecDeque;
use wasm_tally_module::FlowGraph;

#[derive(Clone, Copy, Default)]
struct Junction {
    /// Known inflow less known outflow.
    surplus: i128,
    unknown_arcs: u32,
    /// The exclusive-or of the unknown arcs, which is the last one once it is alone.
    unknown_xor: usize,
}

/// Fills in `counts`, which lists the blocks and then the edges, where it holds `None`.
///
/// `leaks` gives the flow that left a block other than by an edge. A result is negative only if
/// the inputs contradict each other, and stays `None` only if they are too few.
pub(crate) fn solve(
    graph: &FlowGraph,
    counts: &mut [Option<i128>],
    leaks: impl Iterator<Item = (usize, i128)>,
) {
    let mut junctions = vec![Junction::default(); graph.junction_count()];
    for (block, flow) in leaks {
        junctions[graph.arc_ends(block).1].surplus -= flow;
    }
    for (arc, count) in counts.iter().enumerate() {
        let (from, to) = graph.arc_ends(arc);
        for (end, sign) in [(from, -1), (to, 1)] {
            let junction = &mut junctions[end];
            match count {
                Some(count) => junction.surplus += sign * count,
                None => {
                    junction.unknown_arcs += 1;
                    junction.unknown_xor ^= arc;
                }
            }
        }
    }

    // Ways in are numbered first. Where every edge is counted, a block's count then comes from
    // the edges into it, which no trap can disturb.
    let outside = graph.junction_count() - 1;
    let mut pending: VecDeque<usize> = (0..outside).collect();
    while let Some(leaf) = pending.pop_front() {
        let Junction { surplus, unknown_arcs: 1, unknown_xor: arc } = junctions[leaf] else {
            continue;
        };
        let (from, to) = graph.arc_ends(arc);
        let (count, other) = if from == leaf { (surplus, to) } else { (-surplus, from) };
        counts[arc] = Some(count);
        for (end, sign) in [(from, -1), (to, 1)] {
            junctions[end].surplus += sign * count;
            junctions[end].unknown_arcs -= 1;
            junctions[end].unknown_xor ^= arc;
        }
        if other != outside {
            pending.push_back(other);
        }
    }
}
