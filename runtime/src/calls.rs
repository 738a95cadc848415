//! Calls into a store, and how they end.

use crate::registry::StoreKey;
use crate::store_status::Status;
use crate::{Kind, Profiler};
use std::mem::ManuallyDrop;
use wasm_tally_profile::{Mark, MarkKind, TrapCause, timeline_now};
use wasmtime::{AsContext, AsContextMut, Result, StoreContextMut, Trap};

impl Profiler {
    /// Makes a `call` into `store`, and corrects the counts if that traps.
    ///
    /// # Errors
    ///
    /// Only that of `call`.
    pub fn call<T: 'static, R>(
        &self,
        mut store: impl AsContextMut<Data = T>,
        call: impl FnOnce(StoreContextMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let result = call(store.as_context_mut());
        self.observe(store, result)
    }

    /// Does the same for an asynchronous `call`.
    ///
    /// Dropping the future before it is done makes the profile inexact if the guest can yield for epochs or
    /// fuel. With call paths, [`Self::flush`] the store before its next call.
    ///
    /// # Errors
    ///
    /// Only that of `call`.
    pub async fn call_async<T: 'static, R>(
        &self,
        mut store: impl AsContextMut<Data = T>,
        call: impl AsyncFnOnce(StoreContextMut<'_, T>) -> Result<R>,
    ) -> Result<R> {
        let pending = PendingCall::begin(self, &store);
        let result = call(store.as_context_mut()).await;
        pending.end(store, result)
    }

    /// Records how a call into `store` ended that was not made through [`Self::call`], and hands `result` back.
    ///
    /// If a host function calls back into wasm, it passes only those errors that it does not propagate.
    ///
    /// # Errors
    ///
    /// Only that of `result`.
    pub fn observe<R>(&self, mut store: impl AsContextMut, result: Result<R>) -> Result<R> {
        let key = StoreKey::of(&store);
        self.0.statuses.update(key, |status| {
            *status =
                Status { is_flushed: false, is_abandoned: status.is_abandoned && result.is_ok() }
        });
        let Err(error) = &result else { return result };
        if let Some((trap, sampler)) = error.downcast_ref::<Trap>().zip(self.0.sampler()) {
            let message = trap.to_string();
            sampler.add_mark(Mark::since(
                timeline_now(),
                MarkKind::Trap,
                message.trim_start_matches("wasm trap: "),
            ));
        }
        let mut registry = self.0.registry();
        if let Some(entry) = registry.stores.get_mut(&key) {
            let (trap, spans) =
                (self.0.traps.read(error, &entry.faults), entry.shared.spans.clone());
            let access = trap.as_ref().filter(|trap| trap.cause == TrapCause::Memory);
            entry.bad_access = access.map(|trap| trap.frames[0]);
            if let Some(trap) = trap {
                let trap = entry.find_path(&mut store, &self.0.plan, trap);
                spans.add_trap(self, &trap);
                entry.irregular.add_trap(trap);
            }
            entry.clear_calls(&mut store);
            drop(registry);
            spans.unwind(store, self, error);
        }
        result
    }
}

/// An asynchronous call that has not ended. Dropping it tells the profiler that it was abandoned.
pub(crate) struct PendingCall<'a> {
    profiler: &'a Profiler,
    store: StoreKey,
    may_pause_anywhere: bool,
}

impl<'a> PendingCall<'a> {
    pub fn begin(profiler: &'a Profiler, store: &impl AsContext) -> Self {
        let (key, engine) = (StoreKey::of(store), profiler.0.code.engine());
        if profiler.0.statuses.update(key, |_| {}).is_abandoned
            && let Some(entry) = profiler.0.registry().stores.get_mut(&key)
        {
            let reason = "a call may have continued the path of one that was abandoned; flush the store in between";
            entry.irregular.caveats.insert((Kind::Paths.into(), reason));
        }
        Self {
            profiler,
            store: key,
            may_pause_anywhere: engine.get_epoch_interruption() || engine.get_consume_fuel(),
        }
    }

    pub fn end<R>(self, store: impl AsContextMut, result: Result<R>) -> Result<R> {
        ManuallyDrop::new(self).profiler.observe(store, result)
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        self.profiler.0.statuses.update(self.store, |status| {
            *status = Status { is_flushed: false, is_abandoned: true }
        });
        if self.may_pause_anywhere {
            let (mut registry, reason) =
                (self.profiler.0.registry(), "a call was abandoned where the guest yielded");
            // The store may have been dropped with the call.
            match registry.stores.get_mut(&self.store) {
                Some(entry) => _ = entry.irregular.unknown_traps.insert(reason),
                None => registry.dropped.add_unknown_traps(reason),
            }
        }
    }
}
