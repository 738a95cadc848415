//! Code that reads and writes cells, in either storage.

use super::additions::Additions;
use super::globals;
use crate::error::Error;
use wasm_encoder::{Function, InstructionSink, MemArg, ValType};
use wasm_tally_plan::{Layout, Storage};
use wasmparser::ValType::{I32, I64};

pub(crate) const CELL_SIZE_LOG2: i32 = 3;

/// Where an instance's cells are.
#[derive(Clone, Copy)]
pub(crate) enum Cells {
    Memory {
        memory: u32,
    },
    /// A global each. `read` and `write` are helpers that find one by its number.
    Globals {
        first: u32,
        read: u32,
        write: Option<u32>,
    },
}

/// Addresses `cell`, counting from the address on the stack.
pub(crate) fn cell_in(memory: u32, cell: u32) -> MemArg {
    MemArg {
        offset: u64::from(cell) << CELL_SIZE_LOG2,
        align: CELL_SIZE_LOG2 as u32,
        memory_index: memory,
    }
}

impl Cells {
    /// Adds the cells of `layout` to a module.
    pub fn append(
        additions: &mut Additions<'_>,
        layout: &Layout,
        storage: Storage,
    ) -> Result<Self, Error> {
        const PAGE_SIZE: u64 = 1 << 16;
        const MAX_GLOBALS: u64 = 1_000_000;
        const OTHER_GLOBALS: u64 = 12;
        if storage != Storage::Globals {
            let pages = (u64::from(layout.cells()) << CELL_SIZE_LOG2).div_ceil(PAGE_SIZE);
            return Ok(Self::Memory { memory: additions.memory(pages) });
        }
        let first = additions.global_count();
        let needed = u64::from(first) + u64::from(layout.cells()) + OTHER_GLOBALS;
        if needed > MAX_GLOBALS {
            return Err(Error::TooManyGlobals { needed, allowed: MAX_GLOBALS });
        }
        (0..layout.cells()).for_each(|_| _ = additions.variable(ValType::I64));
        let (read, write) = globals::accessors(additions, first, layout);
        Ok(Self::Globals { first, read, write })
    }

    /// Adds `amount` to a cell.
    pub fn add(self, code: &mut InstructionSink<'_>, cell: u32, amount: i64) {
        self.add_value(code, cell, |code| _ = code.i64_const(amount));
    }

    /// Adds the `i64` that `value` pushes to a cell.
    pub fn add_value(
        self,
        code: &mut InstructionSink<'_>,
        cell: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        match self {
            Self::Memory { memory } => {
                let cell = cell_in(memory, cell);
                value(code.i32_const(0).i32_const(0).i64_load(cell));
                code.i64_add().i64_store(cell)
            }
            Self::Globals { first, .. } => {
                value(code.global_get(first + cell));
                code.i64_add().global_set(first + cell)
            }
        };
    }

    /// Sets a cell to the `i64` that `value` pushes.
    pub fn set(
        self,
        code: &mut InstructionSink<'_>,
        cell: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        match self {
            Self::Memory { memory } => {
                value(code.i32_const(0));
                code.i64_store(cell_in(memory, cell))
            }
            Self::Globals { first, .. } => {
                value(code);
                code.global_set(first + cell)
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
            Self::Globals { write, .. } => code.call(write.expect("the cell is indexed")),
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
pub(crate) struct Incrementer {
    pub cells: Cells,
    /// The helper that does the adding, if it is not done inline.
    pub adder: Option<u32>,
}

impl Incrementer {
    /// Cranelift spends the square of the loop depth on each arithmetic instruction, to see how far
    /// it can be hoisted, but nothing on a call. Compilers' output is never nested this deeply.
    pub const MAX_INLINE_LOOP_DEPTH: u32 = 64;

    /// Adds the helper that does the adding out of line.
    pub fn append_adder(additions: &mut Additions<'_>, cells: Cells) -> u32 {
        let mut body = Function::new([]);
        let code = &mut body.instructions();
        if let Cells::Globals { .. } = cells {
            code.local_get(0).local_get(1).i64_add().end();
            return additions.function(&[I64, I64], &[I64], &body);
        }
        cells.store(code, 0, 0, |code| {
            cells.load(code, 0, 0);
            code.local_get(1).i64_add();
        });
        code.end();
        additions.function(&[I32, I64], &[], &body)
    }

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
