//! The library in an embedder's own engine: threads, pools, async calls, snapshots and resets.

use crate::components;
use crate::support::{Guest, engine, method, project_path};
use std::pin::pin;
use std::sync::{Arc, Barrier, Mutex};
use std::task::{Context, Poll, Waker};
use wasm_tally_profile::Profile;
use wasm_tally_runtime::{Options, Profiler, configure_pooled};
use wasmtime::{
    Caller, Config, Engine, Instance, Linker, MemoryType, PoolingAllocationConfig, SharedMemory,
    Store, component,
};

#[path = "../../instrument/examples/wasmi.rs"]
#[expect(dead_code)]
mod wasmi_example;

/// `work(n)` calls `$step` and then the host, `n` times.
const WORKER: &str = r#"(module
  (import "host" "tick" (func $tick (param i32)))
  (memory 1)
  (func $step (param i32) (drop (i32.div_u (i32.const 1) (i32.add (local.get 0) (i32.const 1)))))
  (func $work (export "work") (param $n i32)
    (loop $next
      (call $step (local.get $n))
      (call $tick (local.get $n))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;

fn worker(engine: &Engine) -> (Profiler, Linker<()>) {
    let mut linker = Linker::new(engine);
    linker.func_wrap("host", "tick", |_: i32| {}).unwrap();
    (Profiler::new(engine, WORKER.as_bytes(), &Options::new()).unwrap(), linker)
}

fn work(
    profiler: &Profiler,
    store: &mut Store<()>,
    instance: Instance,
    n: i32,
) -> wasmtime::Result<()> {
    let result =
        instance.get_typed_func::<i32, ()>(&mut *store, "work").unwrap().call(&mut *store, n);
    profiler.observe(store, result)
}

/// Returns the entries of `$step`, and whether the profile is exact.
fn steps(profile: Result<Profile, wasm_tally_runtime::Error>) -> (u64, bool) {
    let profile = profile.unwrap();
    (method(&profile, "step").entries().unwrap(), profile.is_exact())
}

#[test]
fn eight_threads_over_one_shared_memory_lose_no_count() {
    const ROUNDS: u64 = 200_000;
    let wat = r#"(module (import "" "memory" (memory 1 1 shared)) (table funcref (elem $bump))
      (func $bump (drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1))))
      (func $work (export "work") (param $n i32)
        (loop $next (call_indirect (i32.const 0)) (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;
    let profiler = Profiler::new(engine(), wat.as_bytes(), &Options::new()).unwrap();
    let (memory, start) =
        (SharedMemory::new(engine(), MemoryType::shared(1, 1)).unwrap(), Barrier::new(8));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let (mut store, mut linker) = (Store::new(engine(), ()), Linker::new(engine()));
                linker.define(&store, "", "memory", memory.clone()).unwrap();
                let instance = profiler.instantiate(&mut store, &linker).unwrap();
                start.wait();
                work(&profiler, &mut store, instance, ROUNDS as i32).unwrap();
            });
        }
    });
    let profile = profiler.snapshot_without_store().unwrap();
    assert!(profile.is_exact());
    assert_eq!(
        (profile.entries(), profile.backedges()),
        (Some(8 * (ROUNDS + 1)), Some(8 * (ROUNDS - 1)))
    );
    assert_eq!(profile.instructions(), Some(8 * ROUNDS * 10));
    assert_eq!(crate::support::targets(&profile, "work"), format!("bump={}", 8 * ROUNDS));
}

#[test]
fn a_snapshot_and_a_reset_inside_a_host_call_are_exact() {
    let profiler = Profiler::new(engine(), WORKER.as_bytes(), &Options::new()).unwrap();
    let (inner, seen) = (profiler.clone(), Arc::new(Mutex::new(None)));
    let (mut linker, mut store, inside) =
        (Linker::new(engine()), Store::new(engine(), ()), seen.clone());
    let tick = move |mut caller: Caller<'_, ()>, n: i32| {
        if n == 4 {
            *inside.lock().unwrap() = Some(inner.snapshot(&mut caller).unwrap());
            inner.reset(&mut caller).unwrap();
        }
    };
    linker.func_wrap("host", "tick", tick).unwrap();
    let instance = profiler.instantiate(&mut store, &linker).unwrap();
    work(&profiler, &mut store, instance, 10).unwrap();

    let (before, after) =
        (seen.lock().unwrap().take().unwrap(), profiler.snapshot(&mut store).unwrap());
    assert!(before.is_exact() && after.is_exact());
    let calls = |profile: &Profile| {
        method(profile, "work")
            .edges()
            .unwrap()
            .calls()
            .map(|call| (call.count, call.did_not_return))
            .collect::<Vec<_>>()
    };
    assert_eq!((calls(&before), calls(&after)), (vec![(7, 0), (7, 1)], vec![(3, 0), (3, 0)]));
    assert_eq!(before.instructions().unwrap() + after.instructions().unwrap(), 10 * 14);
}

#[test]
fn a_snapshot_from_another_thread_says_that_it_is_not_exact() {
    const ROUNDS: i32 = 30_000_000;
    let (profiler, linker) = worker(engine());
    let mut store = Store::new(engine(), ());
    let instance = profiler.instantiate(&mut store, &linker).unwrap();
    std::thread::scope(|scope| {
        let guest = scope.spawn(|| work(&profiler, &mut store, instance, ROUNDS).unwrap());
        let mut is_last = false;
        while !is_last {
            is_last = guest.is_finished();
            let profile = profiler.snapshot_without_store().unwrap();
            assert!(!profile.is_exact());
            let edges = method(&profile, "work").edges().unwrap();
            assert!(edges.branches().all(|branch| branch.count() <= 2 * ROUNDS as u64));
            assert!(
                edges.calls().all(|call| call.count.max(call.did_not_return) <= 2 * ROUNDS as u64)
            );
        }
    });
    profiler.flush(&mut store).unwrap();
    assert_eq!(steps(profiler.snapshot_without_store()), (ROUNDS as u64, true));
}

#[test]
fn short_lived_instances_add_up_with_their_traps() {
    let (profiler, linker) = worker(engine());
    for n in [3, -1].repeat(100) {
        let mut store = Store::new(engine(), ());
        let instance = profiler.instantiate(&mut store, &linker).unwrap();
        assert_eq!(work(&profiler, &mut store, instance, n).is_ok(), n > 0);
    }
    assert_eq!(steps(profiler.snapshot_without_store()), (400, true));
    assert_eq!(profiler.snapshot_without_store().unwrap().instructions(), Some(100 * (3 * 14 + 7)));
    profiler.reset_without_store();
    assert_eq!(steps(profiler.snapshot_without_store()), (0, true));
}

#[test]
#[cfg(target_os = "linux")]
fn a_trap_that_is_not_observed_makes_the_profile_inexact() {
    let mut guest = Guest::linked(WORKER, &Options::new(), |linker, _| {
        _ = linker.func_wrap("host", "tick", |_: i32| {}).unwrap()
    });
    guest
        .instance
        .get_typed_func::<i32, ()>(&mut guest.store, "work")
        .unwrap()
        .call(&mut guest.store, -1)
        .unwrap_err();
    assert!(
        guest.profiler.snapshot(&mut guest.store).unwrap().caveats()[0].reason.contains("observe")
    );
}

fn pooled_engine() -> Engine {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(8)
        .total_component_instances(1)
        .total_memories(2)
        .total_tables(2)
        .total_stacks(1)
        .total_gc_heaps(1);
    Engine::new(configure_pooled(&mut Config::new(), pool)).unwrap()
}

#[test]
fn pooled_instances_count_if_their_store_is_flushed() {
    let engine = pooled_engine();
    let (profiler, linker) = worker(&engine);
    let request = |flushes: bool| {
        let mut store = Store::new(&engine, ());
        let instance = profiler.instantiate(&mut store, &linker).unwrap();
        work(&profiler, &mut store, instance, 5).unwrap();
        flushes.then(|| profiler.flush(&mut store).unwrap());
    };
    (0..20).for_each(|_| request(true));
    assert_eq!(steps(profiler.snapshot_without_store()), (100, true));
    request(false);
    assert_eq!(steps(profiler.snapshot_without_store()), (100, false));
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return value;
        }
    }
}

async fn yield_once() {
    let mut has_yielded = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut has_yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

#[test]
fn async_calls_are_counted() {
    let profiler = Profiler::new(engine(), WORKER.as_bytes(), &Options::new()).unwrap();
    let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
    linker.func_wrap_async("host", "tick", |_, (_,): (i32,)| Box::new(yield_once())).unwrap();
    block_on(async {
        let instance = profiler.instantiate_async(&mut store, &linker).await.unwrap();
        for n in [6, -1] {
            let result = instance
                .get_typed_func::<i32, ()>(&mut store, "work")
                .unwrap()
                .call_async(&mut store, n)
                .await;
            assert_eq!(profiler.observe(&mut store, result).is_ok(), n > 0);
        }
    });
    assert_eq!(steps(profiler.snapshot(&mut store)), (7, true));
}

#[test]
fn a_guest_that_yields_for_fuel_and_is_abandoned_is_not_exact() {
    let engine = crate::support::fuel_engine();
    let (profiler, linker) = worker(engine);
    let mut store = Store::new(engine, ());
    store.set_fuel(1 << 40).and_then(|()| store.fuel_async_yield_interval(Some(1000))).unwrap();
    let instance = block_on(profiler.instantiate_async(&mut store, &linker)).unwrap();
    let work = instance.get_typed_func::<i32, ()>(&mut store, "work").unwrap();
    {
        let call =
            profiler.call_async(&mut store, async |store| work.call_async(store, 1_000_000).await);
        assert!(pin!(call).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    }
    assert!(profiler.snapshot(&mut store).unwrap().caveats()[0].reason.contains("abandoned"));
}

#[test]
fn a_pooled_async_component_is_counted() {
    let engine = pooled_engine();
    let profiler =
        Profiler::new(&engine, components::command("", "").as_bytes(), &Options::new()).unwrap();
    let mut linker = component::Linker::new(&engine);
    let mut exit = linker.instance("wasi:cli/exit@0.2.0").unwrap();
    exit.func_wrap_async("exit", |_, (_,): (Result<(), ()>,)| Box::new(async { Ok(()) })).unwrap();
    for requests in 1..=3 {
        let mut store = Store::new(&engine, ());
        block_on(async {
            let instance = profiler.instantiate_async(&mut store, &linker).await.unwrap();
            let result = instance
                .get_typed_func::<(u32,), (u32,)>(&mut store, "work")
                .unwrap()
                .call_async(&mut store, (10,))
                .await;
            profiler.observe(&mut store, result).unwrap();
        });
        let profile = profiler.snapshot(&mut store).unwrap();
        assert_eq!(
            (method(&profile, "work").backedges(), profile.is_exact()),
            (Some(9 * requests), true)
        );
    }
}

#[test]
fn an_engine_that_cannot_place_traps_is_refused() {
    let engine = Engine::new(Config::new().generate_address_map(false)).unwrap();
    assert!(
        Profiler::new(&engine, WORKER.as_bytes(), &Options::new())
            .unwrap_err()
            .to_string()
            .contains("configure")
    );
}

#[test]
fn wasmi_gives_the_counts_of_wasmtime() {
    let wasm = std::fs::read(project_path("samples/interpreter.wasm")).unwrap();
    let fd_write = |_: i32, _: i32, _: i32, _: i32| 0;
    let mut guest = Guest::linked(&wasm, &Options::new(), |linker, _| {
        _ = linker.func_wrap("wasi_snapshot_preview1", "fd_write", fd_write).unwrap()
    });
    guest.call("_start", &[]).unwrap();
    assert_eq!(wasmi_example::profile(&wasm).unwrap(), guest.exact_profile());
}

#[test]
fn configuring_allows_no_shared_memory_and_a_dropped_store_still_counts() {
    let engine = Engine::new(wasm_tally_runtime::configure(&mut Config::new())).unwrap();
    let threaded =
        Profiler::new(&engine, b"(module (memory 1 1 shared))", &Options::new()).unwrap();
    assert!(threaded.instantiate(&mut Store::new(&engine, ()), &Linker::new(&engine)).is_err());

    let (profiler, linker) = worker(&engine);
    let mut store = Store::new(&engine, ());
    let instance = profiler.instantiate(&mut store, &linker).unwrap();
    work(&profiler, &mut store, instance, 5).unwrap();
    assert_eq!(steps(profiler.snapshot_without_store()), (5, false));
    drop(store);
    assert_eq!(steps(profiler.snapshot_without_store()), (5, true));
}

#[test]
#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn sampling_leaves_a_threads_timer_slack_as_it_was() {
    use wasm_tally_runtime::{Sampler, Sampling};
    // SAFETY: it only reads a setting of this thread.
    let slack = || unsafe { libc::prctl(libc::PR_GET_TIMERSLACK) };
    let (before, (profiler, _)) = (slack(), worker(engine()));
    let (_sampler, feed) = Sampler::start(&profiler, &Sampling::default().rate(1000), &[]);
    let mut store = Store::new(engine(), ());
    assert_eq!((feed.sample(&mut store, |_| slack()).unwrap(), slack()), (1, before));

    let mut call =
        pin!(feed.sample_async(&mut store, async |_| std::future::pending::<()>().await));
    assert!(call.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    assert_eq!(slack(), before);
}

#[test]
fn a_module_that_exports_only_functions_is_exact_in_an_async_store() {
    use wasm_tally_runtime::Kind;
    let wat = r#"(module (import "host" "tick" (func)) (table (export "table") funcref (elem $own))
        (func $own (param i32) (drop (i32.div_u (i32.const 1) (local.get 0))))
        (func $call (export "call") (param i32) (call_indirect (param i32) (local.get 0) (i32.const 0))))"#;
    let options = Options::new().kinds(wasm_tally_runtime::Kinds::ON_FLOW_GRAPH.with(Kind::Paths));
    let wasm = wasm_tally_instrument::instrument(wat.as_bytes(), &options).unwrap();
    let profiler = Profiler::new(engine(), wasm.wasm(), &options).unwrap();
    let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
    linker.func_wrap_async("host", "tick", |_, ()| Box::new(async {})).unwrap();
    let calls = async {
        let instance = profiler.instantiate_async(&mut store, &linker).await.unwrap();
        let call = instance.get_typed_func::<i32, ()>(&mut store, "call").unwrap();
        for divisor in [1, 0, 1] {
            let result = call.call_async(&mut store, divisor).await;
            assert_eq!(profiler.observe(&mut store, result).is_ok(), divisor != 0);
        }
    };
    assert!(Box::pin(calls).as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready());
    let profile = profiler.snapshot(&mut store).unwrap();
    assert_eq!(
        (profile.caveats(), &*crate::support::targets(&profile, "call")),
        (&[][..], "own=3")
    );
}
