//! Reads WebAssembly for wasm-tally.
//!
//! [`to_binary`] turns a file's contents into a binary, or says what the file is instead.
//! [`FunctionIndex`], [`Offset`] and their siblings name places in it, and [`demangle`] makes its
//! symbols readable. [`DebugInfo`] leads from offsets to source lines.
//!
//! A [`Binary`] is a parsed file, with a [`CoreModule`] for each module in it, and a [`FlowGraph`]
//! has the blocks and edges of one function. Those expose types of wasmparser, whose version they follow.

mod access;
mod binary;
mod core_module;
mod debug;
mod error;
mod flow;
mod flow_builder;
#[doc(hidden)]
pub mod go;
mod ids;
mod input;
mod names;
mod short_name;
mod symbol;

pub use binary::Binary;
pub use core_module::{CoreModule, Section};
pub use debug::{DebugFiles, DebugInfo, DroppedFunction, SourceFrame, SourceSpan};
#[doc(hidden)]
pub use debug::{Declaration, InlinedInstance, Place};
pub use error::{Error, MAX_FILE_SIZE};
pub use flow::{Block, Callee, Edge, EdgeKind, FlowGraph, Node, Terminator};
pub use ids::{FunctionIndex, InstrumentedOffset, ModuleIndex, Offset};
pub use input::to_binary;
pub use names::{function_names, type_names};
#[doc(hidden)]
pub use short_name::{is_library_name, short_name};
pub use symbol::{Printable, demangle, display_name, stable_name};

/// What goes by wasmparser's list of operators and proposals, and so changes with each of its versions.
#[doc(hidden)]
pub mod internal {
    pub use crate::access::{Access, is_control, memory_operand, mnemonic};
    pub use crate::binary::features;
    pub use crate::flow_builder::{FlowBuilder, is_counted};
    pub use crate::names::listed_names;
}
