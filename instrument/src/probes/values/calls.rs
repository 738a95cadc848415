//! The probes of value counters, at indirect calls and in their callees.

use super::scratch::Variable;
use super::{Context, Rewriter};
use crate::counters::additions::Arrival;
use crate::counters::cells::{CELL_SIZE_LOG2, Cells, cell_in};
use crate::counters::helpers::Note;
use crate::counters::targets::Exposure;
use std::ops::Range;
use wasm_encoder::{BlockType, MemArg};
use wasm_tally_module::Callee;
use wasm_tally_profile::Kind;

impl Rewriter<'_> {
    /// Probes a call. `returned` is the edge of its return, which a tail call lacks.
    pub(super) fn call(&mut self, callee: Callee, span: &Range<usize>, returned: Option<usize>) {
        let Context { options, targets, support, .. } = self.context;
        if options.kinds.contains(Kind::Value) && !matches!(callee, Callee::Direct(_)) {
            match support.arrival.filter(|_| targets.map.fixed_table(callee).is_none()) {
                None => self.record_slot(span.start),
                Some(arrival) => {
                    self.leave_note(span.start, callee, arrival, returned.is_none());
                    // A foreign callee does not take the note.
                    if returned.is_some() && targets.exposure != Exposure::Closed {
                        self.editor.insert(span.end, |code| {
                            _ = code.i64_const(0).global_set(arrival.pending)
                        });
                    }
                }
            }
            self.site += 1;
        }
        self.count(span.end, returned.and_then(|edge| self.edge_cell(edge)));
    }

    /// Makes the function take any note that was left for it, if it can be called indirectly.
    pub(super) fn record_arrival(&mut self, at: usize) {
        if let (Some(arrival), Some(key)) =
            (self.context.support.arrival, self.context.targets.keys.get(&self.index))
        {
            self.editor.insert(at, |code| {
                code.global_get(arrival.pending).i32_wrap_i64().if_(BlockType::Empty);
                code.i32_const(key.cast_signed()).call(arrival.helper).end();
            });
        }
    }

    /// Counts the slot on the stack: inline if its row already holds it, and otherwise by a call.
    fn record_slot(&mut self, at: usize) {
        const ROW_SIZE_LOG2: i32 = CELL_SIZE_LOG2 + 1;
        let Context { layout, support, .. } = self.context;
        let (site, [slot, row]) = (layout.site_cell(self.site), self.scratch.words);
        self.editor.insert(at, |code| {
            slot.tee(code);
            slot.get(code);
            if let Cells::Memory { memory } = support.cells {
                code.i32_const((layout.ways - 1).cast_signed())
                    .i32_and()
                    .i32_const(ROW_SIZE_LOG2)
                    .i32_shl();
                row.tee(code);
                slot.get(code.i32_load(MemArg { align: 2, ..cell_in(memory, site) }));
            } else {
                support.cells.get(code, site);
                code.i32_wrap_i64();
            }
            code.i32_eq();
        });
        self.editor.insert_hinted_if(at, true);
        self.editor.insert(at, |code| {
            if let Cells::Memory { memory } = support.cells {
                let count = cell_in(memory, site + 1);
                row.get(code);
                row.get(code);
                code.i64_load(count).i64_const(1).i64_add().i64_store(count);
            } else {
                support.cells.add(code, site + 1, 1);
            }
            slot.get(code.else_());
            code.i32_const(site.cast_signed())
                .call(support.record.expect("the module has sites"))
                .end();
        });
    }

    fn leave_note(&mut self, at: usize, callee: Callee, arrival: Arrival, is_tail: bool) {
        let Context { module, targets, .. } = self.context;
        let (site, pending, scratch) = (self.site, arrival.pending, &self.scratch);
        self.editor.insert(at, |code| {
            match (callee, arrival.reference) {
                (Callee::Table { table, .. }, Some(reference)) => {
                    let is_64 = module.table_types[table as usize].table64;
                    // The pending global is about to be set anyway, and has the right type.
                    let slot = if is_64 { Variable::Global(pending) } else { scratch.words[0] };
                    // The slot is read now, since the callee may change it. A probe must not trap.
                    slot.tee(code);
                    slot.get(code);
                    code.table_size(table);
                    slot.get(
                        if is_64 { code.i64_lt_u() } else { code.i32_lt_u() }.if_(BlockType::Empty),
                    );
                    slot.get(code.table_get(table).global_set(reference).end());
                    (!is_64).then(|| code.i64_extend_i32_u());
                    let note = Note {
                        site,
                        table: Some(table),
                        is_volatile: targets.written_tables.contains(&table),
                    };
                    code.i64_const(32).i64_shl().i64_const(note.encode()).i64_or();
                }
                (Callee::Reference { ty }, Some(reference)) => {
                    code.local_tee(scratch.reference(ty))
                        .local_get(scratch.reference(ty))
                        .global_set(reference);
                    // With no slot to go by, a callee is confirmed once for each site.
                    let note = Note {
                        site,
                        table: None,
                        is_volatile: is_tail || targets.exposure == Exposure::Open,
                    };
                    code.i64_const(i64::from(site) << 32 | note.encode());
                }
                _ => _ = code.i64_const(Note { site, table: None, is_volatile: false }.encode()),
            }
            code.global_set(pending);
        });
    }
}
