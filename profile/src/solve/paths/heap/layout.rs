//! Divides an instance's memory into data, stack, blocks and holes.

use super::InstanceHeap;
use super::history::own_growths;
use crate::{HeapLayout, PathTable, StackId, total};
use std::ops::Range;
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::allocations::{Block, Blocks};
use wasm_tally_plan::parts::paths::HeapState;
use wasm_tally_plan::parts::stack::Stack;

/// A gap up to this size is taken for a header and padding.
const MOST_OVERHEAD: u64 = 32;

/// Also returns the holes that each path pins. There is no layout before the first block.
pub(super) fn read(
    tree: &PathTable,
    heap: &InstanceHeap<'_>,
    table: &Placed<Blocks>,
) -> Option<(HeapLayout, Vec<(StackId, u64)>)> {
    let (blocks, memory) = (kept_blocks(heap, table), heap.memory());
    let [first, end, live] =
        [HeapState::Start, HeapState::End, HeapState::LiveAtEnd].map(|cell| heap.state(cell));
    let start = blocks.first().map_or(first, |lowest| lowest.0.min(first));
    let holes =
        end.checked_sub(start)?.checked_sub(live).filter(|_| (1..=memory).contains(&end))?;
    let stack = heap.instance.module.parts.get::<Stack>().and_then(|stack| {
        let top = stack.top.filter(|&top| top <= start)?;
        stack.size.filter(|&size| size <= top)
    });

    let own = own_growths(tree, heap);
    let (mut pinned, mut reached, mut below, mut taken_inside) = (Vec::new(), start, None, 0);
    for &(address, size, stack) in &blocks {
        let taken = size_within(&own, reached..address);
        taken_inside += taken;
        let hole = Some(address.saturating_sub(reached) - taken).filter(|&gap| gap > MOST_OVERHEAD);
        if let Some(hole) = hole {
            let halves = [(below.or(stack), hole / 2), (stack.or(below), hole - hole / 2)];
            pinned.extend(halves.into_iter().filter_map(|(stack, half)| Some((stack?, half))));
        }
        (reached, below) = (reached.max(address.saturating_add(size)), stack);
    }
    let (holes, taken_above) = (holes.saturating_sub(taken_inside), size_within(&own, end..memory));
    let all_pinned = total(pinned.iter().map(|each| each.1));
    let overhead = (!blocks.is_empty()).then(|| holes.saturating_sub(all_pinned));
    let layout = HeapLayout {
        pinned: all_pinned,
        memory,
        data: start - stack.unwrap_or(0),
        stack,
        live,
        overhead,
        holes: holes - overhead.unwrap_or(0),
        taken: taken_inside + taken_above,
        unused: memory - end - taken_above,
    };
    Some((layout, pinned))
}

/// Returns the bytes of those `ranges`, which rise, that lie wholly in `gap`.
fn size_within(ranges: &[Range<u64>], gap: Range<u64>) -> u64 {
    let from = ranges.partition_point(|range| range.start < gap.start);
    total(
        ranges[from..]
            .iter()
            .take_while(|range| range.end <= gap.end)
            .map(|range| range.end - range.start),
    )
}

/// Returns the address, the size and the stack of each block that was live at the moment of the layout, in
/// order. The module keeps them only if there are many holes.
fn kept_blocks(
    heap: &InstanceHeap<'_>,
    table: &Placed<Blocks>,
) -> Vec<(u64, u64, Option<StackId>)> {
    let entries = heap.entries(table).unwrap_or_default();
    let (mut is_free, mut next) = (vec![false; entries.len()], heap.state(HeapState::FreeBlock));
    while let Ok(position) = entries.binary_search_by_key(&(next as u32), |each| each.0)
        && !std::mem::replace(&mut is_free[position], true)
    {
        next = entries[position].1[Block::Next as usize];
    }
    let moment = heap.state(HeapState::KeptUntil);
    let kept = entries
        .iter()
        .zip(is_free)
        .filter(|((_, entry), is_free)| !is_free && entry[Block::Birth as usize] <= moment);
    let mut blocks = Vec::from_iter(kept.map(|((_, entry), _)| {
        let stack = heap.stack_at(entry[Block::Record as usize] as u32);
        (entry[Block::Address as usize], entry[Block::Size as usize], stack)
    }));
    blocks.sort_unstable();
    blocks
}
