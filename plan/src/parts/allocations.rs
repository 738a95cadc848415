//! The allocators that are watched, and the table of live blocks. Counts are in the records of
//! [paths](super::paths), so the solver never reads this region.

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use wasm_tally_module::FunctionIndex;

/// What to say if no module has anything to watch.
pub const NO_ALLOCATOR: &str = "no allocator was found, so allocations are not counted; keep the function names (or pass --symbols), or name it with --allocator malloc=FUNCTION";

/// A cell of an entry in the table of live blocks.
#[derive(Clone, Copy, Debug)]
pub enum Block {
    /// The next entry in its bucket, or the next that is free.
    Next,
    /// Where the block is in the guest's memory.
    Address,
    /// The bytes that were asked for.
    Size,
    /// The record that it was charged to.
    Record,
}

impl Block {
    /// The number of cells in an entry.
    pub const SIZE: u32 = 4;
}

/// The region holds the buckets of a hash table, and then its entries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Allocations {
    /// The functions whose calls are allocations.
    pub allocators: Vec<FunctionIndex>,
    /// Those that free a block.
    pub deallocators: Vec<FunctionIndex>,
    /// The name of each type of struct or array that the code makes, by its index.
    pub types: BTreeMap<u32, String>,
    /// How many live blocks there is room for.
    pub blocks: u32,
    /// Why live blocks cannot be followed, if there are allocators and they cannot.
    pub why_no_live: Option<String>,
    /// Why some allocations go unseen, if they do.
    pub doubt: Option<String>,
    /// The helpers.
    pub helpers: Range<u32>,
}

impl Allocations {
    /// Tells whether the module has neither an allocator nor code that makes objects.
    pub fn is_blind(&self) -> bool {
        self.allocators.is_empty() && self.types.is_empty()
    }

    /// Returns the number of buckets, which is a power of two.
    pub fn buckets(&self) -> u32 {
        (self.blocks / 4).next_power_of_two()
    }
}

impl Part for Allocations {
    const TAG: &str = "allocations";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        u64::from(self.buckets()) + u64::from(self.blocks) * u64::from(Block::SIZE)
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}

impl Placed<Allocations> {
    /// Returns the first cell of the first entry.
    pub fn first_block(&self) -> u32 {
        self.first_cell + self.buckets()
    }
}

/// The functions that only an allocator should call, in order. Other calls of them are signs of
/// allocations that go unseen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Insides(pub Vec<FunctionIndex>);

impl Part for Insides {
    const TAG: &str = "allocator-insides";

    fn fits(&self, _: usize) -> bool {
        self.0.is_sorted()
    }
}
