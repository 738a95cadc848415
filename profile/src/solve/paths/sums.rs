//! The trees of all instances of one core module, added up.

use super::heap::HeapSums;
use super::linked::{Instance, LinkedInstances};
use super::walk::{Place, Walk};
use crate::solve::Order;
use crate::{External, ExternalId, FunctionIndex, Metric, PathCounts, PathTable, Plan, Reading};
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::paths::{Field, Key, Step};

/// Counts wrap and are read as signed, since a baseline may be subtracted before the rest is added.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathSums {
    /// It also has the frames of other modules that called this one, with no counts.
    pub tree: PathTable,
    /// Those of them that are of other binaries.
    pub externals: BTreeMap<ExternalId, External>,
    /// Whether a caller in another instance could not be found.
    pub has_lost_callers: bool,
    /// The functions that a trap cut short on a path which is not known.
    pub unplaced: BTreeSet<FunctionIndex>,
    pub heap: HeapSums,
}

impl PathSums {
    /// Adds an instance's records, multiplied by `sign`. Any that make no sense, as in cells that
    /// were read while they changed, are passed over. The instances of one `process` may share a memory.
    pub fn add(
        &mut self,
        plan: &Plan,
        reading: &Reading,
        (others, process): (Option<&LinkedInstances>, u64),
        sign: u64,
    ) {
        let Some(instance @ Instance { module, part, .. }) = Instance::of(plan, reading) else {
            return;
        };
        let (mut walk, mut places) =
            (Walk::new(self, plan, others), Vec::<Option<Place<'_>>>::new());
        for (record, is_needed) in instance.records().zip(find_needed(instance)) {
            let place_at = |address| *places.get(part.number_of(address)?)?;
            let key = Key::of(record);
            let folded_into =
                key.and_then(|_| place_at(record[Field::Target as usize] as u32)?.stack);
            folded_into.inspect(|&stack| walk.sums.tree[stack].own.is_folded = true);
            let key = key.filter(|_| is_needed && folded_into.is_none());
            let place = key.and_then(|key| walk.follow(instance, key, place_at));
            places.push(place);
            let (Some(key), Some(Place { stack: Some(stack), is_in_foreign_allocator, .. })) =
                (key, place)
            else {
                continue;
            };
            let (own, counts) = (&mut walk.sums.tree[stack].own, &record[Field::Calls as usize..]);
            let add = |sum: &mut u64, count: u64| *sum = sum.wrapping_add(count.wrapping_mul(sign));
            let blocks = Field::Allocations as usize..=Field::LiveBlocks as usize;
            // A record may be padded.
            let fields = Field::Calls as usize..=last_count(key) as usize;
            for ((field, sum), &count) in fields.zip(&mut own.cells).zip(counts) {
                if !(is_in_foreign_allocator && blocks.contains(&field)) {
                    add(sum, count);
                }
            }
            if let Step::Function(function) = key.step
                && let Some(position) = module.position_of(function)
            {
                let per_call = i64::from(part.per_call[position]).cast_unsigned();
                add(&mut own[Metric::Instructions], counts[0].wrapping_mul(per_call));
            }
        }

        let stacks = places
            .into_iter()
            .map(|place| place.filter(|place| !place.is_in_foreign_allocator)?.stack);
        self.heap.add(&mut self.tree, (instance, reading), &Vec::from_iter(stacks), process, sign);
    }

    pub fn add_sums(&mut self, other: &Self, order: Order) {
        let beaten = self.heap.compare(&other.heap, &mut self.tree, order);
        let places = self
            .tree
            .absorb(&other.tree, |node| (node.frame, PathCounts { cells: [0; _], ..node.own }));
        for (&place, node) in places.iter().zip(other.tree.nodes()) {
            let mut more = node.own;
            beaten.iter().for_each(|&metric| more[metric] = 0);
            let sums = self.tree[place].own.cells.iter_mut();
            sums.zip(more.cells).for_each(|(sum, count)| *sum = sum.wrapping_add(count));
        }
        self.heap.add_sums(&other.heap, &places);
        self.externals.extend(other.externals.clone());
        self.unplaced.extend(&other.unplaced);
        self.has_lost_callers |= other.has_lost_callers;
    }

    /// Adds instructions to the path whose records have these `keys`, outermost first.
    pub fn add_instructions(
        &mut self,
        (plan, module): (&Plan, &ModulePlan),
        keys: &[Key],
        others: Option<&LinkedInstances>,
        amount: u64,
    ) {
        let Some(part) = module.parts.get() else { return };
        let (instance, mut walk) =
            (Instance { plan, module, part, records: &[] }, Walk::new(self, plan, others));
        let place = keys.iter().fold(None, |parent, &key| walk.follow(instance, key, |_| parent));
        if let Some(stack) = place.and_then(|place| place.stack) {
            let sum = &mut self.tree[stack].own[Metric::Instructions];
            *sum = sum.wrapping_add(amount);
        }
    }
}

/// A script's function has only calls. The rest is counted for the interpreter below it.
fn last_count(key: Key) -> Field {
    if let Step::Script(_) = key.step { Field::Calls } else { Field::Objects }
}

/// Tells for each record whether it leads to any count. Of those in a span, few do.
fn find_needed(instance: Instance<'_>) -> Vec<bool> {
    let has_counts = |record: &[u64]| match Key::of(record) {
        Some(Key { step: Step::Script(_), .. }) => record[Field::Calls as usize] != 0,
        _ => record[Field::Calls as usize..].iter().any(|&count| count != 0),
    };
    let mut are_needed = Vec::from_iter(instance.records().map(has_counts));
    for (number, record) in instance.records().enumerate().rev() {
        let key = Key::of(record).filter(|key| !matches!(key.step, Step::Foreign(_)));
        let parent = key.and_then(|key| instance.part.number_of(instance.part.parent_of(key)));
        if let Some(parent) = parent.filter(|&parent| parent < number) {
            are_needed[parent] |= are_needed[number];
        }
    }
    are_needed
}
