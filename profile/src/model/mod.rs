//! Solved counts, keyed by places in the original file.

mod bytes;
mod call_site;
mod counts;
mod edges;
mod loops;
mod merge;
mod method;
mod profile;
mod runs;
mod stored_edges;

pub use bytes::{ByteCounts, ByteSite};
pub use call_site::{CallSite, Morphism, Target};
pub(crate) use counts::MethodCounts;
pub(crate) use edges::Cut;
pub use edges::{Branch, Call, EdgeProfile, Handler, Switch, SwitchArm};
pub use loops::Loop;
pub use method::MethodProfile;
pub use profile::{Caveat, Profile};
pub(crate) use profile::{ModuleProfile, StoredProfile};
pub use runs::{Ending, Endings, Run};
