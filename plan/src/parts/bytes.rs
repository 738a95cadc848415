//! Counters of the bytes that bulk operations move, and that memories grow by.

use super::paths::Field;
use crate::layout::Numbering;
use crate::part::Part;
use serde::{Deserialize, Serialize};
use wasm_tally_module::Offset;

/// What an instruction does with the bytes that it is charged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ByteOperation {
    /// `memory.copy` and `memory.init`.
    Copied,
    /// `memory.fill`.
    Filled,
    /// `memory.grow`, where it succeeded.
    Grown,
}

impl ByteOperation {
    /// Returns the name used on the command line and in files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Copied => "copied",
            Self::Filled => "filled",
            Self::Grown => "grown",
        }
    }

    /// Returns where a call path counts such bytes.
    #[doc(hidden)]
    pub fn field(self) -> Field {
        match self {
            Self::Copied => Field::Copied,
            Self::Filled => Field::Filled,
            Self::Grown => Field::Grown,
        }
    }
}

/// A cell for each such instruction that can be reached.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bytes {
    /// The instructions, in the order of their cells.
    pub sites: Vec<(Offset, ByteOperation)>,
    /// Which of them each function has.
    pub counters: Numbering,
}

impl Part for Bytes {
    const TAG: &str = "bytes";

    fn counters(&self) -> Option<&Numbering> {
        Some(&self.counters)
    }

    fn fits(&self, _: usize) -> bool {
        self.sites.len() == self.counters.total() as usize
    }
}
