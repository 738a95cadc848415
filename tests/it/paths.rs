//! Call paths through the library: callbacks, traps, limits, resets and merges.

use crate::support::{Guest, engine, folded, method};
use std::num::{NonZeroU32, NonZeroU64};
use std::pin::pin;
use std::task::{Context, Waker};
use wasm_tally_instrument::instrument;
use wasm_tally_module::Binary;
use wasm_tally_profile::{
    Frame, InstrumentedOffset, Metric, ModuleIndex, Plan, Profile, Tally, Trap, TrapCause, exports,
};
use wasm_tally_runtime::{FunctionIndex, Kind, Kinds, Options, Profiler, Storage};
use wasmtime::{Caller, Instance, Linker, Module, Store, WasmBacktrace};

fn with_paths() -> Options {
    Options::new().kinds(Kinds::CHEAP.with(Kind::Paths))
}

/// `divide` runs 5 instructions, or 3 if it traps.
const TWO_CALLERS: &str = r#"(module
  (func $divide (param i32) (drop (i32.add (i32.div_u (i32.const 1) (local.get 0)) (i32.const 1))))
  (func $left (export "left") (param i32) (call $divide (local.get 0)))
  (func $right (export "right") (param i32) (call $divide (local.get 0))))"#;

const CALLS_HOST: &str = r#"(module (import "host" "f" (func $host))
  (func $inner (call $host))
  (func $main (export "main") (call $inner))
  (func $back (export "back") (param i32) (drop (i32.div_u (i32.const 1) (local.get 0)))))"#;

fn call_back(caller: &mut Caller<'_, ()>, argument: u32) -> wasmtime::Result<()> {
    caller
        .get_export("back")
        .unwrap()
        .into_func()
        .unwrap()
        .typed::<u32, ()>(&caller)?
        .call(caller, argument)
}

#[test]
fn each_trap_is_charged_to_its_own_path() {
    for storage in [Storage::Memory, Storage::Globals] {
        let mut guest = Guest::new(
            TWO_CALLERS,
            &with_paths().storage(storage).max_paths(NonZeroU32::new(9).unwrap()),
        );
        for (name, argument) in [("left", 0), ("right", 1), ("right", 0), ("right", 0)] {
            assert_eq!(guest.call(name, &[argument]).is_ok(), argument == 1);
        }
        assert_eq!(
            folded(&guest.exact_profile(), "instructions"),
            "left 2, left;divide 3, right 6, right;divide 11"
        );
    }
}

#[test]
fn a_callback_continues_its_path_and_an_exit_does_not_outlast_its_call() {
    let mut guest = Guest::linked(CALLS_HOST, &with_paths(), |linker, _| {
        let host = |mut caller: Caller<'_, ()>| -> wasmtime::Result<()> {
            (0..2).try_for_each(|_| call_back(&mut caller, 1))?;
            wasmtime::bail!("exit")
        };
        linker.func_wrap("host", "f", host).unwrap();
    });
    guest.call("main", &[]).unwrap_err();
    guest.call("back", &[1]).unwrap();
    assert_eq!(
        folded(&guest.exact_profile(), "calls"),
        "back 1, main 1, main;inner 1, main;inner;back 2"
    );
}

#[test]
fn a_stack_overflow_leaves_exact_paths() {
    let wat = r#"(module (table funcref (elem $even))
      (func $odd (call_indirect (i32.const 0)) (drop (i32.const 0)))
      (func $even (export "even") (call $odd)))"#;
    let mut guest = Guest::new(wat, &with_paths());
    (0..2).for_each(|_| _ = guest.call("even", &[]).unwrap_err());
    let profile = guest.exact_profile();
    let paths = profile.paths().unwrap();
    assert!(profile.entries() > Some(1000));
    assert_eq!((paths.iter().len(), paths.total(Metric::Calls)), (19, profile.entries()));
}

#[test]
fn irregular_recursion_needs_a_bounded_number_of_paths() {
    let step = "(param i32)
      (global.set 0 (i32.add (i32.mul (global.get 0) (i32.const 1664525)) (i32.const 1013904223)))
      (if (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))
        (then (if (i32.lt_s (global.get 0) (i32.const 0)) (then (call $a (local.get 0))) (else (call $b (local.get 0))))))";
    let wat = format!(
        r#"(module (global (mut i32) (i32.const 1)) (func $a (export "a") {step}) (func $b {step}))"#
    );
    let mut guest = Guest::new(wat, &with_paths());
    (0..300).for_each(|_| _ = guest.call("a", &[2000]).unwrap());
    let profile = guest.exact_profile();
    let paths = profile.paths().unwrap();
    assert!(paths.iter().all(|path| path.steps().count() <= 20));
    assert_eq!((paths.total(Metric::Calls), paths.cut(Metric::Calls)), (Some(600_000), Some(0)));
}

#[test]
fn paths_are_reset_merged_scaled_and_stored() {
    let mut guest = Guest::new(TWO_CALLERS, &with_paths());
    guest.call("left", &[1]).unwrap();
    let left = guest.exact_profile();
    guest.profiler.reset(&mut guest.store).unwrap();
    assert_eq!(guest.exact_profile().paths().unwrap().iter().len(), 0);
    guest.call("right", &[0]).unwrap_err();
    let right = guest.exact_profile();
    assert_eq!(folded(&right, "instructions"), "right 2, right;divide 3");

    let (mut sum, mut reversed) = (left.clone(), right.clone());
    sum.merge(&right).and(reversed.merge(&left)).unwrap();
    assert_eq!(sum, reversed);
    sum.scale(NonZeroU64::new(10).unwrap());
    assert_eq!(Profile::from_bytes(&sum.to_bytes()).unwrap(), sum);
    assert_eq!(folded(&sum, "instructions"), "left 20, left;divide 50, right 20, right;divide 30");

    sum.merge(&Guest::new(TWO_CALLERS, &Options::new()).exact_profile()).unwrap();
    let sum = Profile::from_bytes(&sum.to_bytes()).unwrap();
    assert_eq!((sum.paths(), sum.kinds(), sum.entries()), (None, Kinds::ON_FLOW_GRAPH, Some(40)));
}

#[test]
fn a_reset_and_a_snapshot_inside_a_host_call_are_exact() {
    let profiler = Profiler::new(engine(), CALLS_HOST.as_bytes(), &with_paths()).unwrap();
    let (inner, mut linker) = (profiler.clone(), Linker::new(engine()));
    let host = move |mut caller: Caller<'_, ()>| {
        let before = inner.snapshot(&mut caller).unwrap();
        assert_eq!(
            (before.caveats(), &*folded(&before, "instructions")),
            (&[][..], "main 1, main;inner 1")
        );
        inner.reset(&mut caller).unwrap();
        call_back(&mut caller, 1)
    };
    linker.func_wrap("host", "f", host).unwrap();
    let mut store = Store::new(engine(), ());
    let instance = profiler.instantiate(&mut store, &linker).unwrap();
    Guest { profiler: profiler.clone(), store, instance }.call("main", &[]).unwrap();
    assert_eq!(
        folded(&profiler.snapshot_without_store().unwrap(), "instructions"),
        "main;inner;back 3"
    );
}

#[test]
fn the_instance_that_trapped_is_told_from_others_in_its_store() {
    let mut guest = Guest::new(TWO_CALLERS, &with_paths());
    guest.call("left", &[1]).unwrap();
    guest.instance = guest.profiler.instantiate(&mut guest.store, &Linker::new(engine())).unwrap();
    guest.call("right", &[0]).unwrap_err();
    assert_eq!(
        folded(&guest.exact_profile(), "instructions"),
        "left 2, left;divide 5, right 2, right;divide 3"
    );
}

/// Runs `calls` as a host does that knows nothing of paths: it lists traps, and reads every cell.
fn profile_in_plain_host(calls: &[(&str, u32)]) -> Profile {
    let options = with_paths().max_paths(NonZeroU32::new(9).unwrap());
    let plan = Plan::from_instrumented(
        instrument(
            TWO_CALLERS.as_bytes(),
            &options.exports(wasm_tally_instrument::Exports::Objects),
        )
        .unwrap()
        .into_wasm(),
    )
    .unwrap();
    let (mut tally, mut store) = (Tally::new(&plan), Store::new(engine(), ()));
    let instance =
        Instance::new(&mut store, &Module::new(engine(), plan.wasm()).unwrap(), &[]).unwrap();
    for &(name, argument) in calls {
        let function = instance.get_typed_func::<u32, ()>(&mut store, name).unwrap();
        if let Err(error) = function.call(&mut store, argument) {
            let frame = &error.downcast_ref::<WasmBacktrace>().unwrap().frames()[0];
            let offset = frame.module_offset().map(|offset| InstrumentedOffset(offset as u32));
            let frame = Frame::new(ModuleIndex(0), FunctionIndex(frame.func_index()), offset);
            tally.add_trap(&Trap::new(TrapCause::Other, vec![frame]));
        }
    }
    let count =
        instance.get_global(&mut store, exports::CELLS).unwrap().get(&mut store).unwrap_i32();
    let memory = instance.get_memory(&mut store, exports::MEMORY).unwrap();
    let cells = memory
        .data(&store)
        .as_chunks()
        .0
        .iter()
        .take(count as usize)
        .map(|&cell| u64::from_le_bytes(cell));
    tally.add_instance(ModuleIndex(0), &cells.collect::<Vec<_>>()).unwrap();
    tally.solve().unwrap()
}

#[test]
fn a_host_that_gives_no_path_with_a_trap_is_exact_or_says_so() {
    let one_path = profile_in_plain_host(&[("left", 0), ("left", 1)]);
    assert_eq!(
        (one_path.caveats(), &*folded(&one_path, "instructions")),
        (&[][..], "left 4, left;divide 8")
    );

    let two_paths = profile_in_plain_host(&[("left", 0), ("right", 1)]);
    assert_eq!(
        two_paths.caveats().iter().map(|caveat| caveat.kinds).collect::<Vec<_>>(),
        [Kind::Paths.into()]
    );
    assert_eq!(folded(&two_paths, "calls"), "left 1, left;divide 1, right 1, right;divide 1");
    assert_eq!(two_paths.paths().unwrap().total(Metric::Instructions), Some(12));
    assert_eq!(method(&two_paths, "divide").instructions(), Some(8));
}

#[test]
fn a_call_that_is_abandoned_in_an_import_is_not_continued_after_a_flush() {
    for flushes in [true, false] {
        let profiler = Profiler::new(engine(), CALLS_HOST.as_bytes(), &with_paths()).unwrap();
        let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
        linker
            .func_wrap_async("host", "f", |_, (): ()| Box::new(std::future::pending::<()>()))
            .unwrap();
        let context = &mut Context::from_waker(Waker::noop());
        let std::task::Poll::Ready(Ok(instance)) =
            pin!(profiler.instantiate_async(&mut store, &linker)).poll(context)
        else {
            panic!("nothing waits");
        };
        let main = instance.get_typed_func::<(), ()>(&mut store, "main").unwrap();
        for _ in 0..2 {
            let call =
                profiler.call_async(&mut store, async |store| main.call_async(store, ()).await);
            assert!(pin!(call).poll(context).is_pending());
            flushes.then(|| profiler.flush(&mut store).unwrap());
        }
        let profile = profiler.snapshot(&mut store).unwrap();
        assert_eq!(profile.is_exact(), flushes);
        assert!(!flushes || folded(&profile, "calls") == "main 2, main;inner 2");
    }
}

/// To the core module, a second task is a call that comes while the first waits in an import.
#[test]
fn a_task_of_an_async_component_does_not_continue_one_that_waits() {
    for (lift, expected) in [("", "main;inner;back 1"), ("async", "back 1")] {
        let core = CALLS_HOST.replacen("(module", "(core module $m", 1);
        let component = format!(
            r#"(component (import "f" (func $f)) (core func $f (canon lower (func $f))) {core}
                 (core instance $i (instantiate $m (with "host" (instance (export "f" (func $f))))))
                 (func (export "main") {lift} (canon lift (core func $i "main") {lift})))"#
        );
        let options = with_paths().max_paths(NonZeroU32::new(9).unwrap());
        let file = instrument(component.as_bytes(), &options).unwrap().into_wasm();
        let module = &file[Binary::parse(&file).unwrap().modules[0].range.clone()];
        let mut guest = Guest::linked(module, &options, |linker, _| {
            linker
                .func_wrap("host", "f", |mut caller: Caller<'_, ()>| call_back(&mut caller, 1))
                .unwrap();
        });
        guest.call("main", &[]).unwrap();
        assert!(folded(&guest.exact_profile(), "calls").split(", ").any(|line| line == expected));
    }
}
