//! The library in a server that is not ours: a pool, `InstancePre`, epochs, and counts by request.

use crate::support::{Folder, method, project_path, required_folder};
use wasm_tally_runtime::{Options, Profiler, configure, configure_pooled};
use wasmtime::{Config, Engine, Linker, PoolingAllocationConfig, Store, UpdateDeadline};

/// `work(n)` takes 13 n instructions, of which `step` has 4 n.
const COUNTER: &str = r#"(module (memory 1) (global $steps (export "steps") (mut i32) (i32.const 0))
  (func $step (global.set $steps (i32.add (global.get $steps) (i32.const 1))))
  (func $work (export "work") (param $n i32)
    (loop
      (call $step)
      (drop (i32.div_u (i32.const 1) (local.get $n)))
      (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;

#[test]
fn each_of_many_requests_at_once_has_its_own_profile() {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(4).total_memories(4).total_tables(4);
    let (mut pooled, mut plain) = (Config::new(), Config::new());
    for config in [configure_pooled(&mut pooled, pool), configure(&mut plain)] {
        let engine = Engine::new(config).unwrap();
        let profiler = Profiler::new(&engine, COUNTER.as_bytes(), &Options::new()).unwrap();
        let pre = Linker::new(&engine).instantiate_pre(profiler.module().unwrap()).unwrap();
        let serve = |first: u64| {
            for n in (first..200).step_by(4) {
                let mut store = Store::new(&engine, ());
                let instance = profiler.instantiate(&mut store, &pre).unwrap();
                let work = instance.get_typed_func::<i32, ()>(&mut store, "work").unwrap();
                // An instance serves two requests, of which the first traps.
                for (n, steps, instructions) in [(0, 1, 8), (n, n, 13 * n)] {
                    let result = work.call(&mut store, n as i32);
                    assert_eq!(profiler.observe(&mut store, result).is_ok(), n > 0);
                    let counts = profiler.store_counts(&mut store).unwrap();
                    let profile = counts.profile().unwrap();
                    assert_eq!(profile.caveats(), []);
                    assert_eq!(method(&profile, "step").entries(), Some(steps));
                    assert_eq!(
                        [counts.instructions(), profile.instructions()],
                        [Some(instructions); 2]
                    );
                }
            }
        };
        std::thread::scope(|scope| (1..=4).for_each(|first| _ = scope.spawn(move || serve(first))));
        let all = profiler.snapshot_without_store().unwrap();
        assert_eq!(all.caveats(), []);
        assert_eq!(all.instructions(), Some((1..200).map(|n| 8 + 13 * n).sum()));
    }
}

#[test]
fn a_guest_that_an_epoch_interrupts_is_counted_exactly() {
    let engine = Engine::new(configure(Config::new().epoch_interruption(true))).unwrap();
    let profiler = Profiler::new(&engine, COUNTER.as_bytes(), &Options::new()).unwrap();
    for checks in 0..12 {
        let mut store = Store::new(&engine, checks);
        let instance = profiler.instantiate(&mut store, &Linker::new(&engine)).unwrap();
        let watcher = profiler.clone();
        store.epoch_deadline_callback(move |mut store| {
            *store.data_mut() -= 1;
            let stops = *store.data() < 0 && watcher.can_interrupt(&store);
            Ok(if stops { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(0) })
        });
        let work = instance.get_typed_func::<i32, ()>(&mut store, "work").unwrap();
        let result = work.call(&mut store, 1000);
        assert!(profiler.observe(&mut store, result).is_err());

        let steps = instance.get_global(&mut store, "steps").unwrap().get(&mut store).unwrap_i32();
        let profile = profiler.store_counts(&mut store).unwrap().profile().unwrap();
        assert_eq!(profile.caveats(), []);
        // It stops at the top of the loop, or with only the call of the next round done.
        let rest = profile.instructions().unwrap() - 13 * steps as u64;
        assert!(rest <= 1, "{checks}: {rest}");
        assert_eq!(method(&profile, "step").instructions(), Some(4 * steps as u64));
    }
}

#[test]
#[ignore = "second tier"]
fn the_host_in_python_gives_the_counts_that_run_does() {
    const START: &str =
        r#"(func (export "_start") (call $work (i32.const 9)) (call $work (i32.const 0)))"#;
    let folder = Folder::with("traps.wat", COUNTER.replace("(memory 1)", START));
    for module in ["traps.wat", &project_path("samples/interpreter.wasm")] {
        folder.ok(&["instrument", module, "-o", "m.wasm"]);
        folder.run(&["run", "--sample-rate", "off", "-o", "run.tally", "m.wasm"]);
        let python = required_folder("WASM_TALLY_PYTHON").join("bin/python");
        folder.tool(python, &[&project_path("examples/host.py"), "m.wasm", "m.dump.json"]);
        folder.ok(&["collect", "m.wasm", "m.dump.json", "-o", "python.tally"]);
        let [ours, theirs] = ["run.tally", "python.tally"].map(|profile| folder.json(profile));
        assert_eq!((&theirs["exact"], &theirs["functions"]), (&true.into(), &ours["functions"]));
    }
}
