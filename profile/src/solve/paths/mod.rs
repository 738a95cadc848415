//! Turns the records of all instances into one tree of call paths.

mod heap;
mod linked;
mod settle;
mod sums;
mod walk;

pub(crate) use heap::{is_heap_record, live_at};
pub use linked::LinkedInstances;
pub(crate) use sums::PathSums;

use crate::model::ModuleProfile;
use crate::{CallPaths, Counts, Heap, Kind, Metric, PathTable, Plan, total};
use std::collections::BTreeSet;
use wasm_tally_plan::parts::allocations::Blocks;

/// What a profile has for [`Kind::Paths`] and [`Kind::Allocations`].
#[derive(Default)]
pub(crate) struct Solved {
    pub paths: Option<CallPaths>,
    pub heap: Option<Heap>,
    /// Whether some instructions were shared among a function's paths, for want of the right one.
    pub has_guessed: bool,
    /// Why allocations are not exact.
    pub doubts: Vec<String>,
}

/// `sums` and `modules` have an item for each core module.
pub(crate) fn solve(plan: &Plan, sums: &[&PathSums], modules: &[ModuleProfile]) -> Solved {
    let mut solved = Solved::default();
    if !plan.kinds().contains(Kind::Paths) {
        return solved;
    }
    let (mut whole, mut heap) = (PathTable::default(), Heap { peak: Some(0), ..Heap::default() });
    for ((sums, module), module_plan) in sums.iter().zip(modules).zip(plan.modules()) {
        let mut tree = sums.tree.clone();
        let own = heap::describe((plan, module_plan), &sums.heap, &mut tree, &mut solved.doubts);
        own.inspect(|own| heap.accumulate(own));
        solved.has_guessed |= !settle::settle(&mut tree, &module.functions, &sums.unplaced);
        for (_, counts) in tree.amounts_mut() {
            // An object is an allocation too.
            counts[Metric::Allocations] =
                total([counts[Metric::Allocations], counts[Metric::Objects]]);
        }
        whole.add_paths(&tree);
    }
    let mut metrics = BTreeSet::from([Metric::Calls, Metric::Instructions]);
    if plan.kinds().contains(Kind::Bytes) {
        metrics.extend([Metric::Copied, Metric::Filled, Metric::Grown]);
    }
    if plan.kinds().contains(Kind::Allocations) {
        let (has_blocks, has_objects) = (!heap.allocators.is_empty(), !heap.types.is_empty());
        if has_objects && !has_blocks {
            heap.why_no_live = Some("a collector frees the objects".to_owned());
        }
        if !has_blocks || heap.why_no_live.is_some() {
            (heap.peak, heap.layout) = (None, None);
        }
        let has_table = plan.modules().any(|module| module.parts.get::<Blocks>().is_some());
        let is_collected = |metric: &Metric| match metric {
            Metric::Allocations => has_blocks || has_objects,
            Metric::Allocated | Metric::Live | Metric::LiveBlocks => has_blocks,
            Metric::Objects => has_objects,
            _ => metric.kind() == Some(Kind::Allocations) && has_table,
        };
        metrics
            .extend(Metric::on_paths().filter(is_collected).filter(|&metric| heap.allows(metric)));
        solved.heap = Some(heap);
    }
    Solved { paths: Some(CallPaths::new(whole, metrics)), ..solved }
}
