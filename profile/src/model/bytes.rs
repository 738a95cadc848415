//! The bytes that bulk operations moved, and that memories grew by.

use crate::Offset;
use crate::arithmetic::{impl_counts, total};
use serde::{Deserialize, Serialize};
use wasm_tally_plan::parts::bytes::ByteOperation;

/// The bytes of one `memory.copy`, `memory.init`, `memory.fill` or `memory.grow`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ByteSite {
    /// The instruction.
    pub offset: Offset,
    /// What it does.
    pub operation: ByteOperation,
    /// The bytes of all its runs. One that trapped, or failed to grow, has none.
    pub bytes: u64,
}

/// The bytes of a function, or of a whole profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ByteCounts {
    /// By `memory.copy` and `memory.init`.
    pub copied: u64,
    /// By `memory.fill`.
    pub filled: u64,
    /// By `memory.grow`.
    pub grown: u64,
}

impl ByteCounts {
    pub(super) fn of<'a>(sites: impl Iterator<Item = &'a ByteSite> + Clone) -> Self {
        let sum = |operation| {
            total(sites.clone().filter(|site| site.operation == operation).map(|site| site.bytes))
        };
        Self {
            copied: sum(ByteOperation::Copied),
            filled: sum(ByteOperation::Filled),
            grown: sum(ByteOperation::Grown),
        }
    }

    /// Returns the sum of the three.
    pub fn total(&self) -> u64 {
        total([self.copied, self.filled, self.grown])
    }
}

impl_counts!(ByteSite: bytes; at offset, operation);
