//! What a wasm-tally profile is, and how raw counters become one.
//!
//! A [`Profile`] holds a [`MethodProfile`] for each function, and is saved and loaded without its
//! module. To make one in any engine, read the [`Plan`] of an instrumented module, add each
//! instance's counters and each [`Trap`] to a [`Tally`], and solve it.

mod atomic_file;
mod dump;
mod file;
mod model;
mod paths;
mod requests;
mod samples;
mod saved;
mod solve;
mod tally;
mod v8;

pub use model::{
    Branch, ByteCounts, ByteSite, Call, CallSite, Caveat, EdgeProfile, Ending, Endings, Handler,
    Loop, MethodProfile, Morphism, Profile, Run, Switch, SwitchArm, Target,
};
pub use paths::{CallPath, CallPaths, Heap, PathMetric, PathStep};
pub use requests::{Distribution, Requests, RouteCounts};
pub use samples::{
    Activity, Amount, CodeSpan, CompiledFunction, FunctionId, ImageId, JavaScriptTime,
    MetricCursor, NativeOffset, SampleRow, Samples, Shortening, Side, Spot,
};
pub use saved::{NoProfile, SavedProfile};
pub use tally::{Frame, Tally, Trap, TrapCause};
pub use wasm_tally_module::{FunctionIndex, InstrumentedOffset, ModuleIndex, Offset};
pub use wasm_tally_plan::parts::bytes::ByteOperation;
pub use wasm_tally_plan::parts::edges::Placement;
pub use wasm_tally_plan::{Error, Kind, Kinds, Plan, Source, Storage, exports};

/// What the other wasm-tally crates build on. It changes between versions without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::atomic_file::AtomicFile;
    pub use crate::dump::Dump;
    pub use crate::saved::ModuleShape;
    pub use crate::tally::{Reading, Scales};
    pub use crate::v8::{CpuProfile, V8Samples, code_file_name, module_tag};
}
