//! Tells the host when the guest passes an end of the phase that was asked for.

use crate::ledger::StoreKey;
use crate::{Error, Profiler};
use std::sync::OnceLock;
use wasm_tally_instrument::PhaseEnd;
use wasm_tally_profile::Tally;
use wasmtime::AsContextMut;

type Callback = dyn Fn(PhaseEnd, &mut dyn Counting) + Send + Sync;
pub(crate) type PhaseListener = OnceLock<Box<Callback>>;

/// The counters of a guest that stands at an end of a phase. The function there has not begun, or
/// has left, so no frame is in the middle of a block.
#[doc(hidden)]
pub trait Counting {
    /// Sets all counts to zero.
    fn reset(&mut self) -> Result<(), Error>;
    /// Returns the counts since the last reset.
    fn total(&mut self) -> Result<Tally, Error>;
}

impl<S: AsContextMut> Counting for (&Profiler, S) {
    fn reset(&mut self) -> Result<(), Error> {
        let (profiler, store) = self;
        profiler.flush(&mut *store)?;
        profiler.0.ledger().reset(&profiler.0.plan, Some(StoreKey::of(store)));
        Ok(())
    }

    fn total(&mut self) -> Result<Tally, Error> {
        let (profiler, store) = self;
        profiler.flush(&mut *store)?;
        Ok(profiler.0.ledger().total(Some(StoreKey::of(store))))
    }
}

impl Profiler {
    /// Calls `callback` on the guest's thread the first time that each instance passes the start of
    /// the phase, and every time that it passes the stop. Only the first `callback` is kept.
    #[doc(hidden)]
    pub fn on_phase(&self, callback: impl Fn(PhaseEnd, &mut dyn Counting) + Send + Sync + 'static) {
        _ = self.0.phase_listener.set(Box::new(callback));
    }

    pub(crate) fn pass(&self, end: PhaseEnd, store: impl AsContextMut) {
        self.0.phase_listener.get().inspect(|callback| callback(end, &mut (self, store)));
    }
}
