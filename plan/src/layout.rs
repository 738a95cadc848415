//! Hands out the cells: the array of 64-bit counters that each instance has.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The cells that have been handed out so far.
#[derive(Clone, Debug)]
pub struct Layout {
    cells: u32,
    indexed: Option<Range<u32>>,
}

impl Default for Layout {
    fn default() -> Self {
        Self { cells: Self::UNCONFIRMED + 1, indexed: None }
    }
}

impl Layout {
    /// The one cell of no part. It counts calls whose target no host was there to confirm.
    pub const UNCONFIRMED: u32 = 0;
    /// Cells are addressed by 32-bit byte offsets, with room to spare for signed constants.
    pub const MAX_CELLS: u32 = 1 << 28;

    /// Returns the number of cells.
    pub fn cells(&self) -> u32 {
        self.cells
    }

    /// Returns a range that holds all cells which probes write at an index that they compute.
    pub fn indexed(&self) -> Option<Range<u32>> {
        self.indexed.clone()
    }

    /// Returns the first of `count` further cells, unless that would be too many. Indexed cells
    /// come in pairs, which are aligned so that none straddles a cache line.
    pub(crate) fn reserve(&mut self, count: u64, is_indexed: bool) -> Option<u32> {
        let first = self.cells.next_multiple_of(if is_indexed { 2 } else { 1 });
        self.cells =
            first.checked_add(count.try_into().ok()?).filter(|&end| end <= Self::MAX_CELLS)?;
        if is_indexed && count > 0 {
            self.indexed.get_or_insert(first..first).end = self.cells;
        }
        Some(first)
    }
}

/// Numbers things, such as counters or sites, through all of a module's functions in turn.
///
/// It is collected from how many each function has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Numbering {
    ends: Vec<u32>,
}

impl FromIterator<u32> for Numbering {
    fn from_iter<I: IntoIterator<Item = u32>>(counts: I) -> Self {
        let ends = counts.into_iter().scan(0_u32, |end, count| {
            *end = end.saturating_add(count);
            Some(*end)
        });
        Self { ends: ends.collect() }
    }
}

impl Numbering {
    /// Returns the numbers of the `position`-th defined function.
    pub fn of(&self, position: usize) -> Range<u32> {
        position.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[position]
    }

    /// Returns the items of the `position`-th defined function, given those of all.
    pub fn slice<'a, T>(&self, position: usize, items: &'a [T]) -> &'a [T] {
        let Range { start, end } = self.of(position);
        &items[start as usize..end as usize]
    }

    /// Returns how many numbers there are.
    pub fn total(&self) -> u32 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(crate) fn fits(&self, functions: usize) -> bool {
        self.ends.len() == functions && self.ends.is_sorted()
    }
}
