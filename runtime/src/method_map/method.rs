//! One entry of the method-load map.

use std::ops::Range;
use wasm_tally_module::SourceFrame;
use wasm_tally_profile::{FunctionIndex, ModuleIndex, Offset};

/// One compiled function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MethodLoad {
    /// A number that no other method in this process has. It is never 0.
    pub id: u32,
    /// Its name for people.
    pub name: String,
    /// Where its code is loaded.
    pub address: usize,
    /// The size of its code, which is never 0.
    pub size: usize,
    /// Its core module.
    pub module: ModuleIndex,
    /// Its index.
    pub function: FunctionIndex,
    /// The source file that defines it, if that is known.
    pub source_file: Option<String>,
    /// Its code, from the first byte to the last.
    pub lines: Vec<LineEntry>,
}

/// A run of a method's code that comes from one operator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineEntry {
    /// The bytes, counted from the method's address.
    pub code: Range<u32>,
    /// The operator in the original file; for a probe, the one that it precedes. It is `None` for
    /// code that the compiler ascribes to none.
    pub offset: Option<Offset>,
    /// Whether the code is a probe.
    pub is_probe: bool,
    /// The operator's place in the source, the innermost inlined function first. Code without an
    /// operator has the frames of that before it.
    pub frames: std::sync::Arc<[SourceFrame]>,
}
