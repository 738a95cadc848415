//! Reads WebAssembly for wasm-tally.
//!
//! [`to_binary`] turns a file's contents into a binary, or says what the file is instead.
//! [`FunctionIndex`], [`Offset`] and their siblings name places in it, and [`demangle`] makes its
//! symbols readable. [`DebugInfo`] leads from offsets to source lines.

mod access;
mod binary;
mod constants;
mod core_module;
mod debug;
mod error;
mod flow;
mod flow_builder;
#[doc(hidden)]
pub mod go;
mod ids;
mod image;
mod input;
#[doc(hidden)]
pub mod linear_stack;
mod module_name;
mod names;
#[doc(hidden)]
pub mod scripts;
mod short_name;
mod symbol;

pub use debug::{DebugFiles, DebugInfo, SourceFrame, SourceSpan};
pub use error::Error;
pub use ids::{FunctionIndex, InstrumentedOffset, ModuleIndex, Offset};
pub use input::{read_file, read_wasm, to_binary};
pub use symbol::demangle;

// What the other crates share. It is hidden so that it can change, with wasmparser's types above all.
#[doc(hidden)]
pub use {
    binary::Binary,
    core_module::{CoreModule, Section},
    debug::{Declaration, DroppedFunction, InlinedInstance, Place},
    error::MAX_FILE_SIZE,
    flow::{Block, Callee, Edge, EdgeKind, FlowGraph, Node, Terminator},
    module_name::module_tag,
    names::{function_names, type_names},
    short_name::{is_library_name, is_shown_as, is_tail_of, short_name},
    symbol::{Printable, display_name, stable_name},
};

/// What goes by wasmparser's list of operators and proposals, and so changes with each of its versions.
#[doc(hidden)]
pub mod internal {
    pub use crate::access::{Access, is_control, memory_operand, mnemonic};
    pub use crate::binary::features;
    pub use crate::constants::{constant, lone_operator};
    pub use crate::flow_builder::{FlowBuilder, is_counted, is_plain};
    pub use crate::image::Image;
    pub use crate::names::listed_names;
}
