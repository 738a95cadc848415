//! What every view of a function is made of.

use wasm_tally_profile::{FunctionId, Offset};

/// One line of a listing.
#[derive(Default)]
pub(crate) struct Line {
    /// A line number, an offset or an address; empty for a heading.
    pub label: String,
    pub text: String,
    /// The times that it ran, if it is code and edges were counted.
    pub count: Option<u64>,
    /// Those that ran on a line of source.
    pub instructions: u64,
    /// For each of the listing's metrics, the amount here; empty for none.
    pub amounts: Vec<u64>,
    /// The operators that those amounts of a line of source are at.
    pub sampled: Vec<(FunctionId, Offset)>,
    pub notes: Vec<String>,
}

impl Line {
    pub(super) fn heading(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}
