//! What a stack is made of.

mod external;

pub use external::{External, ExternalId};

use crate::{MethodProfile, Profile};
use wasm_tally_module::{FunctionIndex, ModuleIndex, Offset};

/// A function of any core module of a profile.
pub type FunctionId = (ModuleIndex, FunctionIndex);

/// What a frame of a stack, or a row of a table, stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FrameId {
    /// A defined function or an import.
    Function(FunctionId),
    /// All the inlined copies of one function. Only a report finds these, from debug information.
    Inlined(InlinedId),
    /// A function in JavaScript, in an interpreter's script or in another binary; see [`Profile::external`](crate::Profile::external).
    External(ExternalId),
    /// The engine's support for an instruction, such as `memory.copy`.
    Runtime,
    /// Other code from outside.
    Host,
    /// V8 compiling a function at its first call.
    Compiling,
    /// The making of a struct or an array, whose type has this index in this module.
    Object(ModuleIndex, u32),
    /// All the call paths from here on for which an instance had no room.
    Cut,
}

/// A frame as a profile has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackFrame {
    /// What ran.
    pub id: FrameId,
    /// The call site in the frame before it, if recorded. In a script's function, it is a line.
    pub site: Option<Offset>,
}

/// The number that a report gives to a function that was inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InlinedId(pub u32);

impl FrameId {
    /// Returns the wasm function or the import that it is, if it is one.
    pub fn function(self) -> Option<FunctionId> {
        if let Self::Function(function) = self { Some(function) } else { None }
    }

    /// Returns its profile, if it is a function that a profiled binary defines.
    pub fn method(self, profile: &Profile) -> Option<&MethodProfile> {
        self.function().and_then(|(module, function)| profile.method(module, function))
    }

    /// Tells whether it is an inlined function.
    pub fn is_inlined(self) -> bool {
        matches!(self, Self::Inlined(_))
    }

    /// Tells whether it is a function of a script that a profiled binary interpreted.
    pub fn is_script(self, profile: &Profile) -> bool {
        let Self::External(id) = self else { return false };
        profile.external(id).is_some_and(|external| external.script.is_some())
    }

    /// Tells whether it is wasm code of a profiled binary, or of a script that such code ran.
    pub fn is_defined(self, profile: &Profile) -> bool {
        self.is_inlined() || self.method(profile).is_some() || self.is_script(profile)
    }

    /// Tells whether it is an imported function.
    pub fn is_import(self, profile: &Profile) -> bool {
        self.function().is_some() && !self.is_defined(profile)
    }
}

impl From<FunctionId> for FrameId {
    fn from(function: FunctionId) -> Self {
        Self::Function(function)
    }
}

impl From<FrameId> for StackFrame {
    fn from(id: FrameId) -> Self {
        Self { id, site: None }
    }
}
