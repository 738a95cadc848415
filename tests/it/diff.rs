//! Comparing profiles, and the gates on instructions.

use crate::support::{Folder, function};
use serde_json::{Value, json};

/// `work` and `other` take 50 instructions a call, and each call takes one in `_start`.
fn build(hash: char, work_calls: usize, other: &str) -> String {
    let (body, hash) = ("(drop (i32.const 0))".repeat(50), hash.to_string().repeat(16));
    let calls = "(call $work)".repeat(work_calls);
    format!(
        r#"(module (func $work (@name "_ZN3app4work17h{hash}E") {body}) (func ${other} {body})
        (func $_start (export "_start") {calls} (call ${other})))"#
    )
}

fn two_builds() -> Folder {
    let folder = Folder::with("old.wat", build('a', 1, "removed"));
    folder.write("new.wat", build('b', 2, "added"));
    folder.ok(&["run", "old.wat"]);
    folder.ok(&["run", "new.wat"]);
    folder
}

#[test]
fn functions_are_matched_by_name_across_builds() {
    let folder = two_builds();
    let diff: Value = serde_json::from_str(
        &folder.ok(&["diff", "old.tally", "new.tally", "--format", "json"]).stdout,
    )
    .unwrap();
    assert_eq!(diff["totals"]["instructions"], json!({"old": 102, "new": 153}));
    assert_eq!(function(&diff, "app::work")["instructions"], json!({"old": 50, "new": 100}));
    assert_eq!(function(&diff, "removed")["entries"], json!({"old": 1, "new": 0}));
    assert!((diff["overlap"].as_f64().unwrap() - 52.0 / 102.0).abs() < 1e-12);

    let text = folder.ok(&["diff", "old.tally", "new.tally"]).stdout;
    let rows: Vec<_> =
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in [
        "102 153 +51 +50.0% instructions",
        "50 100 +50 +100.0% app::work",
        "0 50 +50 new added",
        "50 0 -50 gone removed",
    ] {
        assert!(rows.iter().any(|found| found == row), "{row} is not in {text}");
    }
    assert!(folder.ok(&["diff", "old.tally", "old.tally"]).stdout.contains("Overlap: 100.0%"));
}

#[test]
fn gates_fail_only_above_their_limit() {
    let folder = two_builds();
    let code = |args: &[&str]| folder.run(args).code.unwrap();
    assert_eq!(code(&["diff", "old.tally", "new.tally", "--fail-above", "50%"]), 0);
    assert_eq!(code(&["diff", "old.tally", "new.tally", "--fail-above", "49.9"]), 1);
    assert_eq!(code(&["diff", "new.tally", "old.tally", "--fail-above", "0"]), 0);
    assert_eq!(code(&["report", "new.tally", "--budget", "153"]), 0);
    assert_eq!(code(&["report", "new.tally", "--budget", "152"]), 1);
    assert_eq!(code(&["report", "new.tally", "--budget", "1,000"]), 0);
    assert_eq!(code(&["report", "new.tally", "--budget", "1,5"]), 2);
}

#[test]
fn gates_do_not_pass_on_counts_that_are_missing_or_inexact() {
    let folder = two_builds();
    folder.ok(&["run", "--counters", "entry", "-o", "missing.tally", "old.wat"]);
    folder.write("endless.wat", r#"(module (func (export "_start") (loop (br 0))))"#);
    folder.run(&["run", "--timeout", "50ms", "-o", "inexact.tally", "endless.wat"]);
    for profile in ["missing.tally", "inexact.tally"] {
        let limit = u64::MAX.to_string();
        for args in [
            ["report", profile, "--budget", &limit, "-q"],
            ["diff", "old.tally", profile, "--fail-above", &limit],
            ["diff", profile, "old.tally", "--fail-above", &limit],
        ] {
            let output = folder.run(&args);
            assert!(
                output.code == Some(1) && output.stderr.contains("cannot be checked"),
                "{output:?}"
            );
        }
    }
}

#[test]
fn a_closed_pipe_ends_a_report_quietly_but_does_not_open_a_gate() {
    let folder = two_builds();
    let into_closed_pipe = |args: &[&str]| {
        let (_, writer) = std::io::pipe().unwrap();
        let output = folder.command(args).stdout(writer).output().unwrap();
        (output.status.code(), output.stderr.is_empty())
    };
    for format in ["text", "json", "html", "pprof", "firefox", "callgrind", "folded", "dot"] {
        assert_eq!(
            into_closed_pipe(&["report", "new.tally", "--format", format]),
            (Some(0), true),
            "{format}"
        );
    }
    assert_eq!(into_closed_pipe(&["completions", "zsh"]), (Some(0), true));
    assert_eq!(into_closed_pipe(&["report", "new.tally", "--budget", "1"]), (Some(1), false));
    assert_eq!(
        into_closed_pipe(&["diff", "old.tally", "new.tally", "--fail-above", "1"]),
        (Some(1), false)
    );
}

/// Loops as often as its argument says. It traps on 0, and exits with code 3 on 1.
const FRAGILE: &str = r#"(module (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
    (memory (export "memory") 1)
    (func (export "f") (param $n i32)
      (drop (i32.div_u (i32.const 1) (local.get $n)))
      (if (i32.eq (local.get $n) (i32.const 1)) (then (call $exit (i32.const 3))))
      (loop (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;

fn fragile_runs() -> Folder {
    let folder = Folder::with("m.wat", FRAGILE);
    for (profile, argument) in [("good.tally", "1000"), ("trap.tally", "0"), ("exit.tally", "1")] {
        folder.run(&["run", "-o", profile, "--invoke", "f", "m.wat", argument]);
    }
    folder
}

#[test]
#[ignore = "depends on timing"]
fn gates_fail_on_a_run_that_ended_early_unless_that_is_allowed() {
    let folder = fragile_runs();
    folder.write("endless.wat", r#"(module (func (export "_start") (loop (br 0))))"#);
    folder.run(&["run", "--timeout", "200ms", "endless.wat"]);
    folder.ok(&["merge", "good.tally", "trap.tally", "-o", "both.tally"]);
    let limit = u64::MAX.to_string();
    for (args, cause) in [
        (
            &["diff", "good.tally", "trap.tally", "--fail-above", "1"][..],
            "trapped (integer divide by zero)",
        ),
        (&["diff", "good.tally", "exit.tally", "--fail-above", "1"], "exited with code 3"),
        (&["report", "trap.tally", "--budget", &limit], "trapped"),
        (&["report", "both.tally", "--budget", &limit], "of 2 runs, 1 ended normally, 1 trapped"),
        (&["report", "endless.tally", "--budget", &limit], "timed out"),
    ] {
        let output = folder.run(args);
        assert!(output.code == Some(1) && output.stderr.contains(cause), "{output:?}");
        folder.ok(&[args, &["--allow-any-ending"]].concat());
    }
    folder.ok(&["diff", "exit.tally", "exit.tally", "--fail-above", "0"]);
}

#[test]
fn every_report_says_that_a_run_trapped() {
    use std::io::Read;
    let folder = fragile_runs();
    assert_eq!(
        folder.json("trap.tally")["endings"],
        json!([{"kind": "trap", "message": "integer divide by zero", "runs": 1}])
    );
    assert_eq!(
        folder.json("good.tally")["endings"],
        json!([{"kind": "exit", "code": 0, "runs": 1}])
    );
    let formats = ["text", "firefox", "callgrind", "folded", "dot"]
        .map(|format| vec!["report", "trap.tally", "--format", format]);
    let others = [
        vec!["annotate", "trap.tally"],
        vec!["diff", "good.tally", "trap.tally"],
        vec!["diff", "good.tally", "trap.tally", "--format", "json"],
    ];
    for args in formats.into_iter().chain(others) {
        let output = folder.ok(&args);
        assert!((output.stdout + &output.stderr).contains("divide by zero"), "{args:?}");
    }
    folder.ok(&["report", "trap.tally", "-o", "trap.pb.gz"]);
    let mut pprof = Vec::new();
    flate2::read::GzDecoder::new(&folder.read("trap.pb.gz")[..]).read_to_end(&mut pprof).unwrap();
    assert!(String::from_utf8_lossy(&pprof).contains("the run trapped"));

    crate::support::mapped(
        &folder,
        "m",
        "m.c",
        r#"(func (export "_start") (drop (i32.const 1)) unreachable)"#,
    );
    folder.run(&["run", "m.wasm"]);
    assert!(folder.ok(&["report", "m.tally", "--format", "coverage"]).stdout.contains("trapped"));
    assert!(folder.ok(&["report", "m.tally", "--format", "lcov"]).stderr.contains("trapped"));
}

#[test]
fn a_budget_fails_on_an_exit_code_and_a_comparison_on_another_phase() {
    let folder = fragile_runs();
    let budget = ["report", "exit.tally", "--budget", "100"];
    let output = folder.run(&budget);
    assert!(output.code == Some(1) && output.stderr.contains("exited with code 3"), "{output:?}");
    folder.ok(&[&budget[..], &["--allow-any-ending"]].concat());

    folder.ok(&["run", "--warm-up", "1", "--invoke", "f", "m.wat", "1000"]);
    let output = folder.run(&["diff", "good.tally", "m.tally", "--fail-above", "1"]);
    assert!(output.code == Some(1) && output.stderr.contains("another phase"), "{output:?}");
}
