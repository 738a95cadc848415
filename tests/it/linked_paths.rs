//! What users read of call paths that go from one module into another.

use crate::support::{Folder, function, required_folder, under};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use wasm_tally_instrument::{Kinds, Options, instrument};
use wasm_tally_profile::{FunctionIndex, ModuleIndex, Plan, Profile, SavedProfile};

const LIBRARY: &str = r#"(memory 1) (global $top (mut i32) (i32.const 8))
  (func $work (export "work") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
  (func $malloc (export "malloc") (param i32) (result i32)
    (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 0))))
  (func $free (export "free") (param i32))
  (func $fail (export "fail") (drop (i32.load (i32.const -1))) (drop (i32.const 1)))"#;

fn app(rounds: u32) -> String {
    format!(
        r#"(import "lib" "work" (func $work (param i32))) (import "lib" "fail" (func $fail))
  (import "lib" "malloc" (func $get (param i32) (result i32))) (memory 1)
  (func $audit (call $work (i32.const {rounds})) (drop (call $get (i32.const {rounds}))))
  (func $alone (call $work (i32.const 5)))
  (func $pool (param i32) (result i32) (call $get (local.get 0)))
  (func $go (export "go") (call $audit) (call $alone) (drop (call $pool (i32.const 7))))
  (func $crash (export "crash") (call $alone) (call $fail))"#
    )
}

/// Returns folded stacks without the modules' tags.
fn stacks_of(folder: &Folder, profile: &str, metric: &str) -> BTreeMap<String, u64> {
    let plain = |stack: &str| {
        Vec::from_iter(stack.split(';').filter_map(|frame| frame.split(" [").next())).join(";")
    };
    wasm_tally_profile::add_up(
        folder
            .stacks(profile, metric, &[])
            .into_iter()
            .map(|(stack, amount)| (plain(&stack), amount)),
    )
}

/// Returns the ways to run the two modules: preloaded, in one component, and in composed components.
fn write_programs(folder: &Folder, rounds: u32) -> [&'static [&'static str]; 3] {
    let app = app(rounds);
    let exports = r#"(func (export "go") (canon lift (core func $a "go"))) (func (export "crash") (canon lift (core func $a "crash")))"#;
    folder.write("lib.wat", format!("(module {LIBRARY})"));
    folder.write("app.wat", format!("(module {app})"));
    folder.write("both.wat", format!(r#"(component (core module $lib {LIBRARY}) (core module $app {app})
        (core instance $l (instantiate $lib)) (core instance $a (instantiate $app (with "lib" (instance $l)))) {exports})"#));
    let functions = [
        ("work", r#"(param "n" u32)"#),
        ("malloc", r#"(param "n" u32) (result u32)"#),
        ("fail", ""),
    ];
    let each = |line: &dyn Fn(&str, &str) -> String| {
        String::from_iter(functions.map(|(name, ty)| line(name, ty)))
    };
    folder.write(
        "composed.wat",
        format!(
            r#"(component
        (component $lib (core module $m {LIBRARY}) (core instance $l (instantiate $m)) {})
        (component $app (import "lib" (instance $lib {})) {} (core module $m {app})
          (core instance $a (instantiate $m (with "lib" (instance {})))) {exports})
        (instance $l (instantiate $lib)) (instance $a (instantiate $app (with "lib" (instance $l))))
        (export "go" (func $a "go")) (export "crash" (func $a "crash")))"#,
            each(&|name, ty| format!(
                r#"(func (export "{name}") {ty} (canon lift (core func $l "{name}")))"#
            )),
            each(&|name, ty| format!(r#"(export "{name}" (func {ty}))"#)),
            each(&|name, _| format!(r#"(core func ${name} (canon lower (func $lib "{name}")))"#)),
            each(&|name, _| format!(r#"(export "{name}" (func ${name}))"#)),
        ),
    );
    [&["--preload", "lib=lib.wat", "app.wat"], &["both.wat"], &["composed.wat"]]
}

#[test]
fn a_function_has_what_it_caused_in_another_module() {
    let folder = Folder::new();
    for way in 0..3 {
        for (profile, rounds) in [("old.tally", 100), ("new.tally", 1000)] {
            let program = write_programs(&folder, rounds)[way];
            folder
                .ok(&[&["run", "--allocations", "-o", profile, "--invoke", "go()"], program]
                    .concat());
        }
        let (report, stacks) =
            (folder.json("new.tally"), stacks_of(&folder, "new.tally", "instructions"));
        assert_eq!((under(&stacks, "go;audit;work"), under(&stacks, "go;alone;work")), (5000, 25));
        assert_eq!(
            function(&report, "audit")["allocations"],
            json!({"count": 1, "bytes": 1000, "live": 1000, "live_blocks": 1})
        );
        assert_eq!(report["exact"], true);
        let callers = function(&report, "work")["callers"].as_array().unwrap().iter();
        let costs = callers.map(|each| each["inclusive_instructions"].as_u64());
        assert_eq!(BTreeSet::from_iter(costs), [Some(25), Some(5000)].into());

        let gate = |measure, function| {
            folder.run(&[
                "diff",
                "old.tally",
                "new.tally",
                "--fail-above=2",
                "--gate",
                measure,
                "--function",
                function,
            ])
        };
        for measure in ["inclusive", "allocated", "inclusive_live"] {
            gate(measure, "alone").succeeded();
            let output = gate(measure, "audit");
            assert!(output.code != Some(0) && output.stderr.contains("grew"), "{output:?}");
        }
        gate("instructions", "audit").succeeded();
        gate("allocations", "audit").succeeded();
    }
}

#[test]
fn a_block_that_an_allocator_gets_from_another_module_counts_once() {
    let folder = Folder::new();
    for program in write_programs(&folder, 100) {
        folder.ok(&[
            &["run", "--allocator=malloc=pool", "-o", "p.tally", "--invoke", "go()"],
            program,
        ]
        .concat());
        let stacks = stacks_of(&folder, "p.tally", "allocated");
        assert_eq!((under(&stacks, "audit"), stacks.values().sum::<u64>()), (100, 107));
    }
}

#[test]
fn a_trap_in_another_module_is_on_its_callers_path() {
    let folder = Folder::new();
    for program in write_programs(&folder, 100) {
        let output = folder
            .run(&[&["run", "--paths", "-o", "p.tally", "--invoke", "crash()"], program].concat());
        assert!(output.code == Some(134) && output.stderr.contains(" fail"), "{output:?}");
        assert_eq!(folder.json("p.tally")["exact"], true);
        assert_eq!(stacks_of(&folder, "p.tally", "instructions")["crash;fail"], 2);
    }
}

#[test]
fn a_phase_holds_for_preloaded_modules_too() {
    let folder = Folder::new();
    let program = write_programs(&folder, 100)[0];
    let flags = [
        "run",
        "--paths",
        "--start-after=audit",
        "--stop-at=pool",
        "-o",
        "p.tally",
        "--invoke",
        "go()",
    ];
    folder.ok(&[&flags[..], program].concat());
    let (report, stacks) = (folder.json("p.tally"), stacks_of(&folder, "p.tally", "instructions"));
    assert_eq!(
        (&report["exact"], &function(&report, "work")["instructions"]),
        (&true.into(), &25.into())
    );
    assert_eq!(under(&stacks, "go;alone;work"), 25);
}

#[test]
fn a_preloaded_module_is_listed_and_optimised_from_the_guests_profile() {
    let folder = Folder::new();
    let program = write_programs(&folder, 5000)[0];
    folder.ok(&[&["run", "-o", "p.tally", "--invoke", "go()"], program].concat());
    assert!(folder.ok(&["annotate", "p.tally", "work", "--view=wasm"]).stdout.contains("br_if"));
    let kept = |flags: &[&str]| {
        folder.ok(&[&["report", "p.tally", "--format=keep-funcs"], flags].concat()).stdout
    };
    assert_eq!(
        [kept(&[]), kept(&["--module=lib.wat"])],
        ["audit\nalone\npool\ngo\n", "work\nmalloc\n"]
    );

    let plan = |file| {
        Plan::from_instrumented(
            instrument(&folder.read(file), &Options::new()).unwrap().into_wasm(),
        )
        .unwrap()
    };
    let profile = Profile::load(folder.path("p.tally")).unwrap();
    let saved = SavedProfile::new(&profile, Kinds::CHEAP, &plan("lib.wat")).unwrap();
    assert_eq!(saved.method(ModuleIndex(0), FunctionIndex(0)).unwrap().backedges(), Some(4999 + 4));
    assert_eq!(saved.kinds(), Kinds::CHEAP, "it is known to be of this very build");
}

#[test]
fn a_preloaded_command_can_be_called_as_often_as_without_counters() {
    let folder = Folder::with(
        "lib.wat",
        r#"(module (memory 0 0) (func (export "_start")) (func $f (export "f")))"#,
    );
    folder.write(
        "app.wat",
        r#"(module (import "lib" "f" (func $f)) (func (export "go") (param i32)
        (loop (call $f) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))"#,
    );
    folder.ok(&[
        "run",
        "--max-paths=9",
        "--preload",
        "lib=lib.wat",
        "--invoke",
        "go(6000)",
        "app.wat",
    ]);
    assert_eq!(stacks_of(&folder, "app.tally", "calls")["go;f"], 6000);
}

#[test]
fn an_inclusive_gate_is_refused_where_paths_end_at_a_module() {
    let folder = Folder::new();
    write_programs(&folder, 100);
    folder.ok(&["instrument", "--paths", "app.wat", "-o", "app.wasm"]);
    folder.ok(&[
        "run",
        "-o",
        "p.tally",
        "--invoke",
        "go()",
        "--preload",
        "lib=lib.wat",
        "app.wasm",
    ]);
    let output = folder.run(&[
        "diff",
        "p.tally",
        "p.tally",
        "--fail-above=2",
        "--gate=inclusive",
        "--function=audit",
    ]);
    assert!(
        output.code == Some(1) && output.stderr.contains("another module, which audit"),
        "{output:?}"
    );
}

#[test]
#[ignore = "needs Node"]
fn a_recording_has_paths_through_javascript_and_through_suspended_stacks() {
    let script = "import fs from 'node:fs';
        const load = (name, imports) => new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name)), imports).exports;
        const lib = load('lib.wasm');
        const fail = () => { try { lib.fail(); } catch {} lib.work(2); };
        const app = load('app.wasm', { lib: { ...lib, work: (n) => lib.work(n), fail } });
        app.go(); app.crash(); lib.work(3);
        const slow = load('app.wasm', { lib: { ...lib, work: new WebAssembly.Suspending(async () => lib.work(await 1)) } });
        await Promise.all([1, 2].map(() => WebAssembly.promising(slow.go)()));";
    let (folder, node) = (Folder::with("main.mjs", script), required_folder("WASM_TALLY_NODE"));
    for (name, fields) in [("lib.wasm", LIBRARY), ("app.wasm", &app(100))] {
        folder.write(name, wat::parse_str(format!("(module {fields})")).unwrap());
    }
    folder.ok(&["record", "--allocations", "-o", "out", "--", node.to_str().unwrap(), "main.mjs"]);
    let stacks = stacks_of(&folder, "out", "instructions");
    let of = |path: &str| stacks[path];
    assert_eq!(
        [of("go;audit;work"), of("crash;fail"), of("crash;work"), of("work")],
        [500, 2, 10, 15 + 4 * 5]
    );
    assert_eq!(under(&stacks_of(&folder, "out", "live"), "go;audit"), 300);
    assert_eq!(folder.json("out")["exact"], true);

    let gate = |profile| {
        folder.run(&[
            "diff",
            profile,
            profile,
            "--fail-above=2",
            "--gate=inclusive",
            "--function=audit",
        ])
    };
    gate("out").succeeded();
    assert!(gate("out/app.tally").stderr.contains("another module"));
    assert_eq!(stacks_of(&folder, "out/lib.tally", "instructions")["go;audit;work"], 500);
    folder.ok(&[
        "record",
        "--paths",
        "--include=app",
        "-o",
        "part",
        "--",
        node.to_str().unwrap(),
        "main.mjs",
    ]);
    assert!(gate("part").stderr.contains("another module"));
}
