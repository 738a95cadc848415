//! One amount in both profiles.

use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Change {
    pub old: u64,
    pub new: u64,
}
