//! The helper that an allocator calls as it returns, and what the helpers behind it share.

use super::{blocks, history};
use crate::emit::Term::{Address, Cell, Constant, Field as In, Local};
use crate::emit::{Additions, CELL_SIZE_LOG2, Helper, Records, Term};
use wasm_encoder::{Function, InstructionSink};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::allocations::Blocks;
use wasm_tally_plan::parts::paths::{
    Field, HEAP_RECORD, Header, HeapField, HeapState, INVITED, Paths, SIZE_CLASSES, state,
};
use wasmparser::MemoryType;
use wasmparser::ValType::{I32, I64};

pub(super) const ONE: Term = Constant(1);
pub(super) const ZERO: Term = Constant(0);

/// The helpers that probes call.
#[derive(Clone, Copy, Default)]
pub(super) struct HeapHelpers {
    /// `(caller, record, old address, new address, size, pages at the allocator's entry)`
    pub note: u32,
    /// `(result, record) -> result`, after a `memory.grow` of the first memory.
    pub after_grow: u32,
}

/// Where the heap's cells are.
pub(super) struct Heap<'a> {
    pub records: Records,
    pub paths: &'a Placed<Paths>,
    /// The one that the allocator hands out.
    pub memory: Option<MemoryType>,
}

impl Heap<'_> {
    /// Live blocks are followed if there is a `table` for them.
    pub fn append(
        &self,
        additions: &mut Additions<'_>,
        table: Option<&Placed<Blocks>>,
    ) -> HeapHelpers {
        let log = history::append(additions, self);
        let tracking = table.map(|table| blocks::append(additions, self, table));
        let make = additions.function(&[I32], &[I32], &self.make_record());
        let note = self.note(make, log, tracking);
        HeapHelpers {
            note: additions.function(&[I32, I32, I64, I64, I64, I64], &[], &note),
            after_grow: log.after_grow,
        }
    }

    pub fn state(&self, cell: HeapState) -> Term {
        Cell(self.paths.state(cell))
    }

    pub fn header(&self, cell: Header) -> Term {
        Cell(self.paths.header(cell))
    }

    fn note(&self, make: u32, log: history::Log, tracking: Option<blocks::Tracking>) -> Function {
        let [caller, record, heap, class] = [0, 1, 6, 7];
        let [old, new, size, pages, released] = [2, 3, 4, 5, 8].map(Local);
        let clock = self.state(HeapState::Clock);
        Helper::body(self.records, [2, 1], |h| {
            h.code.local_get(caller).i32_const(INVITED.cast_signed()).i32_and();
            h.then(|h| {
                let code = h.code.local_get(caller).i32_const(!self.paths.flags().cast_signed());
                code.i32_and().local_set(caller);
                self.records.get_high(code, caller, Field::Target as u32);
                code.i32_const(state::IN_ALLOCATOR).i32_and().br_if(1);
            });
            h.set(released, Constant(blocks::UNKNOWN));
            if let Some(blocks::Tracking { release, .. }) = tracking {
                // A `realloc` that fails leaves its block alone.
                h.push([new, ZERO]).i64_ne();
                h.push([size]).i64_eqz().i32_or();
                h.push([old, ZERO]).i64_ne().i32_and();
                h.then(|h| h.compute(released, [old], |code| _ = code.call(release)));
            }
            h.push([new]).i64_eqz().br_if(0);

            h.add(clock, ONE);
            h.add(In(record, Field::Allocations as u32), ONE);
            h.add(In(record, Field::Allocated as u32), size);
            self.records.get_low(&mut h.code, record, Field::Heap as u32).local_tee(heap).i32_eqz();
            h.then(|h| _ = h.code.local_get(record).call(make).local_set(heap));
            self.count_size(h, [heap, class], size);
            h.push([old, ZERO]).i64_ne();
            h.then(|h| Self::count_reallocation(h, heap, [old, new, size, released]));
            if let Some(blocks::Tracking { track, .. }) = tracking {
                h.push([new, size]).local_get(record).local_get(heap);
                h.push([old, ZERO]).i64_ne().call(track);
            }

            push_pages(&mut h.code, self.memory);
            h.push([self.state(HeapState::Pages)]).i64_ne();
            h.then(|h| _ = h.push([pages]).local_get(record).call(log.note_growth));
            h.push([clock, self.state(HeapState::NextPoint)]).i64_gt_u();
            h.then(|h| _ = h.code.call(log.add_point));
        })
    }

    fn count_size(&self, h: &mut Helper<'_>, [heap, class]: [u32; 2], size: Term) {
        const LAST: i32 = SIZE_CLASSES as i32 - 1;
        let code = h.push([Constant(61), size, size, ZERO]).i64_ne().i64_extend_i32_u().i64_sub();
        code.i64_const(15).i64_or().i64_clz().i64_sub().i32_wrap_i64().i32_const(1).i32_shr_u();
        code.local_tee(class).i32_const(LAST).local_get(class).i32_const(LAST).i32_lt_u().select();
        code.i32_const(CELL_SIZE_LOG2).i32_shl().local_get(heap).i32_add().local_set(class);
        h.add(In(class, self.paths.first_size_class()), ONE);
    }

    fn count_reallocation(h: &mut Helper<'_>, heap: u32, [old, new, size, released]: [Term; 4]) {
        h.add(In(heap, HeapField::Reallocations as u32), ONE);
        h.push([released, Constant(blocks::UNKNOWN)]).i64_ne();
        h.then(|h| {
            let chains = In(heap, HeapField::Chains as u32);
            h.compute(chains, [chains, ONE, released, ONE], |code| {
                _ = code.i64_and().i64_sub().i64_add()
            });
            h.push([old, new]).i64_eq().br_if(0);
            h.compute(released, [released, ONE], |code| _ = code.i64_shr_u());
            let moved = In(heap, HeapField::Moved as u32);
            h.compute(moved, [moved, released, size, released, size], |code| {
                code.i64_lt_u().select().i64_add();
            });
        });
    }

    /// `(record) -> its new heap record`
    fn make_record(&self) -> Function {
        let [record, heap] = [0, 1];
        let [count, shared] =
            [HeapState::Records, HeapState::SharedRecord].map(|each| self.state(each));
        let take = |h: &mut Helper<'_>, owner: Term| {
            let (first, used) = (self.paths.first_record(), self.paths.header(Header::Used));
            self.records.take(&mut h.code, heap, first, used, 2 * self.paths.record_size());
            let operands = [owner, Constant(HEAP_RECORD.cast_signed())];
            h.compute(In(heap, HeapField::Owner as u32), operands, |code| _ = code.i64_or());
        };
        Helper::body(self.records, [1, 0], |h| {
            h.push([count, Constant(self.paths.heap_records().into())]).i64_lt_u();
            h.then_else(
                |h| {
                    h.add(count, ONE);
                    take(h, Address(record));
                },
                |h| {
                    h.push([shared]).i32_wrap_i64().local_tee(heap).br_if(0);
                    take(h, ZERO);
                    h.set(shared, Address(heap));
                },
            );
            h.set(In(record, Field::Heap as u32), Address(heap));
            h.code.local_get(heap);
        })
    }
}

/// Pushes the pages of the first `memory`, as an `i64`.
pub(super) fn push_pages(code: &mut InstructionSink<'_>, memory: Option<MemoryType>) {
    match memory {
        None => code.i64_const(0),
        Some(MemoryType { memory64: true, .. }) => code.memory_size(0),
        Some(_) => code.memory_size(0).i64_extend_i32_u(),
    };
}
