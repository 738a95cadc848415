//! The functions whose calls the guest reports to the host as spans.

use crate::part::Part;
use serde::{Deserialize, Serialize};
use wasm_tally_module::FunctionIndex;

/// It has no cells. The guest knows a mark by its position here.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SpanMarks {
    /// One for each name.
    pub marks: Vec<SpanMark>,
}

/// The functions whose outermost calls are spans of one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SpanMark {
    /// That name.
    pub name: String,
    /// Whether it is a test's.
    pub is_test: bool,
    /// A generic function has several instances.
    pub functions: Vec<FunctionIndex>,
}

impl Part for SpanMarks {
    const TAG: &str = "spans";

    fn fits(&self, _: usize) -> bool {
        true
    }
}
