//! Counts a call in its site's rows.

use crate::emit::{Additions, CELL_SIZE_LOG2, Cells};
use wasm_encoder::{BlockType, Function, InstructionSink, ValType};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::values::Values;
use wasmparser::ValType::I32;

/// A row is a key and its count.
pub(super) const ROW_SIZE_LOG2: i32 = CELL_SIZE_LOG2 + 1;

/// The first two locals of a function that holds [`write_record`]'s code.
pub(super) const KEY: u32 = 0;
pub(super) const SITE: u32 = 1;
pub(super) const ROW: u32 = 2;
const HASH: u32 = 3;
const TRIES: u32 = 4;
const SPILL: u32 = 5;
const TAG: u32 = 6;
const FOUND: u32 = 7;
/// What goes into the high half of the row's key, for forecasts.
pub(super) const KNOWN_SLOT: u32 = 8;
/// The locals after [`KEY`] and [`SITE`].
pub(super) const LOCALS: [(u32, ValType); 2] = [(4, ValType::I32), (3, ValType::I64)];
pub(super) const FIRST_FREE_LOCAL: u32 = 9;

/// After this many occupied places, the table of evicted rows counts as full.
const MAX_TRIES: i32 = 64;
/// 2^64 divided by the golden ratio, which spreads neighbouring tags.
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// Adds `record(key, first cell of the site)`.
pub(super) fn append(additions: &mut Additions<'_>, cells: Cells, layout: &Placed<Values>) -> u32 {
    let mut body = Function::new(LOCALS);
    write_row_of_key(&mut body.instructions(), layout);
    write_record(&mut body.instructions(), cells, layout);
    additions.function(&[I32, I32], &[], &body)
}

/// Sets [`ROW`] from [`KEY`] and [`SITE`].
pub(super) fn write_row_of_key(code: &mut InstructionSink<'_>, layout: &Placed<Values>) {
    code.local_get(KEY).i32_const((layout.ways - 1).cast_signed()).i32_and().i32_const(1).i32_shl();
    code.local_get(SITE).i32_add().local_set(ROW);
}

/// Writes the rest of a function. A key takes its [`ROW`] over, so the row follows whichever target
/// is frequent now; what the row had counted moves to the table of evicted rows.
pub(super) fn write_record(code: &mut InstructionSink<'_>, cells: Cells, layout: &Placed<Values>) {
    let store_key = |code: &mut InstructionSink<'_>| {
        cells.store(code, ROW, 0, |code| {
            _ = code.local_get(KEY).i64_extend_i32_u().local_get(KNOWN_SLOT).i64_or()
        });
    };
    cells.load(code, ROW, 0);
    code.i32_wrap_i64().local_get(KEY).i32_eq().if_(BlockType::Empty);
    store_key(code);
    cells.store(code, ROW, 1, |code| {
        cells.load(code, ROW, 1);
        code.i64_const(1).i64_add();
    });
    code.return_().end();

    cells.load(code, ROW, 1);
    code.i64_const(0).i64_ne().if_(BlockType::Empty);
    write_eviction(code, cells, layout);
    code.end();

    store_key(code);
    cells.store(code, ROW, 1, |code| _ = code.i64_const(1));
    code.end();
}

/// Adds the row's count to its place in the hash table. If there is none, it returns from the
/// function: the row stays, and this one call is not recorded.
fn write_eviction(code: &mut InstructionSink<'_>, cells: Cells, layout: &Placed<Values>) {
    // The tag names the site's first row, since a key may have been in several.
    let first = layout.site_cell(0).cast_signed();
    code.local_get(ROW)
        .i32_const(first)
        .i32_sub()
        .i32_const(-2 * layout.ways.cast_signed())
        .i32_and();
    code.i32_const(first).i32_add().i64_extend_i32_u().i64_const(32).i64_shl();
    cells.load(code, ROW, 0);
    code.i32_wrap_i64().i64_extend_i32_u().i64_or().local_tee(TAG);
    code.i64_const(HASH_FACTOR.cast_signed()).i64_mul();
    code.i64_const((64 - layout.evicted_rows.ilog2()).into())
        .i64_shr_u()
        .i32_wrap_i64()
        .local_set(HASH);

    code.loop_(BlockType::Empty);
    code.local_get(TRIES).i32_const(MAX_TRIES).i32_eq().if_(BlockType::Empty).return_().end();
    code.local_get(HASH)
        .local_get(TRIES)
        .i32_add()
        .i32_const((layout.evicted_rows - 1).cast_signed())
        .i32_and();
    code.i32_const(1)
        .i32_shl()
        .i32_const(layout.evicted_cell().cast_signed())
        .i32_add()
        .local_set(SPILL);
    code.local_get(TRIES).i32_const(1).i32_add().local_set(TRIES);
    cells.load(code, SPILL, 0);
    code.local_tee(FOUND)
        .local_get(TAG)
        .i64_ne()
        .local_get(FOUND)
        .i64_const(0)
        .i64_ne()
        .i32_and()
        .br_if(0);
    code.end();

    cells.store(code, SPILL, 0, |code| _ = code.local_get(TAG));
    cells.store(code, SPILL, 1, |code| {
        cells.load(code, SPILL, 1);
        cells.load(code, ROW, 1);
        code.i64_add();
    });
}
