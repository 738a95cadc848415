//! What only the bundled host does: it keeps compiled code in a file, and its counters in a private memory.
//!
//! Code reaches a shared memory by one more load than a private one, which adds about 3% to its time.
//! But wasmtime frees a private one before any of our code hears that the store is being dropped.
//! So other threads can read it only where we own the store.

#![expect(unsafe_code)]

use crate::code::Code;
use crate::ledger::StoreKey;
use crate::{Error, Profiler};
use std::ops::{Deref, DerefMut};
use std::path::Path;
use wasm_tally_profile::Plan;
use wasmtime::{Engine, Store};

/// A store whose counters any thread can read, even from a private memory.
pub struct WatchedStore<T: 'static> {
    profiler: Profiler,
    store: Store<T>,
}

#[doc(hidden)]
impl Profiler {
    /// Does what [`Self::from_plan`] does, with the counters in a private memory.
    pub fn with_private_counters(engine: &Engine, plan: Plan) -> Result<Self, Error> {
        Self::with_code(engine, Code::compile(engine, &plan, false)?, plan)
    }

    /// Maps the code of `plan` from the file at `path`.
    ///
    /// # Safety
    ///
    /// The file must hold an earlier [`Self::image`] of this plan, and stay as it is.
    pub unsafe fn from_image(engine: &Engine, plan: Plan, path: &Path) -> Result<Self, Error> {
        // SAFETY: the caller's.
        Self::with_code(engine, unsafe { Code::map(engine, &plan, path) }?, plan)
    }

    /// Returns the compiled code, as wasmtime serialises it.
    pub fn image(&self) -> &[u8] {
        self.0.code.image()
    }
}

impl<T> WatchedStore<T> {
    /// [Prepares](Profiler::prepare_store) `store`, which has no instances yet.
    ///
    /// # Safety
    ///
    /// The store must not be moved out of the result, as `mem::replace` would.
    pub unsafe fn new(profiler: &Profiler, mut store: Store<T>) -> Self {
        profiler.prepare_store(&mut store);
        if let Some(entry) = profiler.0.ledger().stores.get_mut(&StoreKey::of(&store)) {
            entry.is_watched = true;
        }
        Self { profiler: profiler.clone(), store }
    }
}

impl<T> Drop for WatchedStore<T> {
    /// Takes the counters out of the ledger while they are still there.
    fn drop(&mut self) {
        let _entry = self.profiler.0.ledger().settle(StoreKey::of(&self.store));
    }
}

impl<T> Deref for WatchedStore<T> {
    type Target = Store<T>;

    fn deref(&self) -> &Store<T> {
        &self.store
    }
}

impl<T> DerefMut for WatchedStore<T> {
    fn deref_mut(&mut self) -> &mut Store<T> {
        &mut self.store
    }
}
