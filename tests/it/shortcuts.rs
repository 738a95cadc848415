//! The shortcuts save increments, and change no count.

use crate::path_oracle::{maze_profile, maze_script, profiles_in_v8, run_maze};
use crate::support::{
    Folder, Guest, MAZE_RUNS, ShadowStack, direct_maze, engine, method, path_counts, setting,
};
use wasm_tally_instrument::{Kind, Kinds, Options, Placement, Shortcut, Storage, instrument};
use wasm_tally_profile::{
    Frame, FunctionIndex, InstrumentedOffset, ModuleIndex, Plan, Tally, Trap, TrapCause,
};
use wasmtime::Module;

const ALL: [Shortcut; 3] = [Shortcut::DerivedEntries, Shortcut::QuietCalls, Shortcut::Unrolling];

fn cheap() -> Options {
    Options::new().kinds(Kinds::CHEAP)
}

#[test]
fn mazes_have_the_counts_of_a_counter_on_every_edge_and_of_a_shadow_stack() {
    let mut failures = 0;
    for seed in 0..setting("WASM_TALLY_SEEDS", 120) {
        println!("seed {seed}");
        let wasm = wat::parse_str(direct_maze(seed)).unwrap();
        let (stack, failed) =
            run_maze(&Module::new(engine(), ShadowStack::rewrite(&wasm)).unwrap(), None);
        let expected = maze_profile(&wasm, &cheap().placement(Placement::Direct));
        assert_eq!(expected.instructions(), Some(stack.counts().values().map(|each| each.1).sum()));

        let some = match seed % 4 {
            3 => cheap().storage(Storage::Globals),
            off => cheap().without(ALL[off as usize]),
        };
        assert_eq!(maze_profile(&wasm, &cheap()), expected);
        assert_eq!(maze_profile(&wasm, &some), expected);
        assert_eq!(
            path_counts(&maze_profile(&wasm, &Options::new().kinds(Kind::Paths))),
            stack.counts()
        );
        failures += failed;
    }
    assert!(failures > 100, "the generator has become too tame");
}

#[test]
fn a_calls_instructions_are_known_without_solving() {
    for seed in 0..setting("WASM_TALLY_SEEDS", 60) {
        let mut guest = Guest::linked(direct_maze(seed), &cheap(), |linker, _| {
            _ = linker.func_wrap("host", "call", |_: i32| {})
        });
        for run in 0..MAZE_RUNS {
            _ = guest.call("f0", &[run.cast_signed()]);
            guest.store.take_pending_exception();
            let counts = guest.profiler.store_counts(&mut guest.store).unwrap();
            assert_eq!(
                counts.instructions(),
                counts.profile().unwrap().instructions(),
                "seed {seed}"
            );
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn mazes_have_the_same_counts_in_v8() {
    let (folder, seeds) = (Folder::new(), 0..setting("WASM_TALLY_SEEDS", 60));
    let (mut modules, mut expected) = (Vec::new(), Vec::new());
    for seed in seeds {
        let (wasm, name) = (wat::parse_str(direct_maze(seed)).unwrap(), format!("{seed}.wasm"));
        expected.push(maze_profile(&wasm, &cheap().placement(Placement::Direct)));
        folder.write(&name, instrument(&wasm, &cheap()).unwrap().wasm());
        modules.push(name);
    }
    for ((profile, expected), name) in
        profiles_in_v8(&folder, &maze_script(), &modules).iter().zip(expected).zip(&modules)
    {
        assert!(profile.methods().eq(expected.methods()), "{name}");
    }
}

/// `run(n)` calls a leaf, and makes 100 turns of a short loop, `n` times.
const WORKER: &str = r#"(module
  (func $leaf (param i32) (result i32) (i32.div_u (i32.const 1) (local.get 0)))
  (func $run (export "run") (param $n i32) (local $turn i32)
    (loop $again
      (drop (call $leaf (local.get $n)))
      (local.set $turn (i32.const 100))
      (loop (br_if 0 (local.tee $turn (i32.sub (local.get $turn) (i32.const 1)))))
      (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;

#[test]
fn each_call_shortcut_saves_an_increment_for_each_call() {
    let increments = |options: Options| {
        let mut guest = Guest::new(WORKER, &options);
        guest.call("run", &[1000]).unwrap();
        assert_eq!(method(&guest.exact_profile(), "leaf").entries(), Some(1000));
        guest.profiler.tally().increments()
    };
    let least = increments(cheap());
    for shortcut in [Shortcut::DerivedEntries, Shortcut::QuietCalls] {
        assert!(increments(cheap().without(shortcut)) > least, "{shortcut:?}");
    }
    assert!(increments(cheap().without(Shortcut::DerivedEntries)) >= least + 1000);
}

#[test]
fn a_short_loop_is_copied() {
    let subtractions = |options| {
        let text =
            wasmprinter::print_bytes(instrument(WORKER.as_bytes(), &options).unwrap().wasm());
        text.unwrap().matches("i32.sub").count()
    };
    assert_eq!([cheap(), cheap().without(Shortcut::Unrolling)].map(subtractions), [5, 2]);
}

#[test]
fn the_hooks_table_is_filled_before_an_imported_one_unless_that_could_be_seen() {
    let first_segment = |further: &str| {
        let wat = format!(
            r#"(module (import "" "table" (table 1 funcref)) (elem (i32.const 0) $f) {further}
            (func $f (call_indirect (i32.const 0))))"#
        );
        let text =
            wasmprinter::print_bytes(instrument(wat.as_bytes(), &cheap()).unwrap().wasm()).unwrap();
        text.lines().find(|line| line.contains("(elem ")).unwrap().contains("(table 1)")
    };
    assert_eq!(["", "(elem func $f)"].map(first_segment), [true, false]);
}

#[test]
fn a_trap_that_lacks_its_callers_frame_is_a_caveat() {
    let plan =
        Plan::from_instrumented(instrument(WORKER.as_bytes(), &cheap()).unwrap().into_wasm())
            .unwrap();
    let (module, leaf) = (ModuleIndex(0), FunctionIndex(0));
    let division = InstrumentedOffset(plan.body(module, leaf).unwrap().range().end as u32 - 2);
    let trap = Trap::new(TrapCause::Other, vec![Frame::new(module, leaf, Some(division))]);
    assert!(!Tally::can_place(&plan, &trap));
}

#[test]
fn a_call_that_overflows_the_stack_is_no_entry() {
    let mut in_helpers = 0;
    for padding in 0..24 {
        // Each function counts its own entries. The values that `down` keeps vary the size of its frame.
        let count =
            |name| format!("(global.set ${name} (i64.add (global.get ${name}) (i64.const 1)))");
        let globals = ["down", "outer", "inner"]
            .map(|name| format!(r#"(global ${name} (export "{name}") (mut i64) (i64.const 0))"#));
        let keep = String::from_iter(
            (0..padding).map(|word| format!("(i64.load (i32.const {}))", 8 * word)),
        );
        let spend = "(i64.add (global.get $sink)) (global.set $sink)".repeat(padding);
        let wat = format!(
            r#"(module (memory 1) {} (global $sink (mut i64) (i64.const 0)) (func $leaf)
              (func $inner {} (call $leaf)) (func $outer {} (call $inner))
              (func $down (export "run") {} {keep} (call $outer) (call $down) {spend}))"#,
            globals.concat(),
            count("inner"),
            count("outer"),
            count("down")
        );
        let mut guest = Guest::new(wat, &cheap());
        guest.call("run", &[]).unwrap_err();
        let profile = guest.exact_profile();
        let [down, _, inner] = ["down", "outer", "inner"].map(|name| {
            let own =
                guest.instance.get_global(&mut guest.store, name).unwrap().get(&mut guest.store);
            assert_eq!(
                method(&profile, name).entries(),
                Some(own.unwrap_i64().cast_unsigned()),
                "{name}"
            );
            own.unwrap_i64()
        });
        let counts = guest.profiler.store_counts(&mut guest.store).unwrap();
        assert_eq!(counts.instructions(), profile.instructions());
        in_helpers += u32::from(inner < down);
    }
    assert!(in_helpers > 0, "the stack never overflowed in a function whose entries are derived");
}
