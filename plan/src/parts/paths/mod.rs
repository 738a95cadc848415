//! The tree of call paths, which an instance builds in its own cells.
//!
//! The region holds the buckets of a hash table, the log of the heap, a header, and then records in the order in which
//! they were made. A record is known by its address in bytes, and 0 stands for none, or the host.

mod heap;
mod mark;
mod record;
mod weights;

pub use heap::{CALLERS, Growth, HEAP_RECORD, HeapField, HeapState, Point, SIZE_CLASSES};
pub use mark::Mark;
pub use record::{Field, INVITED, Key, Step, state};
pub use weights::Weights;

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use wasm_tally_module::{FunctionIndex, Offset};

/// A path is folded only once functions have recurred on it this often.
pub const UNFOLDED_REPEATS: u32 = 16;

/// A cell of the header. Allocations keep their totals here, since hosts need not save their region.
#[derive(Clone, Copy, Debug)]
pub enum Header {
    /// The records that count against the limit.
    Paths,
    /// The bytes that are allocated.
    Live,
    /// The most that were.
    Peak,
    /// Blocks for which the table of live blocks had no room.
    Untracked,
    /// Blocks that were allocated at the address of one that had not been seen to be freed.
    MissedFrees,
    /// The first cell of the table of blocks' entries, if a host [is to save them](crate::exports::BLOCKS).
    SavedBlocks,
    /// The cells that those entries take up.
    BlocksUsed,
    /// The cells that records take up. It is the last, as [`EXTENT`](crate::exports::EXTENT) promises.
    Used,
}

/// The cells of a cache line, which is also the size of the header.
const LINE: u32 = 8;

/// What a record has besides calls, instructions and bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fields {
    /// Nothing.
    #[default]
    Plain,
    /// The counts of allocations and objects.
    Allocations,
    /// Those, and the address of a [heap record](HeapField).
    Heap,
}

/// The sizes of the tree, and what the solver must add to its counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Paths {
    /// How many paths get a record. There is further room for those that mark a path as cut.
    pub limit: u32,
    /// What its records have.
    pub fields: Fields,
    /// For each defined function, instructions that every call is charged without any code.
    pub per_call: Vec<i32>,
    /// The helpers. A function calls the last of them to find its record, before its body begins.
    pub helpers: Range<u32>,
    /// The marks of call sites, in order.
    pub marks: Vec<Mark>,
}

impl Paths {
    /// Returns the number of cells in a record.
    pub fn record_size(&self) -> u32 {
        let last = match self.fields {
            Fields::Plain => Field::Grown,
            Fields::Allocations => Field::Objects,
            Fields::Heap => Field::Heap,
        };
        let fields = last as u32 + 1;
        // A mark needs the low bits of a record's address.
        if self.marks.is_empty() { fields } else { fields.next_multiple_of(LINE) }
    }

    /// Tells whether it has heap records and a log.
    pub fn has_heap(&self) -> bool {
        self.fields == Fields::Heap
    }

    /// Returns the bits that a caller may add to the address of its record.
    pub fn flags(&self) -> u32 {
        if self.marks.is_empty() { INVITED } else { INVITED | Mark::MASK }
    }

    /// Returns the address of the record that `key` continues.
    pub fn parent_of(&self, key: Key) -> u32 {
        key.caller & !self.flags()
    }

    /// Returns a site in `caller` that marks its calls as `key` is marked.
    pub fn find_site(&self, caller: FunctionIndex, key: Key) -> Option<Offset> {
        let callee = match key.step {
            Step::Function(callee) => Some(callee),
            Step::Foreign(_) => None,
            _ => return None,
        };
        let bits = key.caller & self.flags() & Mark::MASK;
        let find = |callee| {
            self.marks
                .binary_search_by_key(&(caller, callee, bits), |mark| {
                    (mark.caller, mark.callee, mark.bits)
                })
                .ok()
        };
        [callee, None].into_iter().find_map(find).map(|position| self.marks[position].site)
    }

    /// Returns from how many paths on all recursion is folded at once. Several functions that call each
    /// other would otherwise soon fill the tree.
    pub fn crowded_from(&self) -> u32 {
        (self.limit / 8).max(10_000)
    }

    /// Returns the limit for the paths that continue a recursion, which leaves some room to the others.
    pub fn recursion_limit(&self) -> u32 {
        self.limit - self.limit / 8
    }

    /// Returns the cells that the buckets take up, which are a power of two.
    pub fn bucket_cells(&self) -> u32 {
        (self.limit / 4).max(LINE).next_power_of_two()
    }

    /// Returns the helper that a function calls to find its record.
    pub fn enter(&self) -> FunctionIndex {
        FunctionIndex(self.helpers.end.wrapping_sub(1))
    }

    /// The host and each path can have a cut below them, and below that one for the allocators.
    fn most_records(&self) -> u64 {
        let of_heap = if self.has_heap() { 2 * (u64::from(self.heap_records()) + 1) } else { 0 };
        (u64::from(self.limit) + 1) * (2 + u64::from(self.fields != Fields::Plain)) + of_heap
    }
}

impl Part for Paths {
    const TAG: &str = "paths";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        u64::from(2 * LINE + self.bucket_cells() + self.log_cells())
            + self.most_records() * u64::from(self.record_size())
    }

    fn fits(&self, functions: usize) -> bool {
        self.per_call.len() == functions
    }
}

impl Placed<Paths> {
    /// Returns a cell of the header.
    pub fn header(&self, cell: Header) -> u32 {
        self.first_point() + self.log_cells() + cell as u32
    }

    /// Returns the first cell of the buckets, which only the probes read.
    pub fn first_bucket(&self) -> u32 {
        self.first_cell.next_multiple_of(LINE)
    }

    /// Returns the first cell of the first record.
    pub fn first_record(&self) -> u32 {
        self.header(Header::Used) + 1
    }

    /// Returns the cell after the last record, given a way to read a cell.
    pub fn used_cells(&self, read: impl FnOnce(u32) -> u64) -> u32 {
        let room = self.most_records() * u64::from(self.record_size());
        self.first_record() + read(self.header(Header::Used)).min(room) as u32
    }

    /// Returns which record is at `address`, counting from 0, if one can be there.
    pub fn number_of(&self, address: u32) -> Option<usize> {
        let (offset, size) =
            (address.checked_sub(self.first_record() * 8)?, self.record_size() * 8);
        let number = offset / size;
        (offset % size == 0 && u64::from(number) < self.most_records()).then_some(number as usize)
    }
}
