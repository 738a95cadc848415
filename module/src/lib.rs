//! Reads WebAssembly for wasm-tally.
//!
//! [`to_binary`] turns a file's contents into a binary, or says what the file is instead.
//! [`FunctionIndex`], [`Offset`] and their siblings name places in it, and [`demangle`] makes its
//! symbols readable. [`DebugInfo`] leads from offsets to source lines.

mod access;
mod binary;
mod core_module;
mod debug;
mod error;
mod flow;
mod flow_builder;
mod ids;
mod input;
mod names;
mod symbol;

pub use debug::{DebugFiles, DebugInfo, SourceFrame, SourceSpan};
pub use error::Error;
pub use ids::{FunctionIndex, InstrumentedOffset, ModuleIndex, Offset};
pub use input::to_binary;
pub use symbol::demangle;

/// What the other wasm-tally crates build on. It changes between versions without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::access::{Access, is_control, memory_operand, mnemonic};
    pub use crate::binary::{Binary, features};
    pub use crate::core_module::{CoreModule, Section};
    pub use crate::debug::DroppedFunction;
    pub use crate::flow::{Block, Callee, Edge, EdgeKind, FlowGraph, Node, Terminator};
    pub use crate::flow_builder::{FlowBuilder, is_counted};
    pub use crate::input::MAX_FILE_SIZE;
    pub use crate::names::function_names;
    pub use crate::symbol::{Printable, stable_name};
}
