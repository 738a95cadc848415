//! A function's figures in a table, and the order of its rows.

use std::cmp::Reverse;
use wasm_tally_profile::Kind;

/// What functions are ordered by. Counts go from the largest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// Instructions executed.
    Instructions,
    /// Times entered.
    Entries,
    /// Loop repetitions.
    Backedges,
    /// Sampled self time.
    Time,
    /// The name, alphabetically.
    Name,
    /// Bytes copied, filled and grown.
    Bytes,
    /// Instructions with those of the callees, which takes call paths.
    Inclusive,
}

impl Sort {
    /// Returns the kind of counter that this order needs, if any.
    #[doc(hidden)]
    pub fn needs(self) -> Option<Kind> {
        match self {
            Self::Instructions => Some(Kind::Edge),
            Self::Entries => Some(Kind::Entry),
            Self::Backedges => Some(Kind::Backedge),
            Self::Bytes => Some(Kind::Bytes),
            Self::Inclusive => Some(Kind::Paths),
            Self::Time | Self::Name => None,
        }
    }
}

/// What was not collected, or does not apply, is `None`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Figures {
    pub instructions: Option<u64>,
    pub inclusive: Option<u64>,
    pub calls: Option<u64>,
    pub backedges: Option<u64>,
    pub bytes: Option<u64>,
    pub time: u64,
}

impl Figures {
    /// Returns its place in an order. Ties, and kinds that were not collected, fall to the next count.
    pub fn rank(self, sort: Sort, has_counts: bool) -> impl Ord + use<> {
        let first = match sort {
            Sort::Backedges => self.backedges,
            Sort::Entries => self.calls,
            Sort::Bytes => self.bytes,
            Sort::Inclusive => self.inclusive,
            Sort::Time => Some(self.time),
            Sort::Instructions | Sort::Name => None,
        };
        // Time differs from run to run, so it breaks ties only where nothing was counted.
        let last = (!has_counts).then_some(self.time);
        Reverse((first, self.instructions, self.calls, self.backedges, self.bytes, last))
    }
}
