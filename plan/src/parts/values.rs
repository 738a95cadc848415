//! Where things lie in an instance's array of 64-bit cells.

use serde::{Deserialize, Serialize};

/// The sizes of the regions of the cell array. They follow each other in the order of the fields,
/// after the one cell at [`Layout::UNCONFIRMED`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    /// Block and edge counters, a cell each.
    pub counters: u32,
    /// Functions with a pair of cells for thresholds: entries, then backedges.
    pub watched_functions: u32,
    /// Indirect calls. Each has `ways` rows of a key and its count; a key's row is `key % ways`.
    pub sites: u32,
    /// A power of two.
    pub ways: u32,
    /// Rows of the hash table that takes what a site's rows evict: `row << 32 | key`, and a count.
    /// Zero or a power of two.
    pub evicted_rows: u32,
    /// Cells that remember which callee a table slot was confirmed to hold. Zero or a power of two.
    pub confirmations: u32,
}

impl Layout {
    /// The cell that counts calls whose target was recorded without a host to confirm it.
    pub const UNCONFIRMED: u32 = 0;
    /// The cell of counter 0.
    pub const FIRST_COUNTER: u32 = 1;
    /// Cells are addressed by 32-bit byte offsets, with room to spare for signed constants.
    pub const MAX_CELLS: u64 = 1 << 28;

    /// Returns the entry cell of the `position`-th defined function; its backedge cell is next.
    pub fn watch_cell(&self, position: u32) -> u32 {
        Self::FIRST_COUNTER + self.counters + 2 * position
    }

    /// Returns the first cell of a site's rows. Rows are aligned, so none straddles a cache line.
    pub fn site_cell(&self, site: u32) -> u32 {
        self.watch_cell(self.watched_functions).next_multiple_of(2) + site * self.ways * 2
    }

    /// Returns the first cell of the table of evicted rows.
    pub fn evicted_cell(&self) -> u32 {
        self.site_cell(self.sites)
    }

    /// Returns the first cell of the confirmations.
    pub fn confirmation_cell(&self) -> u32 {
        self.evicted_cell() + 2 * self.evicted_rows
    }

    /// Returns the number of cells.
    pub fn cells(&self) -> u32 {
        self.confirmation_cell() + self.confirmations
    }

    /// Tells whether the cells fit in [`Self::MAX_CELLS`]. Only then may the other methods be used.
    pub fn fits(&self) -> bool {
        let [counters, watched, sites, ways, evicted, confirmations] = [
            self.counters,
            self.watched_functions,
            self.sites,
            self.ways,
            self.evicted_rows,
            self.confirmations,
        ]
        .map(u128::from);
        self.ways.is_power_of_two()
            && 2 + counters + 2 * (watched + sites * ways + evicted) + confirmations
                <= Self::MAX_CELLS.into()
    }

    /// Returns the site, key and count of every row that counted something.
    pub(crate) fn rows<'a>(&self, cells: &'a [u64]) -> impl Iterator<Item = (u32, u32, u64)> + 'a {
        let (first, evicted, site_size) = (self.site_cell(0), self.evicted_cell(), self.ways * 2);
        let pairs =
            |from: u32, to: u32| cells[from as usize..to as usize].as_chunks::<2>().0.iter();
        let resident = (first..)
            .step_by(2)
            .zip(pairs(first, evicted))
            .map(|(row, &[key, count])| (row, key, count));
        let spilled = pairs(evicted, self.confirmation_cell())
            .map(|&[tag, count]| ((tag >> 32) as u32, tag, count));
        resident
            .chain(spilled)
            .filter(move |&(row, _, count)| count > 0 && (first..evicted).contains(&row))
            .map(move |(row, key, count)| ((row - first) / site_size, key as u32, count))
    }
}
