//! What a row of a table, or a frame of a stack, stands for.

use crate::original::InlinedId;
use wasm_tally_profile::{
    Activity, FunctionId, MethodProfile, ModuleIndex, PathStep, Profile, SampleRow,
};

/// Something that time is spent in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Consumer {
    /// A defined function or an import.
    Function(FunctionId),
    /// All the places that one function was inlined at.
    Inlined(InlinedId),
    Runtime,
    Host,
    Compiling,
    /// The call paths that an instance had no room for.
    Cut,
    /// A type of struct or array, by its module and index.
    Object(ModuleIndex, u32),
}

impl From<PathStep> for Consumer {
    fn from(step: PathStep) -> Self {
        match step {
            PathStep::Function(function) => Self::Function(function),
            PathStep::Object(module, ty) => Self::Object(module, ty),
            _ => Self::Cut,
        }
    }
}

impl Consumer {
    /// Returns what was running in a sample.
    pub fn of(row: &SampleRow<'_>) -> Self {
        match (row.spot.activity, row.stack.last()) {
            (Activity::Code | Activity::Probe, Some(&function)) => Self::Function(function),
            (Activity::Import(import), Some(&(module, _))) => Self::Function((module, import)),
            (Activity::Runtime, _) => Self::Runtime,
            (Activity::Compiling, _) => Self::Compiling,
            _ => Self::Host,
        }
    }

    /// Returns its profile, if it is a function that the profiled file defines.
    pub fn method(self, profile: &Profile) -> Option<&MethodProfile> {
        let Self::Function((module, function)) = self else { return None };
        profile.method(module, function)
    }

    pub fn is_inlined(self) -> bool {
        matches!(self, Self::Inlined(_))
    }

    /// Tells whether it is wasm code of the profiled file.
    pub fn is_defined(self, profile: &Profile) -> bool {
        self.is_inlined() || self.method(profile).is_some()
    }
}

/// A map whose keys are made of small numbers, for the millions of look-ups that stacks take.
pub(crate) type IdMap<K, V> = std::collections::HashMap<K, V, rustc_hash::FxBuildHasher>;
