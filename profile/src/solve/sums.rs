//! The cells of all instances of one core module, added up.

use super::paths::PathSums;
use crate::model::Cut;
use crate::tally::Reading;
use crate::{FunctionIndex, Offset};
use std::collections::BTreeMap;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_plan::parts::paths::Paths;
use wasm_tally_plan::parts::values::Values;
use wasm_tally_plan::{Layout, ModulePlan};

/// What a count is multiplied by: one, or minus one.
pub(crate) const ADD: u64 = 1;
pub(crate) const SUBTRACT: u64 = u64::MAX;

/// A correction to one function's counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stop {
    /// A block was left early.
    Cut(Cut),
    /// An indirect call reached no function, or one whose frame did not fit on the stack.
    FailedCall { offset: Offset, overflowed: Option<FunctionIndex> },
}

/// Counts wrap and are read as signed, since a baseline may be subtracted before the rest is added.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModuleSums {
    /// The regions of plain counters, by their first cell.
    pub counters: BTreeMap<u32, Vec<u64>>,
    /// Calls, by site and key.
    pub rows: BTreeMap<(u32, u32), u64>,
    pub stops: BTreeMap<FunctionIndex, BTreeMap<Stop, u64>>,
    /// The cell at [`Layout::UNCONFIRMED`].
    pub unconfirmed: u64,
    /// The times that a goroutine's stack was too deep to follow.
    pub too_deep: u64,
    pub paths: PathSums,
}

impl ModuleSums {
    pub fn new(plan: &ModulePlan) -> Self {
        let regions = plan.parts.counters().filter(|(_, counters)| counters.total() > 0);
        let counters = regions.map(|(first, counters)| (first, vec![0; counters.total() as usize]));
        Self { counters: counters.collect(), ..Self::default() }
    }

    /// Adds or subtracts all the cells of one instance.
    pub fn add(&mut self, plan: &ModulePlan, reading: &Reading, sign: u64) {
        let add = |sum: &mut u64, count: u64| *sum = sum.wrapping_add(count.wrapping_mul(sign));
        add(&mut self.unconfirmed, reading.cell(Layout::UNCONFIRMED));
        (plan.parts.get::<GoStack>())
            .inspect(|part| add(&mut self.too_deep, reading.cell(part.too_deep())));
        for (&first, sums) in &mut self.counters {
            for &(cell, count) in reading.within(first..first + sums.len() as u32) {
                add(&mut sums[(cell - first) as usize], count);
            }
        }
        if let Some(values) = plan.parts.get::<Values>() {
            let mut last = (0, 0);
            for &(cell, count) in reading.within(values.first_cell..values.confirmation_cell()) {
                let before = if last.0 + 1 == cell { last.1 } else { 0 };
                if let Some(row) = values.row_of(cell, before) {
                    add(self.rows.entry(row).or_default(), count);
                }
                last = (cell, count);
            }
        }
        plan.parts.get::<Paths>().inspect(|part| self.paths.add(plan, part, reading, sign));
    }

    /// Does what the counter of a block would have done, if it has one.
    pub fn count_block(
        &mut self,
        plan: &ModulePlan,
        function: FunctionIndex,
        block: usize,
        count: u64,
    ) {
        let Some((edges, position)) = plan.parts.get::<Edges>().zip(plan.position_of(function))
        else {
            return;
        };
        let counted = edges.counted(position);
        if let Some(sums) =
            self.counters.get_mut(&edges.first_cell).filter(|_| counted.contains(block))
        {
            let earlier = (0..block).filter(|&arc| counted.contains(arc)).count();
            let sum = &mut sums[edges.counters.of(position).start as usize + earlier];
            *sum = sum.wrapping_add(count);
        }
    }

    pub fn add_stop(&mut self, function: FunctionIndex, stop: Stop, count: u64) {
        let sum = self.stops.entry(function).or_default().entry(stop).or_default();
        *sum = sum.wrapping_add(count);
    }

    /// Returns the sums of the region that begins at `first_cell`.
    pub fn region(&self, first_cell: u32) -> &[u64] {
        self.counters.get(&first_cell).map_or(&[], Vec::as_slice)
    }
}
