//! Tells the host when the guest passes an end of the phase that was asked for.

use crate::registry::StoreKey;
use crate::{Error, Profiler};
use std::sync::OnceLock;
use wasm_tally_instrument::PhaseEnd;
use wasm_tally_profile::Tally;
use wasmtime::AsContextMut;

type Callback = dyn Fn(PhaseEnd, &mut dyn Counting) + Send + Sync;
pub(crate) type PhaseListener = OnceLock<Box<Callback>>;

/// The store of a guest that stands at an end of a phase. The function there has not begun, or
/// has left, so no frame is in the middle of a block.
pub trait Counting {
    /// Sets all counts of a `profiler` to zero.
    ///
    /// # Errors
    ///
    /// As for [`Profiler::reset`].
    fn reset(&mut self, profiler: &Profiler) -> Result<(), Error>;
    /// Returns its counts since the last reset.
    ///
    /// # Errors
    ///
    /// As for [`Profiler::snapshot`].
    fn total(&mut self, profiler: &Profiler) -> Result<Tally, Error>;
}

impl<S: AsContextMut> Counting for S {
    fn reset(&mut self, profiler: &Profiler) -> Result<(), Error> {
        profiler.flush(&mut *self)?;
        profiler.spans_of(self).inspect(|spans| spans.restart(&mut *self));
        profiler.0.registry().reset(&profiler.0.plan, Some(StoreKey::of(self)));
        Ok(())
    }

    fn total(&mut self, profiler: &Profiler) -> Result<Tally, Error> {
        profiler.flush(&mut *self)?;
        Ok(profiler.0.registry().total(Some(StoreKey::of(self)), None))
    }
}

impl Profiler {
    /// Calls `callback` on the guest's thread the first time that each instance passes the start of
    /// the phase, and every time that it passes the stop. Only the first `callback` is kept.
    pub fn on_phase(&self, callback: impl Fn(PhaseEnd, &mut dyn Counting) + Send + Sync + 'static) {
        _ = self.0.phase_listener.set(Box::new(callback));
    }

    pub(crate) fn pass(&self, end: PhaseEnd, mut store: impl AsContextMut) {
        self.0.phase_listener.get().inspect(|callback| callback(end, &mut store));
    }
}
