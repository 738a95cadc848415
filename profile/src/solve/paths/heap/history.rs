//! Reads an instance's log of live bytes and of growths.

use super::InstanceHeap;
use crate::{Counts, FrameId, HeapPoint, History, MemoryGrowth, Metric, PathTable, StackId};
use std::cmp::Reverse;
use std::ops::Range;
use wasm_tally_plan::parts::allocations::Allocations;
use wasm_tally_plan::parts::paths::{Growth, Header, HeapField, HeapState, Point};

/// A path keeps rising if it reaches a new high in each of so many parts of the run, or in all but one.
const PARTS: u64 = 8;
/// A run with fewer points has made so few allocations that nothing can be told.
const LEAST_POINTS: u64 = 32;

/// Gives [`Metric::Rising`] to the paths whose live bytes rose throughout, and are still near their highest.
pub(super) fn add_rising(tree: &mut PathTable, heap: &InstanceHeap<'_>) {
    let points = heap.state(HeapState::Points).min(Point::ROOM.into());
    for &(_, stack, record) in heap.records.iter().filter(|_| points >= LEAST_POINTS) {
        let [live, highest, rises] = [HeapField::Live, HeapField::Highest, HeapField::Rises]
            .map(|field| record[field as usize]);
        let rose_in = |part: &u64| {
            (part * points / PARTS..(part + 1) * points / PARTS)
                .any(|point| rises >> point & 1 == 1)
        };
        if (0..PARTS).filter(rose_in).count() as u64 >= PARTS - 1 && live >= highest - highest / 4 {
            tree[stack].own[Metric::Rising].accumulate(&live);
        }
    }
}

/// Returns nothing if it has neither allocated nor grown its memory.
pub(super) fn read(tree: &PathTable, heap: &InstanceHeap<'_>) -> Option<History> {
    let (part, mut history) = (heap.instance.part, History::default());
    let mut keep = |stack: StackId| {
        let kept = history.stacks.copy(tree, stack);
        history.stacks[kept].own = 1;
        kept
    };
    let mut growths = read_growths(tree, heap);
    // The first is the size that it began with.
    growths.extract_if(..growths.len().min(1), |growth| growth.stack.is_none()).for_each(drop);
    growths.iter_mut().for_each(|growth| growth.stack = growth.stack.map(&mut keep));

    let numbers = 0..heap.state(HeapState::Points).min(Point::ROOM.into()) as u32;
    let mut points = Vec::from_iter(numbers.map(|number| {
        let cell =
            |field: u32| heap.reading.cell(part.first_point() + number * Point::SIZE + field);
        let pairs = (Point::Heaviest as u32..Point::SIZE).step_by(2);
        let heaviest = pairs.filter_map(|pair| {
            let found = heap.records.binary_search_by_key(&(cell(pair) as u32), |each| each.0);
            Some((keep(heap.records[found.ok()?].1), cell(pair + 1)))
        });
        let [allocations, live, most, memory] =
            [Point::Clock, Point::Live, Point::Most, Point::Memory].map(|field| cell(field as u32));
        HeapPoint { allocations, live, most, memory, heaviest: heaviest.collect() }
    }));
    let owners =
        heap.records.iter().map(|&(_, stack, record)| (stack, record[HeapField::Live as usize]));
    let mut owners = Vec::from_iter(owners.filter(|each| each.1 > 0));
    owners.sort_by_key(|each| Reverse(each.1));
    let heaviest =
        owners.into_iter().take(Point::HEAVIEST as usize).map(|(stack, live)| (keep(stack), live));
    let (allocations, live) = (heap.state(HeapState::Clock), heap.header(Header::Live));
    let (most, memory) = (heap.state(HeapState::MostSincePoint).max(live), heap.memory());
    points.push(HeapPoint { allocations, live, most, memory, heaviest: heaviest.collect() });
    (allocations > 0 || !growths.is_empty()).then_some(History { points, growths, ..history })
}

/// Returns the addresses that the program added to its memory outside any allocator.
pub(super) fn own_growths(tree: &PathTable, heap: &InstanceHeap<'_>) -> Vec<Range<u64>> {
    let growths = read_growths(tree, heap).into_iter();
    let own = growths.filter(|growth| {
        growth.stack.is_some_and(|stack| !is_allocator(heap, tree[stack].frame.id))
    });
    own.map(|growth| growth.memory - growth.bytes..growth.memory).collect()
}

fn is_allocator(heap: &InstanceHeap<'_>, frame: FrameId) -> bool {
    let module = heap.instance.module;
    let mut allocators =
        module.parts.get::<Allocations>().into_iter().flat_map(|part| &part.allocators);
    allocators.any(|&index| frame == FrameId::Function((module.position.0, index)))
}

/// Their stacks are those of `tree`.
fn read_growths(tree: &PathTable, heap: &InstanceHeap<'_>) -> Vec<MemoryGrowth> {
    let (part, mut before) = (heap.instance.part, 0_u64);
    let is_allocator = |&stack: &StackId| is_allocator(heap, tree[stack].frame.id);
    let read = |number: u32| {
        let [allocations, record, times, memory] =
            [Growth::Clock, Growth::Record, Growth::Times, Growth::Memory].map(|field| {
                heap.reading.cell(part.first_growth() + number * Growth::SIZE + field as u32)
            });
        let stack = heap.stack_at(record as u32);
        let stack =
            stack.map(|stack| tree.ancestors(stack).filter(is_allocator).last().unwrap_or(stack));
        // Damaged cells may say that it shrank.
        let memory = memory.max(before);
        let bytes = memory - std::mem::replace(&mut before, memory);
        MemoryGrowth { allocations, times, bytes, memory, stack }
    };
    (0..heap.state(HeapState::Growths).min(part.growth_room().into()) as u32).map(read).collect()
}
