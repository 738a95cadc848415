//! Keeps each path's live bytes, and what they were at the peak.
//!
//! Nothing is copied at a peak. A path saves its bytes when they are about to change for the first time since.

use super::heap::{Heap, ONE};
use crate::emit::Term::{Address, Constant, Field as In};
use crate::emit::{Helper, Term};
use wasm_tally_plan::parts::allocations::Block;
use wasm_tally_plan::parts::paths::{CALLERS, Field, Header, HeapField, HeapState};

/// The locals that describe a block which comes or goes.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub block: u32,
    pub record: u32,
    pub heap: u32,
    pub scratch: u32,
    pub size: Term,
    /// The clock of this allocation, or of the next.
    pub now: Term,
    /// Another scratch local.
    pub live: Term,
}

/// `apply` adds or subtracts.
pub(super) fn change_live<'a>(
    h: &mut Helper<'a>,
    cells: &Heap<'_>,
    Change { block, record, heap, scratch, size, now, live }: Change,
    apply: fn(&mut Helper<'a>, Term, Term),
) {
    let own = |field: HeapField| In(heap, field as u32);
    // A peak is also a high.
    h.push([own(HeapField::Changed), cells.state(HeapState::HighAt)]).i64_le_u();
    h.then(|h| {
        h.set(own(HeapField::AtHigh), own(HeapField::Live));
        h.push([own(HeapField::Changed), cells.state(HeapState::PeakAt)]).i64_le_u();
        h.then(|h| h.set(own(HeapField::AtPeak), own(HeapField::Live)));
    });
    h.set(own(HeapField::Changed), now);
    apply(h, own(HeapField::Live), size);
    apply(h, In(record, Field::Live as u32), size);
    apply(h, In(record, Field::LiveBlocks as u32), ONE);
    apply(h, cells.header(Header::Live), size);

    h.push([In(block, Block::Record as u32), Constant(33)]).i64_shr_u();
    h.code.i32_wrap_i64().local_tee(scratch);
    h.then(|h| {
        h.compute(live, [size, Address(scratch), Constant(CALLERS.ilog2().into())], |code| {
            code.i64_shr_u().i64_shl();
        });
        h.compute(Address(scratch), [Address(scratch), Constant((CALLERS - 1).into())], |code| {
            code.i64_and();
        });
        h.locate(scratch, Address(scratch), 1);
        apply(h, In(scratch, cells.paths.first_caller()), live);
    });
}

/// Follows an allocation.
pub(super) fn note_peaks(
    h: &mut Helper<'_>,
    cells: &Heap<'_>,
    Change { heap, now, live, .. }: Change,
) {
    let (next, first) = (In(heap, HeapField::Next as u32), cells.state(HeapState::FirstListed));
    h.push([next]).i64_eqz();
    h.then(|h| {
        h.compute(next, [first, ONE], |code| _ = code.i64_or());
        h.set(first, Address(heap));
    });
    h.set(live, cells.header(Header::Live));
    h.raise(cells.state(HeapState::MostSincePoint), live);
    h.push([live, cells.state(HeapState::High)]).i64_gt_u();
    h.then(|h| {
        h.set(cells.state(HeapState::High), live);
        h.set(cells.state(HeapState::HighAt), now);
        h.push([live, cells.header(Header::Peak)]).i64_le_u().br_if(0);
        h.set(cells.header(Header::Peak), live);
        h.set(cells.state(HeapState::PeakAt), now);
    });
}
