//! The cells of all instances of one core module, added up.

use super::paths::PathSums;
use super::reading::Reading;
use crate::model::Cut;
use crate::scripts::{self, ScriptFunctions};
use crate::{FunctionIndex, Offset, StackUse};
use std::collections::BTreeMap;
use std::ops::Range;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_plan::parts::scripts::Header;
use wasm_tally_plan::parts::values::Values;
use wasm_tally_plan::{Layout, ModulePlan};

/// What a count is multiplied by: one, or minus one.
pub(crate) const ADD: u64 = 1;
pub(crate) const SUBTRACT: u64 = u64::MAX;

/// How some counts lie to those that they are added to. Only a peak depends on it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// They are of other instances, or of another span.
    Beside,
    /// They go on where those end.
    After,
}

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
    /// The plain counters that have moved, by rising cell, so that a span takes room only for what it ran.
    pub counters: Vec<(u32, u64)>,
    /// Calls, by site and key.
    pub rows: BTreeMap<(u32, u32), u64>,
    pub stops: BTreeMap<FunctionIndex, BTreeMap<Stop, u64>>,
    /// The direct calls that overflowed the stack, of functions whose entries are derived.
    pub unentered: BTreeMap<FunctionIndex, u64>,
    /// The cell at [`Layout::UNCONFIRMED`].
    pub unconfirmed: u64,
    /// The times that a goroutine's stack was too deep to follow.
    pub too_deep: u64,
    /// The same for a script's stack, and the script's frames that could not be read.
    pub lost_frames: [u64; 2],
    pub scripts: ScriptFunctions,
    pub paths: PathSums,
    pub stack: Option<StackUse>,
}

/// The same, with every counter in its place for the solver.
pub(super) struct Spread<'a> {
    cells: Vec<u64>,
    pub rest: &'a ModuleSums,
}

impl Spread<'_> {
    /// Returns the sums from `first_cell` on.
    pub fn region(&self, first_cell: u32) -> &[u64] {
        self.cells.get(first_cell as usize..).unwrap_or_default()
    }
}

impl ModuleSums {
    /// Adds or subtracts the cells of one instance, but for its call paths.
    pub fn add(&mut self, plan: &ModulePlan, reading: &Reading, sign: u64) {
        let add = |sum: &mut u64, count: u64| *sum = sum.wrapping_add(count.wrapping_mul(sign));
        add(&mut self.unconfirmed, reading.cell(Layout::UNCONFIRMED));
        (plan.parts.get::<GoStack>())
            .inspect(|part| add(&mut self.too_deep, reading.cell(part.too_deep())));
        if let Some((part, _)) = plan.followed_scripts() {
            for (sum, cell) in self.lost_frames.iter_mut().zip([Header::TooDeep, Header::Unread]) {
                add(sum, reading.cell(part.header(cell)));
            }
            scripts::add_described(&mut self.scripts, plan, reading);
        }
        for (first, counters) in plan.parts.counters() {
            self.add_counters(reading.within(first..first + counters.total()), sign);
        }
        if sign == ADD && !reading.is_change() {
            self.stack = self.stack.take().max(super::stack::read(plan, reading));
        }
        if let Some(changes) = &reading.row_changes {
            changes
                .iter()
                .for_each(|&(row, change)| add(self.rows.entry(row).or_default(), change));
        } else if let Some(values) = plan.parts.get::<Values>() {
            let mut last = (0, 0);
            for &(cell, count) in reading.within(values.first_cell..values.confirmation_cell()) {
                let before = if last.0 + 1 == cell { last.1 } else { 0 };
                if let Some(row) = values.row_of(cell, before) {
                    add(self.rows.entry(row).or_default(), count);
                }
                last = (cell, count);
            }
        }
    }

    /// Adds the sums of other instances, or of another stretch.
    pub fn add_sums(&mut self, other: &Self, order: Order) {
        let add = |sum: &mut u64, count: u64| *sum = sum.wrapping_add(count);
        self.add_counters(&other.counters, ADD);
        other.rows.iter().for_each(|(&row, &count)| add(self.rows.entry(row).or_default(), count));
        for (&function, stops) in &other.stops {
            stops.iter().for_each(|(&stop, &count)| self.add_stop(function, stop, count));
        }
        other.unentered.iter().for_each(|(&function, &count)| {
            add(self.unentered.entry(function).or_default(), count)
        });
        add(&mut self.unconfirmed, other.unconfirmed);
        add(&mut self.too_deep, other.too_deep);
        self.lost_frames.iter_mut().zip(other.lost_frames).for_each(|(sum, more)| add(sum, more));
        self.scripts.extend(other.scripts.clone());
        self.paths.add_sums(&other.paths, order);
        self.stack = self.stack.take().max(other.stack.clone());
    }

    /// `counts` are by rising cell.
    fn add_counters(&mut self, counts: &[(u32, u64)], sign: u64) {
        let Some(&(first, _)) = counts.first() else { return };
        let (known, mut at) =
            (self.counters.len(), self.counters.partition_point(|each| each.0 < first));
        if at == known {
            return self
                .counters
                .extend(counts.iter().map(|&(cell, count)| (cell, count.wrapping_mul(sign))));
        }
        for &(cell, count) in counts {
            at += self.counters[at..known].iter().take_while(|each| each.0 < cell).count();
            match self.counters[at..known].first_mut().filter(|each| each.0 == cell) {
                Some((_, sum)) => {
                    *sum = sum.wrapping_add(count.wrapping_mul(sign));
                    at += 1;
                }
                None => self.counters.push((cell, count.wrapping_mul(sign))),
            }
        }
        if self.counters.len() > known {
            // This sort merges two rising runs in one pass.
            self.counters.sort_by_key(|each| each.0);
        }
    }

    /// Does what the counter of an arc would have done, if it has one.
    pub fn count_arc(
        &mut self,
        plan: &ModulePlan,
        function: FunctionIndex,
        arc: usize,
        count: u64,
    ) {
        let Some((edges, position)) = plan.parts.get::<Edges>().zip(plan.position_of(function))
        else {
            return;
        };
        if let Some(counter) = edges.counter_of(position, arc) {
            self.add_counters(&[(edges.first_cell + counter as u32, count)], ADD);
        }
    }

    pub fn add_stop(&mut self, function: FunctionIndex, stop: Stop, count: u64) {
        let sum = self.stops.entry(function).or_default().entry(stop).or_default();
        *sum = sum.wrapping_add(count);
    }

    /// Returns the sums of `cells` that have moved.
    pub fn within(&self, cells: Range<u32>) -> impl Iterator<Item = u64> {
        let find = |bound| self.counters.partition_point(|each| each.0 < bound);
        self.counters[find(cells.start)..find(cells.end)].iter().map(|each| each.1)
    }

    pub(super) fn spread(&self, plan: &ModulePlan) -> Spread<'_> {
        let ends = plan.parts.counters().map(|(first, counters)| first + counters.total());
        let mut cells = vec![0; ends.max().unwrap_or(0) as usize];
        self.counters.iter().for_each(|&(cell, sum)| cells[cell as usize] = sum);
        Spread { cells, rest: self }
    }
}
