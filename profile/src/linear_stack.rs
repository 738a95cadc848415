//! How much of the stack in linear memory was used.

use crate::FunctionId;
use serde::{Deserialize, Serialize};

/// The stack of the instance that overflowed it, or else of the one that went deepest. It is of that instance's whole life.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StackUse {
    /// The first time that it went past its end.
    pub overflow: Option<StackDepth>,
    /// When it was deepest.
    pub peak: StackDepth,
    /// Its bytes, if the module tells.
    pub size: Option<u64>,
    /// Whether other modules use it too, whose frames are not seen. It may then have been deeper.
    pub is_partial: bool,
}

/// The stack at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StackDepth {
    /// The bytes in use.
    pub bytes: u64,
    /// The frames that take them up, outermost first. A function that needs no memory has none.
    pub frames: Vec<FrameRun>,
}

/// The frames of one function in a row, as in a recursion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FrameRun {
    /// It is `None` for a stretch whose frames are not known.
    pub function: Option<FunctionId>,
    /// How many there are. Each `alloca` is one more.
    pub count: u64,
    /// Their bytes together.
    pub bytes: u64,
}

impl StackUse {
    pub(crate) fn functions_mut(&mut self) -> impl Iterator<Item = &mut FunctionId> {
        let depths = self.overflow.iter_mut().chain([&mut self.peak]);
        depths.flat_map(|depth| &mut depth.frames).filter_map(|run| run.function.as_mut())
    }
}
