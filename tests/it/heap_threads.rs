//! Live blocks in a memory that several instances share.

use crate::support::{folded, project_path};
use fastrand::Rng;
use wasm_tally_bench::config;
use wasm_tally_profile::{Metric, Profile};
use wasm_tally_runtime::{Kind, Options, Profiler};
use wasmtime::{Engine, Instance, Linker, MemoryType, SharedMemory, Store};

/// Instances that take turns, as threads would.
struct Threads {
    profiler: Profiler,
    all: Vec<(Store<()>, Instance)>,
}

impl Threads {
    fn new(count: usize) -> Self {
        let engine = Engine::new(config(false).shared_memory(true)).unwrap();
        let wat = std::fs::read(project_path("tests/programs/threads.wat")).unwrap();
        let profiler =
            Profiler::new(&engine, &wat, &Options::new().kinds(Kind::Allocations)).unwrap();
        let memory = SharedMemory::new(&engine, MemoryType::shared(200, 200)).unwrap();
        let start = |_| {
            let (mut linker, mut store) = (Linker::new(&engine), Store::new(&engine, ()));
            linker.define(&store, "env", "memory", memory.clone()).unwrap();
            let instance = profiler.instantiate(&mut store, &linker).unwrap();
            (store, instance)
        };
        Self { all: (0..count).map(start).collect(), profiler }
    }

    /// Returns the result, if there is one.
    fn call(&mut self, thread: usize, name: &str) -> i32 {
        let (store, instance) = &mut self.all[thread];
        let function = instance.get_func(&mut *store, name).unwrap();
        let mut results = vec![0.into(); function.ty(&*store).results().len()];
        function.call(store, &[], &mut results).unwrap();
        results.first().map_or(0, |result| result.unwrap_i32())
    }

    fn finish(mut self) -> Profile {
        self.all.clear();
        self.profiler.snapshot_without_store().unwrap()
    }
}

#[test]
fn blocks_that_other_threads_free_are_not_live() {
    for seed in 0..8 {
        let (mut random, mut threads) = (Rng::with_seed(seed), Threads::new(4));
        let (mut waiting, mut leaked) = (0, 0);
        for _ in 0..20_000 {
            let thread = random.usize(..4);
            match random.u8(..100) {
                0 => leaked += 1 + threads.call(thread, "remember"),
                1..50 => waiting += 1 + threads.call(thread, "send"),
                _ => waiting -= threads.call(thread, "receive"),
            }
        }
        waiting += 1 + threads.call(0, "send");
        let profile = threads.finish();
        assert_eq!(profile.caveats(), []);
        assert_eq!(
            folded(&profile, "live"),
            format!("remember {}, send {}", leaked * 40, waiting * 500)
        );
        assert_eq!(profile.total(Metric::Peak), None);
    }
}

#[test]
fn the_peak_is_known_while_each_thread_frees_its_own_blocks() {
    let mut threads = Threads::new(2);
    for (thread, name) in
        [(0, "send"), (0, "send"), (0, "receive"), (0, "receive"), (1, "remember")]
    {
        threads.call(thread, name);
    }
    let profile = threads.finish();
    assert_eq!([folded(&profile, "peak"), folded(&profile, "live")], ["send 1000", "remember 40"]);
}

#[test]
fn a_free_that_no_thread_allocated_makes_it_inexact() {
    let mut threads = Threads::new(2);
    threads.call(0, "send");
    drop(threads.all.remove(0));
    drop(threads.profiler.take_dropped());
    threads.call(0, "receive");
    assert!(threads.finish().caveats()[0].reason.contains("do not match"));
}
