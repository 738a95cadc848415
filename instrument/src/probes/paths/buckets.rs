//! The hash table by which a function finds its record. Each bucket holds the first record of a chain.
//!
//! Records are made in the order in which paths first run, and are mostly visited in that order again.
//! So a bucket is put near those of its caller's other callees, where it is likely to be in the cache.

use crate::emit::{CELL_SIZE_LOG2, Cells, cell_in};
use wasm_encoder::{InstructionSink, MemArg};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::paths::{Paths, Step};

/// The bytes over which the callees of one path are spread. In fewer, an interpreter's would often collide.
const WINDOW: u32 = 8192;
/// An odd number of buckets, so that functions with near indices never collide.
const STRIDE: u32 = 4 * 1265;

#[derive(Clone, Copy)]
pub(super) struct Buckets {
    first_cell: u32,
    /// What leaves of a hash the offset of its bucket, in bytes.
    mask: i32,
}

impl Buckets {
    pub fn new(part: &Placed<Paths>, cells: Cells) -> Self {
        // Half of a global cannot be written.
        let size = if let Cells::Memory { .. } = cells { 4 } else { 8 };
        let mask = (part.bucket_cells() << CELL_SIZE_LOG2) - size;
        Self { first_cell: part.first_bucket(), mask: mask.cast_signed() }
    }

    /// Pushes the first record in the bucket of a known `step` from the path in the local `caller`.
    pub fn push_first(self, code: &mut InstructionSink<'_>, memory: u32, caller: u32, step: Step) {
        let offset = step.code().wrapping_mul(STRIDE) % WINDOW;
        code.local_get(caller).i32_const(offset.cast_signed()).i32_add();
        code.i32_const(self.mask).i32_and();
        code.i32_load(MemArg { align: 2, ..cell_in(memory, self.first_cell) });
    }

    /// Pushes the address of the bucket for two locals. It is where a record has its next one.
    pub fn push_address(self, code: &mut InstructionSink<'_>, caller: u32, step: u32) {
        code.local_get(step).i32_const(STRIDE.cast_signed()).i32_mul();
        code.i32_const(WINDOW.cast_signed() - 1).i32_and().local_get(caller).i32_add();
        code.i32_const(self.mask).i32_and();
        code.i32_const(self.first_cell.cast_signed() << CELL_SIZE_LOG2).i32_add();
    }
}
