//! The stack in linear memory, against a model and against a painted stack.

use crate::path_oracle::profiles_in_v8;
use crate::support::{Folder, Guest, setting, table};
use fastrand::Rng;
use serde_json::{Value, json};
use std::num::NonZeroU32;
use wasm_tally_profile::{Profile, StackDepth};
use wasm_tally_runtime::{Kind, Kinds, Options, Storage};

const SIZE: u64 = 65_536;
/// The stack follows 200,000 bytes of data.
const TOP: u64 = 200_000 + SIZE;
const FRAMES: [u64; 4] = [16, 48, 400, 9008];

fn with_stack() -> Options {
    Options::new().kinds(Kinds::CHEAP.with(Kind::Stack))
}

/// Each byte of the `script` returns, throws to the outermost frame, or calls a function with one of the `FRAMES`.
fn scripted(script: &[u8]) -> String {
    let data: String = script.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let functions = FRAMES.map(|size| {
        format!(
            "(func $f{size} (local i32) (global.set $sp (local.tee 0 (i32.sub (global.get $sp) (i32.const {size}))))
               (call $play) (global.set $sp (i32.add (local.get 0) (i32.const {size}))))"
        )
    });
    format!(
        r#"(module (memory 5) (global $next (mut i32) (i32.const 0)) (global $sp (mut i32) (i32.const {TOP})) (tag $out)
  (data (i32.const 1024) "{data}") (data (i32.const 199990) "end")
  (table funcref (elem $play $throw $f16 $f48 $f400 $f9008)) {}
  (func $throw (throw $out))
  (func $play (local $step i32)
    (loop (local.set $step (i32.load8_u offset=1024 (global.get $next)))
      (global.set $next (i32.add (global.get $next) (i32.const 1)))
      (br_if 1 (i32.eqz (local.get $step)))
      (call_indirect (local.get $step)) (br 0)))
  (func (export "_start") (local $saved i32) (local.set $saved (global.get $sp))
    (loop (block (try_table (catch_all 0) (call $play) (return))) (global.set $sp (local.get $saved)) (br 0))))"#,
        functions.concat()
    )
}

/// Returns the script with the frames at its peak, and those at its first overflow.
fn random_script(seed: u64) -> (Vec<u8>, [Vec<u64>; 2]) {
    let (mut random, mut script, mut frames) = (Rng::with_seed(seed), Vec::new(), Vec::new());
    let (kinds, mut peak, mut overflow) = (random.usize(2..=4), Vec::new(), Vec::new());
    for _ in 0..3000 {
        let (kind, depth) = (random.usize(..kinds), frames.iter().sum::<u64>());
        match random.u16(..400) {
            0 => {
                script.push(1);
                frames.clear();
            }
            roll if (roll < 200 || depth > 2 * SIZE - 10_000) && frames.pop().is_some() => {
                script.push(0)
            }
            _ => {
                script.push(2 + kind as u8);
                frames.push(FRAMES[kind]);
            }
        }
        if frames.iter().sum::<u64>() > peak.iter().sum() {
            peak.clone_from(&frames);
        }
        if overflow.is_empty() && frames.iter().sum::<u64>() > SIZE {
            overflow.clone_from(&frames);
        }
    }
    (script, [peak, overflow])
}

fn sizes(profile: &Profile, depth: &StackDepth) -> Vec<u64> {
    let sizes = depth.frames.iter().flat_map(|run| {
        let (module, index) = run.function.unwrap();
        assert_eq!(profile.name(module, index), format!("f{}", run.bytes / run.count));
        std::iter::repeat_n(run.bytes / run.count, run.count as usize)
    });
    let sizes = Vec::from_iter(sizes);
    assert_eq!(sizes.iter().sum::<u64>(), depth.bytes);
    sizes
}

fn check_script(profile: &Profile, expected: &[Vec<u64>; 2]) {
    let stack = profile.stack().unwrap();
    let overflow = stack.overflow.as_ref().map(|first| sizes(profile, first));
    assert_eq!(
        (stack.size, &[sizes(profile, &stack.peak), overflow.unwrap_or_default()]),
        (Some(SIZE), expected)
    );
}

#[test]
fn generated_programs_have_the_frames_of_a_model() {
    let mut overflows = 0;
    for seed in 0..setting("WASM_TALLY_SEEDS", 40) {
        println!("seed {seed}");
        let (script, expected) = random_script(seed);
        // Globals have fewer slots, which only a shallow stack never shares.
        let is_shallow = expected[0].iter().sum::<u64>() < 16_000;
        let options = match seed % 3 {
            0 if is_shallow => with_stack().storage(Storage::Globals),
            1 => Options::new().kinds(Kind::Allocations).max_paths(NonZeroU32::new(100).unwrap()),
            _ => with_stack(),
        };
        let mut guest = Guest::new(scripted(&script), &options);
        guest.call("_start", &[]).unwrap();
        check_script(&Profile::from_bytes(&guest.exact_profile().to_bytes()).unwrap(), &expected);
        overflows += u32::from(!expected[1].is_empty());
    }
    assert!(overflows > 3, "the generator has become too tame");
}

#[test]
#[ignore = "needs Node"]
fn generated_programs_have_those_frames_in_v8() {
    let (folder, scripts) = (Folder::new(), Vec::from_iter((0..15).map(random_script)));
    let modules = Vec::from_iter(scripts.iter().enumerate().map(|(number, (script, _))| {
        let counted = wasm_tally_instrument::instrument(scripted(script).as_bytes(), &with_stack());
        folder.write(&format!("{number}.wasm"), counted.unwrap().wasm());
        format!("{number}.wasm")
    }));
    let script = "for (const name of modules) new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(name))).exports._start();";
    for (profile, (_, expected)) in profiles_in_v8(&folder, script, &modules).iter().zip(&scripts) {
        check_script(profile, expected);
    }
}

/// `deep(n)` takes n + 1 frames of 4,096 bytes, which it writes to. The stack comes first, and has 16 of them.
fn recursion(fields: &str) -> String {
    format!(
        r#"(module (memory 3) (global $sp (mut i32) (i32.const 65536)) (data (i32.const 65536) "data") {fields}
  (func $deep (export "deep") (param i32) (local i32)
    (global.set $sp (local.tee 1 (i32.add (global.get $sp) (i32.const -4096))))
    (i32.store (local.get 1) (i32.const 1))
    (if (local.get 0) (then (call $deep (i32.sub (local.get 0) (i32.const 1)))))
    (global.set $sp (i32.add (local.get 1) (i32.const 4096)))))"#
    )
}

fn run(wat: &str, flags: &[&str], export: &str, argument: &str) -> (Value, String) {
    let folder = Folder::with("m.wat", wat);
    let output = folder.run(&[&["run", "--invoke", export], flags, &["m.wat", argument]].concat());
    (folder.json("m.tally"), output.stderr)
}

fn kinds_found(report: &Value) -> Vec<&str> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["kind"].as_str().unwrap())
        .collect()
}

#[test]
fn an_overflow_that_traps_is_reported_with_its_frames_and_its_cure() {
    let (report, summary) = run(&recursion(""), &["--stack"], "deep", "99");
    assert_eq!(report["exact"], true);
    assert_eq!(
        [&report["stack"]["size"], &report["stack"]["peak"], &report["stack"]["overflowed"]],
        [&json!(65536), &json!(69632), &json!(true)]
    );
    assert_eq!(kinds_found(&report), ["stack_overflow"]);
    assert!(summary.contains("-Wl,-z,stack-size=131072"), "{summary}");
    assert_eq!(table(&summary, "Stack at its first overflow"), ["69,632 100.0% 17 deep"]);

    let (full, summary) = run(&recursion(""), &["--stack"], "deep", "15");
    assert_eq!((&full["stack"]["overflowed"], kinds_found(&full)), (&json!(false), vec![]));
    assert!(summary.contains("reached 65,536 of 65,536 bytes"), "{summary}");
}

#[test]
fn a_trap_points_to_the_flag_only_if_the_frames_can_have_filled_the_stack() {
    let wat =
        recursion(r#"(func (export "later") (param i32) (call $deep (local.get 0)) unreachable)"#);
    for (export, depth, has_signs) in
        [("deep", "99", true), ("later", "14", true), ("later", "3", false), ("deep", "14", false)]
    {
        let (report, summary) = run(&wat, &[], export, depth);
        assert_eq!(
            (&report["stack"], summary.contains("--stack")),
            (&Value::Null, has_signs),
            "{summary}"
        );
    }
}

#[test]
fn another_stack_is_measured_from_where_it_begins() {
    let wat = recursion(
        r#"(func (export "thread") (param i32) (call $deep (i32.const 1)) (global.set $sp (local.get 0)) (call $deep (i32.const 19)))"#,
    );
    let stack = &run(&wat, &["--stack"], "thread", "190000").0["stack"];
    assert_eq!(
        [&stack["size"], &stack["peak"], &stack["overflowed"]],
        [&Value::Null, &json!(81920), &json!(false)]
    );
}

#[test]
fn a_coroutine_in_static_data_is_no_overflow() {
    let wat = r#"(module (memory 2) (global $sp (mut i32) (i32.const 100000)) (data (i32.const 34460) "last")
      (func $work (global.set $sp (i32.sub (global.get $sp) (i32.const 64))) (global.set $sp (i32.add (global.get $sp) (i32.const 64))))
      (func $main (export "main") (param i32) (local i32)
        (global.set $sp (local.tee 1 (i32.sub (global.get $sp) (i32.const 32))))
        (global.set $sp (local.get 0)) (call $work)
        (global.set $sp (local.get 1)) (call $work)
        (global.set $sp (i32.add (local.get 1) (i32.const 32)))))"#;
    let stack = &run(wat, &["--stack"], "main", "34464").0["stack"];
    assert_eq!(
        [&stack["size"], &stack["peak"], &stack["overflowed"]],
        [&json!(65536), &json!(96), &json!(false)]
    );
}

#[test]
fn a_size_is_given_only_where_the_layout_tells_it() {
    let scalar = "(drop (i32.load (i32.const 2044)))";
    let array = "(drop (i32.load offset=2048 (local.get 0)))";
    let heap = "(i32.store (i32.const 67584) (i32.const 1))".repeat(3);
    for (size, code, expected) in [
        (65_536, scalar.to_owned(), Some(65_536)),
        (1 << 20, scalar.to_owned(), Some(1 << 20)),
        (65_536, scalar.to_owned() + &heap, Some(65_536)),
        (10_000, scalar.to_owned(), None),
        (68_000, scalar.to_owned(), None),
        (2 * 65_536, scalar.to_owned() + array, None),
        (2 * 65_536, scalar.to_owned() + "(drop (i32.const 67584))", None),
    ] {
        let wat = format!(
            r#"(module (memory 20) (global $__stack_pointer (mut i32) (i32.const {})) (func (export "f") (param i32) {code}))"#,
            2048 + size
        );
        assert_eq!(
            run(&wat, &["--stack"], "f", "0").0["stack"]["size"],
            json!(expected),
            "{size} {code}"
        );
    }
}

#[test]
fn a_counter_is_no_stack_pointer() {
    let wat = r#"(module (memory 1) (global $depth (mut i32) (i32.const 1000))
      (func (export "f") (param i32) (global.set $depth (i32.sub (global.get $depth) (i32.const 1)))
        (global.set $depth (i32.add (global.get $depth) (i32.const 1)))))"#;
    let (report, summary) = run(wat, &["--stack"], "f", "0");
    assert!(
        report["stack"].is_null() && summary.contains("no stack pointer was found"),
        "{summary}"
    );
}

#[test]
fn a_wide_pointer_and_more_frames_than_are_listed() {
    let wat = r#"(module (memory i64 3) (global $sp (mut i64) (i64.const 65536)) (data (i64.const 65536) "data")
      (func $deep (export "deep") (param i32) (global.set $sp (i64.sub (global.get $sp) (i64.const 32)))
        (if (local.get 0) (then (call $deep (i32.sub (local.get 0) (i32.const 1)))))
        (global.set $sp (i64.add (global.get $sp) (i64.const 32)))))"#;
    let (report, summary) = run(wat, &["--stack"], "deep", "1499");
    assert_eq!(report["stack"]["peak"], 48_000);
    assert_eq!(
        table(&summary, "Stack at its peak"),
        ["32,768 68.3% 1,024 deep", "15,200 31.7% - (other frames)", "32 0.1% 1 deep"]
    );
}

/// Returns how far down the stack `run` wrote, and the profile.
fn paint_and_run(wasm: &[u8], size: usize, args: [i32; 2]) -> (u64, Profile) {
    const PAINT: u8 = 0xa5;
    let binary = wasm_tally_module::Binary::parse(wasm).unwrap();
    let first = binary.modules[0].globals[0].init_expr.get_operators_reader().read().unwrap();
    let wasmparser::Operator::I32Const { value: top } = first else { panic!("{first:?}") };
    let (mut guest, stack) = (Guest::new(wasm, &with_stack()), top as usize - size..top as usize);
    let memory = guest.instance.get_memory(&mut guest.store, "memory").unwrap();
    memory.data_mut(&mut guest.store)[stack.clone()].fill(PAINT);
    guest.call("run", &args).unwrap();
    let untouched =
        memory.data(&guest.store)[stack].iter().take_while(|&&byte| byte == PAINT).count();
    let profile = guest.exact_profile();
    assert_eq!(profile.stack().unwrap().size, Some(size as u64));
    ((size - untouched) as u64, profile)
}

/// A frame is rounded up to 16 bytes, of which some may stay unwritten.
#[track_caller]
fn assert_agrees((painted, profile): (u64, Profile), case: impl std::fmt::Debug) {
    let peak = &profile.stack().unwrap().peak;
    assert!(
        painted > 0 && (painted..painted + 16).contains(&peak.bytes),
        "{case:?}: {painted} painted, {peak:?}"
    );
    assert!(peak.frames.iter().all(|run| run.function.is_some()), "{case:?}: {peak:?}");
}

#[test]
#[ignore = "needs clang"]
fn the_peak_of_a_c_program_is_that_of_a_painted_stack() {
    let builds = [
        ("-O0", "-Wl,--strip-all"),
        ("-O2", "-Wl,--strip-all"),
        ("-O2", "-Wl,--stack-first"),
        ("-Oz", "-Wl,--strip-debug"),
    ];
    for (level, flag) in builds {
        let folder = Folder::new();
        folder.build_c("frames", &[level], &["-nostartfiles", "-Wl,--no-entry", flag]);
        for args in [[0, 1], [1, 30], [2, 5000], [3, 1], [4, 5000]] {
            assert_agrees(
                paint_and_run(&folder.read("frames.wasm"), 1 << 16, args),
                (level, flag, args),
            );
        }
        folder.run(&["run", "--stack", "--invoke", "run", "frames.wasm", "1", "70"]);
        assert_eq!(kinds_found(&folder.json("frames.tally"))[0], "stack_overflow");
    }
}

#[test]
#[ignore = "needs Rust for wasm"]
fn the_peak_of_a_rust_program_is_that_of_a_painted_stack() {
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let folder = Folder::new();
        folder.build_rust("frames", &["--crate-type=cdylib", "--edition=2024", level]);
        assert_agrees(paint_and_run(&folder.read("frames.wasm"), 1 << 20, [0, 100]), level);
    }
}
