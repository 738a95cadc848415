//! Sampling through epochs, which systems without our signal handler do.

use crate::support::{Folder, function, under};

#[test]
#[ignore = "depends on timing"]
fn functions_get_their_shares_and_their_callers_and_counts_stay_exact() {
    let spin = "(param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))";
    let folder = Folder::with(
        "m.wat",
        format!(
            r#"(module (func $heavy {spin}) (func $light {spin}) (func $empty)
              (func $main (export "_start") (local i32)
                (loop (call $heavy (i32.const 30000)) (call $light (i32.const 10000)) (call $empty)
                  (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 15000))))))"#
        ),
    );
    folder.ok(&["run", "--sample-rate=off", "-o", "plain.tally", "m.wat"]);
    let said = folder.ok(&["run", "--sample-by-epochs", "-o", "p.tally", "m.wat"]).stderr;
    assert!(said.contains("lines are rough"), "{said}");
    let [plain, report] = ["plain.tally", "p.tally"].map(|profile| folder.json(profile));
    assert_eq!(report["exact"], true);
    assert_eq!(report["totals"]["instructions"], plain["totals"]["instructions"]);
    let [heavy, light] =
        ["heavy", "light"].map(|name| function(&report, name)["samples"].as_f64().unwrap());
    let share = heavy / (heavy + light);
    println!("heavy has {:.1}% of {} samples", 100.0 * share, heavy + light);
    assert!((0.55..0.92).contains(&share), "{heavy} and {light}");
    let stacks = folder.stacks("p.tally", "time", &[]);
    assert!(stacks.contains_key("main;heavy") && under(&stacks, "empty") == 0, "{stacks:?}");
}

#[test]
#[ignore = "depends on timing"]
fn time_in_the_host_is_not_charged_to_the_code_after_it() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 1) (func $after)
          (func (export "_start") (i64.store (i32.const 24) (i64.const 300_000_000))
            (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128))) (call $after)))"#,
    );
    folder.ok(&["run", "--sample-by-epochs", "m.wat"]);
    let stacks = folder.stacks("m.tally", "time", &[]);
    assert!(stacks["(host)"] > 3 * under(&stacks, "after"), "{stacks:?}");
}
