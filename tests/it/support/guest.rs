//! Runs a module through the library.

use std::sync::LazyLock;
use wasm_tally_bench::{config, fuel_config};
use wasm_tally_profile::{MethodProfile, Profile};
use wasm_tally_runtime::{Options, Profiler};
use wasmtime::{Engine, Instance, Linker, Store, Val};

pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(&config(false)).unwrap());
    &ENGINE
}

pub fn fuel_engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> =
        LazyLock::new(|| Engine::new(&fuel_config(config(false))).unwrap());
    &ENGINE
}

/// One counted instance.
pub struct Guest {
    pub profiler: Profiler,
    pub store: Store<()>,
    pub instance: Instance,
}

impl Guest {
    pub fn new(wasm: impl AsRef<[u8]>, options: &Options) -> Self {
        Self::linked(wasm, options, |_, _| {})
    }

    pub fn linked(
        wasm: impl AsRef<[u8]>,
        options: &Options,
        link: impl FnOnce(&mut Linker<()>, &mut Store<()>),
    ) -> Self {
        let profiler = Profiler::new(engine(), wasm.as_ref(), options).unwrap();
        let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
        link(&mut linker, &mut store);
        let instance = profiler.instantiate(&mut store, &linker).unwrap();
        Self { profiler, store, instance }
    }

    /// Calls an export that takes `i32`s.
    pub fn call(&mut self, name: &str, args: &[i32]) -> wasmtime::Result<Vec<Val>> {
        let function = self.instance.get_func(&mut self.store, name).unwrap();
        let args: Vec<Val> = args.iter().map(|&arg| arg.into()).collect();
        let mut results = vec![Val::I32(0); function.ty(&self.store).results().len()];
        let result = function.call(&mut self.store, &args, &mut results);
        self.profiler.observe(&mut self.store, result).map(|()| results)
    }

    /// Returns the profile so far, which must be exact.
    #[track_caller]
    pub fn exact_profile(&mut self) -> Profile {
        let profile = self.profiler.snapshot(&mut self.store).unwrap();
        assert_eq!(profile.caveats(), []);
        profile
    }
}

#[track_caller]
pub fn method<'a>(profile: &'a Profile, name: &str) -> &'a MethodProfile {
    profile
        .methods()
        .find(|method| method.name() == name)
        .unwrap_or_else(|| panic!("no function {name}"))
}

/// Describes a function's indirect calls, such as `a=2 b=1 ?=1 !=1; c=5`, where `?` is for calls
/// that were not recorded and `!` for those that trapped.
pub fn targets(profile: &Profile, name: &str) -> String {
    let method = method(profile, name);
    let describe = |site: &wasm_tally_profile::CallSite| {
        let rows = site
            .targets()
            .iter()
            .map(|target| (profile.name(method.module(), target.function), target.count));
        let others = [("?".to_owned(), site.not_recorded()), ("!".to_owned(), site.trapped())];
        let rows = rows.chain(others).filter(|&(_, count)| count > 0);
        rows.map(|(name, count)| format!("{name}={count}")).collect::<Vec<_>>().join(" ")
    };
    method.call_sites().unwrap().iter().map(describe).collect::<Vec<_>>().join("; ")
}

/// Returns the folded stacks of a metric, on one line: `main 3, main;f 2`.
#[track_caller]
pub fn folded(profile: &Profile, metric: &str) -> String {
    let mut text = Vec::new();
    wasm_tally_report::Report::new(profile)
        .metric(metric.parse().unwrap())
        .unwrap()
        .write_folded(&mut text)
        .unwrap();
    String::from_utf8(text).unwrap().lines().collect::<Vec<_>>().join(", ")
}
