//! Cells by which the code itself notices that a function is hot. The solver does not read them.

use crate::part::{Part, Placed};
use serde::{Deserialize, Serialize};
use std::num::NonZeroU64;

/// The counts at which a function is hot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// For its entries.
    pub entries: NonZeroU64,
    /// For the backedges of all its loops.
    pub backedges: NonZeroU64,
}

/// A pair of cells for each function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thresholds {
    /// When the host is told.
    pub limits: Limits,
    /// The number of defined functions.
    pub functions: u32,
}

impl Placed<Thresholds> {
    /// Returns the entry cell of the `position`-th defined function; its backedge cell is next.
    pub fn entry_cell(&self, position: usize) -> u32 {
        self.first_cell + 2 * position as u32
    }
}

impl Part for Thresholds {
    const TAG: &str = "thresholds";

    fn cell_count(&self) -> u64 {
        2 * u64::from(self.functions)
    }

    fn fits(&self, functions: usize) -> bool {
        self.functions as usize == functions
    }
}
