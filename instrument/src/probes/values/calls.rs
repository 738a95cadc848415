//! The probes of value counters, at indirect calls and in their callees.

use super::arrive::{Arrival, Ticket};
use super::record::ROW_SIZE_LOG2;
use super::targets::Targets;
use crate::emit::{Cells, Variable, cell_in};
use crate::exposure::Exposure;
use crate::probes::contract::{FunctionProbe, Writer};
use std::collections::BTreeMap;
use wasm_encoder::{BlockType, MemArg};
use wasm_tally_module::{Callee, CoreModule};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::values::Values;

/// The value probes of one function.
pub(super) struct Calls<'a> {
    pub module: &'a CoreModule<'a>,
    pub targets: &'a Targets,
    pub layout: &'a Placed<Values>,
    /// The helper that records a slot which missed its row.
    pub record: u32,
    pub arrival: Option<Arrival>,
    /// What the function records itself by, if it can be called indirectly.
    pub key: Option<u32>,
    /// By type, the local in which a `call_ref` keeps its reference for the callee to confirm.
    pub references: BTreeMap<u32, u32>,
    /// The next site.
    pub site: u32,
}

impl FunctionProbe for Calls<'_> {
    /// Takes any ticket that was left for the function.
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        let Some((arrival, key)) = self.arrival.zip(self.key) else { return };
        match arrival.forecasts {
            Some(forecasts) => forecasts.take(writer, at, arrival, key),
            None => writer.editor.insert(at, |code| {
                code.global_get(arrival.pending).i32_wrap_i64().if_(BlockType::Empty);
                code.i32_const(key.cast_signed()).call(arrival.helper).end();
            }),
        }
    }

    fn before_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee, is_tail: bool) {
        if matches!(callee, Callee::Direct(_)) {
            return;
        }
        match self.arrival_for(callee) {
            None => self.record_slot(writer, at),
            Some(Arrival { forecasts: Some(forecasts), pending, .. }) => {
                forecasts.leave(
                    writer,
                    at,
                    pending,
                    self.layout.site_cell(self.site),
                    self.layout.ways,
                );
            }
            Some(arrival) => self.leave_ticket(writer, at, callee, arrival, is_tail),
        }
        self.site += 1;
    }

    /// A foreign callee does not take the ticket.
    fn after_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee) {
        if let Some(arrival) = self.arrival_for(callee)
            && self.targets.exposure != Exposure::Closed
        {
            writer.editor.insert(at, |code| _ = code.i64_const(0).global_set(arrival.pending));
        }
    }
}

impl Calls<'_> {
    /// Returns how `callee` records itself, unless its caller knows which function it is.
    fn arrival_for(&self, callee: Callee) -> Option<Arrival> {
        let is_known =
            matches!(callee, Callee::Direct(_)) || self.targets.map.fixed_table(callee).is_some();
        self.arrival.filter(|_| !is_known)
    }

    /// Counts the slot on the stack: inline if its row already holds it, and otherwise by a call.
    fn record_slot(&self, writer: &mut Writer<'_>, at: usize) {
        let (layout, cells) = (self.layout, writer.incrementer.cells);
        let (site, [slot, row]) = (layout.site_cell(self.site), writer.words);
        writer.editor.insert(at, |code| {
            slot.tee(code);
            slot.get(code);
            if let Cells::Memory { memory } = cells {
                code.i32_const((layout.ways - 1).cast_signed())
                    .i32_and()
                    .i32_const(ROW_SIZE_LOG2)
                    .i32_shl();
                row.tee(code);
                slot.get(code.i32_load(MemArg { align: 2, ..cell_in(memory, site) }));
            } else {
                cells.get(code, site);
                code.i32_wrap_i64();
            }
            code.i32_eq();
        });
        writer.editor.insert_hinted_if(at, true);
        writer.editor.insert(at, |code| {
            if let Cells::Memory { memory } = cells {
                let count = cell_in(memory, site + 1);
                row.get(code);
                row.get(code);
                code.i64_load(count).i64_const(1).i64_add().i64_store(count);
            } else {
                cells.add(code, site + 1, 1);
            }
            slot.get(code.else_());
            code.i32_const(site.cast_signed()).call(self.record).end();
        });
    }

    fn leave_ticket(
        &self,
        writer: &mut Writer<'_>,
        at: usize,
        callee: Callee,
        arrival: Arrival,
        is_tail: bool,
    ) {
        let Self { module, targets, site, .. } = *self;
        let (pending, [word, _]) = (arrival.pending, writer.words);
        writer.editor.insert(at, |code| {
            match (callee, arrival.reference) {
                (Callee::Table { table, .. }, Some(reference)) => {
                    let is_64 = module.table_types[table as usize].table64;
                    // The pending global is about to be set anyway, and has the right type.
                    let slot = if is_64 { Variable::Global(pending) } else { word };
                    // The slot is read now, since the callee may change it. A probe must not trap.
                    slot.tee(code);
                    slot.get(code);
                    code.table_size(table);
                    slot.get(
                        if is_64 { code.i64_lt_u() } else { code.i32_lt_u() }.if_(BlockType::Empty),
                    );
                    slot.get(code.table_get(table).global_set(reference).end());
                    (!is_64).then(|| code.i64_extend_i32_u());
                    let ticket = Ticket {
                        site,
                        table: Some(table),
                        is_volatile: targets.written_tables.contains(&table),
                    };
                    code.i64_const(32).i64_shl().i64_const(ticket.encode()).i64_or();
                }
                (Callee::Reference { ty }, Some(reference)) => {
                    code.local_tee(self.references[&ty])
                        .local_get(self.references[&ty])
                        .global_set(reference);
                    // With no slot to go by, a callee is confirmed once for each site.
                    let ticket = Ticket {
                        site,
                        table: None,
                        is_volatile: is_tail || targets.exposure == Exposure::Open,
                    };
                    code.i64_const(i64::from(site) << 32 | ticket.encode());
                }
                _ => _ = code.i64_const(Ticket { site, table: None, is_volatile: false }.encode()),
            }
            code.global_set(pending);
        });
    }
}
