//! A module that is compiled one way, ready to be run again and again.

use crate::Program;
use crate::turns::thread_time;
use anyhow::Result;
use std::path::Path;
use std::time::Duration;
use tempfile::TempDir;
use wasm_tally_host::{Grants, Launch, engine_config};
use wasm_tally_runtime::{Kinds, Options, Profile, Profiler, Sampler, Sampling};
use wasmtime::{
    AsContextMut, Config, Engine, Linker, Module, OperatorCost, Store, StoreContextMut,
    VariableOperatorCost,
};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};

/// Returns the configuration of `wasm-tally run`, with or without its cache.
pub fn config(caches: bool) -> Config {
    engine_config(&Launch { caches, ..Launch::default() })
}

/// Makes `config` charge fuel for instructions and entries alone, not for bytes and elements.
pub fn fuel_config(config: Config) -> Config {
    byte_fuel_config(config, [0; 3])
}

/// Like [`fuel_config`], with further charges for a byte copied, a byte filled and a page grown.
pub fn byte_fuel_config(mut config: Config, [copied, filled, page]: [u8; 3]) -> Config {
    let variable = VariableOperatorCost {
        memory_copy_per_byte: copied,
        memory_fill_per_byte: filled,
        memory_init_per_byte: copied,
        memory_grow_per_page: page,
        table_copy_per_element: 0,
        table_fill_per_element: 0,
        table_init_per_element: 0,
        table_grow_per_element: 0,
        array_copy_per_element: 0,
        array_fill_per_element: 0,
        array_new_data_per_element: 0,
        array_init_data_per_element: 0,
        array_new_elem_per_element: 0,
        array_init_elem_per_element: 0,
        array_new_default_per_element: 0,
        array_new_per_element: 0,
    };
    config.consume_fuel(true).operator_cost(OperatorCost { variable, ..OperatorCost::new() });
    config
}

/// A compiled core module.
pub struct Subject {
    module: Module,
    /// Its profiler, if it has counters.
    pub profiler: Option<Profiler>,
    sampling: Sampling,
}

/// What one run took, from after instantiation.
pub struct Outcome {
    /// The CPU time of the guest's thread.
    pub time: Duration,
    /// The fuel, if the engine charges any.
    pub fuel: Option<u64>,
}

impl Subject {
    /// Compiles `wasm` as it is.
    pub fn untouched(config: &Config, wasm: &[u8]) -> Result<Self> {
        Ok(Self {
            module: Module::from_binary(&Engine::new(config)?, wasm)?,
            profiler: None,
            sampling: Sampling::default(),
        })
    }

    /// Compiles `wasm` with counters, as `wasm-tally run` does.
    pub fn counted(config: &Config, wasm: &[u8], options: &Options) -> Result<Self> {
        let profiler = Profiler::new(&Engine::new(config)?, wasm, options)?;
        profiler.assume_fixed_tables();
        Self::of(profiler)
    }

    /// Takes a module as the library has compiled it.
    pub fn of(profiler: Profiler) -> Result<Self> {
        let module = profiler
            .module()
            .ok_or_else(|| anyhow::anyhow!("components are not measured"))?
            .clone();
        Ok(Self { module, profiler: Some(profiler), sampling: Sampling::default() })
    }

    /// Returns the profile of one run of `wasm` as `program`.
    pub fn profile(wasm: &[u8], program: &Program) -> Result<Profile> {
        let subject = Self::counted(&config(true), wasm, &Options::new().kinds(Kinds::CHEAP))?;
        subject.run(program)?;
        Ok(subject.profiler.expect("it is counted").snapshot_without_store()?)
    }

    /// Turns the sampler on, at 1 kHz.
    #[must_use]
    pub fn sampled(self) -> Self {
        Self { sampling: Sampling::default().rate(1000), ..self }
    }

    /// Runs the module as `program`, and checks its result. The profiler then holds this run alone.
    pub fn run(&self, program: &Program) -> Result<Outcome> {
        const FUEL: u64 = u64::MAX >> 1;
        let engine = self.module.engine();
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |wasi| wasi)?;
        let (scratch, stdout) = (TempDir::new()?, MemoryOutputPipe::new(usize::MAX));
        let wasi = repeatable_wasi(program, scratch.path(), stdout.clone())?;
        let mut store = Store::new(engine, wasi);
        store.set_epoch_deadline(1);
        let has_fuel = store.set_fuel(FUEL).is_ok();

        let instance = match &self.profiler {
            Some(profiler) => profiler.instantiate(&mut store, &linker)?,
            None => linker.instantiate(&mut store, &self.module)?,
        };
        let entry = instance.get_typed_func::<(), ()>(&mut store, "_start")?;
        self.profiler.as_ref().map(|profiler| profiler.reset(&mut store)).transpose()?;
        has_fuel.then(|| store.set_fuel(FUEL)).transpose()?;

        let call = |store: StoreContextMut<'_, _>| {
            let started = thread_time();
            (entry.call(store, ()), thread_time() - started)
        };
        let (mut result, time) = match self.profiler.as_ref().filter(|_| self.sampling.is_on()) {
            Some(profiler) => {
                let (_sampler, feed) = Sampler::start(profiler, &self.sampling, &[]);
                feed.sample(&mut store, call)?
            }
            None => call(store.as_context_mut()),
        };
        if let Some(profiler) = &self.profiler {
            result = profiler.observe(&mut store, result);
            profiler.flush(&mut store)?;
        }
        let exit = result
            .map(|()| 0)
            .or_else(|error| error.downcast_ref::<I32Exit>().map(|exit| exit.0).ok_or(error))?;
        program.verify(scratch.path(), &stdout.contents(), exit)?;
        Ok(Outcome { time, fuel: store.get_fuel().ok().map(|left| FUEL - left) })
    }
}

/// Returns a WASI context that is the same in every run, clocks and randomness too.
fn repeatable_wasi(
    program: &Program,
    scratch: &Path,
    stdout: MemoryOutputPipe,
) -> Result<WasiP1Ctx> {
    let (args, folders) = (program.argv.clone(), program.folders(scratch)?);
    let grants = Grants { args, folders, deterministic: true, ..Grants::default() };
    let stdin =
        MemoryInputPipe::new(program.stdin().map(std::fs::read).transpose()?.unwrap_or_default());
    Ok(grants.context()?.stdin(stdin).stdout(stdout).stderr(std::io::empty()).build_p1())
}
