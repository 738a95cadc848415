//! How a host describes a trap.

use crate::{FunctionIndex, InstrumentedOffset, ModuleIndex};
use serde::{Deserialize, Serialize};
use wasm_tally_plan::parts::paths::Key;

/// A call into wasm that ended early, as its engine reported it.
///
/// An exit, an uncaught exception and an error from an import need no `Trap`: each leaves at a
/// call or a `throw`, which the counters allow for. Nor does a trap in another module's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Trap {
    /// What went wrong.
    pub cause: TrapCause,
    /// The innermost frames, innermost first, up to the first that is not of an instrumented
    /// module. [`Trap::FRAMES`] are enough.
    pub frames: Vec<Frame>,
    /// The call path of the frame that trapped, outermost first, if that is known.
    pub(super) path: Option<Vec<Key>>,
}

impl Trap {
    /// How many frames it can take to place a trap.
    pub const FRAMES: usize = 8;

    /// Describes a trap.
    pub fn new(cause: TrapCause, frames: Vec<Frame>) -> Self {
        Self { cause, frames, path: None }
    }
}

/// The kinds of trap that are placed differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TrapCause {
    /// A memory access was out of bounds.
    Memory,
    /// A table access was out of bounds.
    Table,
    /// The stack was exhausted.
    StackOverflow,
    /// The host raised an error, in an import or on behalf of an instruction.
    Host,
    /// Any other trap of an instruction.
    Other,
    /// The engine stopped the guest at a check of its own: on entry to a function, at the top of a
    /// `loop`, or before a bulk operation. wasmtime's epochs and fuel are checked there.
    Interruption,
}

/// A frame of a backtrace, in the instrumented module's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The core module.
    pub module: ModuleIndex,
    /// The function.
    pub function: FunctionIndex,
    /// The instruction, if the engine knows it.
    pub offset: Option<InstrumentedOffset>,
}

impl Frame {
    /// Describes a frame.
    pub fn new(
        module: ModuleIndex,
        function: FunctionIndex,
        offset: Option<InstrumentedOffset>,
    ) -> Self {
        Self { module, function, offset }
    }
}
