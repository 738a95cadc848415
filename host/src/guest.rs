//! Gets a guest running, and makes its profile.

use crate::cache::CacheEntry;
use crate::ending::Ending;
use crate::entry::{Entry, Watch};
use crate::error::HostError;
use crate::launch::{Launch, engine_config, make_room_for_probes};
use crate::phase::Phase;
use crate::signals::{SignalGuard, SnapshotSignal};
use crate::state::State;
use crate::{component, module, supervise};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use wasm_tally_module::Binary;
use wasm_tally_profile::{Caveat, Kinds, Plan, Profile, Run};
use wasm_tally_runtime::{Error, Profiler, Sampler};
use wasmtime::{AsContextMut, Engine, ExportType, MemoryType, Store};
use wasmtime_wasi::I32Exit;

/// A guest that is compiled and linked, and has run no code of its own.
pub struct Guest<'a> {
    profiler: Profiler,
    store: Store<State>,
    entry: Entry,
    providers: Vec<Profiler>,
    launch: &'a Launch,
}

/// What came of a run.
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// The time that it took, or that its phase did.
    pub duration: Duration,
    /// Its counts and samples.
    pub profile: Profile,
    /// The samples that came too fast to be kept.
    pub lost_samples: usize,
    /// Says which end of the phase the guest never came to.
    pub warning: Option<String>,
    /// Drop it once the profile is saved.
    pub signals: SignalGuard,
}

impl<'a> Guest<'a> {
    /// Compiles and links the instrumented file, whose code may be `cached`.
    ///
    /// # Errors
    ///
    /// Fails if it does not compile, an import or a folder is missing, or there is nothing to call.
    pub fn prepare(
        plan: Plan,
        launch: &'a Launch,
        cached: Option<&CacheEntry>,
    ) -> Result<Self, HostError> {
        let mut config = engine_config(launch);
        make_room_for_probes(&mut config, launch, plan.kinds());
        cached.inspect(|_| _ = config.cache(None));
        let engine = Engine::new(&config).map_err(HostError::setup)?;
        let mut store = Store::new(&engine, State::new(&launch.grants)?);
        store.limiter(|state| &mut state.limits);
        let profiler = match cached {
            Some(entry) => entry.compile(&engine, plan.clone())?,
            None => Profiler::from_plan(&engine, plan.clone())?,
        };
        // Only a provider's code could change a table behind a module's back.
        if profiler.module().is_some() && launch.preloads.is_empty() {
            profiler.assume_fixed_tables();
        }
        let (entry, providers) = match (profiler.module(), profiler.component()) {
            (Some(compiled), _) => module::link(compiled, launch)?,
            (_, compiled) => {
                let is_concurrent =
                    Binary::parse(plan.wasm()).is_ok_and(|binary| binary.is_concurrent);
                (
                    component::link(compiled.expect("it is not a module"), launch, is_concurrent)?,
                    Vec::new(),
                )
            }
        };
        Ok(Self { profiler, store, entry, providers, launch })
    }

    /// Returns the guest's profiler.
    pub fn profiler(&self) -> &Profiler {
        &self.profiler
    }

    /// Runs the guest until it ends, its time is up, or a signal asks the process to end. Meanwhile,
    /// each SIGUSR1 gives `on_snapshot` the profile so far.
    ///
    /// # Errors
    ///
    /// Fails if the guest cannot be started or its counters cannot be read.
    pub fn run(self, mut on_snapshot: impl FnMut(Profile)) -> Result<Outcome, HostError> {
        let Self { profiler, store, entry, providers, launch } = self;
        let sampling = &launch.sampling;
        let others: Vec<_> = providers.iter().filter_map(Profiler::module).cloned().collect();
        let (sampler, feed) =
            sampling.is_on().then(|| Sampler::start(&profiler, sampling, &others)).unzip();
        // wasmtime does not tell when a shared memory grows.
        let is_shared =
            |export: ExportType<'_>| export.ty().memory().is_some_and(MemoryType::is_shared);
        let has_shared = profiler.module().is_some_and(|module| module.exports().any(is_shared));
        providers.iter().for_each(|provider| provider.mark_start_up_on(&profiler));
        let (signals, snapshots) = (SignalGuard::new()?, SnapshotSignal::new()?);
        let sampler = sampler.map(Arc::new);
        let phase = Arc::new(Phase::new(
            launch,
            [&profiler].into_iter().chain(&providers).cloned().collect(),
            sampler.clone(),
        ));
        // The phase holds the profiler.
        let listener = Arc::downgrade(&phase);
        profiler.on_phase(move |end, counters| {
            _ = listener.upgrade().map(|phase| phase.pass(end, counters))
        });

        let (stack, inside) =
            (store.engine().get_max_wasm_stack(), (profiler.clone(), phase.clone()));
        let guest = move || {
            let (profiler, phase) = inside;
            let watch = Watch { profiler: &profiler, providers: &providers, phase: &phase };
            let store = &mut { store };
            [&profiler].into_iter().chain(&providers).for_each(|each| each.prepare_store(store));
            store.data_mut().limits.feed = feed.clone().filter(|_| !has_shared);
            let result = match feed {
                Some(feed) => feed.sample(store, |mut store| entry(watch, &mut store))?,
                None => entry(watch, &mut store.as_context_mut()),
            }?;
            let span = phase.span();
            // Otherwise the readings of memory would go on while the counts are solved.
            sampler.inspect(|sampler| sampler.freeze());
            let ending = match result {
                Ok(values) => Ending::Returned(values),
                Err(error) => match error.downcast_ref::<I32Exit>() {
                    Some(exit) => Ending::Exited(exit.0),
                    None => Ending::Crashed(profiler.describe_crash(&*store, &error)),
                },
            };
            Ok::<_, HostError>((ending, span, phase.profile(|each| each.snapshot(&mut *store))?))
        };
        let meanwhile = || {
            // Whatever keeps the counters from being read is reported when the run ends.
            if let Some(Ok((profile, _))) =
                snapshots.take().then(|| phase.profile(Profiler::snapshot_without_store))
            {
                on_snapshot(profile);
            }
        };
        let (ending, span, (mut profile, lost_samples)) =
            match supervise::supervise(guest, stack, launch.timeout, &signals, meanwhile)? {
                Ok(ended) => ended?,
                Err(ending) => {
                    let (span, profile) =
                        (phase.span(), phase.profile(|each| abandon(each, &ending))?);
                    (ending, span, profile)
                }
            };
        let is_repeatable = launch.grants.deterministic && !sampling.is_on();
        let (started, duration) = if is_repeatable { (UNIX_EPOCH, Duration::ZERO) } else { span };
        is_repeatable.then(|| profile.forget_span_times());
        profile.add_run(Run::new(started, duration, ending.recorded()));
        if !launch.preloads.is_empty() {
            profile.mark_calling_other_modules();
        }
        Ok(Outcome {
            ending,
            duration: span.1,
            profile,
            lost_samples,
            warning: phase.warning(),
            signals,
        })
    }
}

/// Reads the counters of a guest that is still running.
fn abandon(profiler: &Profiler, ending: &Ending) -> Result<Profile, Error> {
    let mut profile = profiler.snapshot_without_store()?;
    let reason =
        if matches!(ending, Ending::TimedOut) { Caveat::TIMED_OUT } else { Caveat::SIGNALLED };
    profile.mark_inexact(Kinds::AVAILABLE, reason);
    Ok(profile)
}
