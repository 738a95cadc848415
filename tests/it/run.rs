//! What `run` gives the guest, and what it leaves behind.

use crate::support::{Folder, Output, function, project_path};

/// Each export reports one thing that the guest can see.
const PROBE: &str = r#"(module
  (import "wasi_snapshot_preview1" "args_sizes_get" (func $args (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "environ_sizes_get" (func $variables (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_prestat_get" (func $folder (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $clock (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (func (export "_start") (drop (call $args (i32.const 0) (i32.const 4))) (call $exit (i32.load (i32.const 4))))
  (func (export "variables") (result i32) (drop (call $variables (i32.const 0) (i32.const 4))) (i32.load (i32.const 0)))
  (func (export "folder") (result i32) (drop (call $folder (i32.const 3) (i32.const 0))) (i32.load (i32.const 4)))
  (func (export "chance") (result i64 i64 i64)
    (drop (call $random (i32.const 0) (i32.const 8)))
    (drop (call $clock (i32.const 0) (i64.const 0) (i32.const 8)))
    (drop (call $clock (i32.const 1) (i64.const 0) (i32.const 16)))
    (i64.load (i32.const 0)) (i64.load (i32.const 8)) (i64.load (i32.const 16))))"#;

#[test]
fn all_that_follows_the_module_goes_to_the_guest() {
    let folder = Folder::with("m.wat", PROBE);
    let size_of = |args: &[&str]| Some(args.iter().map(|arg| arg.len() as i32 + 1).sum());
    assert_eq!(
        folder.run(&["run", "m.wat", "--help", "-o", "x", "--", "y"]).code,
        size_of(&["m.wat", "--help", "-o", "x", "--", "y"])
    );
    assert_eq!(
        folder.run(&["run", "--argv0", "a", "m.wat", "--", "y"]).code,
        size_of(&["a", "--", "y"])
    );
    assert_eq!(folder.list(""), ["m.tally", "m.wat"]);
}

#[test]
fn the_guest_gets_only_what_was_granted() {
    let folder = Folder::with("m.wat", PROBE);
    let ask = |export, grants: &[&str]| {
        let mut command =
            folder.command(&[&["run", "--invoke", export], grants, &["m.wat"]].concat());
        Output::of(command.env("PASSED_ON", "1")).succeeded().stdout
    };
    assert_eq!(ask("variables", &[]), "0\n");
    assert_eq!(
        ask("variables", &["--env", "A=1=2", "--env", "PASSED_ON", "--env", "NOT_SET_ANYWHERE"]),
        "2\n"
    );
    assert_eq!(ask("folder", &[]), "0\n");
    assert_eq!(ask("folder", &["--dir", ".::/data"]), "5\n");
}

#[test]
fn deterministic_fixes_clocks_and_randomness() {
    let folder = Folder::with("m.wat", PROBE);
    let chance = |flags: &[&str]| {
        folder.ok(&[&["run", "--invoke", "chance"], flags, &["m.wat"]].concat()).stdout
    };
    assert_eq!(chance(&["--deterministic"]), chance(&["--deterministic"]));
    assert!(chance(&[]).lines().zip(chance(&[]).lines()).take(2).all(|(a, b)| a != b));
}

#[test]
fn invoke_takes_and_prints_values_after_initialising_a_reactor() {
    let wat = r#"(module (global $ready (mut i32) (i32.const 0))
      (func (export "_initialize") (global.set $ready (i32.const 1)))
      (func (export "echo") (param i32 i64 f32 f64) (result i32 i32 i64 f32 f64)
        (global.get $ready) (local.get 0) (local.get 1) (local.get 2) (local.get 3)))"#;
    let output = Folder::with("m.wat", wat).ok(&[
        "run",
        "--invoke",
        "echo",
        "m.wat",
        "0xFFFFFFFF",
        "-5",
        "1.5",
        "-1e3",
    ]);
    assert_eq!(output.stdout, "1\n-1\n-5\n1.5\n-1000\n");
}

#[test]
fn imports_come_from_providers_or_stubs() {
    let folder = Folder::with(
        "provider.wat",
        r#"(module (memory (export "memory") 1) (func (export "answer") (result i32) (i32.const 42)))"#,
    );
    folder.write(
        "m.wat",
        r#"(module (import "lib" "answer" (func $answer (result i32))) (import "lib" "memory" (memory 1)) (import "env" "absent" (func $absent))
             (func (export "ask") (result i32) (call $answer)) (func (export "fail") (call $absent)))"#,
    );
    let run = |stub, export| {
        folder.run(&["run", "--preload", "lib=provider.wat", stub, "--invoke", export, "m.wat"])
    };
    assert_eq!(run("--unknown-imports-trap", "ask").succeeded().stdout, "42\n");
    let output = run("-Wunknown-imports-trap=y", "fail");
    assert!(output.code == Some(134) && output.stderr.contains("env::absent"), "{output:?}");
    assert_eq!(function(&folder.json("m.tally"), "fail")["calls"][0]["did_not_return"], 1);
}

#[test]
fn a_folder_as_output_gives_each_process_its_own_file() {
    let folder = Folder::with("suite-1a2b.wat", r#"(module (func (export "_start")))"#);
    folder.ok(&["run", "-o", "new/profiles/", "suite-1a2b.wat"]);
    folder.ok(&["run", "-o", "new/profiles", "suite-1a2b.wat"]);
    let files = folder.list("new/profiles");
    assert!(
        files.len() == 2
            && files.iter().all(|file| file.starts_with("suite-1a2b-") && file.ends_with(".tally")),
        "{files:?}"
    );
}

#[test]
fn an_instrumented_module_gives_the_profile_of_its_original() {
    let (folder, sample) = (Folder::new(), project_path("samples/sieve.wat"));
    folder.ok(&["instrument", &sample, "-o", "counted.wasm"]);
    folder.ok(&["run", "--invoke", "primes", "counted.wasm", "100"]);
    folder.ok(&["run", "--invoke", "primes", &sample, "100"]);
    let [counted, original] = ["counted.tally", "sieve.tally"].map(|profile| folder.json(profile));
    assert_eq!(counted["source"], original["source"]);
    assert_eq!(counted["totals"]["instructions"], original["totals"]["instructions"]);
}
