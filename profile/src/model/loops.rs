//! The profile of a loop.

use crate::Offset;
use crate::arithmetic::{impl_counts, ratio};
use serde::{Deserialize, Serialize};

/// How often a `loop` was entered and repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]

pub struct Loop {
    /// The `loop` instruction.
    pub offset: Offset,
    /// The times that control fell into it.
    pub entries: u64,
    /// The times that a branch to its label was taken.
    pub backedges: u64,
}

impl Loop {
    /// Returns the times that the loop's body began.
    pub fn iterations(&self) -> u64 {
        self.entries.saturating_add(self.backedges)
    }

    /// Returns the iterations per entry, or `None` if the loop was never entered.
    pub fn mean_trip_count(&self) -> Option<f64> {
        ratio(self.iterations(), self.entries)
    }
}

impl_counts!(Loop: entries, backedges; at offset);
