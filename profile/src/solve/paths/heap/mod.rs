//! What the heaps of all instances of one core module come to.

mod describe;
mod history;
mod layout;
mod threads;

pub(crate) use describe::describe;

use super::linked::Instance;
use crate::solve::{ADD, Order};
use crate::{
    BlockCounts, Counts, FrameId, HeapLayout, History, JavaScriptCaller, Metric, PathTable,
    Reading, StackId,
};
use std::collections::BTreeMap;
use threads::SharedBlocks;
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::allocations::Blocks;
use wasm_tally_plan::parts::paths::{Growth, HEAP_RECORD, Header, HeapField, HeapState};

/// Counts wrap, as those of the paths do.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeapSums {
    live: u64,
    peak: u64,
    /// Whether anything had been allocated when a baseline was read, so that the peak may be from before.
    is_peak_stale: bool,
    has_untracked_blocks: bool,
    has_missed_frees: bool,
    blocks: BTreeMap<StackId, BlockCounts>,
    history: Option<History>,
    layout: Option<HeapLayout>,
    shared: SharedBlocks,
    pub callers: BTreeMap<JavaScriptCaller, [u64; 2]>,
}

/// The heap of one instance.
struct InstanceHeap<'a> {
    instance: Instance<'a>,
    reading: &'a Reading,
    /// That of each record, by its number.
    stacks: &'a [Option<StackId>],
    /// Each heap record, with its address and its stack.
    records: Vec<(u32, StackId, &'a [u64])>,
}

pub(crate) fn is_heap_record(record: &[u64]) -> bool {
    record[HeapField::Owner as usize] >> 32 == HEAP_RECORD >> 32
}

/// Returns the live bytes of a heap `record` at a `moment`, for which they are `saved` once they change.
pub(crate) fn live_at(record: &[u64], moment: u64, saved: HeapField) -> u64 {
    let has_changed = record[HeapField::Changed as usize] > moment;
    record[if has_changed { saved } else { HeapField::Live } as usize]
}

impl<'a> InstanceHeap<'a> {
    fn new(
        tree: &mut PathTable,
        (instance, reading): (Instance<'a>, &'a Reading),
        stacks: &'a [Option<StackId>],
    ) -> Self {
        let (mut heap, size) =
            (Self { instance, reading, stacks, records: Vec::new() }, instance.part.record_size());
        let cells = (instance.part.first_record()..).step_by(size as usize);
        for (cell, record) in
            cells.zip(instance.records.windows(2 * size as usize).step_by(size as usize))
        {
            let stack = match record[HeapField::Owner as usize] as u32 {
                _ if !is_heap_record(record) => None,
                0 => Some(tree.child(None, FrameId::Cut.into())),
                owner => heap.stack_at(owner),
            };
            heap.records.extend(stack.map(|stack| (cell * 8, stack, record)));
        }
        heap
    }

    fn stack_at(&self, record: u32) -> Option<StackId> {
        *self.stacks.get(self.instance.part.number_of(record)?)?
    }

    fn header(&self, cell: Header) -> u64 {
        self.reading.cell(self.instance.part.header(cell))
    }

    fn state(&self, cell: HeapState) -> u64 {
        self.reading.cell(self.instance.part.state(cell))
    }

    /// Returns the bytes of the guest's memory, as they were last seen.
    fn memory(&self) -> u64 {
        let part = self.instance.part;
        let last = self.state(HeapState::Growths).clamp(1, part.growth_room().into()) as u32 - 1;
        self.reading.cell(part.first_growth() + last * Growth::SIZE + Growth::Memory as u32)
    }

    /// Returns each entry of the table of blocks with its address, unless the host has not saved them.
    fn entries(&self, table: &Placed<Blocks>) -> Option<Vec<(u32, &'a [u64])>> {
        let (cells, size) = (&self.reading.blocks, table.entry_size() as usize);
        let addresses = (table.first_entry()..).step_by(size).map(|cell| cell * 8);
        cells
            .iter()
            .any(|&cell| cell != 0)
            .then(|| addresses.zip(cells.chunks_exact(size)).collect())
    }
}

impl HeapSums {
    /// Adds an instance whose records have been added to `tree`, where they have these `stacks`.
    pub(super) fn add(
        &mut self,
        tree: &mut PathTable,
        (instance, reading): (Instance<'_>, &Reading),
        stacks: &[Option<StackId>],
        process: u64,
        sign: u64,
    ) {
        let header = |cell| reading.cell(instance.part.header(cell));
        self.live = self.live.wrapping_add(header(Header::Live).wrapping_mul(sign));
        self.is_peak_stale |= sign != ADD && header(Header::Peak) > 0;
        self.has_untracked_blocks |= header(Header::Untracked) > 0;
        self.has_missed_frees |= header(Header::MissedFrees) > 0;
        if !instance.part.has_heap() {
            // A module of plan version 2 knows only the sum, and only for its whole life.
            self.peak = self.peak.max(header(Header::Peak));
            self.is_peak_stale |= reading.is_change();
            return;
        }
        let heap = InstanceHeap::new(tree, (instance, reading), stacks);
        self.add_counts(tree, &heap, sign);
        if sign != ADD {
            return;
        }
        self.add_peak(tree, &heap);
        if reading.is_change() {
            return;
        }
        history::add_rising(tree, &heap);
        self.history = History::higher(history::read(tree, &heap), self.history.as_ref());
        let Some(table) = instance.module.parts.get::<Blocks>() else { return };
        if table.is_shared {
            self.shared.add(&heap, table, process);
        } else if let Some((layout, pinned)) =
            layout::read(tree, &heap, table).filter(|new| Some(new.0) > self.layout)
        {
            self.layout = Some(layout);
            replace(tree, Metric::Pinned, pinned);
        }
    }

    fn add_counts(&mut self, tree: &mut PathTable, heap: &InstanceHeap<'_>, sign: u64) {
        let add = |sum: &mut u64, count: u64| *sum = sum.wrapping_add(count.wrapping_mul(sign));
        for &(_, stack, record) in &heap.records {
            add(&mut tree[stack].own[Metric::Temporary], record[HeapField::Temporary as usize]);
            if heap.reading.is_change() {
                continue;
            }
            let (sums, sizes) =
                (self.blocks.entry(stack).or_default(), heap.instance.part.first_size_class());
            sums.sizes
                .iter_mut()
                .zip(&record[sizes as usize..])
                .for_each(|(sum, &count)| add(sum, count));
            add(&mut sums.reallocations, record[HeapField::Reallocations as usize]);
            add(&mut sums.chains, record[HeapField::Chains as usize]);
            add(&mut sums.moved, record[HeapField::Moved as usize]);
        }
    }

    fn add_peak(&mut self, tree: &mut PathTable, heap: &InstanceHeap<'_>) {
        let moment = heap.state(HeapState::PeakAt);
        let held = Vec::from_iter(heap.records.iter().map(|&(_, stack, record)| {
            match heap.reading.is_change() {
                true => (stack, record[HeapField::AtPeak as usize]),
                false => (stack, live_at(record, moment, HeapField::AtPeak)),
            }
        }));
        let peak = held.iter().fold(0_u64, |sum, each| sum.wrapping_add(each.1));
        if peak.cast_signed() > self.peak.cast_signed() {
            self.peak = peak;
            replace(tree, Metric::Peak, held);
        }
    }

    /// Prepares `tree` for the paths of `other` to be added, and returns the metrics that those must leave out.
    pub(super) fn compare(
        &mut self,
        other: &Self,
        tree: &mut PathTable,
        order: Order,
    ) -> Vec<Metric> {
        let (is_after, mut beaten) = (order == Order::After, Vec::new());
        let peak = other.peak.wrapping_add(if is_after { self.live } else { 0 });
        if other.peak > 0 && peak.cast_signed() > self.peak.cast_signed() {
            self.peak = peak;
            for (_, own) in tree.amounts_mut() {
                own[Metric::Peak] = if is_after { own[Metric::Live] } else { 0 };
            }
        } else {
            beaten.push(Metric::Peak);
        }
        if other.layout > self.layout {
            self.layout = other.layout;
            replace(tree, Metric::Pinned, Vec::new());
        } else {
            beaten.push(Metric::Pinned);
        }
        beaten
    }

    /// Adds the rest of `other`, whose stacks are now at these `places`.
    pub(super) fn add_sums(&mut self, other: &Self, places: &[StackId]) {
        self.live = self.live.wrapping_add(other.live);
        self.is_peak_stale |= other.is_peak_stale;
        self.has_untracked_blocks |= other.has_untracked_blocks;
        self.has_missed_frees |= other.has_missed_frees;
        for (&stack, counts) in &other.blocks {
            self.blocks.entry(places[stack.0 as usize]).or_default().accumulate(counts);
        }
        if other.history.is_some() {
            self.history = History::higher(self.history.take(), other.history.as_ref());
        }
        self.shared.add_sums(&other.shared, places);
        self.callers.accumulate(&other.callers);
    }
}

fn replace(tree: &mut PathTable, metric: Metric, amounts: Vec<(StackId, u64)>) {
    tree.amounts_mut().for_each(|(_, own)| own[metric] = 0);
    for (stack, amount) in amounts {
        tree[stack].own[metric] = tree[stack].own[metric].wrapping_add(amount);
    }
}
