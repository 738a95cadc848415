//! Shorter increments, for a function that keeps the address of its cells in a local. Optimising
//! compilers fold the address back in.

use super::cells::{CELL_SIZE_LOG2, cell_in};
use super::locals::Locals;
use wasm_encoder::{InstructionSink, ValType};

#[derive(Clone, Copy)]
pub(crate) struct Window {
    local: u32,
    first_cell: u32,
}

impl Window {
    /// Returns one for `increments` of the cells from `first_cell` on, if that saves code.
    pub fn open(first_cell: u32, increments: usize, locals: &mut Locals) -> Option<Self> {
        const MIN_INCREMENTS: usize = 3;
        /// The index of any later local takes two bytes.
        const SHORT_INDICES: u32 = 128;
        let pays = increments >= MIN_INCREMENTS && locals.count() < SHORT_INDICES;
        (pays && !locals.has_deep_loops)
            .then(|| Self { local: locals.add(ValType::I32), first_cell })
    }

    /// Sets the local, at the top of the function.
    pub fn place(self, code: &mut InstructionSink<'_>) {
        code.i32_const((self.first_cell << CELL_SIZE_LOG2).cast_signed()).local_set(self.local);
    }

    /// Adds `amount` to the cell `skip` after the first.
    pub fn add(self, code: &mut InstructionSink<'_>, memory: u32, skip: u32, amount: i64) {
        let cell = cell_in(memory, skip);
        code.local_get(self.local).local_get(self.local).i64_load(cell);
        code.i64_const(amount).i64_add().i64_store(cell);
    }
}
