//! The allocators that are watched, and the table of live blocks. Counts are in the records of [paths](super::paths).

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
    /// In the low half, the record that it is charged to. In the high half, whether `realloc` made it
    /// of another block, and above that bit its [caller](crate::exports::SET_CALLER).
    Record,
    /// The [clock](super::paths::HeapState::Clock) when it was allocated.
    Birth,
    /// In a shared memory, this thread's allocations at the address, less its frees there. The entry
    /// stays, with no record, for as long as that is not zero.
    Balance,
    /// In a shared memory, the [host's clock](crate::exports::CLOCK) when it was allocated, as the bits of an `f64`.
    Time,
}

/// The region holds the buckets of a hash table of live blocks, and then its entries.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Blocks {
    /// How many entries there is room for.
    pub room: u32,
    /// Whether another thread may free a block.
    pub is_shared: bool,
}

impl Blocks {
    /// Returns the number of buckets, which is a power of two.
    pub fn buckets(&self) -> u32 {
        (self.room / 4).next_power_of_two()
    }

    /// Returns the number of cells in an entry.
    pub fn entry_size(&self) -> u32 {
        (if self.is_shared { Block::Time } else { Block::Birth }) as u32 + 1
    }

    /// Returns the cells that all entries take up.
    pub fn entry_cells(&self) -> u64 {
        u64::from(self.room) * u64::from(self.entry_size())
    }
}

impl Part for Blocks {
    const TAG: &str = "blocks";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        u64::from(self.buckets()) + self.entry_cells()
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}

impl Placed<Blocks> {
    /// Returns the first cell of the first entry.
    pub fn first_entry(&self) -> u32 {
        self.first_cell + self.buckets()
    }
}

/// What is watched.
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
}

impl Part for Allocations {
    const TAG: &str = "allocations";

    fn fits(&self, _: usize) -> bool {
        true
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
