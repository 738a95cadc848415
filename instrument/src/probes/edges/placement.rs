//! Chooses the arcs of a flow graph that get a counter.

use crate::Options;
use wasm_tally_module::{EdgeKind, FlowGraph, Terminator};
use wasm_tally_profile::{Kind, Placement};

/// Tells for each arc whether to count it. The `known` ones cost nothing. `frequencies` is only called if it matters.
pub(super) fn choose(
    graph: &FlowGraph,
    options: &Options,
    known: impl Iterator<Item = usize>,
    frequencies: impl FnOnce() -> Vec<f32>,
) -> Vec<bool> {
    let kinds = options.kinds;
    let solves = kinds.contains(Kind::Edge);
    let mut counted = vec![false; graph.arc_count()];

    if options.direct_hotness || !solves {
        counted[0] = kinds.contains(Kind::Entry);
        // Backedges are a header's runs less its entries, which spares a probe on each branch.
        for (fall_in, header) in graph.loops().filter(|_| kinds.contains(Kind::Backedge)) {
            counted[graph.edge_arc(fall_in)] = true;
            counted[header] = true;
        }
    }
    if !solves {
        for (arc, block) in graph.blocks.iter().enumerate() {
            counted[arc] |=
                kinds.contains(Kind::Value) && block.terminator.indirect_callee().is_some();
        }
    } else if options.placement == Placement::Direct {
        for (position, edge) in graph.edges.iter().enumerate() {
            counted[graph.edge_arc(position)] = edge.kind != EdgeKind::Unwind;
        }
    } else {
        known.for_each(|arc| counted[arc] = true);
        count_off_spanning_tree(graph, &frequencies(), &mut counted);
    }
    counted
}

/// Spares the costliest arcs that form no cycle (Kruskal), and counts the rest.
fn count_off_spanning_tree(graph: &FlowGraph, frequencies: &[f32], counted: &mut [bool]) {
    let uncounted = (0..graph.arc_count()).filter(|&arc| !counted[arc]);
    // Costs are never negative, so their bits sort as they do.
    let key = |arc| u64::from(cost(graph, frequencies, arc).to_bits()) << 32 | arc as u64;
    let mut arcs: Vec<u64> = uncounted.map(key).collect();
    arcs.sort_unstable();

    let mut forest = Forest((0..graph.junction_count() as u32).collect());
    for arc in arcs.into_iter().rev().map(|key| key as u32 as usize) {
        let (from, to) = graph.arc_ends(arc);
        counted[arc] = !forest.join(from, to);
    }
}

/// Returns what a counter on `arc` would cost per entry of the function, in increments.
fn cost(graph: &FlowGraph, frequencies: &[f32], arc: usize) -> f32 {
    /// An edge that has no place of its own for a probe needs a jump, and more code.
    const DETOUR: f32 = 2.0;
    const DETOUR_CODE: f32 = 0.01;
    let frequency = frequencies[arc].min(f32::MAX / 4.0);
    let Some(edge) = arc.checked_sub(graph.blocks.len()).map(|position| graph.edges[position])
    else {
        return frequency;
    };
    let terminator = edge.from.map(|block| graph.blocks[block as usize].terminator);
    match (edge.kind, terminator) {
        // Each block has at most one of these, so they never form a cycle among themselves.
        (EdgeKind::Unwind, _) | (EdgeKind::Taken, Some(Terminator::BrOn)) => f32::INFINITY,
        (EdgeKind::Taken, Some(Terminator::BrIf))
        | (EdgeKind::NotTaken, Some(Terminator::If))
        | (EdgeKind::Case { .. } | EdgeKind::Catch { .. }, _) => frequency * DETOUR + DETOUR_CODE,
        _ => frequency,
    }
}

/// Union-find: each junction's parent.
struct Forest(Vec<u32>);

impl Forest {
    fn root(&mut self, mut junction: usize) -> usize {
        while self.0[junction] as usize != junction {
            self.0[junction] = self.0[self.0[junction] as usize];
            junction = self.0[junction] as usize;
        }
        junction
    }

    /// Connects two junctions, unless they already are.
    fn join(&mut self, a: usize, b: usize) -> bool {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.min(b)] = a.max(b) as u32;
        a != b
    }
}
