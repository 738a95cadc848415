//! Reads what an instance has noted of its stack in linear memory.

use super::Reading;
use crate::{FrameRun, FunctionIndex, StackDepth, StackUse};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::stack::{
    FRAME_CELLS, LIST_HEADER_CELLS, LISTED_FRAMES, ListHeader, Stack,
};

/// Returns nothing if the module has no stack that is watched.
pub(super) fn read(plan: &ModulePlan, reading: &Reading) -> Option<StackUse> {
    let part = plan.parts.get::<Stack>()?;
    let overflow = Some(read_list(plan, reading, part.overflow())).filter(|depth| depth.bytes > 0);
    let top = reading.cell(part.peak() + ListHeader::Top as u32);
    // A thread or a coroutine has a stack that the program made for it.
    let is_own = overflow.is_some() || top == 0 || Some(top) == part.top;
    Some(StackUse {
        overflow,
        peak: read_list(plan, reading, part.peak()),
        size: part.size.filter(|_| is_own),
        is_partial: part.is_shared,
    })
}

fn read_list(plan: &ModulePlan, reading: &Reading, first: u32) -> StackDepth {
    let header = |cell: ListHeader| reading.cell(first + cell as u32);
    let (bytes, length) = (header(ListHeader::Depth), header(ListHeader::Length));
    let listed = (0..length.min(LISTED_FRAMES.into()) as u32).map(|number| {
        let cell = first + LIST_HEADER_CELLS + number * FRAME_CELLS;
        (reading.cell(cell), reading.cell(cell + 1))
    });
    let (mut frames, mut reached) = (Vec::<FrameRun>::new(), 0);
    for (frame, depth) in listed.chain([(header(ListHeader::Innermost), bytes)]) {
        let Some(added) = depth.checked_sub(reached).filter(|&added| added > 0) else { continue };
        let (index, size) =
            (FunctionIndex((frame >> 32) as u32), u64::from(frame as u32).min(added));
        let function = plan.function(index).map(|_| (plan.position.0, index));
        for (function, bytes) in [(None, added - size), (function, size)] {
            let count = u64::from(function.is_some());
            match frames.last_mut() {
                _ if bytes == 0 => {}
                Some(last) if last.function == function => {
                    (last.count, last.bytes) = (last.count + count, last.bytes + bytes);
                }
                _ => frames.push(FrameRun { function, count, bytes }),
            }
        }
        reached = depth;
    }
    StackDepth { bytes, frames }
}
