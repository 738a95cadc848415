//! The helpers that log the live bytes over the run, and each growth of the memory.

use super::heap::{Heap, ONE, ZERO, push_pages};
use crate::emit::Term::{Address, Constant, Field as In, Local};
use crate::emit::{Additions, CELL_SIZE_LOG2, Helper, Term};
use wasm_encoder::Function;
use wasm_tally_plan::parts::paths::{Growth, Header, HeapField, HeapState, Point};
use wasmparser::ValType::{I32, I64};

const DEFAULT_PAGE_SIZE_LOG2: u32 = 16;

#[derive(Clone, Copy)]
pub(super) struct Log {
    /// `()`
    pub add_point: u32,
    /// `(pages before, record)`, when that path may have grown the memory.
    pub note_growth: u32,
    /// See [`HeapHelpers`](super::heap::HeapHelpers).
    pub after_grow: u32,
}

pub(super) fn append(additions: &mut Additions<'_>, heap: &Heap<'_>) -> Log {
    let is_wide = heap.memory.is_some_and(|memory| memory.memory64);
    let add_growth = additions.function(&[I64, I32], &[], &add_growth(heap));
    // The host may have grown it since it was last looked at.
    let body = Helper::body(heap.records, [0, 0], |h| {
        h.code.local_get(0).i32_const(0).call(add_growth);
        push_pages(&mut h.code, heap.memory);
        h.code.local_get(1).call(add_growth);
    });
    let note_growth = additions.function(&[I64, I32], &[], &body);
    let body = Helper::body(heap.records, [0, 1], |h| {
        h.code.local_get(0).local_get(0);
        (!is_wide).then(|| h.code.i64_extend_i32_s());
        h.code.local_tee(2).i64_const(-1).i64_eq().br_if(0);
        h.code.local_get(2).local_get(1).call(note_growth);
    });
    let pages = if is_wide { I64 } else { I32 };
    Log {
        note_growth,
        after_grow: additions.function(&[pages, I32], &[pages], &body),
        add_point: additions.function(&[], &[], &add_point(heap)),
    }
}

/// `(pages, record)`. The last entry stands for all that there is no room for.
fn add_growth(heap: &Heap<'_>) -> Function {
    let (pages, record, entry, last) = (Local(0), 1, 2, Local(3));
    let [seen, count] = [HeapState::Pages, HeapState::Growths].map(|cell| heap.state(cell));
    let field = |field: Growth| In(entry, heap.paths.first_growth() + field as u32);
    Helper::body(heap.records, [1, 1], |h| {
        h.push([pages, seen]).i64_le_u().br_if(0);
        h.set(seen, pages);
        // The first is the size that it began with, which takes in no other.
        h.push([count, ONE]).i64_gt_u();
        h.then(|h| {
            h.compute(last, [count, ONE], |code| _ = code.i64_sub());
            h.locate(entry, last, Growth::SIZE);
        });
        h.push([count, ONE]).i64_le_u();
        h.push([field(Growth::Record), Address(record)]).i64_ne().i32_or();
        h.then(|h| {
            h.push([count, Constant(heap.paths.growth_room().into())]).i64_eq();
            h.then_else(
                |h| h.set(field(Growth::Record), ZERO),
                |h| {
                    h.locate(entry, count, Growth::SIZE);
                    h.add(count, ONE);
                    h.set(field(Growth::Clock), heap.state(HeapState::Clock));
                    h.set(field(Growth::Record), Address(record));
                },
            );
        });
        h.add(field(Growth::Times), ONE);
        in_bytes(h, heap, field(Growth::Memory), pages);
    })
}

fn add_point(heap: &Heap<'_>) -> Function {
    let [point, previous, record] = [0, 1, 2];
    let [live, owner, spare] = [3, 4, 5].map(Local);
    let (state, own) = (|cell| heap.state(cell), |field: HeapField| In(record, field as u32));
    let (count, last) = (state(HeapState::Points), Constant((Point::ROOM - 1).into()));
    let field = |field: u32| In(point, heap.paths.first_point() + field);
    let heaviest = |rank: u32| [0, 1].map(|cell| field(Point::Heaviest as u32 + 2 * rank + cell));
    Helper::body(heap.records, [3, 3], |h| {
        h.locate(point, count, Point::SIZE);
        h.set(field(Point::Clock as u32), state(HeapState::Clock));
        h.set(field(Point::Live as u32), heap.header(Header::Live));
        h.set(field(Point::Most as u32), state(HeapState::MostSincePoint));
        h.set(state(HeapState::MostSincePoint), ZERO);
        in_bytes(h, heap, field(Point::Memory as u32), state(HeapState::Pages));
        (0..Point::HEAVIEST).flat_map(heaviest).for_each(|cell| h.set(cell, ZERO));

        // The cell of the list's start is where a record has its next one.
        let start = i64::from(heap.paths.state(HeapState::FirstListed)) << CELL_SIZE_LOG2;
        h.set(Address(previous), Constant(start));
        h.repeat(|h| {
            let link = In(previous, HeapField::Next as u32);
            h.push([link, Constant(!1)])
                .i64_and()
                .i32_wrap_i64()
                .local_tee(record)
                .i32_eqz()
                .br_if(1);
            h.set(live, own(HeapField::Live));
            h.push([live]).i64_eqz();
            h.then(|h| {
                h.set(link, own(HeapField::Next));
                for cleared in [HeapField::Next, HeapField::Highest, HeapField::Rises] {
                    h.set(own(cleared), ZERO);
                }
                h.code.br(1);
            });
            let rises = own(HeapField::Rises);
            h.compute(rises, [rises, live, own(HeapField::Highest)], |code| {
                code.i64_gt_u().i64_extend_i32_u();
                heap.records.0.get(code, heap.paths.state(HeapState::Points));
                code.i64_shl().i64_or();
            });
            h.raise(own(HeapField::Highest), live);
            h.push([count, last]).i64_eq();
            h.then(|h| halve_bits(h, rises, spare));

            h.code.local_get(record).local_set(previous);
            h.push([live, heaviest(Point::HEAVIEST - 1)[1]]).i64_le_u().br_if(0);
            h.set(owner, Address(record));
            for cells in (0..Point::HEAVIEST).map(heaviest) {
                h.push([live, cells[1]]).i64_gt_u();
                h.then(|h| {
                    for (cell, local) in cells.into_iter().zip([owner, live]) {
                        h.set(spare, cell);
                        h.set(cell, local);
                        h.set(local, spare);
                    }
                });
            }
        });

        h.push([count, last]).i64_eq();
        h.then_else(|h| thin_points(h, heap, [point, previous]), |h| h.add(count, ONE));
        h.compute(spare, [count, ONE], |code| _ = code.i64_add());
        h.compute(state(HeapState::NextPoint), [spare, state(HeapState::Thinnings)], |code| {
            code.i64_shl().i64_const(1).i64_sub();
        });
    })
}

/// Keeps the later of each two points, and the greater of their maxima.
fn thin_points(h: &mut Helper<'_>, heap: &Heap<'_>, [to, from]: [u32; 2]) {
    let (count, first) = (heap.state(HeapState::Points), heap.paths.first_point());
    h.set(count, ZERO);
    h.repeat(|h| {
        h.locate(to, count, Point::SIZE);
        h.locate(from, count, 2 * Point::SIZE);
        let most = first + Point::Most as u32;
        h.raise(In(from, most + Point::SIZE), In(from, most));
        (first..first + Point::SIZE)
            .for_each(|cell| h.set(In(to, cell), In(from, cell + Point::SIZE)));
        h.add(count, ONE);
        h.push([count, Constant((Point::ROOM / 2).into())]).i64_eq().br_if(1);
    });
    h.add(heap.state(HeapState::Thinnings), ONE);
}

/// Makes one bit of each two, which is set if either is.
fn halve_bits(h: &mut Helper<'_>, bits: Term, spare: Term) {
    const STEPS: [(i64, i64); 6] = [
        (1, 0x5555_5555_5555_5555),
        (1, 0x3333_3333_3333_3333),
        (2, 0x0f0f_0f0f_0f0f_0f0f),
        (4, 0x00ff_00ff_00ff_00ff),
        (8, 0x0000_ffff_0000_ffff),
        (16, 0x0000_0000_ffff_ffff),
    ];
    h.set(spare, bits);
    for (shift, mask) in STEPS {
        h.compute(spare, [spare, spare, Constant(shift)], |code| {
            code.i64_shr_u().i64_or().i64_const(mask).i64_and();
        });
    }
    h.set(bits, spare);
}

fn in_bytes(h: &mut Helper<'_>, heap: &Heap<'_>, into: Term, pages: Term) {
    let size_log2 = heap.memory.and_then(|memory| memory.page_size_log2);
    let size_log2 = Constant(size_log2.unwrap_or(DEFAULT_PAGE_SIZE_LOG2).into());
    h.compute(into, [pages, size_log2], |code| _ = code.i64_shl());
}
