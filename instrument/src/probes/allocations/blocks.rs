//! The helpers that remember which path each live block is charged to.

use super::heap::{Heap, ONE, ZERO};
use super::live::{Change, change_live, note_peaks};
use crate::emit::Term::{Address, Constant, Field as In, Local};
use crate::emit::{Additions, CELL_SIZE_LOG2, Helper, Term};
use wasm_encoder::{ExportKind, Function, ValType};
use wasm_tally_plan::parts::allocations::{Block, Blocks};
use wasm_tally_plan::parts::paths::{Field, Header, HeapField, HeapState};
use wasm_tally_plan::{Placed, exports};
use wasmparser::FuncType;
use wasmparser::ValType::{F64, I32, I64};

const NEXT: u32 = Block::Next as u32;
/// Allocators align their blocks to this or to half of it, so neighbours get neighbouring buckets.
const GRAIN_LOG2: i64 = 4;
/// The first parameter of each helper.
const ADDRESS: Term = Local(0);
/// What `release` returns for a block that is not in the table.
pub(super) const UNKNOWN: i64 = -1;
/// The heap has holes worth explaining if it is this much larger than its peak and a half.
const LEAST_HOLES: i64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) struct Tracking {
    /// `(address) -> twice its size, plus 1 if realloc made it`
    pub release: u32,
    /// `(address, size, record, heap record, whether realloc made it)`
    pub track: u32,
}

struct Table<'a> {
    heap: &'a Heap<'a>,
    part: &'a Placed<Blocks>,
    /// The `i32` global that the host puts its caller in.
    caller: u32,
    /// The table of the host's clock, and its type.
    clock: Option<(u32, u32)>,
}

pub(super) fn append(
    additions: &mut Additions<'_>,
    heap: &Heap<'_>,
    part: &Placed<Blocks>,
) -> Tracking {
    let clock = part.is_shared.then(|| additions.add_clock()).flatten();
    let clock = clock.map(|table| (table, additions.signature(&FuncType::new([], [F64]))));
    let table = Table { heap, part, caller: additions.variable(ValType::I32), clock };
    table.export(additions);
    let recycle = additions.function(&[], &[], &table.recycle());
    let take = additions.function(&[I64, I32], &[I32], &table.take(recycle));
    let raise_end = additions.function(&[I64, I64], &[], &table.raise_end(recycle));
    Tracking {
        release: additions.function(&[I64], &[I64], &table.release(take)),
        track: additions.function(&[I64, I64, I32, I32, I32], &[], &table.track(take, raise_end)),
    }
}

impl Table<'_> {
    fn export(&self, additions: &mut Additions<'_>) {
        let mut export = |name, params: &[_], results: &[_], write: &dyn Fn(&mut Helper<'_>)| {
            let body = Helper::body(self.heap.records, [0, 0], write);
            let function = additions.function(params, results, &body);
            additions.export(name, ExportKind::Func, function);
        };
        let saved = self.heap.paths.header(Header::SavedBlocks).cast_signed();
        export(exports::BLOCKS, &[], &[I32], &|h| _ = h.code.i32_const(saved));
        export(exports::CLEAR_HIGH, &[], &[], &|h| h.set(self.heap.state(HeapState::High), ZERO));
        export(exports::SET_CALLER, &[I32], &[], &|h| {
            _ = h.code.local_get(0).global_set(self.caller)
        });
    }

    fn release(&self, take: u32) -> Function {
        let [bucket, previous, block, record, heap, scratch] = [1, 2, 3, 4, 5, 6];
        let [size, now, live, result] = [7, 8, 9, 10].map(Local);
        let (state, balance) = (|cell| self.heap.state(cell), In(block, Block::Balance as u32));
        Helper::body(self.heap.records, [6, 4], |h| {
            self.find(h, [bucket, previous, block]);
            h.set(result, Constant(UNKNOWN));
            h.code.local_get(block).i32_eqz();
            h.then(|h| {
                if self.part.is_shared {
                    h.add(state(HeapState::Handovers), ONE);
                    h.push([ADDRESS]).local_get(bucket).call(take).local_tee(block);
                    h.then(|h| h.subtract(balance, ONE));
                }
                h.push([result]).return_();
            });
            let uncharge = |h: &mut Helper<'_>| {
                h.compute(now, [state(HeapState::Clock), ONE], |code| _ = code.i64_add());
                self.uncharge(h, Change { block, record, heap, scratch, size, now, live });
                let temporary = In(heap, HeapField::Temporary as u32);
                let operands = [temporary, In(block, Block::Birth as u32), state(HeapState::Clock)];
                h.compute(temporary, operands, |code| {
                    _ = code.i64_eq().i64_extend_i32_u().i64_add()
                });
                h.compute(
                    result,
                    [size, size, In(block, Block::Record as u32), Constant(32)],
                    |code| {
                        code.i64_shr_u().i64_const(1).i64_and().i64_add().i64_add();
                    },
                );
            };
            if self.part.is_shared {
                h.push([In(block, Block::Record as u32)]).i64_eqz();
                h.then_else(|h| h.add(state(HeapState::Handovers), ONE), uncharge);
                h.set(In(block, Block::Record as u32), ZERO);
                h.subtract(balance, ONE);
                h.push([result, balance, ZERO]).i64_ne().br_if(0).drop();
            } else {
                uncharge(h);
            }

            h.set(In(previous, NEXT), In(block, NEXT));
            let put_on = |h: &mut Helper<'_>, list| {
                h.set(In(block, NEXT), state(list));
                h.set(state(list), Address(block));
            };
            h.push([In(block, Block::Birth as u32), state(HeapState::KeptUntil)]).i64_gt_u();
            h.then_else(
                |h| put_on(h, HeapState::FreeBlock),
                |h| {
                    h.push([state(HeapState::FirstKept)]).i64_eqz();
                    h.then(|h| h.set(state(HeapState::LastKept), Address(block)));
                    put_on(h, HeapState::FirstKept);
                },
            );
            h.push([result]);
        })
    }

    fn track(&self, take: u32, raise_end: u32) -> Function {
        let [record, heap, is_resized, bucket, previous, block] = [2, 3, 4, 5, 6, 7];
        let [old_record, old_heap, scratch] = [8, 9, 10];
        let [size, old_size, now, live] = [1, 11, 12, 13].map(Local);
        let state = |cell| self.heap.state(cell);
        Helper::body(self.heap.records, [6, 3], |h| {
            // Empty blocks may all have one address. Between threads, each free must have its allocation.
            if !self.part.is_shared {
                h.push([size]).i64_eqz().br_if(0);
            }
            h.set(now, state(HeapState::Clock));
            let change = Change { block, record, heap, scratch, size, now, live };
            self.find(h, [bucket, previous, block]);
            h.code.local_get(block);
            h.then_else(
                |h| {
                    h.push([In(block, Block::Record as u32)]).i64_eqz().br_if(0);
                    let unseen = match self.part.is_shared {
                        true => state(HeapState::Handovers),
                        false => self.heap.header(Header::MissedFrees),
                    };
                    h.add(unseen, ONE);
                    self.uncharge(
                        h,
                        Change { record: old_record, heap: old_heap, size: old_size, ..change },
                    );
                },
                |h| {
                    _ = h
                        .push([ADDRESS])
                        .local_get(bucket)
                        .call(take)
                        .local_tee(block)
                        .i32_eqz()
                        .br_if(1)
                },
            );
            h.set(In(block, Block::Size as u32), size);
            h.set(In(block, Block::Birth as u32), now);
            h.compute(In(block, Block::Record as u32), [Address(record)], |code| {
                code.global_get(self.caller).i32_const(1).i32_shl().local_get(is_resized).i32_or();
                code.i64_extend_i32_u().i64_const(32).i64_shl().i64_or();
            });
            change_live(h, self.heap, change, Helper::add);
            note_peaks(h, self.heap, change);
            if self.part.is_shared {
                h.add(In(block, Block::Balance as u32), ONE);
                self.stamp(h, block);
            } else {
                h.push([ADDRESS, size]).i64_add();
                h.push([state(HeapState::End)]).i64_gt_u();
                h.then(|h| _ = h.push([ADDRESS, size]).call(raise_end));
            }
        })
    }

    fn uncharge(&self, h: &mut Helper<'_>, change: Change) {
        let Change { block, record, heap, size, .. } = change;
        h.set(Address(record), In(block, Block::Record as u32));
        h.set(Address(heap), In(record, Field::Heap as u32));
        h.set(size, In(block, Block::Size as u32));
        change_live(h, self.heap, change, Helper::subtract);
    }

    fn stamp(&self, h: &mut Helper<'_>, block: u32) {
        let Some((table, ty)) = self.clock else { return };
        let slot = exports::CLOCK_HOOK.cast_signed();
        h.code.i32_const(slot).table_get(table).ref_is_null().br_if(0);
        h.compute(In(block, Block::Time as u32), [], |code| {
            code.i32_const(slot).call_indirect(table, ty).i64_reinterpret_f64();
        });
    }

    /// `(address, bucket) -> a new entry in it, or 0`
    fn take(&self, recycle: u32) -> Function {
        let [bucket, block] = [1, 2];
        let (free, used) = (self.heap.state(HeapState::FreeBlock), Header::BlocksUsed);
        let room = Constant(self.part.entry_cells().cast_signed());
        Helper::body(self.heap.records, [1, 0], |h| {
            h.push([free]).i64_eqz();
            h.push([self.heap.header(used), room]).i64_eq().i32_and();
            h.then(|h| {
                // Live blocks matter more than the ones that only explain the holes.
                h.code.call(recycle);
                h.push([free, ZERO]).i64_ne().br_if(0);
                h.add(self.heap.header(Header::Untracked), ONE);
                h.code.i32_const(0).return_();
            });
            h.push([free]).i32_wrap_i64().local_tee(block);
            h.then_else(
                |h| h.set(free, In(block, NEXT)),
                |h| {
                    let (first, used) = (self.part.first_entry(), self.heap.paths.header(used));
                    self.heap.records.take(&mut h.code, block, first, used, self.part.entry_size());
                },
            );
            h.set(In(block, NEXT), In(bucket, NEXT));
            h.set(In(bucket, NEXT), Address(block));
            h.set(In(block, Block::Address as u32), ADDRESS);
            if self.part.is_shared {
                self.ask_to_save(h);
            }
            h.code.local_get(block);
        })
    }

    /// `(address, size)` of the highest block so far. The blocks that are live now are what made the heap
    /// this large, so if it has many holes, they keep their entries until it grows again.
    fn raise_end(&self, recycle: u32) -> Function {
        let (size, state) = (Local(1), |cell| self.heap.state(cell));
        let [start, end] = [HeapState::Start, HeapState::End].map(state);
        let [live, peak, used] =
            [Header::Live, Header::Peak, Header::BlocksUsed].map(|cell| self.heap.header(cell));
        Helper::body(self.heap.records, [0, 0], |h| {
            h.push([start]).i64_eqz();
            h.then(|h| h.set(start, ADDRESS));
            h.compute(end, [ADDRESS, size], |code| _ = code.i64_add());
            h.set(state(HeapState::LiveAtEnd), live);
            h.push([state(HeapState::KeptUntil), ZERO]).i64_ne();
            h.then(|h| _ = h.code.call(recycle));
            h.push([end, start]).i64_sub();
            h.push([peak, peak, ONE]).i64_shr_u().i64_add();
            // Each block also has a header, and padding.
            h.push([used, Constant(4)]).i64_mul().i64_add().i64_const(LEAST_HOLES).i64_add();
            h.code.i64_le_u().br_if(0);
            h.set(state(HeapState::KeptUntil), state(HeapState::Clock));
            self.ask_to_save(h);
        })
    }

    /// Frees the entries that are kept.
    fn recycle(&self) -> Function {
        let (last, state) = (0, |cell| self.heap.state(cell));
        let [first, free] = [HeapState::FirstKept, HeapState::FreeBlock].map(state);
        Helper::body(self.heap.records, [1, 0], |h| {
            h.push([state(HeapState::KeptUntil)]).i64_eqz().br_if(0);
            h.set(state(HeapState::KeptUntil), ZERO);
            h.set(self.heap.header(Header::SavedBlocks), ZERO);
            h.push([first]).i64_eqz().br_if(0);
            h.set(Address(last), state(HeapState::LastKept));
            h.set(In(last, NEXT), free);
            h.set(free, first);
            h.set(first, ZERO);
        })
    }

    fn ask_to_save(&self, h: &mut Helper<'_>) {
        h.set(self.heap.header(Header::SavedBlocks), Constant(self.part.first_entry().into()));
    }

    /// Finds the entry of the address, or 0. A bucket's only cell is where an entry has its next one.
    fn find(&self, h: &mut Helper<'_>, [bucket, previous, block]: [u32; 3]) {
        let buckets = self.part.buckets();
        // The higher bits keep blocks that are aligned to pages from sharing a few buckets.
        h.push([ADDRESS, Constant(GRAIN_LOG2)]).i64_shr_u();
        let code = h.push([ADDRESS, Constant(GRAIN_LOG2 + i64::from(buckets.ilog2()))]);
        code.i64_shr_u().i64_add().i32_wrap_i64().i32_const((buckets - 1).cast_signed()).i32_and();
        code.i32_const(self.part.first_cell.cast_signed()).i32_add();
        code.i32_const(CELL_SIZE_LOG2).i32_shl().local_tee(bucket).local_set(block);
        h.repeat(|h| {
            h.code.local_get(block).local_set(previous);
            self.heap
                .records
                .get_low(&mut h.code, previous, NEXT)
                .local_tee(block)
                .i32_eqz()
                .br_if(1);
            h.push([In(block, Block::Address as u32), ADDRESS]).i64_eq().br_if(1);
        });
    }
}
