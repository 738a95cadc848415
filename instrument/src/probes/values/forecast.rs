//! A fast path for the usual table that can change: one that is exported, and that only the host writes.
//!
//! A site's row remembers the slot in which its function was confirmed. A call through that slot
//! leaves a *forecast* in the pending global: the row's address above the function's key. If that
//! function is indeed the next to run, it adds to the row itself, without a helper.

use super::arrive::Arrival;
use super::record::ROW_SIZE_LOG2;
use super::targets::{TableUse, Targets};
use crate::emit::{Additions, CELL_SIZE_LOG2, cell_in};
use crate::probes::contract::Writer;
use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};
use wasm_tally_module::{Callee, CoreModule};
use wasmparser::ValType::I32;

/// Stands for the key in a forecast that no function fulfils.
const NO_KEY: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct Forecasts {
    memory: u32,
    table: u32,
    reference: u32,
    /// The global that holds the slot of a call with [`NO_KEY`].
    slot: u32,
    /// The helper `miss(slot, row)`, for a slot that its row does not know.
    miss: u32,
}

/// Returns the table, if all calls that leave tickets are through one that suits.
pub(super) fn table_for<'a>(
    module: &CoreModule<'_>,
    targets: &Targets,
    uses: impl Iterator<Item = &'a TableUse>,
) -> Option<u32> {
    let callees = uses.flat_map(|each| &each.callees);
    let mut tables = callees
        .filter(|&&callee| targets.map.fixed_table(callee).is_none())
        .map(|callee| if let Callee::Table { table, .. } = *callee { Some(table) } else { None });
    let table = tables.next()??;
    let suits =
        !module.table_types[table as usize].table64 && !targets.written_tables.contains(&table);
    (suits && tables.all(|other| other == Some(table))).then_some(table)
}

impl Forecasts {
    pub fn append(
        additions: &mut Additions<'_>,
        memory: u32,
        table: u32,
        pending: u32,
        reference: u32,
    ) -> Self {
        const SLOT: u32 = 0;
        const ROW: u32 = 1;
        let slot = additions.variable(ValType::I32);
        let mut body = Function::new([]);
        let code = &mut body.instructions();
        // A probe must not trap.
        code.local_get(SLOT).table_size(table).i32_lt_u().if_(BlockType::Empty);
        code.local_get(SLOT).table_get(table).global_set(reference).end();
        code.local_get(SLOT).global_set(slot);
        code.local_get(ROW).i64_extend_i32_u().i64_const(32).i64_shl();
        code.i64_const(NO_KEY.into()).i64_or().global_set(pending).end();
        Self { memory, table, reference, slot, miss: additions.function(&[I32, I32], &[], &body) }
    }

    /// Leaves a forecast for the slot on the stack, at the site whose `ways` rows begin at cell `site`.
    pub fn leave(self, writer: &mut Writer<'_>, at: usize, pending: u32, site: u32, ways: u32) {
        let ([slot, row], key_cell) = (writer.words, cell_in(self.memory, 0));
        writer.editor.insert(at, |code| {
            slot.tee(code);
            slot.get(code);
            code.i32_const((ways - 1).cast_signed()).i32_and().i32_const(ROW_SIZE_LOG2).i32_shl();
            row.tee(code.i32_const((site << CELL_SIZE_LOG2).cast_signed()).i32_add());
            slot.get(code.i64_load32_u(self.known_slot()));
            code.i64_extend_i32_u().i64_const(1).i64_add().i64_eq();
        });
        writer.editor.insert_hinted_if(at, true);
        writer.editor.insert(at, |code| {
            // The slot is read now, since foreign code may have been put there, which changes it again.
            slot.get(code);
            code.table_get(self.table).global_set(self.reference);
            row.get(code);
            row.get(code.i64_extend_i32_u().i64_const(32).i64_shl());
            code.i64_load32_u(MemArg { align: 2, ..key_cell }).i64_or().global_set(pending);
            slot.get(code.else_());
            row.get(code);
            code.call(self.miss).end();
        });
    }

    /// Takes a forecast, or a miss, in the function with this `key`.
    pub fn take(self, writer: &mut Writer<'_>, at: usize, arrival: Arrival, key: u32) {
        let ([word, _], count) = (writer.words, cell_in(self.memory, 1));
        writer.editor.insert(at, |code| {
            word.tee(code.global_get(arrival.pending).i32_wrap_i64());
            word.get(code.if_(BlockType::Empty));
            code.i32_const(key.cast_signed()).i32_eq();
        });
        writer.editor.insert_hinted_if(at, true);
        writer.editor.insert(at, |code| {
            word.tee(code.global_get(arrival.pending).i64_const(32).i64_shr_u().i32_wrap_i64());
            word.get(code);
            code.i64_load(count).i64_const(1).i64_add().i64_store(count);
            code.i64_const(0).global_set(arrival.pending);
            code.else_().i32_const(key.cast_signed()).call(arrival.helper).end().end();
        });
    }

    /// For a callee that did not fulfil the forecast in the local `ticket`: puts the number of the
    /// row's first cell into the local `row`, and makes the ticket an ordinary one for the slot.
    pub fn write_reopening(self, code: &mut InstructionSink<'_>, ticket: u32, row: u32) {
        code.local_get(ticket).i64_const(32).i64_shr_u().i32_wrap_i64().local_set(row);
        code.global_get(self.slot);
        code.local_get(row).i32_load(self.known_slot()).i32_const(1).i32_sub();
        code.local_get(ticket).i32_wrap_i64().i32_const(NO_KEY.cast_signed()).i32_eq().select();
        code.i64_extend_i32_u().i64_const(32).i64_shl().local_set(ticket);
        code.local_get(row).i32_const(CELL_SIZE_LOG2).i32_shr_u().local_set(row);
    }

    /// The high half of a row's key: 1 more than the slot, or zero.
    fn known_slot(self) -> MemArg {
        MemArg { offset: 4, align: 2, memory_index: self.memory }
    }
}
