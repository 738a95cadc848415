//! Each finding, in a program that has its cause and in one that does not.

use crate::support::{Folder, project_path};
use serde_json::Value;

const LOOP: &str = "(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))";

/// Returns a function that runs `body` as often as its argument says.
fn repeating(name: &str, body: &str) -> String {
    format!("(func {name} (param i32) (loop {body} {LOOP}))")
}

fn module(functions: &[String], start: &str) -> String {
    format!(
        r#"(module (import "wasi_snapshot_preview1" "args_sizes_get" (func $ask (param i32 i32) (result i32)))
            (memory (export "memory") 32) {} (func $start (export "_start") {start}))"#,
        functions.concat()
    )
}

fn findings_in(folder: &Folder, file: &str, flags: &[&str]) -> Vec<Value> {
    let rate = if flags.iter().any(|flag| flag.starts_with("--sample-rate")) {
        "-q"
    } else {
        "--sample-rate=off"
    };
    folder.ok(&[&["run", rate, "-o", "p.tally"], flags, &[file]].concat());
    folder.json("p.tally")["findings"].as_array().unwrap().clone()
}

/// Returns a line for each finding: its kind, its share and its sentence.
fn findings(wat: &str, flags: &[&str]) -> String {
    let describe = |each: &Value| {
        let [kind, of, text] =
            ["kind", "of", "text"].map(|field| each[field].as_str().unwrap().to_owned());
        format!("{kind}, {:.0}% of {of}: {text}", 100.0 * each["share"].as_f64().unwrap())
    };
    findings_in(&Folder::with("m.wat", wat), "m.wat", flags)
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join("\n")
}

fn shared_work(by_first: u32, by_second: u32) -> String {
    let callers = format!(
        "(func $wrapper (param i32) (call $work (local.get 0)))
         (func $first (call $wrapper (i32.const {by_first}))) (func $second (call $wrapper (i32.const {by_second})))"
    );
    module(&[repeating("$work", ""), callers], "(call $first) (call $second)")
}

#[test]
fn a_caller_that_causes_most_of_a_hot_functions_work() {
    assert_eq!(
        findings(&shared_work(100_000, 900_000), &["--paths"]),
        "dominant_caller, 90% of instructions: second causes 90.0% of the work of work, through wrapper."
    );
    assert_eq!(findings(&shared_work(500_000, 500_000), &["--paths"]), "");
    // Neither an estimate nor a short run is ground for one.
    assert_eq!(findings(&shared_work(100_000, 900_000), &[]), "");
    assert_eq!(findings(&shared_work(100, 900), &["--paths"]), "");
    assert_eq!(
        findings(
            &module(&[repeating("$work", "")], "(call $work (i32.const 900000))"),
            &["--paths"]
        ),
        ""
    );
}

#[test]
fn a_function_that_drives_the_program_is_not_blamed_on_its_caller() {
    let steps = ["$a", "$b", "$c"].map(|name| repeating(name, ""));
    let calls = "(call $a (i32.const 2)) (call $b (i32.const 2)) (call $c (i32.const 2))";
    let callers =
        "(func $boot (call $drive (i32.const 1))) (func $eval (call $drive (i32.const 99999)))";
    let functions = [steps.concat(), repeating("$drive", calls), callers.to_owned()];
    assert_eq!(findings(&module(&functions, "(call $boot) (call $eval)"), &["--paths"]), "");
}

#[test]
fn a_hot_indirect_call_with_one_target() {
    let calling = |mask: u32| {
        let call = format!("(call_indirect (i32.and (local.get 0) (i32.const {mask})))");
        let targets = "(func $even) (func $odd) (table funcref (elem $even $odd))".to_owned();
        module(&[targets, repeating("$each", &call)], "(call $each (i32.const 200000))")
    };
    assert_eq!(
        findings(&calling(0), &[]),
        "single_target, 100% of calls: An indirect call in each ran 200,000 times, and always called even."
    );
    assert_eq!(findings(&calling(1), &[]), "");
}

fn copying(bytes: u32, rounds: u32) -> String {
    let copy = format!("(memory.copy (i32.const 0) (i32.const 1000000) (i32.const {bytes}))");
    module(&[repeating("$clone", &copy)], &format!("(call $clone (i32.const {rounds}))"))
}

#[test]
fn bulk_copies_that_dominate() {
    assert_eq!(
        findings(&copying(900_000, 100), &[]),
        "copying, 100% of bytes moved: Bulk operations copy or fill 90 MB, or 99,778 bytes for each instruction, and the largest is in clone."
    );
    assert_eq!(findings(&copying(40, 1_000_000), &[]), "");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "depends on timing"]
fn samples_say_what_bulk_copies_cost() {
    let found = findings(&copying(1_000_000, 10_000), &["--sample-rate=5000"]);
    assert!(
        found.ends_with(
            "of time: Bulk operations copy or fill 10,000 MB, and clone causes 100.0% of that."
        ),
        "{found}"
    );
}

/// Spends `rounds` in a function of the C library, and a million in its own.
fn with_library(function: &str, rounds: u32) -> String {
    let caller = format!("(func $build (call {function} (i32.const {rounds})))");
    module(
        &[repeating(function, ""), repeating("$work", ""), caller],
        "(call $build) (call $work (i32.const 1000000))",
    )
}

#[test]
fn copying_loops_that_dominate() {
    assert_eq!(
        findings(&with_library("$memcpy", 1_000_000), &["--paths"]),
        "copying, 50% of instructions: Copying and filling are costly, mostly through memcpy, and build causes 100.0% of that."
    );
    assert_eq!(findings(&with_library("$memcpy", 50_000), &["--paths"]), "");
}

#[test]
fn an_allocator_that_dominates() {
    // Without call paths or samples, its caller would be a guess.
    assert_eq!(
        findings(&with_library("$dlmalloc", 1_000_000), &[]),
        "allocation, 50% of instructions: Memory management is costly, mostly through dlmalloc."
    );
    assert_eq!(findings(&with_library("$dlmalloc", 50_000), &[]), "");
    assert_eq!(findings(&with_library("$mallocate", 1_000_000), &[]), "");
}

#[test]
fn millions_of_calls_to_the_host() {
    let asking = |rounds: u32| {
        module(
            &[repeating("$poll", "(drop (call $ask (i32.const 0) (i32.const 4)))")],
            &format!("(call $poll (i32.const {rounds}))"),
        )
    };
    assert_eq!(
        findings(&asking(1_000_000), &[]),
        "crossings, 100% of calls: The program crosses between wasm and its host 1,000,000 times, all to call ask."
    );
    assert_eq!(findings(&asking(200_000), &[]), "");
}

#[test]
fn much_code_that_never_ran() {
    let large = format!("(func $large {}) (func $idle)", "nop ".repeat(200_000));
    let (unused, used) =
        (module(std::slice::from_ref(&large), "(call $idle)"), module(&[large], "(call $large)"));
    assert_eq!(
        findings(&unused, &[]),
        "unused_code, 100% of code: 200 kB of code, in 1 of 3 functions, never ran."
    );
    assert_eq!(findings(&used, &[]), "");
    assert_eq!(findings(&unused, &["--start-at", "idle"]), "");
}

#[test]
fn work_in_functions_without_names() {
    let working = |name| module(&[repeating(name, "")], "(call 1 (i32.const 900000))");
    assert_eq!(
        findings(&working(""), &[]),
        "no_names, 100% of instructions: The functions that do the work have no names."
    );
    assert_eq!(findings(&working("$work"), &[]), "");
}

#[test]
#[ignore = "needs clang, wasi-libc and Rust for wasm"]
fn a_build_without_optimisation() {
    let folder = Folder::new();
    let is_found = |file, flags: &[&str]| {
        findings_in(&folder, file, flags).iter().any(|each| each["kind"] == "unoptimized")
    };
    for (level, is_expected) in [("0", true), ("1", false), ("2", false), ("z", false)] {
        folder.build_c("inlining", &[&format!("-O{level}")], &[]);
        assert_eq!(is_found("inlining.wasm", &[]), is_expected, "clang -O{level}");
        folder.build_rust("hot_spots", &[&format!("-Copt-level={level}")]);
        assert_eq!(
            is_found("hot_spots.wasm", &["--invoke", "main(0, 0)"]),
            is_expected,
            "rustc, level {level}"
        );
    }
}

#[test]
fn they_open_the_text_report_and_are_not_of_a_filtered_one() {
    let (folder, module) = (Folder::new(), project_path("tests/programs/two_callers.wat"));
    let summary = folder
        .ok(&[
            "run",
            "--sample-rate=off",
            "--paths",
            "--invoke",
            "main",
            "-o",
            "p.tally",
            &module,
            "1000000",
        ])
        .stderr;
    let finding =
        "\nFindings\n  - >99.9% of instructions: seldom causes >99.9% of the work of work. Fewer";
    assert!(
        summary.contains(finding) && summary.find(finding) < summary.find("\nFunctions"),
        "{summary}"
    );
    assert!(folder.ok(&["report", "p.tally"]).stdout.contains(finding));
    assert!(!folder.ok(&["report", "p.tally", "--filter", "work"]).stdout.contains("Findings"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "depends on timing"]
fn one_costly_call_is_not_blamed_on_many_cheap_ones() {
    let folder =
        Folder::with("lib.wat", format!("(module {})", repeating(r#"(export "work")"#, "")));
    folder.write(
        "m.wat",
        format!(
            r#"(module (import "lib" "work" (func $work (param i32))) {} (func $costly (call $work (i32.const 1000000000)))
                (func (export "_start") (call $cheap (i32.const 200000)) (call $costly)))"#,
            repeating("$cheap", "(call $work (i32.const 1))")
        ),
    );
    let found = findings_in(&folder, "m.wat", &["--sample-rate=5000", "--preload=lib=lib.wat"]);
    let texts = Vec::from_iter(found.iter().map(|each| each["text"].as_str().unwrap()));
    assert_eq!(texts, ["costly makes 1 call of work, whose work is outside this module."]);
}
