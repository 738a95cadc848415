//! Lets a callee record itself at the site that left a ticket for it.

use super::forecast::Forecasts;
use super::record::{self, KEY, KNOWN_SLOT, ROW, SITE, write_record, write_row_of_key};
use crate::emit::{Additions, Cells};
use wasm_encoder::{BlockType, Function, InstructionSink, ValType};
use wasm_tally_plan::exports::{SAME_FOR_GOOD, SAME_HOOK};
use wasm_tally_plan::parts::values::Values;
use wasm_tally_plan::{Layout, Placed};
use wasmparser::FuncType;
use wasmparser::ValType::I32;

const TICKET: u32 = record::FIRST_FREE_LOCAL;
const CLAIM: u32 = TICKET + 1;
const CONFIRMATION: u32 = TICKET + 2;
const ANSWER: u32 = TICKET + 3;

/// How callees record themselves.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// The global that holds the caller's [`Ticket`].
    pub pending: u32,
    /// The global that holds the reference that was called, if callees must be confirmed.
    pub reference: Option<u32>,
    /// The helper that a callee calls with its key.
    pub helper: u32,
    /// If there are these, they take the place of tickets.
    pub forecasts: Option<Forecasts>,
}

/// What a caller leaves in the pending global: this in the low half, and the slot in the high.
pub(super) struct Ticket {
    pub site: u32,
    /// The table that is called through; `None` for a reference.
    pub table: Option<u32>,
    /// Whether the callee must be confirmed every time, rather than once for its slot.
    pub is_volatile: bool,
}

impl Ticket {
    const SITE_BITS: u32 = 24;
    const SITE_MASK: i64 = (1 << Self::SITE_BITS) - 1;
    const NO_TABLE: u32 = 0x7f;
    const VOLATILE: u32 = 1 << 31;

    /// Returns the low half, which is never zero.
    pub fn encode(&self) -> i64 {
        let volatile = if self.is_volatile { Self::VOLATILE } else { 0 };
        (volatile | self.table.unwrap_or(Self::NO_TABLE) << Self::SITE_BITS | (self.site + 1))
            .into()
    }
}

/// What it takes to check that the call reached this callee, and not foreign code that called back.
pub(super) struct Confirmation {
    pub hooks: Option<u32>,
    /// The global in which the caller leaves what it calls.
    pub reference: u32,
    pub first_exported_key: u32,
    pub forecasts: Option<Forecasts>,
}

impl Confirmation {
    /// Writes code that returns from the function unless the callee is the call's target.
    fn write(
        &self,
        code: &mut InstructionSink<'_>,
        cells: Cells,
        layout: &Placed<Values>,
        hook_type: u32,
    ) {
        let Some(hooks) = self.hooks else { return cells.add(code, Layout::UNCONFIRMED, 1) };
        // The inner block is left if the claim is remembered, and the outer one if it cannot be.
        code.block(BlockType::Empty).block(BlockType::Empty);

        // The claim is "this slot of this table holds this callee".
        code.local_get(TICKET)
            .i64_const(!Ticket::SITE_MASK)
            .i64_and()
            .local_get(KEY)
            .i64_extend_i32_u()
            .i64_or()
            .local_set(CLAIM);
        code.local_get(TICKET).i64_const(32).i64_shr_u().i32_wrap_i64();
        code.local_get(KEY).i32_add().i32_const((layout.confirmations - 1).cast_signed()).i32_and();
        code.i32_const(layout.confirmation_cell().cast_signed()).i32_add().local_set(CONFIRMATION);
        cells.load(code, CONFIRMATION, 0);
        code.local_get(CLAIM).i64_eq().br_if(0);

        code.i32_const(SAME_HOOK.cast_signed())
            .table_get(hooks)
            .ref_is_null()
            .if_(BlockType::Empty);
        cells.add(code, Layout::UNCONFIRMED, 1);
        code.br(2).end();

        code.global_get(self.reference).local_get(KEY).table_get(hooks);
        code.i32_const(SAME_HOOK.cast_signed()).call_indirect(hooks, hook_type);
        code.local_tee(ANSWER).i32_eqz().br_if(2);
        code.local_get(ANSWER).i32_const(SAME_FOR_GOOD).i32_ne().br_if(1);

        // The host can call an export at any time, so a claim about one is never remembered.
        code.local_get(KEY).i32_const(self.first_exported_key.cast_signed()).i32_ge_u().br_if(1);
        code.local_get(TICKET)
            .i32_wrap_i64()
            .i32_const(Ticket::VOLATILE.cast_signed())
            .i32_and()
            .br_if(1);
        cells.store(code, CONFIRMATION, 0, |code| _ = code.local_get(CLAIM));
        code.end();
        if self.forecasts.is_some() {
            code.local_get(TICKET).i64_const(1 << 32).i64_add().local_set(KNOWN_SLOT);
        }
        code.end();
    }
}

/// Adds `arrive(key)`, which a callee calls if there is a ticket.
pub(super) fn append(
    additions: &mut Additions<'_>,
    cells: Cells,
    layout: &Placed<Values>,
    pending: u32,
    confirmation: Option<Confirmation>,
) -> u32 {
    let locals = [(1, ValType::I32)]
        .into_iter()
        .chain(record::LOCALS)
        .chain([(2, ValType::I64), (2, ValType::I32)]);
    let mut body = Function::new(locals.collect::<Vec<_>>());
    let code = &mut body.instructions();
    code.global_get(pending).local_set(TICKET).i64_const(0).global_set(pending);
    let forecasts = confirmation.as_ref().and_then(|confirmation| confirmation.forecasts);
    forecasts.inspect(|forecasts| forecasts.write_reopening(code, TICKET, ROW));
    if let Some(confirmation) = confirmation {
        let funcref = wasmparser::ValType::FUNCREF;
        confirmation.write(
            code,
            cells,
            layout,
            additions.signature(&FuncType::new([funcref, funcref], [I32])),
        );
    }
    if forecasts.is_none() {
        code.local_get(TICKET)
            .i64_const(Ticket::SITE_MASK)
            .i64_and()
            .i32_wrap_i64()
            .i32_const(1)
            .i32_sub();
        code.i32_const((layout.ways * 2).cast_signed())
            .i32_mul()
            .i32_const(layout.site_cell(0).cast_signed())
            .i32_add()
            .local_set(SITE);
        write_row_of_key(code, layout);
    }
    write_record(code, cells, layout);
    additions.function(&[I32], &[], &body)
}
