//! The probes by which call paths go on from one instance into another.

use crate::part::Part;
use serde::{Deserialize, Serialize};

/// Says that the module has the table of [`LINKS`](crate::exports::LINKS). It has no cells.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Links {
    /// The helper that a function calls to find a caller in another instance, before its body begins.
    pub join: u32,
}

impl Part for Links {
    const TAG: &str = "links";

    fn fits(&self, _: usize) -> bool {
        true
    }
}
