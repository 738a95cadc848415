//! Guesses how often each arc of a flow graph runs. A wrong guess costs time, never exactness.

use std::collections::HashSet;
use std::ops::Range;
use wasm_tally_module::go::convention_branches;
use wasm_tally_module::{Edge, EdgeKind, FlowGraph, Terminator};
use wasm_tally_profile::EdgeProfile;

const TRIPS_PER_LOOP: f32 = 8.0;
/// The odds of an edge that leaves a loop, against one that stays in it.
const LOOP_EXIT_ODDS: f32 = 1.0 / (TRIPS_PER_LOOP - 1.0);
/// The odds of an edge that can only end in a trap or a throw, and of a catch.
const ABORT_ODDS: f32 = 0.001;
/// Keeps deeply nested loops finite.
const MAX_FREQUENCY: f32 = 1e30;

/// Returns each arc's runs per entry of the function, whose code is in `file`.
pub(super) fn estimate(graph: &FlowGraph, file: &[u8], is_go: bool) -> Vec<f32> {
    // Go seldom unwinds its stack, grows it, or meets a nil pointer.
    let seldom_taken =
        if is_go { convention_branches(graph.blocks.iter()) } else { HashSet::new() };
    let exits = exits_by_block(graph);
    let aborts = find_aborts(graph, &exits, file);
    let loop_ends = find_loop_ends(graph);
    let mut ways_in = vec![0_u32; graph.blocks.len()];
    graph.edges.iter().filter_map(|edge| edge.to).for_each(|to| ways_in[to as usize] += 1);

    let mut frequencies = vec![0.0; graph.arc_count()];
    let (blocks, edges) = frequencies.split_at_mut(graph.blocks.len());
    for (edge, frequency) in
        graph.edges.iter().zip(edges.iter_mut()).filter(|(edge, _)| edge.from.is_none())
    {
        *frequency = if edge.kind == EdgeKind::Entry { 1.0 } else { ABORT_ODDS };
        edge.to.inspect(|&block| blocks[block as usize] += *frequency);
    }

    // Blocks are in code order, so all that flows forward into one is known when its turn comes.
    let mut loops: Vec<Range<u32>> = Vec::new();
    for (block, exits) in (0..).zip(exits) {
        while loops.pop_if(|innermost| innermost.end <= block).is_some() {}
        if let Some(end) = loop_ends[block as usize] {
            loops.push(block..end);
            blocks[block as usize] = (blocks[block as usize] * TRIPS_PER_LOOP).min(MAX_FREQUENCY);
        }
        let odds = |edge: &Edge| match edge.to {
            _ if edge.kind == EdgeKind::Unwind => 0.0,
            Some(to) if aborts[to as usize] => ABORT_ODDS,
            _ if edge.kind == EdgeKind::Taken
                && seldom_taken.contains(&graph.blocks[block as usize].last) =>
            {
                ABORT_ODDS
            }
            to if loops
                .last()
                .is_none_or(|innermost| to.is_some_and(|to| innermost.contains(&to))) =>
            {
                usual_odds(graph, edge, &ways_in, file)
            }
            _ => LOOP_EXIT_ODDS * usual_odds(graph, edge, &ways_in, file),
        };
        let share =
            blocks[block as usize] / graph.edges[exits.clone()].iter().map(odds).sum::<f32>();
        for (edge, frequency) in graph.edges[exits.clone()].iter().zip(&mut edges[exits]) {
            *frequency = share * odds(edge);
            edge.to.filter(|&to| to > block).inspect(|&to| blocks[to as usize] += *frequency);
        }
    }
    frequencies
}

/// Weighs an edge by Ball and Larus's rules of thumb: values tend to differ, an early return is
/// seldom taken, and a loop is seldom skipped.
fn usual_odds(graph: &FlowGraph, edge: &Edge, ways_in: &[u32], file: &[u8]) -> f32 {
    const EQUAL: [u8; 6] = [0x45, 0x46, 0x50, 0x51, 0x5b, 0x61];
    const UNEQUAL: [u8; 4] = [0x47, 0x52, 0x5c, 0x62];
    // The byte before a branch is mostly the opcode of its test.
    let branch = edge.from.filter(|_| edge.kind == EdgeKind::Taken);
    let by_test = match branch.map(|from| file[graph.blocks[from as usize].last.as_usize() - 1]) {
        Some(test) if EQUAL.contains(&test) => 0.5,
        Some(test) if UNEQUAL.contains(&test) => 2.0,
        _ => 1.0,
    };
    let arm = edge.to.filter(|&to| ways_in[to as usize] == 1);
    let by_arm = match arm.map(|to| graph.blocks[to as usize].terminator) {
        Some(Terminator::Leave) => 0.5,
        Some(Terminator::Loop) => 3.0,
        Some(Terminator::Jump) => 1.2,
        _ => 1.0,
    };
    by_test * by_arm
}

/// Puts the counts of an `earlier` run in the place of an `estimate`, which then only breaks ties.
pub(super) fn observed(mut estimate: Vec<f32>, earlier: &EdgeProfile) -> Vec<f32> {
    let blocks = earlier.blocks().map(|(_, count)| count);
    let counts = blocks.chain(earlier.edges().map(|(_, count)| count));
    for (frequency, count) in estimate.iter_mut().zip(counts) {
        *frequency = count as f32 + *frequency / (1.0 + *frequency);
    }
    estimate
}

/// Returns the positions of the edges that leave each block.
fn exits_by_block(graph: &FlowGraph) -> Vec<Range<usize>> {
    let mut exits = vec![0..0; graph.blocks.len()];
    for (position, edge) in graph.edges.iter().enumerate() {
        if let Some(range) = edge.from.map(|block| &mut exits[block as usize]) {
            *range = if Range::is_empty(range) { position } else { range.start }..position + 1;
        }
    }
    exits
}

/// Tells for each block whether all paths from it end in `unreachable` or a throw.
fn find_aborts(graph: &FlowGraph, exits: &[Range<usize>], file: &[u8]) -> Vec<bool> {
    const RETURN: u8 = 0x0f;
    const END: u8 = 0x0b;
    let mut aborts = vec![false; graph.blocks.len()];
    for (position, block) in graph.blocks.iter().enumerate().rev() {
        aborts[position] = if block.terminator == Terminator::Leave {
            !matches!(file[block.last.as_usize()], RETURN | END)
        } else {
            let mut onward = graph.edges[exits[position].clone()]
                .iter()
                .filter(|edge| edge.kind != EdgeKind::Unwind);
            onward.all(|edge| edge.to.is_some_and(|to| aborts[to as usize]))
        };
    }
    aborts
}

/// Returns, for each loop header with a backedge, the block after the last that branches to it.
fn find_loop_ends(graph: &FlowGraph) -> Vec<Option<u32>> {
    let mut ends = vec![None; graph.blocks.len()];
    for edge in &graph.edges {
        if let (Some(from), Some(header)) = (edge.from, edge.to)
            && header <= from
        {
            ends[header as usize] = Some(from + 1);
        }
    }
    ends
}
