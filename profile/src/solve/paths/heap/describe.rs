//! Turns one module's sums into what a profile says of its heap.

use super::HeapSums;
use crate::heap::HANDED_OVER;
use crate::{
    BlockCounts, Counts, FrameId, FunctionIndex, Heap, Metric, ModuleIndex, PathTable, Plan,
    StackTable,
};
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_module::{short_name, stable_name};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::allocations::{Allocations, Insides};

/// Also corrects the module's `tree` for the blocks that other threads freed, and adds why allocations are not exact.
pub(crate) fn describe(
    (plan, module): (&Plan, &ModulePlan),
    sums: &HeapSums,
    tree: &mut PathTable,
    doubts: &mut Vec<String>,
) -> Option<Heap> {
    let (part, index) = (module.parts.get::<Allocations>()?, module.position.0);
    doubts.extend(find_doubts((plan, module), part, sums, tree));
    let has_handovers = sums.shared.has_handovers;
    let why_no_live = match has_handovers {
        true if sums.is_peak_stale => Some(HANDED_OVER),
        true if sums.shared.is_incomplete => {
            Some("threads free each other's blocks, and the host has not saved their tables")
        }
        true => {
            doubts.extend(sums.shared.settle(tree).map(str::to_owned));
            None
        }
        false => part.why_no_live.as_deref(),
    };
    // These are of an instance's whole life, as it saw that itself.
    let is_whole = !(has_handovers || sums.is_peak_stale) || part.allocators.is_empty();
    if sums.is_peak_stale {
        tree.amounts_mut().for_each(|(_, own)| own[Metric::Rising] = 0);
    }
    let mut blocks = StackTable::default();
    if !sums.blocks.is_empty() {
        let places = blocks.absorb(tree, |node| (node.frame, BlockCounts::default()));
        sums.blocks.iter().for_each(|(&stack, counts)| blocks.add(Some(places[stack]), counts));
    }
    Some(Heap {
        allocators: part.allocators.iter().map(|&function| (index, function)).collect(),
        deallocators: part.deallocators.iter().map(|&function| (index, function)).collect(),
        types: part.types.iter().map(|(&ty, name)| ((index, ty), name.clone())).collect(),
        peak: is_whole.then_some(sums.peak),
        why_no_live: why_no_live.map(str::to_owned),
        has_handovers,
        is_of_spans: false,
        blocks,
        history: sums.history.clone().filter(|_| is_whole),
        layout: sums.layout.filter(|_| is_whole),
        callers: if has_handovers { BTreeMap::new() } else { sums.callers.clone() },
    })
}

fn find_doubts(
    (plan, module): (&Plan, &ModulePlan),
    part: &Allocations,
    sums: &HeapSums,
    tree: &PathTable,
) -> impl Iterator<Item = String> + use<> {
    let index = module.position.0;
    let unwatched = part.doubt.clone().or_else(|| {
        let is_sbrk = |function| plan.name(index, function).ends_with("sbrk");
        let function = find_unwatched(tree, (index, part), module.parts.get::<Insides>()?, is_sbrk)?;
        let name = short_name(&stable_name(&plan.name(index, function)));
        Some(format!(
            "`{name}` gets memory for an allocator, and ran outside any that is watched, so some were probably missed; name it, or its caller, with --allocator"
        ))
    });
    let untracked = sums.has_untracked_blocks.then(|| format!(
        "more than {} blocks were live at once, so live bytes are too few; there is room for 4 for each of --max-paths",
        part.blocks
    ));
    let missed = sums.has_missed_frees.then(|| {
        "blocks were freed by a function that is not watched, so live bytes may be too many; name it with --allocator free=FUNCTION, or keep it from being inlined".to_owned()
    });
    [unwatched, untracked, missed].into_iter().flatten()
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
