//! What a wasm-tally profile is, and how raw counters become one.
//!
//! A [`Profile`] holds a [`MethodProfile`] for each function, and is saved and loaded without its
//! module. To make one in any engine, read the [`Plan`] of an instrumented module, add each
//! instance's counters and each [`Trap`] to a [`Tally`], and solve it.
//!
//! Its samples and its call paths are both a [`StackTable`], and all that it has an amount of is a
//! [`Metric`]. Its [`Timeline`] has the samples in order, and a [`Recording`] has the profiles of several binaries.

mod arithmetic;
mod atomic_file;
mod dump;
mod file;
mod frames;
mod heap;
mod linear_stack;
mod metrics;
mod model;
mod paths;
mod recording;
mod samples;
mod saved;
mod scripts;
mod solve;
mod spans;
mod stacks;
mod tally;
mod timeline;
mod v8;

pub use arithmetic::{Counts, add_up, total};
pub use atomic_file::AtomicFile;
pub use dump::{Dump, LinesFound, LoggedDumps, SpanTimes};
pub use frames::{External, ExternalId, FrameId, FunctionId, InlinedId, StackFrame};
pub use heap::{BlockCounts, Heap, HeapLayout, HeapPoint, History, JavaScriptCaller, MemoryGrowth};
pub use linear_stack::{FrameRun, StackDepth, StackUse};
pub use metrics::{Metric, PathMetric, Unit};
pub use model::{
    Branch, ByteCounts, ByteSite, Call, CallSite, Caveat, EdgeProfile, Ending, Endings, Handler,
    Loop, MethodProfile, Morphism, Profile, Run, Switch, SwitchArm, Target,
};
pub use paths::{CallPath, CallPaths, PathCounts, PathTable};
pub use recording::{Recording, folder, pair_binaries};
pub use samples::{
    Activity, Amount, CodeSpan, CompiledFunction, ImageId, JavaScriptTime, MetricCursor,
    NativeOffset, SampleRow, SampleTable, SampledStacks, Samples, Shortening, Side, Spot,
};
pub use saved::{ModuleShape, NoProfile, SavedProfile};
pub use scripts::Interpreter;
pub use solve::paths::LinkedInstances;
pub use solve::{Meter, Reading};
pub use spans::{Distribution, MAX_SPAN_NAMES, SingleSpan, SpanKind, SpanSummary};
pub use stacks::{StackId, StackNode, StackTable};
pub use tally::{Frame, InstructionWeights, Tally, Trap, TrapCause};
pub use timeline::{
    Gauge, Level, MAX_TRACKS, Mark, MarkKind, TimedSample, TimedSpot, Timeline, Track, TrackId,
    timeline_now,
};
pub use v8::{CpuProfile, V8Samples, code_file_name, module_tag};
pub use wasm_tally_module::{FunctionIndex, InstrumentedOffset, ModuleIndex, Offset};
pub use wasm_tally_plan::parts::bytes::ByteOperation;
pub use wasm_tally_plan::parts::edges::Placement;
pub use wasm_tally_plan::{Error, Kind, Kinds, Plan, Source, Storage, exports};
