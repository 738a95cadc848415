//! An increment in a very short loop stalls it, since each must wait for the last. So the body is
//! copied, the turns share one increment, and each early exit adds the turns that it made.

use std::ops::Range;
use wasm_tally_module::internal::is_plain;
use wasm_tally_module::{FlowGraph, Terminator};
use wasmparser::{BinaryReader, OperatorsReader};

/// How many turns share an increment.
pub(crate) const TURNS: i64 = 4;
/// A longer turn hides its increment, and its copies would only take room.
const MAX_INSTRUCTIONS: u32 = 18;

/// Returns the code of `block` up to its branch, if that is all of a loop which is worth unrolling.
pub(crate) fn body_of(file: &[u8], graph: &FlowGraph, block: usize) -> Option<Range<usize>> {
    const LOOP: &[u8] = &[0x03, 0x40];
    const REPEAT_IF_AND_END: &[u8] = &[0x0d, 0x00, 0x0b];
    let (before, own) = (graph.blocks[block.checked_sub(1)?], graph.blocks[block]);
    let body = own.start.as_usize()..own.last.as_usize();

    let is_whole_loop = before.terminator == Terminator::Loop
        && file[before.last.as_usize()..body.start] == *LOOP
        && file[body.end..].starts_with(REPEAT_IF_AND_END);
    (is_whole_loop && own.weight <= MAX_INSTRUCTIONS && only_computes(&file[body.clone()]))
        .then_some(body)
}

/// Tells whether `code` has no labels, and nothing that a probe watches.
fn only_computes(code: &[u8]) -> bool {
    const DROP: u8 = 0x1a;
    const SELECT: u8 = 0x1b;
    const VECTOR: u8 = 0xfd;
    let mut operators = OperatorsReader::new(BinaryReader::new(code, 0)).into_iter_with_offsets();
    operators.all(|read| {
        read.is_ok_and(|(_, at)| is_plain(code[at]) || matches!(code[at], DROP | SELECT | VECTOR))
    })
}
