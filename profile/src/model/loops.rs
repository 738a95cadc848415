//! The profile of a loop.

use super::arithmetic::{Counts, ratio};
use crate::Offset;
use serde::{Deserialize, Serialize};

/// How often a `loop` was entered and repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Loop {
    /// The `loop` instruction.
    pub offset: Offset,
    /// The times that control fell into it.
    pub entries: u64,
    /// The times that a branch to its label was taken.
    pub backedges: u64,
}

impl Loop {
    #[doc(hidden)]
    pub fn new(offset: Offset, entries: u64, backedges: u64) -> Self {
        Self { offset, entries, backedges }
    }

    /// Returns the times that the loop's body began.
    pub fn iterations(&self) -> u64 {
        self.entries.saturating_add(self.backedges)
    }

    /// Returns the iterations per entry, or `None` if the loop was never entered.
    pub fn mean_trip_count(&self) -> Option<f64> {
        ratio(self.iterations(), self.entries)
    }
}

impl Counts for Loop {
    fn has_shape_of(&self, other: &Self) -> bool {
        self.offset == other.offset
    }

    fn merge(&mut self, other: &Self) {
        self.entries.merge(&other.entries);
        self.backedges.merge(&other.backedges);
    }

    fn scale(&mut self, weight: u64) {
        self.entries.scale(weight);
        self.backedges.scale(weight);
    }
}
