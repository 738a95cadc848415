//! Solved counts, keyed by places in the original file.

mod call_site;
mod edges;
mod merge;
mod method;
mod profile;
mod runs;
mod stored_edges;

pub use call_site::{CallSite, Morphism, Target};
pub(crate) use edges::Cut;
pub use edges::{Branch, Call, EdgeProfile, Handler, Switch, SwitchArm};
pub(crate) use method::MethodCounts;
pub use method::{Loop, MethodProfile};
pub use profile::{Caveat, Profile, Source, sha256};
pub(crate) use profile::{ModuleProfile, StoredProfile};
pub use runs::{Ending, Endings, Run};

/// Adds counts. Like all arithmetic on counts, it stops at `u64::MAX`.
pub(crate) fn total(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// Returns `part / whole`, or `None` if there is no whole.
fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
