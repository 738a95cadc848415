//! The WASI host behind `wasm-tally run`. It is not a stable interface.

mod announce;
mod backtrace;
mod component;
mod error;
mod module;
mod supervise;
mod wasi;

pub use crate::sampler::{Event, IS_SUPPORTED as CAN_SAMPLE, Sampling};
pub use announce::Announcement;
pub use backtrace::Crash;
pub use error::HostError;
pub use supervise::SignalGuard;
pub use wasi::{Grants, Network};
pub use wasmtime::OptLevel;

use crate::code::Code;
use crate::ledger::StoreKey;
use crate::sampler::Collector;
use crate::{Kinds, Profile, Profiler, configure};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use wasm_tally_profile::{Caveat, Plan, Run};
use wasmtime::{
    AsContextMut, Cache, CacheConfig, Config, Engine, Module, Store, StoreContextMut,
    ThrownException, Trap, WasmBacktrace, WasmFeatures,
};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p1::WasiP1Ctx;

/// What to run, and what it may use.
#[derive(Default)]
pub struct Launch {
    /// The guest's arguments, variables and folders.
    pub grants: Grants,
    /// The export to call instead of the command's entry point, and its arguments.
    pub invoke: Option<(String, Vec<String>)>,
    /// Modules that provide imports, by the name that they are imported under. They are not counted.
    pub preloads: Vec<(String, Vec<u8>)>,
    /// What stands in for an import that nothing provides.
    pub unknown_imports: UnknownImports,
    /// How the code is compiled.
    pub codegen: Codegen,
    /// Whether compiled code is kept in wasmtime's cache.
    pub caches: bool,
    /// When to stop the guest.
    pub timeout: Option<Duration>,
    /// The most bytes of stack that the guest may use, if not wasmtime's default.
    pub max_stack: Option<usize>,
    /// What to sample.
    pub sampling: Sampling,
}

/// What stands in for an import that nothing provides. With neither, it is an error.
#[derive(Clone, Copy, Default)]
pub struct UnknownImports {
    /// A function traps.
    pub trap: bool,
    /// A function returns zeros, and anything else is zero or empty.
    pub are_zero: bool,
}

/// The settings of wasmtime's compiler that may differ from their defaults.
#[derive(Clone, Copy, Default)]
pub struct Codegen {
    /// How much to optimise.
    pub opt_level: Option<OptLevel>,
    /// Whether to compile on one thread.
    pub is_serial: bool,
    /// Whether every NaN has the same bits.
    pub canonical_nans: bool,
    /// Whether relaxed SIMD gives the same results on every machine.
    pub deterministic_simd: bool,
}

/// How the guest ended.
pub enum Ending {
    /// It returned these values, as text.
    Returned(Vec<String>),
    /// It exited with this code.
    Exited(i32),
    /// It trapped, or threw an exception that nothing caught.
    Crashed(Crash),
    /// This signal arrived. The guest runs on until the process ends.
    Signalled(i32),
    /// Its time was up. It runs on until the process ends.
    TimedOut,
}

impl Ending {
    /// Returns what a profile records of it.
    fn recorded(&self) -> wasm_tally_profile::Ending {
        use wasm_tally_profile::Ending as Recorded;
        match self {
            Self::Returned(_) => Recorded::Exit { code: 0 },
            Self::Exited(code) => Recorded::Exit { code: *code },
            Self::Crashed(crash) => {
                let message = crash.message.trim_start_matches("wasm trap: ").to_owned();
                Recorded::Trap { message }
            }
            Self::Signalled(signal) => Recorded::Signal { number: *signal },
            Self::TimedOut => Recorded::Timeout,
        }
    }
}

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

type Context<'a> = StoreContextMut<'a, WasiP1Ctx>;

/// Instantiates the guest, calls it, and returns its results as text. The outer error means that
/// none of its code ran.
type Entry = Box<
    dyn FnOnce(&Profiler, &mut Context<'_>) -> Result<wasmtime::Result<Vec<String>>, HostError>
        + Send,
>;

/// Tells the host's failure to instantiate from a trap or an exit of the guest.
fn started<I>(instance: wasmtime::Result<I>) -> Result<wasmtime::Result<I>, HostError> {
    match instance {
        Err(error)
            if !(error.is::<WasmBacktrace>()
                || error.is::<Trap>()
                || error.is::<ThrownException>()) =>
        {
            Err(HostError::Instantiate(crate::error::one_line(&error)))
        }
        instance => Ok(instance),
    }
}

/// Returns the engine that `run` uses: every feature that wasmtime has, and no epochs or fuel.
pub fn engine_config(launch: &Launch) -> Config {
    let mut config = Config::new();
    let features =
        WasmFeatures::WASM3 | WasmFeatures::WIDE_ARITHMETIC | WasmFeatures::CUSTOM_PAGE_SIZES;
    configure(&mut config).wasm_features(features, true);
    // Without a folder to write to, compiling is merely slower.
    config.cache(launch.caches.then(|| Cache::new(CacheConfig::new()).ok()).flatten());
    let Codegen { opt_level, is_serial, canonical_nans, deterministic_simd } = launch.codegen;
    opt_level.map(|level| config.cranelift_opt_level(level));
    config.parallel_compilation(!is_serial).cranelift_nan_canonicalization(canonical_nans);
    config.relaxed_simd_deterministic(deterministic_simd);
    if let Some(size) = launch.max_stack {
        config.max_wasm_stack(size).async_stack_size(size);
    }
    config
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
        let (entry, providers) = match &profiler.0.code {
            Code::Module(compiled) => module::link(compiled, launch)?,
            Code::Component(compiled) => (component::link(compiled, launch)?, Vec::new()),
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
        let (collector, feed) =
            sampling.is_on().then(|| Collector::start(&profiler, &sampling, &providers)).unzip();
        let outside = profiler.clone();
        let (signals, started, clock) = (SignalGuard::new()?, SystemTime::now(), Instant::now());
        let guest = move || {
            profiler.enrol(&mut store);
            let result = match feed {
                Some(feed) => feed
                    .sample(&mut store, |mut store| entry(&profiler, &mut store))
                    .map_err(HostError::Sample)?,
                None => entry(&profiler, &mut store.as_context_mut()),
            }?;
            let duration = clock.elapsed();
            let ending = match result {
                Ok(values) => Ending::Returned(values),
                Err(error) => match error.downcast_ref::<I32Exit>() {
                    Some(exit) => Ending::Exited(exit.0),
                    None => {
                        Ending::Crashed(Crash::describe(&error, &profiler, StoreKey::of(&store)))
                    }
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
        let lost_samples = collector.map_or(0, |collector| collector.finish(&mut profile));
        let (started, duration) =
            if is_repeatable { (UNIX_EPOCH, Duration::ZERO) } else { (started, duration) };
        profile.add_run(Run::new(started, duration, ending.recorded()));
        Ok(Outcome { ending, profile, lost_samples, signals })
    }
}

/// Calls `work` while this thread is sampled, and drops the samples: for measuring their cost.
///
/// The signal handler points into the store, so `work` cannot replace it:
///
/// ```compile_fail,E0308
/// # use wasm_tally_runtime::{Profiler, host::{Sampling, sample}};
/// fn replace(profiler: &Profiler, store: &mut wasmtime::Store<()>) {
///     _ = sample(profiler, &Sampling::default(), store, |store| {
///         std::mem::take::<wasmtime::Store<()>>(store)
///     });
/// }
/// ```
///
/// # Errors
///
/// Fails if the sampler cannot be started.
pub fn sample<T: 'static, R>(
    profiler: &Profiler,
    sampling: &Sampling,
    store: &mut Store<T>,
    work: impl FnOnce(StoreContextMut<'_, T>) -> R,
) -> Result<R, HostError> {
    let (_collector, feed) = Collector::start(profiler, sampling, &[]);
    feed.sample(store, work).map_err(HostError::Sample)
}

/// Reads the counters of a guest that is still running.
fn abandon(profiler: &Profiler, ending: &Ending) -> Result<Profile, HostError> {
    let mut tally = profiler.0.ledger().total(None)?;
    let reason =
        if matches!(ending, Ending::TimedOut) { Caveat::TIMED_OUT } else { Caveat::SIGNALLED };
    tally.mark_inexact(Kinds::ALL, reason);
    Ok(tally.solve().map_err(crate::Error::from)?)
}
