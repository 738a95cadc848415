//! Tells listeners when methods are loaded and unloaded.

use super::method::MethodLoad;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

/// A change in the code that is loaded.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum MethodEvent<'a> {
    /// The method's code is at its address.
    Load(&'a MethodLoad),
    /// The method can run no more, and its address may be reused.
    Unload(&'a MethodLoad),
}

type Listener = Box<dyn FnMut(MethodEvent<'_>) + Send>;

/// Announces the unloading when it is dropped. The profiler and each of its stores hold on to it.
#[derive(Default)]
pub(crate) struct Subscribers {
    first_id: OnceLock<u32>,
    listeners: Mutex<Vec<(Listener, Vec<MethodLoad>)>>,
}

impl Subscribers {
    /// Announces `methods` to `listener` now, and again when they are unloaded.
    pub fn add(&self, mut listener: Listener, methods: Vec<MethodLoad>) {
        methods.iter().for_each(|method| listener(MethodEvent::Load(method)));
        self.listeners.lock().unwrap_or_else(PoisonError::into_inner).push((listener, methods));
    }

    /// Returns the first of the `count` ids that belong to this compilation.
    pub fn first_id(&self, count: usize) -> u32 {
        // VTune keeps the ids up to 999 for itself.
        static NEXT_ID: AtomicU32 = AtomicU32::new(1000);
        *self.first_id.get_or_init(|| NEXT_ID.fetch_add(count as u32, Ordering::Relaxed))
    }
}

impl Drop for Subscribers {
    fn drop(&mut self) {
        for (listener, methods) in self.listeners.get_mut().unwrap_or_else(PoisonError::into_inner)
        {
            methods.iter().for_each(|method| listener(MethodEvent::Unload(method)));
        }
    }
}
