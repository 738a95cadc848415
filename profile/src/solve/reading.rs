//! The cells of one instance at one moment. Few of them are ever used, so the zeros are left out.

use crate::ModuleIndex;
use std::ops::Range;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::allocations::Blocks;
use wasm_tally_plan::parts::paths::{Header, Paths};

/// The cells of one instance or, from a [`Meter`](crate::Meter), how they have changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub(crate) module: ModuleIndex,
    /// Each cell that is not zero, with its value, in order. The records of paths are not among them.
    pub(crate) counts: Vec<(u32, u64)>,
    /// The records of call paths that are in use.
    pub(crate) records: Vec<u64>,
    /// The entries of the table of blocks, if the module asks for them to be saved.
    pub(crate) blocks: Vec<u64>,
    /// Of a change, the calls by site and key, since their cells cannot be subtracted.
    pub(crate) row_changes: Option<Vec<((u32, u32), u64)>>,
}

impl Reading {
    /// Reads an instance of `plan`, whose cells are zero outside the `written` ranges, which rise.
    pub fn new(
        plan: &ModulePlan,
        written: impl IntoIterator<Item = Range<u32>>,
        mut read: impl FnMut(u32) -> u64,
    ) -> Self {
        let (end, mut counts) = (Self::plain_cells(plan), Vec::new());
        let mut kept = 0;
        for range in written {
            // Which cells are zero cannot be predicted, so each is stored, and then perhaps overwritten.
            for cell in range.start..range.end.min(end) {
                if kept == counts.len() {
                    counts.resize(kept + 256, (0, 0));
                }
                counts[kept] = (cell, read(cell));
                kept += usize::from(counts[kept].1 != 0);
            }
        }
        counts.truncate(kept);
        let mut reading = Self {
            module: plan.position.0,
            counts,
            records: Vec::new(),
            blocks: Vec::new(),
            row_changes: None,
        };
        // The guest may make more paths meanwhile, so their number is taken from the copy.
        reading.records =
            (end..plan.used_cells(|cell| reading.cell(cell))).map(&mut read).collect();
        if let Some((paths, table)) = plan.parts.get::<Paths>().zip(plan.parts.get::<Blocks>())
            && reading.cell(paths.header(Header::SavedBlocks)) != 0
        {
            let used = reading.cell(paths.header(Header::BlocksUsed)).min(table.entry_cells());
            reading.blocks = (table.first_entry()..).take(used as usize).map(read).collect();
        }
        reading
    }

    /// Tells whether it is from a [`Meter`](crate::Meter), or stands for such a one.
    pub(crate) fn is_change(&self) -> bool {
        self.row_changes.is_some()
    }

    /// Returns how many cells come before the records of paths.
    pub fn plain_cells(plan: &ModulePlan) -> u32 {
        plan.parts.get::<Paths>().map_or(plan.cells, |paths| paths.first_record())
    }

    /// Returns one of the [plain cells](Self::plain_cells).
    pub fn cell(&self, cell: u32) -> u64 {
        let found = self.counts.binary_search_by_key(&cell, |&(cell, _)| cell);
        found.map_or(0, |position| self.counts[position].1)
    }

    /// Returns those of `cells` that are not zero.
    pub(crate) fn within(&self, cells: Range<u32>) -> &[(u32, u64)] {
        let find = |bound| self.counts.partition_point(|&(cell, _)| cell < bound);
        &self.counts[find(cells.start)..find(cells.end)]
    }
}
