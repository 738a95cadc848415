//! The frames of the script that an interpreter runs, which the wasm stack lacks.
//!
//! The region holds a header, a cache, the buckets of a hash table, a stack of [entries](Entry), and the [descriptions](Description)
//! of functions. Entries and descriptions are known by their address in bytes.

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use wasm_tally_module::FunctionIndex;
use wasm_tally_module::scripts::Dialect;

/// An interpreter, and how its scripts are followed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scripts {
    /// What people call it.
    pub engine: String,
    /// Why it cannot be followed, if that is so.
    pub obstacle: Option<String>,
    /// It is not followed either if nothing would read the frames.
    pub followed: Option<Followed>,
}

/// What it takes to read the region.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Followed {
    /// The function that runs bytecode.
    pub eval: FunctionIndex,
    /// How to read a description's copies.
    pub dialect: Dialect,
    /// How many of those are line tables.
    pub line_tables: u8,
}

/// A cell of the header.
#[derive(Clone, Copy)]
pub enum Header {
    /// The innermost entry, or 0.
    Top,
    /// The bytes that descriptions take up.
    Used,
    /// Counts the times that the stack had no room.
    TooDeep,
    /// Counts the frames that did not look right, or whose description or path had no room.
    Unread,
    /// Whether the layout's searches have succeeded.
    IsSearched,
    /// The first of their results.
    Found,
}

/// The offset of a word in an entry. Each call of the interpreter has a base entry, and above that one for each of its frames.
#[derive(Clone, Copy)]
pub enum Entry {
    /// The frame's address in the guest. A base has that of the entry below.
    Frame = 0,
    /// The frame's description; 0 in a base.
    Description = 4,
    /// The address of the instruction that it is at.
    Position = 8,
    /// That of its first.
    Bytecode = 12,
    /// The record of the path that the interpreter is charged to.
    Record = 16,
    /// The path that the next frame continues.
    Path = 20,
    /// Its base.
    Base = 24,
    /// In a base, the guest's stack pointer when that call began.
    StackPointer = 28,
}

/// A cell of a description.
#[derive(Clone, Copy)]
pub enum Description {
    /// A hash of all that follows [`Self::Link`]. It is neither 0 nor near `u64::MAX`.
    Hash,
    /// A hash of the line, the name and the file, which is the same in every instance.
    Id,
    /// The next description in its bucket.
    Link,
    /// The line where the function begins.
    FirstLine,
    /// The copies of the name, the file and the line tables. Each has a cell with its length in bytes
    /// and, in the high half, the size of its items. Its bytes follow, padded with zeros.
    Copies,
}

impl Scripts {
    /// The entries that there is room for.
    pub const DEPTH: u32 = 1 << 15;
    /// The bytes of an entry.
    pub const ENTRY_SIZE: u32 = 32;
    /// The slots of the cache. Each has the words of a function's address, its stamp and its description, and one unused.
    pub const SLOTS: u32 = 1 << 12;
    /// The buckets, a word each.
    pub const BUCKETS: u32 = 1 << 11;
    /// The bytes that descriptions may take up.
    pub const ROOM: u32 = 4 << 20;
    /// A longer name or path is cut, in characters.
    pub const MAX_TEXT: u32 = 400;
    /// A longer line table is left out, in bytes.
    pub const MAX_TABLE: u32 = 1 << 16;

    const HEADER_CELLS: u32 = 16;
    /// A description is made before it is known to be new, or to fit.
    const SPARE: u32 = 3 * Self::MAX_TABLE;
    const BUCKETS_FROM: u32 = Self::HEADER_CELLS + 2 * Self::SLOTS;
    const ENTRIES_FROM: u32 = Self::BUCKETS_FROM + Self::BUCKETS / 2;
    const DESCRIPTIONS_FROM: u32 = Self::ENTRIES_FROM + Self::DEPTH * Self::ENTRY_SIZE / 8;
}

impl Part for Scripts {
    const TAG: &str = "scripts";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        self.followed.map_or(0, |_| Self::DESCRIPTIONS_FROM + (Self::ROOM + Self::SPARE) / 8).into()
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}

impl Placed<Scripts> {
    /// Returns a cell of the header.
    pub fn header(&self, cell: Header) -> u32 {
        self.first_cell + cell as u32
    }

    /// Returns the first cell of the cache.
    pub fn first_slot(&self) -> u32 {
        self.first_cell + Scripts::HEADER_CELLS
    }

    /// Returns the first cell of the buckets.
    pub fn first_bucket(&self) -> u32 {
        self.first_cell + Scripts::BUCKETS_FROM
    }

    /// Returns the cells of the entries. The first entry stays zero.
    pub fn entries(&self) -> Range<u32> {
        self.first_cell + Scripts::ENTRIES_FROM..self.descriptions().start
    }

    /// Returns the cells that descriptions may take up.
    pub fn descriptions(&self) -> Range<u32> {
        let first = self.first_cell + Scripts::DESCRIPTIONS_FROM;
        first..first + Scripts::ROOM / 8
    }
}
