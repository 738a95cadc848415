//! The WASI host behind `wasm-tally run`. It is not a stable interface.

mod backtrace;
mod component;
mod error;
mod module;
mod supervise;
mod wasi;

pub use backtrace::Crash;
pub use error::HostError;
pub use wasi::Grants;

use crate::{Kinds, Profile, Profiler, configure};
use std::time::Duration;
use wasm_tally_profile::Plan;
use wasmtime::{Cache, CacheConfig, Config, Engine, Store, WasmFeatures};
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
    /// Whether an import that nothing provides becomes a function that traps.
    pub stubs_unknown_imports: bool,
    /// Whether compiled code is kept in wasmtime's cache.
    pub caches: bool,
    /// When to stop the guest.
    pub timeout: Option<Duration>,
    /// The most bytes of stack that the guest may use, if not wasmtime's default.
    pub max_stack: Option<usize>,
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

/// A guest that is compiled and linked, and has run no code of its own.
pub struct Guest {
    profiler: Profiler,
    store: Store<WasiP1Ctx>,
    entry: Entry,
    timeout: Option<Duration>,
    max_stack: usize,
}

/// Instantiates the guest, calls it, and returns its results as text.
type Entry =
    Box<dyn FnOnce(&Profiler, &mut Store<WasiP1Ctx>) -> wasmtime::Result<Vec<String>> + Send>;

/// Returns the engine that `run` uses: every feature that wasmtime has, and no epochs or fuel.
pub fn engine_config(launch: &Launch) -> Config {
    let mut config = Config::new();
    let features =
        WasmFeatures::WASM3 | WasmFeatures::WIDE_ARITHMETIC | WasmFeatures::CUSTOM_PAGE_SIZES;
    configure(&mut config).wasm_features(features, true).wasm_branch_hinting(true);
    // Without a folder to write to, compiling is merely slower.
    config.cache(launch.caches.then(|| Cache::new(CacheConfig::new()).ok()).flatten());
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
        let mut store = Store::new(&engine, launch.grants.context()?.build_p1());
        let profiler = Profiler::from_plan(&engine, plan)?;
        let entry = match &profiler.0.code {
            crate::code::Code::Module(compiled) => module::link(compiled, &mut store, launch)?,
            crate::code::Code::Component(compiled) => component::link(compiled, launch)?,
        };
        Ok(Self {
            profiler,
            store,
            entry,
            timeout: launch.timeout,
            max_stack: engine.get_max_wasm_stack(),
        })
    }

    /// Returns the guest's profiler.
    pub fn profiler(&self) -> &Profiler {
        &self.profiler
    }

    /// Runs the guest until it ends, its time is up, or SIGINT or SIGTERM arrives.
    ///
    /// # Errors
    ///
    /// Fails if the guest cannot be started or its counters cannot be read.
    pub fn run(self) -> Result<(Ending, Profile), HostError> {
        let Self { profiler, mut store, entry, timeout, max_stack } = self;
        let outside = profiler.clone();
        let guest = move || {
            let ending = match entry(&profiler, &mut store) {
                Ok(values) => Ending::Returned(values),
                Err(error) => match error.downcast_ref::<I32Exit>() {
                    Some(exit) => Ending::Exited(exit.0),
                    None => Ending::Crashed(Crash::describe(&error, &profiler)),
                },
            };
            Ok((ending, profiler.snapshot(&mut store)?))
        };
        supervise::supervise(guest, max_stack, timeout)?.unwrap_or_else(|ending| {
            let mut tally = outside.0.ledger().total(None)?;
            let reason = if matches!(ending, Ending::TimedOut) {
                "the run timed out"
            } else {
                "the run was stopped by a signal"
            };
            tally.mark_inexact(Kinds::ALL, reason);
            Ok((ending, tally.solve().map_err(crate::Error::from)?))
        })
    }
}
