//! What a listener is told about a hot function.

use crate::error::Error;
use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use wasm_tally_profile::{FunctionIndex, Kind, ModuleIndex, Plan, Profile};

/// A function that has reached a threshold.
pub struct HotMethod<'a> {
    pub(crate) module: ModuleIndex,
    pub(crate) function: FunctionIndex,
    pub(crate) kind: Kind,
    pub(crate) count: u64,
    pub(crate) plan: &'a Plan,
    pub(crate) snapshot: &'a mut dyn FnMut() -> Result<Profile, Error>,
}

impl HotMethod<'_> {
    /// Returns the function's core module.
    pub fn module(&self) -> ModuleIndex {
        self.module
    }

    /// Returns the function.
    pub fn function(&self) -> FunctionIndex {
        self.function
    }

    /// Returns the function's name for people.
    pub fn name(&self) -> String {
        self.plan.name(self.module, self.function)
    }

    /// Returns what reached its threshold: [`Kind::Entry`] or [`Kind::Backedge`].
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Returns that count: the threshold itself, or what a scan found.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Returns the profile so far. On the guest's thread it is that of
    /// [`snapshot`](crate::Profiler::snapshot), and in a scan that of
    /// [`snapshot_without_store`](crate::Profiler::snapshot_without_store).
    ///
    /// # Errors
    ///
    /// As for those.
    pub fn snapshot(&mut self) -> Result<Profile, Error> {
        (self.snapshot)()
    }
}

impl fmt::Debug for HotMethod<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HotMethod")
            .field("name", &self.name())
            .field("kind", &self.kind)
            .field("count", &self.count)
            .finish_non_exhaustive()
    }
}

/// The synchronous callback, and the functions that it has heard of.
#[derive(Default)]
pub(crate) struct Listener(Mutex<Option<Listening>>);

pub(crate) struct Listening {
    pub(crate) callback: Arc<dyn Fn(HotMethod<'_>) + Send + Sync>,
    pub(crate) announced: HashSet<(ModuleIndex, FunctionIndex)>,
}

impl Listener {
    pub fn lock(&self) -> MutexGuard<'_, Option<Listening>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
