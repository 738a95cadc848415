//! The profiler of one module or component.

use crate::code::Code;
use crate::hot_method::Listener;
use crate::ledger::{Ledger, StoreKey};
use crate::method_map::Subscribers;
use crate::phase::PhaseListener;
use crate::trap::TrapReader;
use crate::{Error, Exports, Kind, Options, Profile, fixed_tables};
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use wasm_tally_profile::internal::{Reading, Scales};
use wasm_tally_profile::{Plan, SavedProfile, Tally, TrapCause};
use wasmtime::component::Component;
use wasmtime::{AsContext, AsContextMut, Engine, Module};

/// A compiled module or component with counters in it, and the counts of all its instances.
///
/// Clones share both, and may be used on any thread.
#[derive(Clone)]
pub struct Profiler(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub plan: Plan,
    pub code: Code,
    pub traps: TrapReader,
    /// For a component, the empty module that marks where its core instances begin and end.
    pub marker: Option<Module>,
    pub has_fixed_tables: AtomicBool,
    pub saved: RwLock<Option<Arc<SavedProfile>>>,
    pub listener: Listener,
    pub phase_listener: PhaseListener,
    pub scales: OnceLock<Result<Option<Scales>, String>>,
    pub subscribers: Arc<Subscribers>,
    ledger: Mutex<Ledger>,
}

impl Shared {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An asynchronous call that has not ended. Dropping it tells the profiler that the call was
/// abandoned, which makes the profile inexact if the guest can yield for epochs or fuel. With call
/// paths, [`Profiler::flush`] the store before its next call.
#[derive(Debug)]
#[must_use = "dropping it means that the call was abandoned"]
pub struct PendingCall<'a> {
    profiler: &'a Profiler,
    store: StoreKey,
    may_pause_anywhere: bool,
    has_ended: bool,
}

impl PendingCall<'_> {
    /// Does what [`Profiler::observe`] does.
    ///
    /// # Errors
    ///
    /// Only that of `result`.
    pub fn observe<R>(
        mut self,
        store: impl AsContextMut,
        result: wasmtime::Result<R>,
    ) -> wasmtime::Result<R> {
        self.has_ended = true;
        self.profiler.observe(store, result)
    }
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        let mut ledger = self.profiler.0.ledger();
        if let Some(entry) = ledger.stores.get_mut(&self.store) {
            entry.has_run = true;
            entry.is_abandoned |= !self.has_ended;
        }
        if self.may_pause_anywhere && !self.has_ended {
            // The store may have been dropped with the call.
            let reason = "a call was abandoned where the guest yielded";
            match ledger.stores.get_mut(&self.store) {
                Some(entry) => _ = entry.mishaps.unknown_traps.insert(reason),
                None => ledger.settled.add_unknown_traps(reason),
            }
        }
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Profiler").field(&self.0.plan).finish()
    }
}

impl Profiler {
    /// Instruments and compiles a module or a component, given in the binary or the text format.
    /// One that is already instrumented is taken as it is, and `options` is ignored.
    ///
    /// # Errors
    ///
    /// Fails if `wasm` cannot be instrumented or compiled, or if `engine` lacks what
    /// [`configure`](crate::configure) sets.
    pub fn new(engine: &Engine, wasm: &[u8], options: &Options) -> Result<Self, Error> {
        let plan = if Plan::is_instrumented(wasm) {
            Plan::from_instrumented(wasm)
        } else {
            let options = options.clone().exports(Exports::Objects);
            Plan::from_instrumented(wasm_tally_instrument::instrument(wasm, &options)?.into_wasm())
        };
        Self::from_plan(engine, plan?)
    }

    /// Compiles the binary of a `plan` that has been read already.
    #[doc(hidden)]
    pub fn from_plan(engine: &Engine, plan: Plan) -> Result<Self, Error> {
        Self::with_code(engine, Code::compile(engine, &plan)?, plan)
    }

    pub(crate) fn with_code(engine: &Engine, code: Code, plan: Plan) -> Result<Self, Error> {
        let marker = matches!(code, Code::Component(_))
            .then(|| Module::from_binary(engine, b"\0asm\x01\0\0\0"));
        let marker = marker.transpose().map_err(|error| Error::Compile(error.to_string()))?;
        let (traps, ledger) = (TrapReader::new(&plan, &code), Mutex::new(Ledger::new(&plan)));
        Ok(Self(Arc::new(Shared {
            has_fixed_tables: fixed_tables::are_certain(&plan).into(),
            plan,
            code,
            traps,
            marker,
            saved: RwLock::default(),
            listener: Listener::default(),
            phase_listener: PhaseListener::default(),
            scales: OnceLock::new(),
            subscribers: Arc::default(),
            ledger,
        })))
    }

    /// Returns the compiled module, unless this is a component. Use it to look at imports and
    /// exports; only [`Self::instantiate`] makes instances that are counted and started.
    pub fn module(&self) -> Option<&Module> {
        let Code::Module(module) = &self.0.code else { return None };
        Some(module)
    }

    /// Returns the compiled component, if this is one. Only [`Self::instantiate_component`] makes
    /// instances that are counted.
    pub fn component(&self) -> Option<&Component> {
        let Code::Component(component) = &self.0.code else { return None };
        Some(component)
    }

    /// Records how a call into `store` ended, and hands `result` back.
    ///
    /// Pass the result of every call, so that the counts can be corrected for a trap. If a host
    /// function calls back into wasm, it passes only those errors that it does not propagate.
    ///
    /// # Errors
    ///
    /// Only that of `result`.
    pub fn observe<R>(
        &self,
        mut store: impl AsContextMut,
        result: wasmtime::Result<R>,
    ) -> wasmtime::Result<R> {
        let ledger = &mut *self.0.ledger();
        let Some(entry) = ledger.stores.get_mut(&StoreKey::of(&store)) else { return result };
        entry.has_run = true;
        if let Err(error) = &result {
            let trap = self.0.traps.read(error, &entry.faults);
            let access = trap.as_ref().filter(|trap| trap.cause == TrapCause::Memory);
            entry.bad_access = access.map(|trap| trap.frames[0]);
            if let Some(trap) = trap {
                let trap = entry.find_path(&mut store, &self.0.plan, trap);
                entry.mishaps.add_trap(trap);
            }
            entry.clear_calls(&mut store);
        }
        result
    }

    /// Begins an asynchronous call into `store`, whose future may be dropped before it is done.
    /// Pass its result to [`PendingCall::observe`] instead of [`Self::observe`].
    pub fn begin_call(&self, store: impl AsContext) -> PendingCall<'_> {
        let engine = store.as_context().engine().clone();
        let may_pause_anywhere = engine.get_epoch_interruption() || engine.get_consume_fuel();
        let (store, ledger) = (StoreKey::of(&store), &mut *self.0.ledger());
        if let Some(entry) = ledger.stores.get_mut(&store).filter(|entry| entry.is_abandoned) {
            let reason = "a call may have continued the path of one that was abandoned; flush the store in between";
            entry.mishaps.caveats.insert((Kind::Paths.into(), reason));
        }
        PendingCall { profiler: self, store, may_pause_anywhere, has_ended: false }
    }

    /// Returns the profile of all instances since the last reset.
    ///
    /// It is exact between calls into `store` and inside its host calls, provided that every other
    /// store has been dropped, or has not run since its last [`Self::flush`].
    ///
    /// # Errors
    ///
    /// Fails if counters are in globals and `store` cannot be called synchronously.
    pub fn snapshot(&self, mut store: impl AsContextMut) -> Result<Profile, Error> {
        self.flush(&mut store)?;
        let ledger = self.0.ledger();
        let mut tally = ledger.total(Some(StoreKey::of(&store)));
        if let Some(pause) = self.0.traps.find_pause(&store) {
            let entry = ledger.stores.get(&StoreKey::of(&store));
            tally.add_trap(
                &entry
                    .into_iter()
                    .fold(pause, |pause, entry| entry.find_path(&mut store, &self.0.plan, pause)),
            );
        }
        drop(ledger);
        Ok(tally.solve()?)
    }

    /// Returns the profile of all instances since the last reset, from any thread.
    ///
    /// It is exact once every store has been dropped. If one may be running, it says that it is
    /// not exact; no count is then negative or wrapped.
    ///
    /// # Errors
    ///
    /// Fails if the module's plan is damaged.
    pub fn snapshot_without_store(&self) -> Result<Profile, Error> {
        let tally = self.0.ledger().total(None);
        Ok(tally.solve()?)
    }

    /// Returns the increments that the counters have cost.
    #[doc(hidden)]
    pub fn increments(&self) -> Result<u64, Error> {
        Ok(self.0.ledger().total(None).increments())
    }

    /// Sets all counts to zero, those of other stores too. Later profiles are exact on the terms
    /// on which a [`Self::snapshot`] would be now.
    ///
    /// # Errors
    ///
    /// As for [`Self::snapshot`].
    pub fn reset(&self, mut store: impl AsContextMut) -> Result<(), Error> {
        self.flush(&mut store)?;
        let mut ledger = self.0.ledger();
        ledger.reset(&self.0.plan, Some(StoreKey::of(&store)));
        if self
            .0
            .traps
            .find_pause(&store)
            .is_some_and(|pause| ledger.settled.is_affected_by(&pause))
        {
            ledger.settled.add_unknown_traps(
                "the counts were reset while the guest was paused between calls",
            );
        }
        Ok(())
    }

    /// Does what [`Self::reset`] does, from any thread.
    ///
    /// # Errors
    ///
    /// Fails if the module's plan is damaged.
    pub fn reset_without_store(&self) -> Result<(), Error> {
        self.0.ledger().reset(&self.0.plan, None);
        Ok(())
    }

    /// Reads the counters of `store` while it is at rest, so that a snapshot taken elsewhere can be
    /// exact. With the pooling allocator or counters in globals, call it before dropping the store.
    ///
    /// # Errors
    ///
    /// As for [`Self::snapshot`].
    pub fn flush(&self, store: impl AsContextMut) -> Result<(), Error> {
        self.flush_and_read(store).map(drop)
    }

    pub(crate) fn flush_and_read(
        &self,
        mut store: impl AsContextMut,
    ) -> Result<Vec<Arc<Reading>>, Error> {
        let instances = self.0.ledger().begin_flush(&mut store);
        let readings = instances.iter().map(|counters| counters.read(&mut store).map(Arc::new));
        let readings: Vec<_> = readings.collect::<Result<_, _>>()?;
        self.0.ledger().end_flush(StoreKey::of(&store), &readings);
        Ok(readings)
    }

    /// Tells, in an epoch's callback, whether the counts would stay exact if the guest were
    /// interrupted now. If not, let it continue for 0 ticks: it is called back at its next check.
    pub fn can_interrupt(&self, store: impl AsContext) -> bool {
        self.0.traps.find_pause(store).is_none_or(|mut pause| {
            pause.cause = TrapCause::Interruption;
            Tally::can_place(&self.0.plan, &pause)
        })
    }
}
