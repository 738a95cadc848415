//! What a reviewer and a CI job get: Markdown, stripped builds, and gates for functions and coverage.

use crate::support::{Folder, function, mapped, table};
use serde_json::{Value, json};

/// `main` calls `outer`, which calls `inner`, which loops so many `rounds`.
fn program(rounds: u32, inner: &str) -> String {
    format!(
        r#"(module (func $inner (@name "{inner}") (local i32)
          (loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {rounds})))))
        (func $outer (call $inner)) (func $main (export "_start") (call $outer)))"#
    )
}

fn two_runs(programs: [String; 2]) -> Folder {
    let folder = Folder::new();
    for (name, text) in ["old.wat", "new.wat"].into_iter().zip(programs) {
        folder.write(name, text);
        folder.ok(&["run", "--paths", "--sample-rate=off", name]);
    }
    folder
}

#[test]
fn a_comment_has_the_verdict_and_keeps_names_as_text() {
    let folder = two_runs([100, 150].map(|rounds| program(rounds, r"a|`b` <img> @c\0a# d")));
    let diff = |flags: &[&str]| {
        folder.run(&[&["diff", "old.tally", "new.tally", "--format", "markdown"], flags].concat())
    };
    let failed = diff(&["--fail-above", "10"]);
    assert_eq!(failed.code, Some(1));
    assert!(
        failed.stdout.starts_with("### Failed: instructions +350 (+49.9%) in `new.wat`\n"),
        "{failed:?}"
    );
    for line in [
        "| instructions | 702 | 1,052 | +350 | +49.9% |",
        r"| `` a\|`b` <img> @c\n# d `` | 700 | 1,050 | +350 | +50.0% |",
    ] {
        assert!(failed.stdout.lines().any(|found| found == line), "no {line} in {}", failed.stdout);
    }
    let passed = diff(&["--fail-above", "50"]).succeeded().stdout;
    assert!(
        passed.starts_with("### Passed: ") && passed.contains("instructions grew by at most 50%")
    );
    folder.ok(&["diff", "old.tally", "old.tally", "-o", "comment.md"]);
    assert!(folder.read("comment.md").starts_with(b"### instructions unchanged"));
}

#[test]
fn a_gate_can_be_for_one_function() {
    let folder = two_runs([100, 150].map(|rounds| program(rounds, "app::inner")));
    let code = |flags: &[&str]| {
        folder
            .run(&[&["diff", "old.tally", "new.tally", "--fail-above", "10"], flags].concat())
            .code
            .unwrap()
    };
    assert_eq!(code(&["--function", "outer", "--function", "main"]), 0);
    assert_eq!(code(&["--function", "outer", "--function", "inner"]), 1);
    assert_eq!(code(&["--function", "outer", "--gate", "inclusive"]), 1);
    // Neither a part of a name nor an index is sure to mean the same in the next build.
    assert_eq!([code(&["--function", "oute"]), code(&["--function", "1"])], [1, 1]);
    let budget =
        |budget| folder.run(&["report", "new.tally", "--function", "inner", "--budget", budget]);
    assert_eq!(budget("1050").code, Some(0));
    assert!(budget("1049").stderr.contains("1050 instructions of inner ran"));
    assert_eq!(budget("1049").code, Some(1));
}

#[test]
fn stripped_functions_are_matched_by_their_code_and_their_calls() {
    let spin = |rounds: u32| {
        format!(
            "(loop (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {rounds}))))"
        )
    };
    let old = format!(
        r#"(module (func (local i32) {}) (func (local i32) (call 0) {}) (func (export "_start") (call 1)))"#,
        spin(10),
        spin(20)
    );
    // The first is new. The second has other control flow, and is known only by its caller.
    let new = format!(
        r#"(module (func (drop (i32.const 1))) (func (local i32) {} {}) (func (local i32) (call 1) {}) (func (export "_start") (call 2) (call 0)))"#,
        spin(10),
        spin(30),
        spin(20)
    );
    let folder = two_runs([old, new]);
    let diff: Value = serde_json::from_str(
        &folder.ok(&["diff", "old.tally", "new.tally", "--format", "json"]).stdout,
    )
    .unwrap();
    let expected =
        [("func[0 -> 1]", 70, 210), ("func[1 -> 2]", 141, 141), ("func[0] of the new build", 0, 1)];
    for (name, old, new) in expected {
        assert_eq!(
            function(&diff, name)["instructions"],
            json!({"old": old, "new": new}),
            "{diff}"
        );
    }
    let gate = |name| {
        folder.run(&["diff", "old.tally", "new.tally", "--fail-above", "0", "--function", name])
    };
    assert!(gate("func[1]").stderr.contains("grew from 70 to 210"));
    assert_eq!(gate("func[2]").code, Some(0));
    let text = folder.ok(&["diff", "old.tally", "new.tally"]).stdout;
    assert!(
        table(&text, "Paths that cost more")[0].ends_with("_start > func[1 -> 2] > func[0 -> 1]"),
        "{text}"
    );
}

#[test]
fn coverage_fails_under_its_limit() {
    let folder = Folder::new();
    let body = r#"(func (export "_start") (if (i32.const 0) (then (drop (i32.const 1)))) (drop (i32.const 2)))"#;
    mapped(&folder, "m", "m.c", body);
    folder.ok(&["run", "m.wasm"]);
    let check = |format, limit| {
        folder.run(&["report", "m.tally", "--format", format, "--fail-under", limit])
    };
    assert_eq!([check("coverage", "66.6%").code, check("lcov", "66.7").code], [Some(0), Some(1)]);
    let failed = check("coverage", "100");
    assert!(
        failed.stdout.contains("total") && failed.stderr.contains("2 of 3 lines ran, or 66.66%"),
        "{failed:?}"
    );
    assert_eq!(check("coverage", "101").code, Some(2));
    folder.refused(&["report", "m.tally", "--fail-under", "1"], &["--format coverage"]);
}
