//! Code that reads and writes cells, in either storage.

use wasm_encoder::{InstructionSink, MemArg};

pub(super) const CELL_SIZE_LOG2: i32 = 3;

/// Where an instance's cells are.
#[derive(Clone, Copy)]
pub(super) enum Cells {
    Memory {
        memory: u32,
    },
    /// A global each. `read` and `write` are helpers that find one by its number.
    Globals {
        first: u32,
        read: u32,
        write: u32,
    },
}

/// Addresses `cell`, counting from the address on the stack.
pub(super) fn cell_in(memory: u32, cell: u32) -> MemArg {
    MemArg {
        offset: u64::from(cell) << CELL_SIZE_LOG2,
        align: CELL_SIZE_LOG2 as u32,
        memory_index: memory,
    }
}

impl Cells {
    /// Adds `amount` to a cell.
    pub fn add(self, code: &mut InstructionSink<'_>, cell: u32, amount: i64) {
        match self {
            Self::Memory { memory } => {
                let cell = cell_in(memory, cell);
                code.i32_const(0)
                    .i32_const(0)
                    .i64_load(cell)
                    .i64_const(amount)
                    .i64_add()
                    .i64_store(cell)
            }
            Self::Globals { first, .. } => {
                code.global_get(first + cell).i64_const(amount).i64_add().global_set(first + cell)
            }
        };
    }

    /// Pushes a cell's value.
    pub fn get(self, code: &mut InstructionSink<'_>, cell: u32) {
        match self {
            Self::Memory { memory } => code.i32_const(0).i64_load(cell_in(memory, cell)),
            Self::Globals { first, .. } => code.global_get(first + cell),
        };
    }

    /// Pushes the value of the cell `skip` after the one whose number is in `local`.
    pub fn load(self, code: &mut InstructionSink<'_>, local: u32, skip: u32) {
        self.address(code, local, skip);
        match self {
            Self::Memory { memory } => code.i64_load(cell_in(memory, skip)),
            Self::Globals { read, .. } => code.call(read),
        };
    }

    /// Sets the cell `skip` after the one whose number is in `local` to what `value` pushes.
    pub fn store(
        self,
        code: &mut InstructionSink<'_>,
        local: u32,
        skip: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        self.address(code, local, skip);
        value(code);
        match self {
            Self::Memory { memory } => code.i64_store(cell_in(memory, skip)),
            Self::Globals { write, .. } => code.call(write),
        };
    }

    fn address(self, code: &mut InstructionSink<'_>, local: u32, skip: u32) {
        code.local_get(local);
        match self {
            Self::Memory { .. } => code.i32_const(CELL_SIZE_LOG2).i32_shl(),
            Self::Globals { .. } => code.i32_const(skip.cast_signed()).i32_add(),
        };
    }
}

/// How one function adds to its cells.
#[derive(Clone, Copy)]
pub(super) struct Incrementer {
    pub cells: Cells,
    /// The helper that does the adding, if it is not done inline.
    pub adder: Option<u32>,
}

impl Incrementer {
    /// Cranelift spends the square of the loop depth on each arithmetic instruction, to see how far
    /// it can be hoisted, but nothing on a call. Compilers' output is never nested this deeply.
    pub const MAX_INLINE_LOOP_DEPTH: u32 = 64;

    /// Adds `amount` to a cell.
    pub fn add(self, code: &mut InstructionSink<'_>, cell: u32, amount: i64) {
        match (self.adder, self.cells) {
            (None, cells) => cells.add(code, cell, amount),
            (Some(adder), Cells::Memory { .. }) => {
                code.i32_const(cell.cast_signed()).i64_const(amount).call(adder);
            }
            (Some(adder), Cells::Globals { first, .. }) => {
                code.global_get(first + cell)
                    .i64_const(amount)
                    .call(adder)
                    .global_set(first + cell);
            }
        }
    }
}
