//! `optimize --check`.

use crate::support::{Folder, Output};
use std::process::Stdio;

const OPTIMIZE: [&str; 7] =
    ["optimize", "m.wat", "--profile", "m.tally", "-o", "fast.wasm", "--check"];

/// Calls slot 0 a thousand times, after `first`, and writes the digit that it returns to `descriptor`.
fn program(first: &str, descriptor: &str) -> String {
    format!(
        r#"(module
          (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
          (memory (export "memory") 1) (data (i32.const 0) "\10\00\00\00\10") (data (i32.const 40) "out")
          (table funcref (elem $one $two))
          (func $one (result i32) (i32.const 49)) (func $two (result i32) (i32.const 50))
          (func $swap (table.set (i32.const 0) (ref.func $two)))
          (func $create (result i32)
            (drop (call $open (i32.const 3) (i32.const 0) (i32.const 40) (i32.const 3) (i32.const 9)
              (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 48)))
            (i32.load (i32.const 48)))
          (func (export "_start") (local $n i32)
            {first}
            (loop (i32.store8 (i32.const 31) (call_indirect (result i32) (i32.const 0)))
              (br_if 0 (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 1000))))
            (drop (call $write {descriptor} (i32.const 0) (i32.const 1) (i32.const 8)))))"#
    )
}

const STDOUT: &str = "(i32.const 1)";
/// Overwrites the slot if the input begins with `x`.
const ON_INPUT: &str = "(drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))
    (if (i32.eq (i32.load8_u (i32.const 16)) (i32.const 120)) (then (call $swap)))";

fn trained(text: &str) -> Folder {
    let folder = Folder::with("m.wat", text);
    folder.ok(&["run", "m.wat"]);
    folder
}

fn check(folder: &Folder, input: &str, arguments: &[&str]) -> Output {
    folder.write("input", input);
    let mut command =
        folder.command(&[&OPTIMIZE[..], &["--assume-fixed-tables", "--"], arguments].concat());
    Output::of(command.stdin(std::fs::File::open(folder.path("input")).unwrap()))
}

#[test]
fn a_broken_promise_fails_the_check_and_nothing_is_written() {
    let outputs = [
        (STDOUT, "standard output differs at byte 15"),
        ("(call $create)", "out differs at byte 15"),
    ];
    for (descriptor, complaint) in outputs {
        let folder = trained(&program(ON_INPUT, descriptor));
        let failed = check(&folder, "x", &["--dir", "."]);
        assert!(failed.code == Some(1) && failed.stderr.contains(complaint), "{failed:?}");
        assert!(!folder.path("fast.wasm").exists());

        let passed = check(&folder, "y", &["--dir", ".", "m.wat", "--flag"]).succeeded();
        assert!(
            passed.stderr.contains("are the same; the time is")
                && passed.stderr.contains("95% interval")
        );
        assert!(passed.stdout.is_empty() && folder.path("fast.wasm").exists());
    }
}

#[test]
fn output_that_varies_by_itself_is_not_blamed_on_the_optimiser() {
    let folder = trained(&program("(drop (call $random (i32.const 16) (i32.const 15)))", STDOUT));
    folder.refused(&OPTIMIZE, &["two runs of the original", "--deterministic"]);
    check(&folder, "", &["--deterministic"]).succeeded();
}

#[test]
fn a_run_that_only_fails_proves_nothing() {
    let folder = trained(&program("", STDOUT));
    folder.refused(&[&OPTIMIZE[..], &["--", "--paths", "--dir", "."]].concat(), &["--paths"]);
    let folder = Folder::with("m.wat", program("unreachable", STDOUT));
    folder.run(&["run", "m.wat"]);
    folder.refused(&OPTIMIZE, &["no output to compare", "trapped"]);
}

#[test]
fn the_verdict_says_what_was_compared_and_an_empty_file_counts() {
    for (first, verdict) in
        [("", "there was no output to compare"), ("(drop (call $create))", "out are the same")]
    {
        let said = check(&trained(&program(first, "(i32.const 99)")), "", &["--dir", "."])
            .succeeded()
            .stderr;
        assert!(said.contains(verdict), "{said}");
    }
}

#[test]
fn input_that_is_not_read_is_not_waited_for() {
    let folder = trained(&program("", STDOUT));
    let mut child =
        folder.command(&OPTIMIZE).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _open = child.stdin.take();
    assert!(child.wait().unwrap().success());
}

#[test]
fn each_run_gets_a_copy_of_the_granted_folders() {
    let folder = trained(&program("", "(call $create)"));
    folder.write("out", "the user's own");
    std::fs::create_dir(folder.path("inner")).unwrap();
    let said = check(&folder, "", &["--dir", ".", "--dir", "inner"]).succeeded().stderr;
    assert!(said.contains("out are the same"), "{said}");
    assert_eq!(folder.read("out"), b"the user's own");

    std::fs::File::create(folder.path("inner/large")).unwrap().set_len(513 << 20).unwrap();
    folder.refused(&[&OPTIMIZE[..], &["--", "--dir", "."]].concat(), &["512 MiB"]);
}
