//! What a counted metric must provide to reach every export and the page.

use crate::original::Original;
use wasm_tally_profile::{MethodProfile, Offset, Profile};

/// What an amount is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Count,
    Nanoseconds,
    Bytes,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Nanoseconds => "nanoseconds",
            Self::Bytes => "bytes",
        }
    }
}

/// A metric that probes count exactly for each function. Its stacks are estimated.
#[derive(Debug)]
pub(crate) struct Counted {
    pub name: &'static str,
    pub unit: Unit,
    /// Tells whether a profile has any of it to show.
    pub is_in: fn(&Profile) -> bool,
    /// Returns a function's own amount, if it was collected.
    pub own: fn(&MethodProfile) -> Option<u64>,
    /// Returns the same amount by operator.
    pub by_operator: fn(&MethodProfile, Option<&Original<'_>>) -> Amounts,
}

pub(crate) type Amounts = Vec<(Offset, u64)>;

impl PartialEq for Counted {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
