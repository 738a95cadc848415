//! Gets a guest running, and makes its profile.

use crate::ending::Ending;
use crate::entry::Entry;
use crate::error::HostError;
use crate::launch::{Launch, engine_config};
use crate::supervise::{self, SignalGuard};
use crate::{component, module};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use wasm_tally_profile::{Caveat, Kinds, Plan, Profile, Run};
use wasm_tally_runtime::{Profiler, Sampler, Sampling};
use wasmtime::{AsContextMut, Engine, Module, Store};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p1::WasiP1Ctx;

/// A guest that is compiled and linked, and has run no code of its own.
pub struct Guest {
    profiler: Profiler,
    store: Store<WasiP1Ctx>,
    entry: Entry,
    timeout: Option<Duration>,
    max_stack: usize,
    sampling: Sampling,
    providers: Vec<Module>,
    /// Whether the profile is to be the same in every run, to the byte.
    is_repeatable: bool,
}

/// What came of a run.
pub struct Outcome {
    /// How it ended.
    pub ending: Ending,
    /// Its counts and samples.
    pub profile: Profile,
    /// The samples that came too fast to be kept.
    pub lost_samples: usize,
    /// Drop it once the profile is saved.
    pub signals: SignalGuard,
}

impl Guest {
    /// Compiles and links the instrumented file.
    ///
    /// # Errors
    ///
    /// Fails if it does not compile, an import or a folder is missing, or there is nothing to call.
    pub fn prepare(plan: Plan, launch: &Launch) -> Result<Self, HostError> {
        let engine = Engine::new(&engine_config(launch)).map_err(HostError::setup)?;
        let store = Store::new(&engine, launch.grants.context()?.build_p1());
        let profiler = Profiler::from_plan(&engine, plan)?;
        let (entry, providers) = match (profiler.module(), profiler.component()) {
            (Some(compiled), _) => module::link(compiled, launch)?,
            (_, compiled) => {
                (component::link(compiled.expect("it is not a module"), launch)?, Vec::new())
            }
        };
        let (max_stack, sampling) = (engine.get_max_wasm_stack(), launch.sampling.clone());
        let is_repeatable = launch.grants.deterministic && !sampling.is_on();
        Ok(Self {
            profiler,
            store,
            entry,
            timeout: launch.timeout,
            max_stack,
            sampling,
            providers,
            is_repeatable,
        })
    }

    /// Returns the guest's profiler.
    pub fn profiler(&self) -> &Profiler {
        &self.profiler
    }

    /// Runs the guest until it ends, its time is up, or a signal asks the process to end.
    ///
    /// # Errors
    ///
    /// Fails if the guest cannot be started or its counters cannot be read.
    pub fn run(self) -> Result<Outcome, HostError> {
        let Self {
            profiler,
            mut store,
            entry,
            timeout,
            max_stack,
            sampling,
            providers,
            is_repeatable,
        } = self;
        let (sampler, feed) =
            sampling.is_on().then(|| Sampler::start(&profiler, &sampling, &providers)).unzip();
        let outside = profiler.clone();
        let (signals, started, clock) = (SignalGuard::new()?, SystemTime::now(), Instant::now());
        let guest = move || {
            profiler.prepare_store(&mut store);
            let result = match feed {
                Some(feed) => feed.sample(&mut store, |mut store| entry(&profiler, &mut store))?,
                None => entry(&profiler, &mut store.as_context_mut()),
            }?;
            let duration = clock.elapsed();
            let ending = match result {
                Ok(values) => Ending::Returned(values),
                Err(error) => match error.downcast_ref::<I32Exit>() {
                    Some(exit) => Ending::Exited(exit.0),
                    None => Ending::Crashed(profiler.describe_crash(&store, &error)),
                },
            };
            Ok::<_, HostError>((ending, duration, profiler.snapshot(&mut store)?))
        };
        let (ending, duration, mut profile) =
            match supervise::supervise(guest, max_stack, timeout, &signals)? {
                Ok(ended) => ended?,
                Err(ending) => {
                    let (duration, profile) = (clock.elapsed(), abandon(&outside, &ending)?);
                    (ending, duration, profile)
                }
            };
        let lost_samples = sampler.map_or(0, |sampler| sampler.finish(&mut profile));
        let (started, duration) =
            if is_repeatable { (UNIX_EPOCH, Duration::ZERO) } else { (started, duration) };
        profile.add_run(Run::new(started, duration, ending.recorded()));
        Ok(Outcome { ending, profile, lost_samples, signals })
    }
}

/// Reads the counters of a guest that is still running.
fn abandon(profiler: &Profiler, ending: &Ending) -> Result<Profile, HostError> {
    let mut profile = profiler.snapshot_without_store()?;
    let reason =
        if matches!(ending, Ending::TimedOut) { Caveat::TIMED_OUT } else { Caveat::SIGNALLED };
    profile.mark_inexact(Kinds::AVAILABLE, reason);
    Ok(profile)
}
