//! What a counted metric must provide to reach every export and the page.

use crate::original::Original;
use wasm_tally_profile::{Kind, MethodProfile, Offset, PathMetric};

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

/// A metric that probes count exactly.
#[derive(Debug)]
pub(crate) struct Counted {
    /// What call paths know it as, which is also its name.
    pub id: PathMetric,
    pub unit: Unit,
    /// How functions count it, unless only call paths do. Stacks can be estimated from that.
    pub by_function: Option<ByFunction>,
}

#[derive(Debug)]
pub(crate) struct ByFunction {
    pub kind: Kind,
    /// Returns a function's own amount, if it was collected.
    pub own: fn(&MethodProfile) -> Option<u64>,
    /// Returns the same amount by operator.
    pub by_operator: fn(&MethodProfile, Option<&Original<'_>>) -> Amounts,
}

pub(crate) type Amounts = Vec<(Offset, u64)>;

impl PartialEq for Counted {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
