//! What a module with an allocator keeps besides: a heap record for each path that allocates, and a log.
//! See "The heap" in `docs/design.md`.

use super::{Field, LINE, Paths};
use crate::part::Placed;

/// A heap record takes the room of two records. Its cells from [`Self::Live`] on are counts, as theirs are.
#[derive(Clone, Copy, Debug)]
pub enum HeapField {
    /// The next in the list of those that may have live bytes, plus 1; 0 if it is not in that list.
    Next,
    /// [`HEAP_RECORD`] plus the address of its path's record, which is 0 for the one that all further paths share.
    Owner,
    /// The [clock](HeapState::Clock) when its live bytes last changed.
    Changed,
    /// Its live bytes.
    Live,
    /// Those at the peak, if they have changed since.
    AtPeak,
    /// Those when [`HeapState::High`] was reached, if they have changed since.
    AtHigh,
    /// The most that it has had at a point of the history, since it last had none.
    Highest,
    /// A bit for each point at which that rose.
    Rises,
    /// The blocks that were freed before another was allocated.
    Temporary,
    /// The calls of `realloc` that resized a block.
    Reallocations,
    /// Those of them that were the first for their block.
    Chains,
    /// The bytes that they moved to another address.
    Moved,
}

/// Marks the [owner](HeapField::Owner) of a heap record. That is where a path has its key, which never has this bit.
pub const HEAP_RECORD: u64 = 1 << 62;
/// Sizes up to 16 bytes are in the first class, and each further one goes four times as far. The last has no bound.
pub const SIZE_CLASSES: usize = 10;

/// A cell of the log's state.
#[derive(Clone, Copy, Debug)]
pub enum HeapState {
    /// The number of allocations.
    Clock,
    /// The clock at the peak.
    PeakAt,
    /// The most bytes that were live since the host last [cleared this](crate::exports::CLEAR_HIGH).
    High,
    /// The clock at that moment.
    HighAt,
    /// The most bytes that were live since the last point.
    MostSincePoint,
    /// The first heap record that may have live bytes.
    FirstListed,
    /// The first entry of the table of blocks that is free again.
    FreeBlock,
    /// The end of the highest block that there has been.
    End,
    /// The blocks up to this clock keep their entries when they are freed; 0 if none does.
    KeptUntil,
    /// The pages of the guest's memory when they were last looked at.
    Pages,
    /// The clock at which the next point is due, less 1.
    NextPoint,
    /// The first and the last of the entries that are kept.
    FirstKept,
    /// See [`Self::FirstKept`].
    LastKept,
    /// The address of the first block.
    Start,
    /// The bytes that were live when [`Self::End`] last rose.
    LiveAtEnd,
    /// The number of points.
    Points,
    /// How often they have been thinned. The allocations between two are 2 to this power.
    Thinnings,
    /// The number of growths.
    Growths,
    /// The number of heap records.
    Records,
    /// The heap record of the paths that there was no room for.
    SharedRecord,
    /// The times that another thread was seen to have allocated or freed one of this thread's blocks.
    Handovers,
}

const STATE_CELLS: u32 = 3 * LINE;

/// A cell of a point of the history.
#[derive(Clone, Copy, Debug)]
pub enum Point {
    /// The clock.
    Clock,
    /// The live bytes.
    Live,
    /// The most since the point before.
    Most,
    /// The bytes of the guest's memory.
    Memory,
    /// The first of [`Self::HEAVIEST`] pairs of a heap record and its live bytes, the most first.
    Heaviest,
}

impl Point {
    /// When there are this many, every other one is dropped.
    pub const ROOM: u32 = 64;
    /// The paths that each has.
    pub const HEAVIEST: u32 = 6;
    /// The cells of each.
    pub const SIZE: u32 = Self::Heaviest as u32 + 2 * Self::HEAVIEST;
}

/// A cell of a growth, which stands for all in a row that one path caused.
#[derive(Clone, Copy, Debug)]
pub enum Growth {
    /// The clock at the first.
    Clock,
    /// The record of the path, or 0 if that is not known.
    Record,
    /// How many there were.
    Times,
    /// The bytes of the guest's memory after them.
    Memory,
}

impl Growth {
    /// The cells of each.
    pub const SIZE: u32 = 4;
}

/// The cells that hold the live bytes of each [caller](crate::exports::SET_CALLER).
pub const CALLERS: u32 = 1 << 12;

impl Paths {
    /// Returns how many paths get a heap record of their own.
    pub fn heap_records(&self) -> u32 {
        (self.limit / 4).max(64)
    }

    /// Returns how many growths are kept apart.
    pub fn growth_room(&self) -> u32 {
        (self.limit / 64).clamp(256, 16_384).next_power_of_two()
    }

    /// Returns the position in a heap record of the number of blocks in the first size class.
    pub fn first_size_class(&self) -> u32 {
        self.record_size() + Field::Calls as u32
    }

    pub(super) fn log_cells(&self) -> u32 {
        let all = Point::ROOM * Point::SIZE + self.growth_room() * Growth::SIZE + CALLERS;
        if self.has_heap() { all + STATE_CELLS } else { 0 }
    }
}

impl Placed<Paths> {
    /// Returns the first cell of the first point.
    pub fn first_point(&self) -> u32 {
        self.first_bucket() + self.bucket_cells()
    }

    /// Returns the first cell of the first growth.
    pub fn first_growth(&self) -> u32 {
        self.first_point() + Point::ROOM * Point::SIZE
    }

    /// Returns the cell of the first caller.
    pub fn first_caller(&self) -> u32 {
        self.first_growth() + self.growth_room() * Growth::SIZE
    }

    /// Returns a cell of the log's state.
    pub fn state(&self, cell: HeapState) -> u32 {
        self.first_caller() + CALLERS + cell as u32
    }
}
