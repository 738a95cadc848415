//! Marks tell apart the calls of one function that were inlined into another from different places.

use serde::{Deserialize, Serialize};
use wasm_tally_module::{FunctionIndex, Offset};

/// Bits that some calls add to the address of their caller's record, and so to the callee's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mark {
    /// The function that has the calls.
    pub caller: FunctionIndex,
    /// What they call. Functions that the host or a table can reach share `None`.
    pub callee: Option<FunctionIndex>,
    /// The bits.
    pub bits: u32,
    /// The first of the calls.
    pub site: Offset,
}

impl Mark {
    /// The bits that marks take up.
    pub const MASK: u32 = 0b11_1110;

    /// Returns the bits of the marks for one caller and callee. The first change the hash's bucket.
    pub fn all_bits() -> impl Iterator<Item = u32> {
        (1..32).map(|number| (number & 15) << 2 | (number >> 4) << 1)
    }
}
