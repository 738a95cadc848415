//! Machine code, and the wasm that it came from.

use crate::{FunctionIndex, ModuleIndex, Offset};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// A machine address with the load address taken off: an offset in one compilation's code.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct NativeOffset(pub u32);

impl NativeOffset {
    /// Takes `load_address` off a machine `address`, unless that cannot be in the same code.
    pub fn unrelocate(address: usize, load_address: usize) -> Option<Self> {
        address.checked_sub(load_address)?.try_into().ok().map(Self)
    }
}

/// Machine code from `start` up to the next span, and what it was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    from = "(NativeOffset, Option<Offset>, bool)",
    into = "(NativeOffset, Option<Offset>, bool)"
)]
pub struct CodeSpan {
    /// Its first byte.
    pub start: NativeOffset,
    /// The operator in the original file; for a probe, the one that it precedes. It is `None` for
    /// code that the compiler ascribes to none.
    pub offset: Option<Offset>,
    /// Whether it is a probe.
    pub is_probe: bool,
}

impl From<(NativeOffset, Option<Offset>, bool)> for CodeSpan {
    fn from((start, offset, is_probe): (NativeOffset, Option<Offset>, bool)) -> Self {
        Self { start, offset, is_probe }
    }
}

impl From<CodeSpan> for (NativeOffset, Option<Offset>, bool) {
    fn from(span: CodeSpan) -> Self {
        (span.start, span.offset, span.is_probe)
    }
}

/// The machine code of a function, as it was when it was sampled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompiledFunction {
    /// Its core module.
    pub module: ModuleIndex,
    /// Its index.
    pub function: FunctionIndex,
    /// Where its code begins.
    pub start: NativeOffset,
    /// Its code.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// Its address map, by rising address.
    pub spans: Vec<CodeSpan>,
}

impl CompiledFunction {
    /// Returns the addresses that its code takes up.
    pub fn range(&self) -> Range<NativeOffset> {
        self.start..NativeOffset(self.start.0.saturating_add(self.code.len() as u32))
    }

    /// Returns the span that holds `address`.
    pub fn find_span(&self, address: NativeOffset) -> Option<&CodeSpan> {
        self.spans[..self.spans.partition_point(|span| span.start <= address)].last()
    }

    /// Returns the operator that the code at `address` was compiled from, if the compiler names one.
    pub fn find_operator(&self, address: NativeOffset) -> Option<Offset> {
        self.find_span(address)?.offset
    }
}

/// A hash of all the machine code of one compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ImageId(pub u64);

/// The sampled functions of one compilation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Image {
    pub architecture: String,
    /// By their first byte.
    pub functions: BTreeMap<NativeOffset, CompiledFunction>,
}
