//! Counting one stretch of a run: phases, warm-ups and snapshots.

use crate::support::{Folder, Output, fuel_engine, function};
use serde_json::json;
use std::sync::{Arc, Mutex};
use wasm_tally_bench::Program;
use wasmtime::{Caller, Linker, Module, Store};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p2::pipe::MemoryInputPipe;

/// Every mark is passed with other frames on the stack, in the middle of their loops.
const NESTED: &str = r#"(module (memory (export "memory") 1) (table funcref (elem $even $odd))
  (func $even (param i32) (result i32) (i32.add (local.get 0) (i32.const 2)))
  (func $odd (param i32) (result i32) (call $leaf) (i32.mul (local.get 0) (i32.const 3)))
  (func $leaf (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1))))
  (func $down (param $n i32) (local $i i32)
    (if (i32.eqz (local.get $n)) (then (call $bottom) (return)))
    (loop $again
      (drop (call_indirect (param i32) (result i32) (local.get $n) (i32.and (local.get $i) (i32.const 1))))
      (if (i32.eq (local.get $i) (i32.const 2)) (then (call $down (i32.sub (local.get $n) (i32.const 1)))))
      (br_if $again (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 5)))))
  (func $bottom (call $leaf))
  (func $finish (call $down (i32.const 2)))
  (func (export "_start") (call $down (i32.const 4)) (call $finish) (call $leaf)))"#;

const PLUGIN: &str = r#"(module (global $ready (mut i32) (i32.const 0))
  (func $setup (global.set $ready (i32.const 1)))
  (func $greet (export "greet") (result i32) (i32.const 7))
  (func $work (export "work") (param $n i32) (result i32)
    (if (i32.eqz (global.get $ready)) (then (call $setup)))
    (i32.mul (local.get $n) (local.get $n))))"#;

/// A flag, such as `--start-at`, and a function that is only called directly.
type Mark<'a> = [&'a str; 2];

/// Returns the fuel that the original uses between two marks. The host reads it around each call.
fn fuel_between(wasm: &[u8], stdin: &[u8], marks: [Mark<'_>; 2]) -> u64 {
    let mut text = String::new();
    let mut printer = wasmprinter::Config::new();
    printer.name_unnamed(true).print(wasm, &mut wasmprinter::PrintFmtWrite(&mut text)).unwrap();
    let mut imports = String::new();
    for (end, [flag, name]) in marks.into_iter().enumerate() {
        let (call, mark) = (format!(" call ${name}\n"), format!(" call $mark{end}\n"));
        assert!(text.contains(&call), "{name} is not called");
        let marked = if flag.ends_with("-at") { mark + &call } else { call.clone() + &mark };
        text = text.replace(&call, &marked);
        imports += &format!("\n(import \"marks\" \"{end}\" (func $mark{end}))");
    }
    text.insert_str(text.find('\n').unwrap(), &imports);

    let (mut linker, passed) = (Linker::new(fuel_engine()), Arc::new(Mutex::new(Vec::new())));
    wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |wasi| wasi).unwrap();
    for (end, [flag, _]) in marks.into_iter().enumerate() {
        // The call itself comes before the entry.
        let (passed, call) = (passed.clone(), u64::from(flag.ends_with("-at")));
        let read = move |mut caller: Caller<'_, WasiP1Ctx>| {
            // The call of this mark is refunded.
            let fuel = caller.get_fuel()? + 1;
            passed.lock().unwrap().push((end, fuel - call));
            caller.set_fuel(fuel)
        };
        linker.func_wrap("marks", &end.to_string(), read).unwrap();
    }
    let wasi = WasiCtxBuilder::new().stdin(MemoryInputPipe::new(stdin.to_vec())).build_p1();
    let mut store = Store::new(fuel_engine(), wasi);
    store.set_fuel(1 << 60).unwrap();
    let module = Module::new(fuel_engine(), wat::parse_str(text).unwrap()).unwrap();
    let instance = linker.instantiate(&mut store, &module).unwrap();
    instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap().call(store, ()).unwrap();

    let mut passed = std::mem::take(&mut *passed.lock().unwrap()).into_iter();
    let [start, stop] = [0, 1].map(|end| passed.find(|mark| mark.0 == end).unwrap().1);
    start - stop
}

fn assert_phases_equal_fuel(wasm: &[u8], stdin: &[u8], functions: [&str; 2]) {
    let folder = Folder::with("m.wasm", wasm);
    folder.write("stdin", stdin);
    for start in ["--start-at", "--start-after"] {
        for stop in ["--stop-at", "--stop-after"] {
            let marks = [[start, functions[0]], [stop, functions[1]]];
            let fuel = fuel_between(wasm, stdin, marks);
            for flags in [&[][..], &["--paths"]] {
                let args = [&["run"], flags, marks.as_flattened(), &["m.wasm"]].concat();
                let stdin = std::fs::File::open(folder.path("stdin")).unwrap();
                Output::of(folder.command(&args).stdin(stdin)).succeeded();
                let report = folder.json("m.tally");
                let total = |field: &str| report["totals"][field].as_u64().unwrap();
                assert_eq!(report["caveats"], json!([]), "{args:?}");
                assert_eq!(total("instructions") + total("entries"), fuel, "{args:?}");
            }
        }
    }
}

#[test]
fn a_phase_equals_the_fuel_between_its_ends() {
    let wasm = wat::parse_str(NESTED).unwrap();
    for functions in
        [["bottom", "finish"], ["leaf", "bottom"], ["finish", "leaf"], ["bottom", "down"]]
    {
        assert_phases_equal_fuel(&wasm, b"", functions);
    }
}

#[test]
#[ignore = "second tier"]
fn a_phase_of_bzip2_equals_the_fuel_between_its_ends() {
    let wasm = std::fs::read(Program::fetch("bzip2").unwrap().module).unwrap();
    let text = include_str!("../../docs/design.md");
    assert_phases_equal_fuel(&wasm, text.as_bytes(), ["BZ2_blockSort", "BZ2_hbAssignCodes"]);
}

#[test]
fn a_phase_is_named_in_reports_and_an_end_that_never_came_is_told() {
    let folder = Folder::with("m.wat", NESTED);
    let summary = folder.ok(&["run", "--start-after", "finish", "m.wat"]).stderr;
    assert!(summary.contains("counted from the first return of `finish`"), "{summary}");
    assert_eq!(folder.json("m.tally")["phases"], json!(["from the first return of `finish`"]));
    let diff = folder.ok(&["diff", "m.tally", "m.tally"]).stdout;
    assert!(diff.contains("new: counted from the first return"), "{diff}");
    folder.write("c.wat", NESTED.replace("$finish", "$__original_main"));
    folder.ok(&["run", "--start-at", "main", "c.wat"]);
    let late = folder.ok(&["run", "--start-after", "finish", "--stop-at", "down", "m.wat"]).stderr;
    assert!(late.contains("did not come to the next entry of `down`"), "{late}");
    folder.refused(&["run", "--start-at", "nothing", "m.wat"], &["`nothing` is no function"]);
}

#[test]
fn calls_can_be_repeated_after_a_warm_up() {
    let folder = Folder::with("m.wat", PLUGIN);
    let calls = ["run", "--invoke", "greet", "--invoke", "work"];
    assert_eq!(folder.ok(&[&calls[..], &["m.wat", "3"]].concat()).stdout, "7\n9\n");
    assert_eq!(folder.json("m.tally")["totals"]["entries"], 3);

    folder.ok(&[&calls[..], &["--warm-up", "2", "--repeat", "5", "m.wat", "3"]].concat());
    let report = folder.json("m.tally");
    assert_eq!([&report["totals"]["entries"], &function(&report, "work")["entries"]], [5, 5]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "depends on timing"]
fn samples_cover_the_phase_alone() {
    let spin = |name| {
        format!(
            "(func ${name} (local i32) (loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 200000000)))))"
        )
    };
    let functions = ["before", "during", "after"].map(spin).concat();
    let main = r#"(func (export "_start") (call $before) (call $during) (call $after))"#;
    let folder = Folder::with("m.wat", format!("(module {functions} {main})"));
    folder.ok(&["run", "--start-after", "before", "--stop-at", "after", "m.wat"]);
    let stacks = folder.stacks("m.tally", "time", &[]);
    let all: u64 = stacks.values().sum();
    assert!(stacks["_start;during"] > all / 10 * 8, "{stacks:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_writes_a_snapshot_and_the_guest_goes_on() {
    use std::io::{BufRead, BufReader, Read};
    use std::process::Stdio;
    // It writes a byte, and then waits for its input to end.
    let wat = r#"(module
      (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
      (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
      (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\01") (func $step)
      (func (export "_start")
        (call $step)
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
        (call $step)))"#;
    let folder = Folder::with("m.wat", wat);
    let mut command = folder.command(&["run", "m.wat"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    folder.signal(&child, "USR1");
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().contains("m-snapshot-1.tally"));
    assert!(child.wait().unwrap().success());
    let steps = |profile| function(&folder.json(profile), "step")["entries"].clone();
    assert_eq!([steps("m-snapshot-1.tally"), steps("m.tally")], [1, 2]);
}
