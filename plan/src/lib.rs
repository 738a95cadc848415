//! The counter plan: the contract between the rewriter, which writes probes, and the solver, which
//! reads their cells.
//!
//! The rewriter stores a [`ModulePlan`] in a custom section of each core module. It is never
//! recomputed, so placement may change between releases. Each kind of probe has a [`Part`] in it.
//!
//! This crate serves the other wasm-tally crates, and changes with them. What `wasm-tally-profile`
//! exports from it is stable: depend on that crate.

mod error;
pub mod exports;
mod function;
mod hotness;
mod instrumented;
mod kinds;
mod layout;
mod module;
mod part;
pub mod parts;
mod section;
mod source;
mod splices;
mod version1;

pub use error::Error;
pub use function::FunctionPlan;
pub use hotness::HotnessCells;
pub use instrumented::Plan;
pub use kinds::{Kind, Kinds};
pub use layout::{Layout, Numbering};
pub use module::{ModulePlan, Storage};
pub use part::{Part, Parts, Placed};
pub use section::{PLAN_SECTION, code_checksum};
pub use source::{Source, sha256};
pub use splices::{Place, SpliceMap};
