//! Turns the records of all instances into one tree of call paths.

mod linked;
mod settle;
mod sums;
mod walk;

pub use linked::LinkedInstances;
pub(crate) use sums::PathSums;

use crate::model::ModuleProfile;
use crate::{
    CallPaths, Counts, FrameId, FunctionIndex, Heap, Kind, Metric, ModuleIndex, PathTable, Plan,
    total,
};
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_module::{short_name, stable_name};
use wasm_tally_plan::parts::allocations::{Allocations, Insides};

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
    let mut whole = PathTable::default();
    for (sums, module) in sums.iter().zip(modules) {
        let mut tree = sums.tree.clone();
        solved.has_guessed |= !settle::settle(&mut tree, &module.functions, &sums.unplaced);
        for (_, counts) in tree.amounts_mut() {
            // An object is an allocation too.
            counts[Metric::Allocations] =
                total([counts[Metric::Allocations], counts[Metric::Objects]]);
        }
        whole.accumulate(&tree);
    }
    let mut metrics = BTreeSet::from([Metric::Calls, Metric::Instructions]);
    if plan.kinds().contains(Kind::Bytes) {
        metrics.extend([Metric::Copied, Metric::Filled, Metric::Grown]);
    }
    if plan.kinds().contains(Kind::Allocations) {
        let heap = describe_heap(plan, sums, &mut solved.doubts);
        let (has_blocks, has_objects) = (!heap.allocators.is_empty(), !heap.types.is_empty());
        let has_live = has_blocks && heap.why_no_live.is_none();
        let collected = [
            (Metric::Allocations, has_blocks || has_objects),
            (Metric::Allocated, has_blocks),
            (Metric::Live, has_live),
            (Metric::LiveBlocks, has_live),
            (Metric::Objects, has_objects),
        ];
        metrics.extend(collected.into_iter().filter(|each| each.1).map(|each| each.0));
        solved.heap = Some(Heap { peak: heap.peak.filter(|_| has_live), ..heap });
    }
    Solved { paths: Some(CallPaths::new(whole, metrics)), ..solved }
}

fn describe_heap(plan: &Plan, sums: &[&PathSums], doubts: &mut Vec<String>) -> Heap {
    let mut heap = Heap { peak: Some(0), ..Heap::default() };
    for (module, sums) in plan.modules().zip(sums) {
        let Some(part) = module.parts.get::<Allocations>() else { continue };
        let index = module.position.0;
        heap.accumulate(&Heap {
            allocators: part.allocators.iter().map(|&function| (index, function)).collect(),
            deallocators: part.deallocators.iter().map(|&function| (index, function)).collect(),
            types: part.types.iter().map(|(&ty, name)| ((index, ty), name.clone())).collect(),
            peak: (!sums.is_peak_stale).then_some(sums.peak),
            why_no_live: part.why_no_live.clone(),
        });
        doubts.extend(part.doubt.clone().or_else(|| {
            let is_sbrk = |function| plan.name(index, function).ends_with("sbrk");
            let function = find_unwatched(&sums.tree, (index, part), module.parts.get::<Insides>()?, is_sbrk)?;
            let name = short_name(&stable_name(&plan.name(index, function)));
            Some(format!(
                "`{name}` gets memory for an allocator, and ran outside any that is watched, so some were probably missed; name it, or its caller, with --allocator"
            ))
        }));
        if sums.has_untracked_blocks {
            doubts.push(format!(
                "more than {} blocks were live at once, so live bytes are too few; there is room for 4 for each of --max-paths",
                part.blocks
            ));
        }
        if sums.has_missed_frees {
            doubts.push("blocks were freed by a function that is not watched, so live bytes may be too many; name it with --allocator free=FUNCTION, or keep it from being inlined".to_owned());
        }
    }
    if heap.allocators.is_empty() && !heap.types.is_empty() {
        heap.why_no_live = Some("a collector frees the objects".to_owned());
    }
    heap
}

/// Returns the one of the `insides` that was called most often with no allocator above it. A single
/// call is taken to set the allocator up.
fn find_unwatched(
    tree: &PathTable,
    (module, part): (ModuleIndex, &Allocations),
    insides: &Insides,
    is_sbrk: impl Fn(FunctionIndex) -> bool,
) -> Option<FunctionIndex> {
    let watched: BTreeSet<_> = part.allocators.iter().chain(&part.deallocators).collect();
    let mut calls = BTreeMap::<_, u64>::new();
    tree.inherit(|_, node, is_covered: Option<&bool>| match node.frame.id {
        // The callers of a path that was cut are not known.
        _ if is_covered == Some(&true) || node.frame.id == FrameId::Cut => true,
        FrameId::Function((own, function)) if own == module => {
            let is_inside = insides.0.binary_search(&function).is_ok();
            // Programs also call it just to find the top of the heap.
            if is_inside && (node.own[Metric::Grown] > 0 || !is_sbrk(function)) {
                calls.entry(function).or_default().accumulate(&node.own[Metric::Calls]);
            }
            is_inside || watched.contains(&function)
        }
        _ => false,
    });
    let (function, calls) = calls.into_iter().max_by_key(|each| each.1)?;
    (calls > 1).then_some(function)
}
