//! Code for runs of cells that are known by their address in bytes, in either storage.

use super::cells::{CELL_SIZE_LOG2, Cells, cell_in};
use wasm_encoder::{InstructionSink, MemArg};
use wasm_tally_plan::parts::paths::Field;

/// Each method takes the local that holds a record's address, and a cell's position in it.
#[derive(Clone, Copy)]
pub(crate) struct Records(pub Cells);

impl Records {
    /// Pushes a cell.
    pub fn get<'c, 's>(
        self,
        code: &'c mut InstructionSink<'s>,
        record: u32,
        field: u32,
    ) -> &'c mut InstructionSink<'s> {
        self.address(code, record, field);
        match self.0 {
            Cells::Memory { memory } => code.i64_load(cell_in(memory, field)),
            Cells::Globals { read, .. } => code.call(read),
        }
    }

    /// Pushes the low half of a cell.
    pub fn get_low<'c, 's>(
        self,
        code: &'c mut InstructionSink<'s>,
        record: u32,
        field: u32,
    ) -> &'c mut InstructionSink<'s> {
        match self.0 {
            Cells::Memory { memory } => {
                code.local_get(record).i32_load(MemArg { align: 2, ..cell_in(memory, field) })
            }
            Cells::Globals { .. } => self.get(code, record, field).i32_wrap_i64(),
        }
    }

    /// Pushes the high half of a cell.
    pub fn get_high<'c, 's>(
        self,
        code: &'c mut InstructionSink<'s>,
        record: u32,
        field: u32,
    ) -> &'c mut InstructionSink<'s> {
        self.get(code, record, field).i64_const(32).i64_shr_u().i32_wrap_i64()
    }

    /// Sets a cell to the `i64` that `value` pushes.
    pub fn set(
        self,
        code: &mut InstructionSink<'_>,
        record: u32,
        field: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        self.address(code, record, field);
        value(code);
        match self.0 {
            Cells::Memory { memory } => code.i64_store(cell_in(memory, field)),
            Cells::Globals { write, .. } => code.call(write.expect("records are indexed")),
        };
    }

    /// Sets the low half of a cell to the `i32` that `value` pushes. In a global, that clears the high half.
    pub fn set_low(
        self,
        code: &mut InstructionSink<'_>,
        record: u32,
        field: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        let Cells::Memory { memory } = self.0 else {
            return self.set(code, record, field, |code| {
                value(code);
                code.i64_extend_i32_u();
            });
        };
        value(code.local_get(record));
        code.i32_store(MemArg { align: 2, ..cell_in(memory, field) });
    }

    /// Sets the high half of a cell to the `i32` that `value` pushes.
    pub fn set_high(
        self,
        code: &mut InstructionSink<'_>,
        record: u32,
        field: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        self.set(code, record, field, |code| {
            value(self.get_low(code, record, field).i64_extend_i32_u());
            code.i64_extend_i32_u().i64_const(32).i64_shl().i64_or();
        });
    }

    /// Sets a cell to the address in the local `other`.
    pub fn link(self, code: &mut InstructionSink<'_>, record: u32, field: u32, other: u32) {
        self.set(code, record, field, |code| _ = code.local_get(other).i64_extend_i32_u());
    }

    /// Adds the `i64` that `value` pushes to a cell.
    pub fn add(
        self,
        code: &mut InstructionSink<'_>,
        record: u32,
        field: u32,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        self.set(code, record, field, |code| {
            value(self.get(code, record, field));
            code.i64_add();
        });
    }

    /// Takes the next `size` cells after the cell `first`, as counted in the cell `used`, and puts
    /// their address into `record`.
    pub fn take(
        self,
        code: &mut InstructionSink<'_>,
        record: u32,
        first: u32,
        used: u32,
        size: u32,
    ) {
        self.0.get(code, used);
        code.i32_wrap_i64().i32_const(first.cast_signed()).i32_add();
        code.i32_const(CELL_SIZE_LOG2).i32_shl().local_set(record);
        self.0.add(code, used, size.into());
    }

    fn address(self, code: &mut InstructionSink<'_>, record: u32, field: u32) {
        code.local_get(record);
        if let Cells::Globals { .. } = self.0 {
            code.i32_const(CELL_SIZE_LOG2).i32_shr_u().i32_const(field.cast_signed()).i32_add();
        }
    }
}

/// The locals by which a running function knows its call path.
#[derive(Clone, Copy)]
pub(crate) struct PathFrame {
    pub records: Records,
    /// The record of the path.
    pub record: u32,
    /// What the function found in the path global when it was entered.
    pub caller: u32,
    /// Whether that is only its caller's path if it was invited.
    pub is_open: bool,
    /// The instructions that each of its calls stands for.
    pub per_call: i32,
    /// The helper that adds to a cell of a record, if that is not done inline.
    pub adder: Option<u32>,
}

impl PathFrame {
    /// Adds the `i64` that `value` pushes to a count of the path.
    pub fn add(
        self,
        code: &mut InstructionSink<'_>,
        field: Field,
        value: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        let Some(adder) = self.adder else {
            return self.records.add(code, self.record, field as u32, value);
        };
        value(code.local_get(self.record).i32_const((field as i32) << CELL_SIZE_LOG2));
        code.call(adder);
    }
}
