//! Marks a module that writes its own dump, as lines of text. See `docs/instrumented-modules.md`.

use crate::part::Part;
use serde::{Deserialize, Serialize};

/// What each line begins with. The version and a colon follow.
pub const MARKER: &str = "wasm-tally-dump:";
/// The version of the lines.
pub const VERSION: u32 = 1;
/// The digits of a number. No log format escapes them.
pub const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
/// The bits of a number that each digit holds, lowest first. The next bit says that more digits follow.
pub const DIGIT_BITS: u32 = 5;

/// Why a dump was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    /// The user chose the moment.
    Request,
    /// The instance goes on, and should write another.
    Interim,
    /// The host is done with the instance.
    Shutdown,
    /// The guest exited, or its command returned.
    Exit,
    /// The guest is about to trap at `unreachable`.
    Abort,
}

impl Occasion {
    /// Returns the one that is stored as `number`.
    pub fn from_number(number: u64) -> Option<Self> {
        let all = [Self::Request, Self::Interim, Self::Shutdown, Self::Exit, Self::Abort];
        all.into_iter().find(|&occasion| occasion as u64 == number)
    }
}

/// It has no cells.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OwnDump {
    /// The functions that were imported for it, after the module's own. The plan keeps the original's indices.
    pub added_imports: u32,
    /// Whether the host has random numbers. Without them, instances that did the same write the same dump.
    pub has_random_ids: bool,
}

impl Part for OwnDump {
    const TAG: &str = "own dump";

    fn fits(&self, _: usize) -> bool {
        true
    }
}
