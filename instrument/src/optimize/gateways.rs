//! Finds the branches whose rare way leads to hot code, such as the exit of a loop before another.
//!
//! V8 treats all code as cold that only unlikely ways lead to, so these must have no hint.

use wasm_tally_module::{EdgeKind, Offset};
use wasm_tally_profile::EdgeProfile;

/// A block is hot if it has this much of all instructions.
const HOT_SHARE: f64 = 1e-4;
/// It is in a loop of its own if it runs so many times as often as the way to it.
const LOOP_FACTOR: u64 = 4;

/// The rare way that a block is most often reached by: its count, and its branch.
type Gate = (u64, Offset);

pub(super) fn gateways(
    edges: &EdgeProfile,
    is_rare: impl Fn(u64, u64) -> bool,
    total: f64,
) -> Vec<Offset> {
    let blocks: Vec<_> = edges.blocks().collect();
    let mut ways_in = vec![Vec::new(); blocks.len()];
    for (edge, count) in edges.edges() {
        if let Some((from, to)) = edge.from.zip(edge.to).filter(|(from, to)| from < to) {
            let is_branch = matches!(edge.kind, EdgeKind::Taken | EdgeKind::NotTaken);
            let is_unlikely = is_branch && is_rare(count, blocks[from as usize].1);
            ways_in[to as usize].push((from as usize, count, is_unlikely));
        }
    }
    let (mut gates, mut found) = (Vec::<Option<Gate>>::new(), Vec::new());
    for (&(block, runs), ways) in blocks.iter().zip(ways_in) {
        let gate_of = |(from, count, is_unlikely): (usize, u64, bool)| {
            let own = is_unlikely.then(|| (count, blocks[from].0.last));
            own.into_iter().chain(gates[from]).find(|gate| !found.contains(&gate.1))
        };
        let all: Option<Vec<_>> = ways.into_iter().map(gate_of).collect();
        let gate = all.and_then(|all| all.into_iter().max());
        let is_hot = runs as f64 * f64::from(block.weight) >= HOT_SHARE * total;
        found.extend(gate.filter(|gate| is_hot && runs / LOOP_FACTOR > gate.0).map(|gate| gate.1));
        gates.push(gate);
    }
    found
}
