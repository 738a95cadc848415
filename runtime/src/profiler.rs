//! The profiler of one module or component.

use crate::code::Code;
use crate::hot_method::Listener;
use crate::method_map::Subscribers;
use crate::phase::PhaseListener;
use crate::registry::{StoreKey, StoreRegistry};
use crate::sampler::Collector;
use crate::store_status::StoreStatuses;
use crate::trap::TrapReader;
use crate::{Error, Exports, Options, Profile, fixed_tables};
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock, Weak};
use wasm_tally_profile::{InstructionWeights, Plan, SavedProfile, Tally, TrapCause};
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
    pub weights: OnceLock<Result<Option<InstructionWeights>, String>>,
    pub subscribers: Arc<Subscribers>,
    pub statuses: StoreStatuses,
    /// The latest that was started, which gives spans their time.
    pub sampler: RwLock<Weak<Collector>>,
    /// The guest whose timeline has this module's start-up, if that is another.
    pub importer: OnceLock<Weak<Self>>,
    registry: Mutex<StoreRegistry>,
}

impl Shared {
    pub fn sampler(&self) -> Option<Arc<Collector>> {
        self.sampler.read().unwrap_or_else(PoisonError::into_inner).upgrade()
    }

    pub fn registry(&self) -> MutexGuard<'_, StoreRegistry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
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
            let options = options.clone().exports(Exports::Objects).link_paths();
            Plan::from_instrumented(wasm_tally_instrument::instrument(wasm, &options)?.into_wasm())
        };
        Self::from_plan(engine, plan?)
    }

    /// Compiles the binary of a `plan` that has been read already.
    ///
    /// # Errors
    ///
    /// As for [`Self::new`].
    pub fn from_plan(engine: &Engine, plan: Plan) -> Result<Self, Error> {
        Self::with_code(engine, Code::compile(engine, &plan)?, plan)
    }

    pub(crate) fn with_code(engine: &Engine, code: Code, plan: Plan) -> Result<Self, Error> {
        let marker = matches!(code, Code::Component(_))
            .then(|| Module::from_binary(engine, b"\0asm\x01\0\0\0"));
        let marker = marker.transpose().map_err(|error| Error::Compile(error.to_string()))?;
        let (traps, registry) =
            (TrapReader::new(&plan, &code), Mutex::new(StoreRegistry::new(&plan)));
        Ok(Self(Arc::new(Shared {
            has_fixed_tables: fixed_tables::are_certain(&plan).into(),
            plan,
            code,
            traps,
            marker,
            saved: RwLock::default(),
            listener: Listener::default(),
            phase_listener: PhaseListener::default(),
            weights: OnceLock::new(),
            subscribers: Arc::default(),
            statuses: StoreStatuses::new(),
            sampler: RwLock::default(),
            importer: OnceLock::new(),
            registry,
        })))
    }

    /// Returns the compiled module, unless this is a component. Use it to look at imports and
    /// exports; only [`Self::instantiate`] makes instances that are counted and started.
    pub fn module(&self) -> Option<&Module> {
        let Code::Module(module) = &self.0.code else { return None };
        Some(module)
    }

    /// Returns the compiled component, if this is one. Only [`Self::instantiate`] makes
    /// instances that are counted.
    pub fn component(&self) -> Option<&Component> {
        let Code::Component(component) = &self.0.code else { return None };
        Some(component)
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
        let registry = self.0.registry();
        let entry = registry.stores.get(&StoreKey::of(&store));
        let pause = self
            .0
            .traps
            .find_pause(&store)
            .zip(entry)
            .map(|(pause, entry)| entry.find_path(&mut store, &self.0.plan, pause));
        let tally = registry.total(Some(StoreKey::of(&store)), pause.as_ref());
        drop(registry);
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
        Ok(self.tally().solve()?)
    }

    /// Returns the counts of [`Self::snapshot_without_store`] unsolved, which is far quicker.
    pub fn tally(&self) -> Tally {
        self.0.registry().total(None, None)
    }

    /// Sets all counts to zero, those of other stores too. Later profiles are exact on the terms
    /// on which a [`Self::snapshot`] would be now.
    ///
    /// # Errors
    ///
    /// As for [`Self::snapshot`].
    pub fn reset(&self, mut store: impl AsContextMut) -> Result<(), Error> {
        self.flush(&mut store)?;
        self.spans_of(&store).inspect(|spans| spans.restart(&mut store));
        let mut registry = self.0.registry();
        registry.reset(&self.0.plan, Some(StoreKey::of(&store)));
        if self
            .0
            .traps
            .find_pause(&store)
            .is_some_and(|pause| registry.dropped.is_affected_by(&pause))
        {
            registry.dropped.add_unknown_traps(
                "the counts were reset while the guest was paused between calls",
            );
        }
        Ok(())
    }

    /// Does what [`Self::reset`] does, from any thread.
    pub fn reset_without_store(&self) {
        self.0.registry().reset(&self.0.plan, None);
    }

    /// Reads the counters of `store` while it is at rest, so that a snapshot taken elsewhere can be
    /// exact. With the pooling allocator or counters in globals, call it before dropping the store.
    ///
    /// # Errors
    ///
    /// As for [`Self::snapshot`].
    pub fn flush(&self, mut store: impl AsContextMut) -> Result<(), Error> {
        let key = StoreKey::of(&store);
        let was = self.0.statuses.update(key, |status| status.is_abandoned = false);
        let instances = self.0.registry().begin_flush(&mut store, was.is_abandoned);
        let readings = instances
            .iter()
            .map(|(number, counters)| Ok((*number, Arc::new(counters.read(&mut store)?))));
        let readings = readings.collect::<Result<_, Error>>()?;
        self.0.registry().end_flush(key, readings);
        self.0.statuses.update(key, |status| status.is_flushed = true);
        Ok(())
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
