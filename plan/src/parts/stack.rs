//! The stack in linear memory: how deep it went, and by which frames.
//!
//! The region holds a header, the frames at the peak, those at the first overflow, and the slots.
//! Each new frame is written to the slot of its address. At a new peak, the frames that are not listed
//! yet are found by following those slots outwards.

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};

/// A listed frame has two cells. The first has its function in the high half, and its size in the low.
/// The second has the depth of the stack with it.
pub const FRAME_CELLS: u32 = 2;
/// So many of the outermost frames are listed.
pub const LISTED_FRAMES: u32 = 1024;

/// A cell of a list's header, which is followed by its frames.
#[derive(Clone, Copy, Debug)]
pub enum ListHeader {
    /// The innermost frame, as the first cell of a listed one.
    Innermost,
    /// The depth with it, in bytes.
    Depth,
    /// Where the stack begins that it was on.
    Top,
    /// How many frames are listed.
    Length,
}

/// The cells of a [`ListHeader`].
pub const LIST_HEADER_CELLS: u32 = 4;
/// The cells of a list with its header.
pub const LIST_CELLS: u32 = LIST_HEADER_CELLS + LISTED_FRAMES * FRAME_CELLS;

/// A module without a stack pointer has no such part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stack {
    /// Where the module's own stack begins, unless it is given one.
    pub top: Option<u64>,
    /// The size of that stack, if it is known.
    pub size: Option<u64>,
    /// Whether other modules have frames on it too.
    pub is_shared: bool,
    /// The number of slots, which is a power of two.
    pub slots: u32,
}

impl Part for Stack {
    const TAG: &str = "stack";
    const IS_INDEXED: bool = true;

    fn cell_count(&self) -> u64 {
        2 * u64::from(LIST_CELLS) + u64::from(self.slots) * u64::from(FRAME_CELLS)
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}

impl Placed<Stack> {
    /// Returns the first cell of the list at the peak.
    pub fn peak(&self) -> u32 {
        self.first_cell
    }

    /// Returns the first cell of the list at the first overflow.
    pub fn overflow(&self) -> u32 {
        self.first_cell + LIST_CELLS
    }

    /// Returns the first cell of the slots, which only the probes read.
    pub fn first_slot(&self) -> u32 {
        self.first_cell + 2 * LIST_CELLS
    }
}
