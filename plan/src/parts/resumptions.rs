//! Counters of the entries that are no calls: Go and Asyncify enter a function again to resume it.

use crate::layout::Numbering;
use crate::part::Part;
use serde::{Deserialize, Serialize};

/// A cell for each function that can be resumed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resumptions {
    /// Which functions have one.
    pub counters: Numbering,
}

impl Part for Resumptions {
    const TAG: &str = "resumptions";

    fn counters(&self) -> Option<&Numbering> {
        Some(&self.counters)
    }

    fn fits(&self, _: usize) -> bool {
        true
    }
}
