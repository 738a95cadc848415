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
//! let result = work.call(&mut store, ());
//! profiler.observe(&mut store, result)?;
//!
//! assert_eq!(profiler.snapshot(&mut store)?.entries(), Some(1));
//! # Ok::<(), wasmtime::Error>(())
//! ```

mod address_map;
mod bundled;
mod code;
mod config;
mod crash;
mod error;
mod fixed_tables;
mod hot_method;
mod instance;
mod instantiate;
mod internals;
mod ledger;
mod method_map;
mod mishaps;
mod object_exports;
mod phase;
mod profiler;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod registers;
mod roles;
mod sampler;
mod store_counts;
mod thresholds;
mod touched;
mod trap;

pub use config::{configure, configure_pooled};
pub use crash::Crash;
pub use error::Error;
pub use hot_method::HotMethod;
pub use method_map::{LineEntry, MethodEvent, MethodLoad, MethodMap};
#[doc(hidden)]
pub use phase::Counting;
pub use profiler::{PendingCall, Profiler};
pub use roles::Role;
pub use sampler::{Event, Feed, Sampler, Sampling};
pub use store_counts::StoreCounts;
pub use thresholds::Scan;
pub use wasm_tally_instrument::{Allocator, Exports, Options, Placement, Storage};
#[doc(hidden)]
pub use wasm_tally_instrument::{PhaseEnd, PhaseMark};
pub use wasm_tally_module::{DebugFiles, DebugInfo, Offset, SourceFrame};
pub use wasm_tally_profile::{
    FunctionIndex, Kind, Kinds, MethodProfile, ModuleIndex, NoProfile, Profile,
};

/// The source of the ES module that collects counters in JavaScript hosts.
pub const JS_MODULE: &str = include_str!(concat!(env!("OUT_DIR"), "/wasm-tally.mjs"));

/// The script that `wasm-tally record` loads into Node.
#[doc(hidden)]
pub const NODE_RECORDER: &str = include_str!(concat!(env!("OUT_DIR"), "/record-node.mjs"));

/// The script that `wasm-tally record` runs in each page and worker.
#[doc(hidden)]
pub const BROWSER_RECORDER: &str = include_str!(concat!(env!("OUT_DIR"), "/record-browser.mjs"));
