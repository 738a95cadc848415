//! Puts counters into a WebAssembly module or component, and optimises one by its profile.
//!
//! What [`instrument`] returns is a drop-in replacement: it has no new imports, and no index moves,
//! unless it is for a [`Host`].
//! Run it in any engine, and turn its counters into a profile with `wasm-tally-profile`.
//!
//! ```
//! use wasm_tally_instrument::{Options, instrument};
//!
//! let instrumented = instrument(b"(module (func (export \"f\")))", &Options::new())?;
//! assert!(instrumented.wasm().starts_with(b"\0asm"));
//! # Ok::<(), wasm_tally_instrument::Error>(())
//! ```
//!
//! [`optimize`] writes hints. With the feature `restructure`, it also promotes and inlines calls.

mod allocator;
mod edit;
mod emit;
mod error;
mod exposure;
mod hosts;
mod inlined_calls;
mod lookup;
mod marks;
mod matching;
mod optimize;
mod options;
mod probes;
mod rewrite;
mod shortcuts;
mod tables;
mod validate;
mod weights;

pub use allocator::Allocator;
pub use error::Error;
pub use hosts::Host;
pub use marks::{PhaseEnd, PhaseMark};
pub use optimize::{OptimizeOptions, Optimized, Summary, optimize};
pub use options::{Exports, Options};
pub use rewrite::{Instrumented, instrument};
pub use shortcuts::Shortcut;
pub use wasm_tally_profile::{Kind, Kinds, Placement, Profile, Storage};
