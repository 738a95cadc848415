//! A table of constants as a function, since a probe has no data segment.

use std::collections::BTreeSet;
use wasm_encoder::{BlockType::Empty, Function};

/// Engines limit the size of a `br_table`.
const CHUNK: usize = 4096;

/// Returns `lookup(key) -> value`, which has `values` from the key `first` on, and else `otherwise`.
pub(super) fn function(first: u32, values: &[i32], otherwise: i32) -> Function {
    let mut body = Function::new([]);
    let code = &mut body.instructions();
    for (start, chunk) in (first..).step_by(CHUNK).zip(values.chunks(CHUNK)) {
        let distinct = Vec::from_iter(BTreeSet::from_iter(chunk));
        (0..=distinct.len()).for_each(|_| _ = code.block(Empty));
        let labels =
            chunk.iter().map(|value| distinct.partition_point(|other| *other < value) as u32);
        code.local_get(0)
            .i32_const(start.cast_signed())
            .i32_sub()
            .br_table(labels, distinct.len() as u32);
        distinct.iter().for_each(|&&value| _ = code.end().i32_const(value).return_());
        code.end();
    }
    code.i32_const(otherwise).end();
    body
}
