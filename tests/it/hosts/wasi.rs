//! `--host wasi`, and what all hosts share.

use super::{WasiGuest, assert_caveat};
use crate::support::{Folder, files_in, function, project_path};
use serde_json::json;

const REACTOR: &str = r#"(module (memory (export "memory") 1) (data (i32.const 0) "at the first address")
  (table (export "table") funcref (elem $leaf))
  (func $leaf)
  (func $work (export "work") (call_indirect (i32.const 0)) (drop (ref.func $work)))
  (func $panic (export "panic") (call $work) unreachable)
  (func $stray (export "stray") (drop (i32.load (i32.const -1))) (call $leaf))
  (func (export "finish")))"#;

/// Gives a case the memory that WASI needs.
fn with_memory(case: &str) -> String {
    let memory = match case {
        _ if case.contains(r#"(export "memory""#) => "",
        _ if case.contains("(memory") => r#"(export "memory" (memory 0))"#,
        _ => r#"(memory (export "memory") 1)"#,
    };
    format!("{}\n{memory})", case.trim_end().strip_suffix(')').unwrap())
}

#[test]
fn each_case_that_returns_exits_or_aborts_has_the_counts_of_run() {
    let mut compared = 0;
    for path in files_in(project_path("tests/cases").as_ref(), "wat") {
        let folder = Folder::with("m.wat", with_memory(&std::fs::read_to_string(&path).unwrap()));
        for flags in [&["--storage=globals"][..], &["--storage=memory", "--paths"]] {
            let args = [&["instrument", "m.wat", "-o", "counted.wasm", "--host=wasi"], flags];
            let output = folder.run(&args.concat());
            if output.stderr.contains("cannot report its counts") {
                continue;
            }
            output.succeeded();
            let Ok(mut guest) = WasiGuest::new(&folder.read("counted.wasm")) else { continue };
            let ending = guest.call("_start");
            if guest.log().is_empty() {
                let trap = ending.unwrap_err().downcast::<wasmtime::Trap>().ok();
                assert_ne!(trap, Some(wasmtime::Trap::UnreachableCodeReached), "{path:?}");
                continue;
            }
            folder.run(
                &[&["run", "--sample-rate=off", "-o", "own.tally"], &flags[1..], &["m.wat"]]
                    .concat(),
            );
            folder.assert_own_counts(&guest.log(), flags, &path.to_string_lossy());
            compared += 1;
        }
    }
    assert!(compared >= 16, "{compared}");
}

#[test]
fn an_exit_through_a_table_is_reported_with_its_code() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1) (table funcref (elem $exit))
          (func $main (export "_start") (call_indirect (param i32) (i32.const 7) (i32.const 0))))"#,
    );
    let mut guest = WasiGuest::new(&folder.instrument_for("wasi", "m.wat", &[])).unwrap();
    assert_eq!(
        guest.call("_start").unwrap_err().downcast::<wasmtime_wasi::I32Exit>().unwrap().0,
        7
    );
    folder.run(&["run", "--sample-rate=off", "-o", "own.tally", "m.wat"]);
    folder.assert_own_counts(&guest.log(), &[], "an exit");
    assert_eq!(
        folder.json("collected.tally")["endings"],
        json!([{"kind": "exit", "code": 7, "runs": 1}])
    );
}

#[test]
fn a_reactor_keeps_its_memory_and_its_counts_through_dumps_and_traps() {
    let folder = Folder::with("m.wat", REACTOR);
    let wasm = folder.instrument_for("wasi", "m.wat", &["--dump-at=finish", "--paths"]);
    let mut guest = WasiGuest::new(&wasm).unwrap();
    let memory = guest.instance.get_memory(&mut guest.store, "memory").unwrap();
    memory
        .data_mut(&mut guest.store)
        .iter_mut()
        .zip((1..=251).cycle())
        .for_each(|(to, byte)| *to = byte);
    let before = memory.data(&guest.store).to_vec();
    for export in ["work", "finish", "panic", "work", "finish"] {
        assert_eq!(guest.call(export).is_err(), export == "panic");
    }
    assert!(memory.data(&guest.store) == before);
    let report = folder.collect_log(guest.log());
    assert_eq!(
        (&report["exact"], &function(&report, "leaf")["entries"]),
        (&true.into(), &3.into())
    );
    let calls = folder.stacks("collected.tally", "calls", &[]);
    assert_eq!((calls["work;leaf"], calls["panic;work;leaf"]), (2, 1));

    guest.call("stray").unwrap_err();
    guest.call("wasm_tally_dump").unwrap();
    let report = folder.collect_log(guest.log());
    assert_caveat(&report, "branches are right");
    assert_eq!(["leaf", "stray"].map(|name| &function(&report, name)["entries"]), [3, 1]);
}

#[test]
fn no_dump_goes_to_a_file_that_took_the_place_of_standard_error() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "wasi_snapshot_preview1" "fd_renumber" (func $move (param i32 i32) (result i32)))
          (memory (export "memory") 1) (func (export "_start") (drop (call $move (i32.const 1) (i32.const 2)))))"#,
    );
    let mut guest = WasiGuest::new(&folder.instrument_for("wasi", "m.wat", &[])).unwrap();
    guest.call("_start").unwrap();
    assert_caveat(&folder.collect_log(guest.log()), "closed its standard error");
}

#[test]
fn instrument_says_what_comes_next_and_what_cannot_work() {
    let typst = r#"(module (import "typst_env" "wasm_minimal_protocol_write_args_to_buffer" (func (param i32)))
      (memory (export "memory") 1))"#;
    let folder = Folder::with("typst.wat", typst);
    let command =
        |module, flags: &[&'static str]| [&["instrument", module, "-o", "c.wasm"], flags].concat();
    assert!(folder.ok(&command("typst.wat", &[])).stderr.contains("--host typst"));
    let hints = folder.ok(&command("typst.wat", &["--host=typst"])).stderr;
    assert!(hints.contains("typst eval") && hints.contains("wasm-tally collect c.wasm"), "{hints}");
    folder.refused(&["run", "c.wasm"], &["--host", "original"]);

    folder.write("reactor.wat", REACTOR);
    folder.write("shared.wat", r#"(module (memory (export "memory") 1 1 shared))"#);
    folder.write("bare.wat", "(module)");
    folder.write("component.wat", "(component (core module))");
    for (module, flags, word) in [
        ("reactor.wat", &["--host=wasi"][..], "--dump-at"),
        ("reactor.wat", &["--host=wasi", "--dump-at=finnish"], "finnish"),
        ("reactor.wat", &["--host=extism", "--dump-at=finish"], "only for --host wasi"),
        ("reactor.wat", &["--host=extism", "--dump-every=1s"], "only for --host proxy-wasm"),
        ("reactor.wat", &["--host=proxy-wasm"], "no filter"),
        ("shared.wat", &["--host=extism"], "shared"),
        ("bare.wat", &["--host=typst"], "`memory`"),
        ("component.wat", &["--host=wasi"], "component"),
    ] {
        folder.refused(&command(module, flags), &[word]);
    }
}
