//! The sampler. Shares are of thousands of samples.

use crate::support::{Folder, function, project_path, under};
use serde_json::Value;
use wasm_tally_profile::{Metric, NativeOffset, Profile};

fn share(report: &Value, object: &Value, field: &str) -> f64 {
    100.0 * object[field].as_f64().unwrap() / report["totals"]["samples"].as_f64().unwrap()
}

fn host_work<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found = report["host"]
        .as_array()
        .unwrap()
        .iter()
        .find(|work| work["name"].as_str().unwrap().contains(name));
    found.unwrap_or_else(|| panic!("no {name} in {}", report["host"]))
}

/// Runs `args` until the merged profile `p.tally` has 4,000 samples of any kind.
fn sample(folder: &Folder, args: &[&str]) -> Value {
    for round in 0..200 {
        folder.run(&[&["run", "--sample-rate", "10000", "-o", "new.tally"], args].concat());
        folder
            .ok(&["merge", "-o", "p.tally", "new.tally", "p.tally"]
                [..if round == 0 { 4 } else { 5 }]);
        let profile = Profile::load(folder.path("p.tally")).unwrap();
        if profile.samples().unwrap().rows().map(|row| row.amount.samples).sum::<u64>() >= 4000 {
            return folder.json("p.tally");
        }
    }
    panic!("hardly any samples were taken");
}

#[test]
#[ignore = "depends on timing"]
fn known_shares_are_found_with_and_without_counters() {
    for counters in ["entry,backedge,edge,value", "none"] {
        let report = sample(
            &Folder::new(),
            &[
                "--counters",
                counters,
                "--invoke",
                "run",
                &project_path("samples/hotspots.wat"),
                "500000",
            ],
        );
        let [heavy, light] =
            ["heavy", "light"].map(|name| share(&report, function(&report, name), "samples"));
        println!("{counters}: {heavy:.1} and {light:.1}");
        assert!((heavy - 75.0).abs() <= 3.0 && (light - 25.0).abs() <= 3.0, "{heavy} and {light}");
        assert!(share(&report, function(&report, "run"), "total_samples") > 99.0);
        assert!(counters != "none" || report["totals"]["probe_samples"] == 0);
    }
}

const HOST_CALLS: &str = r#"(module
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
  (memory (export "memory") 600)
  (func $sleep (export "sleep")
    (i32.store (i32.const 16) (i32.const 1))
    (i64.store (i32.const 24) (i64.const 450_000_000))
    (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128))))
  (func $shuffle (export "shuffle") (param $n i32)
    (loop $next
      (drop (call $random (i32.const 0) (i32.const 1000000)))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
  (func $fill (export "fill") (param $n i32)
    (loop $next
      (memory.fill (i32.const 0) (local.get $n) (i32.const 1000000))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
  (func $touch (export "touch") (param $pages i32)
    (loop $next
      (i32.store (i32.shl (local.get $pages) (i32.const 12)) (i32.const 1))
      (br_if $next (local.tee $pages (i32.sub (local.get $pages) (i32.const 1)))))))"#;

#[test]
#[ignore = "depends on timing"]
fn host_time_goes_to_the_import_and_waiting_is_told_from_computing() {
    let folder = Folder::with("m.wat", HOST_CALLS);
    let metric =
        |object: &Value, name: &str, part: &str| object["metrics"][name][part].as_f64().unwrap();

    let report = sample(&folder, &["--invoke", "sleep", "m.wat"]);
    let poll = host_work(&report, "poll");
    assert!(
        metric(poll, "waiting", "self") > 10.0 * metric(&report["totals"], "time", "self"),
        "{report}"
    );
    assert_eq!(
        metric(function(&report, "sleep"), "waiting", "total"),
        metric(poll, "waiting", "self")
    );

    let report = sample(&folder, &["--invoke", "shuffle", "m.wat", "100"]);
    assert!(share(&report, host_work(&report, "random"), "samples") > 90.0);
    assert!(
        metric(&report["totals"], "waiting", "self")
            < 0.2 * metric(&report["totals"], "time", "self")
    );

    let report = sample(&folder, &["--invoke", "fill", "m.wat", "10000"]);
    assert!(share(&report, host_work(&report, "engine"), "samples") > 90.0);
    assert!(share(&report, function(&report, "fill"), "total_samples") > 90.0);
}

#[test]
#[ignore = "depends on timing"]
fn a_sleep_ends_however_often_it_is_interrupted() {
    let folder = Folder::with("m.wat", HOST_CALLS);
    folder.ok(&["run", "--sample-rate=50000", "--timeout=60s", "--invoke", "sleep", "m.wat"]);
    folder.refused(&["run", "--event", "page-faults,page-faults:5", "m.wat"], &["twice"]);
}

#[test]
#[ignore = "depends on timing"]
fn time_in_a_provider_goes_to_the_import() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "p" "run" (func $run (param i32))) (func $main (export "_start") (call $run (i32.const 500000))))"#,
    );
    let report = sample(
        &folder,
        &["--preload", &format!("p={}", project_path("samples/hotspots.wat")), "m.wat"],
    );
    assert!(share(&report, host_work(&report, "run"), "samples") > 90.0);
}

#[test]
#[ignore = "depends on timing"]
fn probes_are_shown_apart_and_a_recursion_takes_little_room() {
    let folder = Folder::new();
    let report = sample(
        &folder,
        &["--placement", "direct", "--invoke", "fib", &project_path("samples/fib.wat"), "36"],
    );
    let [own, probes] =
        ["samples", "probe_samples"].map(|field| function(&report, "fib")[field].as_u64().unwrap());
    assert!(probes > own / 100 && own > probes / 9, "{own} and {probes}");
    assert_eq!(under(&folder.stacks("p.tally", "probes", &[]), "fib"), probes);
    assert_eq!(
        report["totals"]["samples"],
        folder.stacks("p.tally", "time", &[]).values().sum::<u64>()
    );
    assert!(folder.ok(&["annotate", "p.tally", "fib"]).stdout.contains("% of time"));

    let profile = Profile::load(folder.path("p.tally")).unwrap();
    let sampled = profile.samples().unwrap().stacks(false);
    let functions = |stack| Vec::from_iter(sampled.table.frames(stack).map(|frame| frame.id));
    let stacks: std::collections::HashSet<_> =
        sampled.rows().map(|row| functions(row.stack)).collect();
    assert!(stacks.len() <= 38, "one for each depth, not for each sample");
}

#[test]
fn stack_overflow_and_a_storm_of_exceptions_survive_sampling() {
    let wat = r#"(module (tag $oops)
      (func $down (export "overflow") (call $down))
      (func $throw (throw $oops))
      (func (export "storm") (param $n i32)
        (loop $next
          (block $caught (try_table (catch $oops $caught) (call $throw)))
          (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;
    let folder = Folder::with("m.wat", wat);
    let overflow = folder.run(&[
        "run",
        "--sample-rate=50000",
        "-Wmax-wasm-stack=200000000",
        "--invoke",
        "overflow",
        "m.wat",
    ]);
    assert!(
        overflow.code == Some(134) && overflow.stderr.contains("call stack exhausted"),
        "{overflow:?}"
    );
    assert_eq!(folder.json("m.tally")["exact"], true);
    folder.ok(&["run", "--sample-rate=50000", "--invoke", "storm", "m.wat", "300000"]);
    assert_eq!(function(&folder.json("m.tally"), "throw")["entries"], 300_000);
}

#[test]
#[ignore = "depends on timing"]
fn a_cursor_sums_by_address() {
    let folder = Folder::new();
    let report =
        sample(&folder, &["--invoke", "run", &project_path("samples/hotspots.wat"), "500000"]);
    let profile = Profile::load(folder.path("p.tally")).unwrap();
    let cursors: Vec<_> = profile.samples().unwrap().cursors().collect();
    let [cursor] = &cursors[..] else { panic!("every run has the same machine code") };
    assert_eq!(cursor.metrics(), [Metric::Time, Metric::Waiting]);

    let [heavy, light] = [0, 1]
        .map(|index| cursor.functions().find(|each| each.function.0 == index).unwrap().range());
    let in_heavy = cursor.sum(heavy.clone())[0];
    assert_eq!(function(&report, "heavy")["samples"], in_heavy.samples);
    assert_eq!(in_heavy.value, in_heavy.samples * 100_000);
    assert_eq!(
        (heavy.start.0..heavy.end.0)
            .map(|address| cursor.at(NativeOffset(address))[0].samples)
            .sum::<u64>(),
        in_heavy.samples
    );
    assert_eq!(cursor.totals(), cursor.sum(..));
    assert!(cursor.reaches(heavy, 50.0) && !cursor.reaches(light, 50.0));
    assert_eq!(NativeOffset::unrelocate(0x7000_0010, 0x7000_0000), Some(NativeOffset(0x10)));
}

#[test]
#[ignore = "needs perf_event_open"]
fn page_faults_are_a_further_metric_and_a_missing_event_is_named() {
    let folder = Folder::with("m.wat", HOST_CALLS);
    folder.ok(&["run", "--event", "page-faults", "--invoke", "touch", "m.wat", "300"]);
    // At most one for each page, and a few for the counters and the stack.
    assert!(
        (1..=310).contains(
            &function(&folder.json("m.tally"), "touch")["metrics"]["page-faults"]["self"]
                .as_u64()
                .unwrap()
        )
    );

    let cycles = folder.run(&["run", "--event", "cycles", "--invoke", "touch", "m.wat", "1"]);
    match cycles.code {
        Some(0) => assert!(folder.json("m.tally")["totals"]["metrics"]["cycles"].is_object()),
        _ => assert!(
            cycles.stderr.contains("the event cycles is not available")
                && cycles.stderr.lines().count() == 1,
            "{cycles:?}"
        ),
    }
}

#[test]
#[ignore = "needs clang, wasi-libc and a disk"]
fn time_in_calls_that_cannot_be_interrupted_is_all_there() {
    let folder = Folder::new();
    folder.build_c("slow_io", &["-O1"], &[]);
    let disk = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let grant = format!("{}::.", disk.path().display());
    let printed: f64 =
        folder.ok(&["run", "--dir", &grant, "slow_io.wasm"]).stdout.trim().parse().unwrap();
    let report = folder.json("slow_io.tally");
    let metrics = &function(&report, "write_and_flush")["metrics"];
    let [time, waiting] = ["time", "waiting"].map(|name| metrics[name]["total"].as_f64().unwrap());
    println!("{printed} ns by its own clock; {time} computing and {waiting} waiting");
    assert!((0.95..1.05).contains(&((time + waiting) / printed)));
    assert!(host_work(&report, "sync")["metrics"]["waiting"]["self"].as_u64() > Some(0));
}
