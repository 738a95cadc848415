//! What the command line says of call paths.

use crate::support::{Folder, function, project_path, table};
use serde_json::{Value, json};

/// Writes NAME.tally, of `tests/programs/two_callers.wat`.
fn run(folder: &Folder, name: &str, flags: &[&str], rounds: &str) -> String {
    let (module, output) =
        (project_path("tests/programs/two_callers.wat"), format!("{name}.tally"));
    let common = ["run", "--sample-rate=off", "--invoke", "main", "-o", &output];
    folder.ok(&[&common, flags, &[&module, rounds]].concat()).stderr
}

fn folded(folder: &Folder, metric: &str) -> String {
    folder
        .ok(&["report", "p.tally", "--format", "folded", "--metric", metric])
        .stdout
        .replace('\n', ", ")
}

#[test]
fn work_is_charged_to_the_caller_that_caused_it() {
    let folder = Folder::new();
    let summary = run(&folder, "p", &["--paths"], "10000");
    assert!(summary.contains("50,004  95.8%      1  main > seldom ×2 > work"), "{summary}");
    assert_eq!(
        folded(&folder, "instructions"),
        "main 605, main;often 200, main;often;work 1400, main;seldom 7, main;seldom;seldom 4, main;seldom;seldom;work 50004, "
    );
    assert_eq!(folded(&folder, "Copied"), "main;often;work 200, main;seldom;seldom;work 10000, ");
    assert!(folded(&folder, "calls").contains("main;often;work 100, main;seldom 1, "));
    assert_eq!(folded(&folder, "filled"), "");

    let report = folder.json("p.tally");
    assert_eq!(
        report["paths"],
        json!({"count": 6, "folded": 0, "cut": {"paths": 0, "calls": 0, "instructions": 0}})
    );
    let inclusive = ["main", "often", "seldom", "work"]
        .map(|name| &function(&report, name)["inclusive_instructions"]);
    assert_eq!(inclusive, [52_220, 1600, 50_015, 51_404]);
    let callers = function(&report, "work")["callers"].as_array().unwrap().iter();
    assert_eq!(
        callers.map(|caller| &caller["inclusive_instructions"]).collect::<Vec<_>>(),
        [1400, 50_004]
    );
    let text = folder.ok(&["report", "p.tally", "--sort", "inclusive", "--top", "1"]).stdout;
    assert!(text.contains("605   1.2%     52,220        1         99  main"), "{text}");
}

#[test]
fn only_what_is_estimated_says_so_and_names_the_flag() {
    let folder = Folder::new();
    for (flags, is_estimated) in [(&["--paths"][..], false), (&[], true)] {
        run(&folder, "p", flags, "5");
        for format in ["folded", "callgrind", "firefox", "pprof"] {
            folder.ok(&["report", "p.tally", "--format", format, "-o", "out"]);
            let mut bytes = folder.read("out");
            if format == "pprof" {
                std::io::copy(
                    &mut flate2::read::GzDecoder::new(&*std::mem::take(&mut bytes)),
                    &mut bytes,
                )
                .unwrap();
            }
            let text = String::from_utf8_lossy(&bytes);
            assert_eq!(
                [text.contains("estimated"), text.contains("--paths")],
                [is_estimated; 2],
                "{format}"
            );
        }
    }
    assert_eq!(function(&folder.json("p.tally"), "main")["inclusive_instructions"], Value::Null);
    assert!(folded(&folder, "calls").contains(";main;often;work 100, "));
    folder.refused(
        &["report", "p.tally", "--format", "folded", "--metric", "live"],
        &["--allocations"],
    );
    folder.refused(&["report", "p.tally", "--sort", "inclusive"], &["paths"]);
}

#[test]
fn a_full_tree_says_how_much_was_cut_and_still_adds_up() {
    let folder = Folder::new();
    let summary = run(&folder, "p", &["--max-paths", "4"], "10000");
    assert!(
        summary.contains("50,008 instructions (95.8%) and 2 calls")
            && summary.contains("--max-paths"),
        "{summary}"
    );
    assert_eq!(
        folded(&folder, "instructions"),
        "main 605, main;often 200, main;often;work 1400, main;seldom 7, main;seldom;(cut: too many paths) 50008, "
    );
    assert_eq!(
        folder.json("p.tally")["paths"]["cut"],
        json!({"paths": 1, "calls": 2, "instructions": 50_008})
    );
    for format in ["html", "callgrind", "firefox", "pprof"] {
        folder.ok(&["report", "p.tally", "--format", format, "-o", "out"]);
    }
    let module = project_path("tests/programs/two_callers.wat");
    folder.refused(&["run", "--max-paths", "100,000,000", &module], &["2 GiB", "--max-paths"]);
}

#[test]
fn a_diff_names_the_path_that_got_dearer() {
    let folder = Folder::new();
    run(&folder, "old", &["--paths"], "10");
    run(&folder, "new", &["--paths"], "1010");
    let text = folder.ok(&["diff", "old.tally", "new.tally"]).stdout;
    assert!(
        text.contains("54  5,054  +5,000  +9,259.3%  main > seldom ×2 > work")
            && !text.contains("often"),
        "{text}"
    );
    let diff: Value = serde_json::from_str(
        &folder.ok(&["diff", "old.tally", "new.tally", "--format", "json"]).stdout,
    )
    .unwrap();
    assert_eq!(
        diff["paths"]["instructions"]["changes"],
        json!([{"path": ["main", "seldom", "seldom", "work"], "old": 54, "new": 5054}])
    );
}

#[test]
fn a_change_that_is_spread_over_many_callees_is_charged_to_their_caller() {
    let leaves: String =
        (0..300).map(|number| format!("(func $f{number} (drop (i32.const 0)))")).collect();
    let calls: String = (0..300).map(|number| format!("(call $f{number})")).collect();
    let wat = format!(
        r#"(module {leaves} (func $all {calls})
             (func $main (export "main") (param i32) (loop (call $all) (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))))"#
    );
    let folder = Folder::with("m.wat", wat);
    for (profile, rounds) in [("old.tally", "1"), ("new.tally", "3")] {
        folder.ok(&["run", "--paths", "--invoke", "main", "-o", profile, "m.wat", rounds]);
    }
    let diff: Value = serde_json::from_str(
        &folder.ok(&["diff", "old.tally", "new.tally", "--format", "json"]).stdout,
    )
    .unwrap();
    assert_eq!(
        diff["paths"]["instructions"]["changes"][0],
        json!({"path": ["main", "all"], "old": 600, "new": 1800})
    );
}

#[test]
fn a_run_that_is_stopped_still_has_paths_that_add_up() {
    let wat = r#"(module (func $spin (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
      (func $a (call $spin (i32.const 9))) (func (export "_start") (loop (call $a) (call $spin (i32.const 5)) (br 0))))"#;
    let folder = Folder::with("p.wat", wat);
    assert_eq!(folder.run(&["run", "--paths", "--timeout", "300ms", "p.wat"]).code, Some(124));
    let lines = folded(&folder, "instructions");
    let sum: u64 = lines
        .split_terminator(", ")
        .map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap())
        .sum();
    assert_eq!(folder.json("p.tally")["totals"]["instructions"], sum);
}

#[test]
fn a_tail_callee_is_charged_to_the_caller_that_is_left() {
    let wat = r#"(module (func $work (drop (i32.const 0))) (func $hop (return_call $work)) (func $main (export "_start") (call $hop)))"#;
    let folder = Folder::with("m.wat", wat);
    folder.ok(&["run", "--paths", "m.wat"]);
    let text = folder.ok(&["report", "m.tally", "--filter", "work"]).stdout;
    let rows =
        ["1 work", "1 1 from main (by way of a tail call, a table or the host)", "- 1 from hop"];
    assert_eq!(table(&text, "Callers and callees"), rows);
}

#[test]
fn a_path_that_only_one_profile_has_cut_has_not_changed() {
    let folder = Folder::new();
    run(&folder, "whole", &["--paths"], "10");
    run(&folder, "cut", &["--max-paths=3"], "10");
    let text = folder.ok(&["diff", "whole.tally", "cut.tally"]).stdout;
    assert!(text.contains("no room for all call paths") && !text.contains("Paths that"), "{text}");
    assert!(
        folder
            .ok(&["report", "cut.tally", "--format", "firefox"])
            .stdout
            .contains("some call paths are cut")
    );
}

/// Four functions call each other in an order that never repeats. Then `_start` calls `last`, if `rounds` ever end.
fn tangle(rounds: u32) -> String {
    let body = "(param i32) (if (local.get 0) (then (call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (call $draw))))";
    format!(
        r#"(module (table funcref (elem $a $b $c $d)) (global $seed (mut i64) (i64.const 1))
        (func $draw (result i32) (global.set $seed (i64.add (i64.mul (global.get $seed) (i64.const 6364136223846793005)) (i64.const 1)))
          (i32.wrap_i64 (i64.shr_u (global.get $seed) (i64.const 62))))
        (func $a {body}) (func $b {body}) (func $c {body}) (func $d {body}) (func $last)
        (func $_start (export "_start") (local i32)
          (loop (call $a (i32.const 40)) (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {rounds}))))
          (call $last)))"#
    )
}

#[test]
fn recursion_among_several_functions_leaves_room_for_other_paths() {
    let folder = Folder::with("m.wat", tangle(100_000));
    folder.ok(&["run", "--max-paths=100,000", "m.wat"]);
    let report = folder.json("m.tally");
    let [cut, all] = [&report["paths"]["cut"], &report["totals"]]
        .map(|each| each["instructions"].as_u64().unwrap());
    assert!(report["exact"] == true && cut < all / 4, "{cut} of {all}");
    assert_eq!(folder.stacks("m.tally", "calls", &[])["_start;last"], 1);
}

#[test]
#[ignore = "depends on timing"]
fn paths_that_are_read_while_they_move_keep_their_proportions() {
    let folder = Folder::with("m.wat", tangle(0));
    folder.run(&["run", "--paths", "--timeout=1s", "m.wat"]);
    let calls = folder.stacks("m.tally", "calls", &[]);
    let (outer, inner) = (calls["_start;a"], calls["_start;a;draw"]);
    assert!(outer > 100 && outer.abs_diff(inner) < outer / 2, "{outer} and {inner}");
}
