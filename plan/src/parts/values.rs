//! Tables that count the targets of indirect calls.

use crate::layout::Numbering;
use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use wasm_tally_module::{Callee, FunctionIndex};

/// A function that a key of a value counter stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    /// A table slot, or the number that a callee announces itself by.
    pub key: u32,
    /// The function.
    pub function: FunctionIndex,
    /// Its type index.
    pub ty: u32,
}

/// What the keys of the value counters mean.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TargetMap {
    /// For each table that never changes, its slots by rising key. Callers record the slot.
    pub fixed_tables: Vec<Option<Vec<Candidate>>>,
    /// For every other call, the callees that record themselves, by rising key.
    pub arrivals: Vec<Candidate>,
    /// For each type index, the first index of an identical type, and that of its supertype.
    pub types: Vec<(u32, Option<u32>)>,
}

impl TargetMap {
    /// Returns the slots of the table that `callee` names, if it never changes.
    pub fn fixed_table(&self, callee: Callee) -> Option<&[Candidate]> {
        let Callee::Table { table, .. } = callee else { return None };
        self.fixed_tables.get(table as usize)?.as_deref()
    }

    /// Returns the function that `key` stands for at a call, unless that call cannot reach it.
    pub fn resolve(&self, callee: Callee, key: u32) -> Option<FunctionIndex> {
        const MAX_SUBTYPING_DEPTH: usize = 64;
        let (Callee::Table { ty, .. } | Callee::Reference { ty }) = callee else { return None };
        let candidates = self.fixed_table(callee).unwrap_or(&self.arrivals);
        let candidate = candidates[candidates.binary_search_by_key(&key, |each| each.key).ok()?];

        let entry = |ty: u32| self.types.get(ty as usize);
        let expected = entry(ty)?.0;
        std::iter::successors(entry(candidate.ty), |(_, supertype)| entry((*supertype)?))
            .take(MAX_SUBTYPING_DEPTH)
            .any(|&(identity, _)| identity == expected)
            .then_some(candidate.function)
    }
}

/// The region holds the sites' rows, then the evicted rows, then the confirmations.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Values {
    /// The indirect calls. Each has `ways` rows of a key and its count; a key's row is `key % ways`.
    pub sites: Numbering,
    /// A power of two.
    pub ways: u32,
    /// Rows of the hash table that takes what a site's rows evict: `row << 32 | key`, and a count.
    /// Zero or a power of two.
    pub evicted_rows: u32,
    /// Cells that remember which callee a table slot was confirmed to hold. Zero or a power of two.
    pub confirmations: u32,
    /// What the keys mean.
    pub targets: TargetMap,
    /// The helper that a callee calls to record itself, before its body begins.
    pub arrive: Option<FunctionIndex>,
}

impl Part for Values {
    const TAG: &str = "values";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        let rows =
            u64::from(self.sites.total()) * u64::from(self.ways) + u64::from(self.evicted_rows);
        rows.saturating_mul(2).saturating_add(self.confirmations.into())
    }

    fn fits(&self, functions: usize) -> bool {
        const MAX_WAYS: u32 = 64;
        self.sites.fits(functions) && self.ways.is_power_of_two() && self.ways <= MAX_WAYS
    }
}

impl Placed<Values> {
    /// Returns the first cell of a site's rows.
    pub fn site_cell(&self, site: u32) -> u32 {
        self.first_cell + site * self.ways * 2
    }

    /// Returns the first cell of the table of evicted rows.
    pub fn evicted_cell(&self) -> u32 {
        self.site_cell(self.sites.total())
    }

    /// Returns the first cell of the confirmations.
    pub fn confirmation_cell(&self) -> u32 {
        self.evicted_cell() + 2 * self.evicted_rows
    }

    /// Returns the site and the key that `cell` counts for, if it is the count of a row. `before`
    /// is the value of the cell before it.
    pub fn row_of(&self, cell: u32, before: u64) -> Option<(u32, u32)> {
        let (first, evicted) = (self.site_cell(0), self.evicted_cell());
        if !(first..self.confirmation_cell()).contains(&cell) || (cell - first).is_multiple_of(2) {
            return None;
        }
        let row = if cell < evicted { cell } else { (before >> 32) as u32 };
        (first..evicted).contains(&row).then(|| ((row - first) / (self.ways * 2), before as u32))
    }
}
