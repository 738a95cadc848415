//! Reaches a global by its number, which wasm has no instruction for.

use super::additions::Additions;
use std::ops::Range;
use wasm_encoder::{BlockType, Function, InstructionSink};
use wasm_tally_plan::Layout;
use wasmparser::ValType::{I32, I64};

/// Two levels of `br_table` reach a million cells and keep each function small.
const CHUNK_LOG2: u32 = 10;
const CELL: u32 = 0;
const VALUE: u32 = 1;

/// Adds `read(cell) -> value`, and `write(cell, value)` for the indexed cells, if there are any.
pub(super) fn accessors(
    additions: &mut Additions<'_>,
    first: u32,
    layout: &Layout,
) -> (u32, Option<u32>) {
    let read = accessor(additions, 0..layout.cells(), false, |code, cell| {
        _ = code.global_get(first + cell)
    });
    let write = layout.indexed().map(|cells| {
        accessor(additions, cells, true, |code, cell| {
            _ = code.local_get(VALUE).global_set(first + cell)
        })
    });
    (read, write)
}

fn accessor(
    additions: &mut Additions<'_>,
    cells: Range<u32>,
    writes: bool,
    access: impl Fn(&mut InstructionSink<'_>, u32),
) -> u32 {
    let (params, results): (&[_], &[_]) =
        if writes { (&[I32, I64], &[]) } else { (&[I32], &[I64]) };
    let chunks: Vec<u32> = (cells.clone().step_by(1 << CHUNK_LOG2))
        .map(|start| {
            let count = (cells.end - start).min(1 << CHUNK_LOG2);
            additions.function(
                params,
                results,
                &switch(start, 0, count, |code, arm| access(code, start + arm)),
            )
        })
        .collect();
    let dispatch = switch(cells.start, CHUNK_LOG2, chunks.len() as u32, |code, arm| {
        (0..params.len() as u32).for_each(|param| _ = code.local_get(param));
        code.call(chunks[arm as usize]);
    });
    additions.function(params, results, &dispatch)
}

/// Returns a body that runs the arm `(cell - base) >> shift` and returns, or traps if there is none.
fn switch(
    base: u32,
    shift: u32,
    arms: u32,
    write_arm: impl Fn(&mut InstructionSink<'_>, u32),
) -> Function {
    let mut body = Function::new([]);
    let code = &mut body.instructions();
    (0..=arms).for_each(|_| _ = code.block(BlockType::Empty));
    code.local_get(CELL)
        .i32_const(base.cast_signed())
        .i32_sub()
        .i32_const(shift.cast_signed())
        .i32_shr_u();
    code.br_table(0..arms, arms).end();
    for arm in 0..arms {
        write_arm(code, arm);
        code.return_().end();
    }
    code.unreachable().end();
    body
}
