//! Collects wasm-tally profiles in your own wasmtime `Engine`, `Linker` and `Store`.
//!
//! ```
//! use wasm_tally_runtime::{Options, Profiler, configure};
//! use wasmtime::{Config, Engine, Linker, Store};
//!
//! # let wasm = b"(module (func (export \"work\")))";
//! let engine = Engine::new(configure(&mut Config::new()))?;
//! let profiler = Profiler::new(&engine, wasm, &Options::new())?;
//!
//! let mut store = Store::new(&engine, ());
//! let instance = profiler.instantiate(&mut store, &Linker::new(&engine))?;
//! let work = instance.get_typed_func::<(), ()>(&mut store, "work")?;
//! profiler.call(&mut store, |store| work.call(store, ()))?;
//!
//! assert_eq!(profiler.snapshot(&mut store)?.entries(), Some(1));
//! # Ok::<(), wasmtime::Error>(())
//! ```

mod address_map;
mod attach;

mod calls;
mod code;
mod code_cache;
mod config;
mod crash;
mod error;
mod fixed_tables;
mod hot_method;
mod instance;
mod instantiate;
mod internals;
mod links;
mod method_map;
mod object_exports;
mod phase;
mod profiler;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod registers;
mod registry;
mod roles;
mod sampler;
mod shared_store;
mod spans;
mod store_counts;
mod store_entry;
mod store_status;
mod thresholds;
mod touched;
mod trap;
mod traps_and_caveats;

pub use config::{configure, configure_pooled};
pub use crash::Crash;
pub use error::Error;
pub use hot_method::HotMethod;
pub use instantiate::{Imports, StoreOrContext};
pub use method_map::{LineEntry, MethodEvent, MethodLoad, MethodMap};
pub use phase::Counting;
pub use profiler::Profiler;
pub use roles::Role;
pub use sampler::{Event, Feed, Sampler, Sampling};
pub use spans::OpenSpan;
pub use store_counts::StoreCounts;
pub use thresholds::Scan;
pub use wasm_tally_instrument::{Allocator, Exports, Options, Placement, Storage};
pub use wasm_tally_instrument::{PhaseEnd, PhaseMark};
pub use wasm_tally_module::{DebugFiles, DebugInfo, Offset, SourceFrame};
pub use wasm_tally_profile::{
    FunctionIndex, Kind, Kinds, MethodProfile, ModuleIndex, NoProfile, Profile, SpanKind,
};
