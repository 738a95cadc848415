//! Making spans, reading them, and judging them.

use crate::support::{
    Folder, Guest, assert_consistent, engine, function, method, project_path, table,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::num::NonZeroU64;
use wasm_tally_profile::{MAX_SPAN_NAMES, Profile};
use wasm_tally_runtime::{Options, Profiler};
use wasmtime::{Caller, Linker, Store};

/// `spin(n)` has 5n instructions.
const SPIN: &str = "(func $spin (export \"spin\") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))";

/// One step in 50 also reindexes.
fn frames() -> String {
    format!(
        r#"(module {SPIN} (func $reindex (call $spin (i32.const 200000))) (func $draw (call $spin (i32.const 5000)))
      (func $step (param i32) (call $draw) (if (i32.eqz (i32.rem_u (local.get 0) (i32.const 50))) (then (call $reindex))))
      (func (export "_start") (local i32) (call $spin (i32.const 7))
        (loop (call $step (local.tee 0 (i32.add (local.get 0) (i32.const 1)))) (br_if 0 (i32.lt_u (local.get 0) (i32.const 300))))))"#
    )
}

/// Each benchmark is a name, its rounds, and how often it is called.
fn benchmarks(all: &[(&str, u32, usize)]) -> String {
    let functions = all
        .iter()
        .map(|(name, rounds, _)| format!("(func $bench_{name} (call $spin (i32.const {rounds})))"));
    let calls = all.iter().map(|(name, _, calls)| format!("(call $bench_{name})").repeat(*calls));
    format!(
        r#"(module {SPIN} {} (func (export "_start") {}))"#,
        String::from_iter(functions),
        String::from_iter(calls)
    )
}

#[track_caller]
fn span<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["spans"]
        .as_array()
        .unwrap()
        .iter()
        .find(|each| each["name"] == name)
        .unwrap_or_else(|| panic!("no {name}"))
}

fn json_of(folder: &Folder, args: &[&str]) -> Value {
    serde_json::from_str(&folder.ok(&[&["report", "--format=json"], args].concat()).stdout).unwrap()
}

#[test]
fn outliers_are_explained_and_can_be_seen_alone() {
    let folder = Folder::with("m.wat", frames());
    for (flags, cause) in
        [(&[][..], "spin; unlike most, the worst calls reindex"), (&["--paths"], "reindex")]
    {
        let summary = folder.ok(&[&["run", "--span", "step"], flags, &["m.wat"]].concat()).stderr;
        assert!(summary.contains(&format!("6 of 300 calls of step cost 41 times the median; about 100% of the difference is in {cause}.")), "{summary}");
        assert_eq!(
            table(&summary, "Spans")[0],
            "300 >99.9% 13,502,418 25,008 1,025,011 1,025,011 step"
        );
        let report = folder.json("m.tally");
        let step = span(&report, "step");
        assert_eq!(
            (&step["count"], &step["failed"], &step["costliest"]["number"]),
            (&300.into(), &0.into(), &50.into())
        );
        assert!(step["duration"]["total"].as_u64() >= step["duration"]["worst"].as_u64());

        let [all, worst] = [&[][..], &["--worst"]]
            .map(|more| json_of(&folder, &[&["m.tally", "--span", "step"], more].concat()));
        assert_eq!(
            [&all, &worst].map(|each| each["totals"]["instructions"].as_u64().unwrap()),
            [13_502_418, 1_025_011]
        );
        assert_eq!(
            [&all, &worst].map(|each| function(each, "reindex")["entries"].as_u64().unwrap()),
            [6, 1]
        );
        assert_eq!((&all["exact"], &worst["exact"]), (&true.into(), &true.into()));
    }
    assert_eq!(
        folder.stacks("m.tally", "instructions", &["--span=step", "--worst"])["_start;step;reindex;spin"],
        1_000_000
    );
    for format in ["text", "html", "pprof", "firefox", "callgrind", "dot", "unused", "keep-funcs"] {
        folder.ok(&[
            "report",
            "m.tally",
            "--span",
            "STEP",
            "--worst=duration",
            "--format",
            format,
            "-o",
            "out",
        ]);
    }
    assert!(
        folder
            .ok(&["annotate", "m.tally", "reindex", "--span", "step"])
            .stdout
            .contains("in the spans of `step`")
    );
    folder.refused(&["report", "m.tally", "--span", "other"], &["no span is called other", "step"]);
    folder.refused(&["run", "--span", "missing", "m.wat"], &["`missing` is no function"]);
}

#[test]
fn spans_add_up_and_a_repeatable_run_has_equal_bytes() {
    let folder = Folder::with("m.wat", frames());
    for name in ["a.tally", "b.tally"] {
        folder.ok(&[
            "run",
            "--deterministic",
            "--sample-rate=off",
            "--span=step",
            "--span=draw",
            "-o",
            name,
            "m.wat",
        ]);
    }
    assert_eq!(folder.read("a.tally"), folder.read("b.tally"));
    folder.ok(&["merge", "a.tally", "--weighted", "2,b.tally", "-o", "sum.tally"]);
    let (sum, worst) =
        (folder.json("sum.tally"), json_of(&folder, &["sum.tally", "--span=step", "--worst"]));
    assert_eq!(
        (&span(&sum, "draw")["count"], &span(&sum, "draw")["duration"]),
        (&900.into(), &Value::Null)
    );
    assert_eq!(
        json_of(&folder, &["sum.tally", "--span=step"])["totals"]["instructions"],
        3 * 13_502_418
    );
    assert_eq!(worst["totals"]["instructions"], 1_025_011);
}

#[test]
fn each_benchmark_is_judged_by_itself_for_each_call() {
    let folder = Folder::new();
    let record = |name: &str, all: &[(&str, u32, usize)]| {
        folder.write("m.wat", benchmarks(all));
        folder.ok(&["run", "--span", "bench_*", "-o", name, "m.wat"]);
    };
    record("old.tally", &[("large", 100_000, 2), ("small", 400, 2), ("third", 900, 1)]);
    record("grown.tally", &[("large", 100_000, 2), ("small", 700, 2), ("third", 900, 1)]);
    record(
        "more.tally",
        &[("large", 100_000, 5), ("small", 400, 1), ("third", 900, 1), ("new", 900_000, 1)],
    );
    record("gone.tally", &[("large", 100_000, 2), ("small", 400, 2)]);
    let judge = |new| {
        folder.run(&[
            "diff",
            "old.tally",
            new,
            "--fail-above",
            "2",
            "--gate=instructions,backedges",
            "--format=markdown",
        ])
    };

    let grown = judge("grown.tally");
    assert_eq!(grown.code, Some(1));
    assert!(
        grown.stderr.contains("instructions for each call of bench_small grew from 2002 to 3502"),
        "{grown:?}"
    );
    assert!(
        grown.stderr.contains("backedges for each call of bench_small grew from 399 to 699"),
        "{grown:?}"
    );
    assert!(
        grown.stdout.starts_with("### Failed: instructions of `bench_small` +1,500 (+74.9%)"),
        "{grown:?}"
    );
    let rows = Vec::from_iter(grown.stdout.lines().filter(|line| line.starts_with("| `bench_")));
    assert_eq!(
        rows[..2],
        [
            "| `bench_small` | 2 | 2,002 | 3,502 | +1,500 | +74.9% |",
            "| `bench_large` | 2 | 500,002 | 500,002 | 0 |  |"
        ]
    );
    let more = judge("more.tally").succeeded();
    assert!(more.stdout.starts_with("### Passed: instructions of each span unchanged"), "{more:?}");
    assert!(
        more.stdout.contains("| `bench_new` | 0 -> 1 |") && more.stderr.contains("were not judged")
    );
    let gone = judge("gone.tally");
    assert!(gone.code == Some(1) && gone.stderr.contains("no span of bench_third"), "{gone:?}");
    let alone = folder.ok(&["diff", "old.tally", "grown.tally", "--span", "bench_small"]).stdout;
    assert_eq!(table(&alone, "More costly"), ["4,000 7,000 +3,000 +75.0% spin"]);
}

#[test]
fn folders_are_compared_name_by_name_unless_run_named_their_files() {
    let folder = Folder::with("m.wat", format!("(module {SPIN})"));
    for (side, small) in [("old", "400"), ("new", "700")] {
        std::fs::create_dir(folder.path(side)).unwrap();
        for (name, rounds) in [("large", "100000"), ("small", small)] {
            for output in [format!("{side}/{name}.tally"), format!("{side}-runs/")] {
                folder.ok(&["run", "-o", &output, "--invoke", "spin", "m.wat", rounds]);
            }
        }
    }
    let named = folder.run(&["diff", "old", "new", "--fail-above", "2"]);
    assert!(
        named.stderr.contains("instructions for each run of small grew from 2000 to 3500"),
        "{named:?}"
    );
    assert_eq!(
        table(&named.stdout, "Spans"),
        ["1 2,000 3,500 +1,500 +75.0% small", "1 500,000 500,000 0 large"]
    );
    folder.ok(&["diff", "old-runs", "new-runs", "--fail-above", "2"]);
}

#[test]
fn repeated_calls_are_spans_with_the_preloaded_modules_and_their_traps() {
    let folder = Folder::with(
        "lib.wat",
        r#"(module (global $left (mut i32) (i32.const 5))
      (func (export "next") (global.set $left (i32.sub (global.get $left) (i32.const 1))) (drop (i32.eqz (i32.div_u (i32.const 1) (global.get $left))))))"#,
    );
    folder.write("m.wat", r#"(module (import "lib" "next" (func $next)) (func $inner (call $next)) (func (export "go") (call $inner)))"#);
    let args = [
        "run",
        "--preload=lib=lib.wat",
        "--span=inner",
        "--span=go",
        "--invoke=go",
        "--warm-up=1",
        "--repeat=9",
        "m.wat",
    ];
    assert_eq!(folder.run(&args).code, Some(134));
    let report = folder.json("m.tally");
    for (name, instructions) in [("go", 3 * 10 + 9), ("inner", 3 * 9 + 8)] {
        let all = span(&report, name);
        assert_eq!(
            [&all["count"], &all["failed"], &all["instructions"]["total"]],
            [4, 1, instructions]
        );
        let part = json_of(&folder, &["m.tally", "--span", name]);
        assert_eq!(
            (&part["totals"]["instructions"], &part["exact"]),
            (&instructions.into(), &true.into())
        );
    }
}

#[test]
fn a_phase_has_only_its_own_spans() {
    let folder = Folder::with("m.wat", frames());
    folder.ok(&["run", "--span=step", "--start-after=reindex", "--stop-at=reindex", "m.wat"]);
    let report = folder.json("m.tally");
    // The one in which the phase began is cut to it, and the one in which it stopped has not ended.
    assert_eq!([&span(&report, "step")["count"], &span(&report, "step")["unfinished"]], [50, 1]);
    assert_eq!(
        json_of(&folder, &["m.tally", "--span=step"])["totals"]["instructions"],
        49 * 25_008
    );
}

#[test]
fn tail_calls_are_a_part_of_the_span_and_take_no_stack() {
    let state = |own, other| {
        format!(
        "(func ${own} (export \"{own}\") (param i32) (result i32) (if (i32.eqz (local.get 0)) (then (return (i32.const 9))))
           (return_call ${other} (i32.sub (local.get 0) (i32.const 1))))"
    )
    };
    let mut guest = Guest::new(
        format!("(module {} {})", state("ping", "pong"), state("pong", "ping")),
        &Options::new().span("p*"),
    );
    assert_eq!(guest.call("ping", &[300_000]).unwrap()[0].unwrap_i32(), 9);
    let profile = guest.exact_profile();
    let totals = Vec::from_iter(
        profile.spans().map(|(_, all)| (all.count, all.instructions.as_ref().unwrap().total())),
    );
    assert_eq!(
        totals,
        [(1, profile.instructions().unwrap()), (1, profile.instructions().unwrap() - 7)]
    );
}

#[test]
fn an_error_that_the_host_catches_ends_only_the_spans_that_it_cut_short() {
    let wat = r#"(module (import "" "try" (func $try (param i32)))
      (func $inner (export "inner") (param i32) (if (local.get 0) (then (call $down (local.get 0)))) (unreachable))
      (func $down (param i32) (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1))))) (unreachable))
      (func $outer (export "outer") (call $try (i32.const 0)) (call $try (i32.const 100)) (drop (i32.const 1))))"#;
    let profiler =
        Profiler::new(engine(), wat.as_bytes(), &Options::new().span("inner").span("outer"))
            .unwrap();
    let (mut linker, mut store, own) =
        (Linker::new(engine()), Store::new(engine(), ()), profiler.clone());
    let catch = move |mut caller: Caller<'_, ()>, depth: i32| {
        let inner = caller
            .get_export("inner")
            .unwrap()
            .into_func()
            .unwrap()
            .typed::<i32, ()>(&caller)
            .unwrap();
        own.call(&mut caller, |store| inner.call(store, depth)).unwrap_err();
    };
    let instance =
        profiler.instantiate(&mut store, linker.func_wrap("", "try", catch).unwrap()).unwrap();
    let outer = instance.get_typed_func::<(), ()>(&mut store, "outer").unwrap();
    profiler.call(&mut store, |store| outer.call(store, ())).unwrap();
    let profile = profiler.snapshot(&mut store).unwrap();
    assert_eq!(
        Vec::from_iter(profile.spans().map(|(name, all)| (name, all.count, all.failed))),
        [("inner", 2, 2), ("outer", 1, 0)]
    );
    assert_eq!(profile.of_span("outer", None).instructions(), profile.instructions());
}

#[test]
fn a_host_makes_spans_on_several_threads() {
    let profiler =
        Profiler::new(engine(), format!("(module {SPIN})").as_bytes(), &Options::new()).unwrap();
    std::thread::scope(|scope| {
        for rounds in 1..=4 {
            let profiler = &profiler;
            scope.spawn(move || {
                let mut store = Store::new(engine(), ());
                let instance = profiler.instantiate(&mut store, &Linker::new(engine())).unwrap();
                let spin = instance.get_typed_func::<u32, ()>(&mut store, "spin").unwrap();
                for _ in 0..500 {
                    profiler.span(&mut store, "work", |store| spin.call(store, rounds)).unwrap();
                    spin.call(&mut store, 1000).unwrap();
                }
            });
        }
    });
    let mut profile =
        Profile::from_bytes(&profiler.snapshot_without_store().unwrap().to_bytes()).unwrap();
    let values = Vec::from_iter(
        profile.spans().flat_map(|(_, all)| all.instructions.as_ref().unwrap().values()),
    );
    assert_eq!(values, [(5, 500), (10, 500), (15, 500), (20, 500)]);
    profile.scale(NonZeroU64::new(2).unwrap());
    assert_eq!(method(&profile.of_span("work", None), "spin").entries(), Some(4000));
}

#[test]
fn names_past_the_limit_share_one() {
    let mut guest = Guest::new(format!("(module {SPIN})"), &Options::new());
    let spin = guest.instance.get_typed_func::<u32, ()>(&mut guest.store, "spin").unwrap();
    for number in 0..MAX_SPAN_NAMES + 30 {
        guest
            .profiler
            .span(&mut guest.store, &number.to_string(), |store| spin.call(store, 1))
            .unwrap();
    }
    let profile = guest.exact_profile();
    assert_eq!(profile.spans().count(), MAX_SPAN_NAMES + 1);
    assert_eq!(profile.of_span("(other spans)", None).instructions(), Some(150));
}

#[test]
fn a_call_lasts_through_asyncifys_unwinding() {
    let folder = Folder::with("m.wat", crate::resumptions::ASYNCIFIED);
    folder.ok(&["run", "--span=job", "--span=step", "m.wat"]);
    let report = folder.json("m.tally");
    assert_eq!(["job", "step"].map(|name| span(&report, name)["count"].as_u64().unwrap()), [1, 3]);
    assert_eq!(function(&json_of(&folder, &["m.tally", "--span=job"]), "step")["entries"], 6);
}

/// Its macro exports a function that only puts the test into a queue.
#[test]
fn the_tests_of_wasm_bindgen_are_found_by_their_exports() {
    let wat = format!(
        r#"(module {SPIN} (func $own::tests::small (call $spin (i32.const 3)))
      (func (export "__wbgt__own::tests::small")) (func (export "_start") (call $own::tests::small) (call $spin (i32.const 9))))"#
    );
    let folder = Folder::with("m.wat", wat);
    folder.ok(&["run", "--span=tests", "m.wat"]);
    assert_eq!(span(&folder.json("m.tally"), "tests::small")["instructions"]["total"], 17);
}

#[test]
fn cargo_bench_is_told_what_to_run() {
    let folder =
        Folder::with("m.wat", r#"(module (func $test::bench::Bencher::iter (export "_start")))"#);
    let warning = folder.ok(&["run", "--deterministic", "m.wat", "--bench"]).stderr;
    assert!(warning.contains("may never end; run `cargo test --release --benches`"), "{warning}");
    assert!(!folder.ok(&["run", "m.wat"]).stderr.contains("warning"));
}

/// `step` is called four times, with 1, 1, 1 and 0, and traps in the last.
#[test]
fn a_plan_a_dump_and_a_profile_with_spans_open() {
    let [module, dump, profile] = ["wasm", "dump.json", "tally"]
        .map(|end| project_path(&format!("tests/fixtures/spans.{end}")));
    let folder = Folder::new();
    assert_eq!(folder.run(&["run", "-o", "run.tally", &module]).code, Some(134));
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for path in ["run.tally", "collected.tally", &profile] {
        let (report, part) = (folder.json(path), json_of(&folder, &[path, "--span=step"]));
        let spread = json!({"total": 15, "median": 4, "p99": 4, "worst": 4, "rounded": false});
        assert_eq!(
            (&span(&report, "step")["instructions"], &span(&report, "step")["failed"]),
            (&spread, &1.into())
        );
        assert_eq!((&part["exact"], &part["totals"]["instructions"]), (&true.into(), &15.into()));
    }
}

#[test]
#[ignore = "needs clang, and depends on samples"]
fn the_item_that_cost_and_the_one_that_waited_are_named() {
    let folder = Folder::new();
    folder.build_c("items", &["-O2", "-g"], &[]);
    let summary = folder.ok(&["run", "--span", "handle", "items.wasm"]).stderr;
    let first_screen = Vec::from_iter(summary.lines().take(24)).join("\n");
    for words in [
        "1 of 400 calls of handle cost",
        "of the difference is in rebuild.",
        "call 100 of handle took",
        "poll_oneoff, under take_lock.",
    ] {
        assert!(first_screen.contains(words), "{words}: {summary}");
    }
    let waiting = folder.stacks("items.tally", "waiting", &["--span=handle", "--worst=duration"]);
    assert!(crate::support::under(&waiting, "take_lock") > 200, "{waiting:?}");
    // These nest, and readers add their records up.
    folder.ok(&["run", "--span=handle", "--span=rebuild", "-o", "nested.tally", "items.wasm"]);
    let [plain, nested] = ["items.tally", "nested.tally"]
        .map(|profile| lines_run(&folder.ok(&["report", profile, "--format=lcov"]).stdout));
    let of = |all: &BTreeSet<(String, u32)>, test| {
        BTreeSet::from_iter(all.iter().filter(|each| each.0 == test).map(|each| each.1))
    };
    assert_eq!(of(&nested, "handle"), of(&plain, "handle"));
    assert!(
        !of(&nested, "rebuild").is_empty()
            && of(&nested, "rebuild").is_subset(&of(&nested, "handle"))
    );
    folder.refused(
        &["run", "--span", "finish", "items.wasm"],
        &["only inlined copies, as in `handle`", "noinline"],
    );
}

#[test]
#[ignore = "needs Go"]
fn a_call_of_go_lasts_through_switches_and_growing_stacks() {
    let folder = Folder::new();
    folder.build_go("resuming", &[]);
    folder.ok(&[
        "run",
        "--span=main.descend",
        "--span=main.feed",
        "--span=main.(*counter).add",
        "resuming.wasm",
    ]);
    let report = folder.json("resuming.tally");
    let calls = |report: &Value, name| function(report, name)["counts"]["calls"].as_u64().unwrap();
    assert!(function(&report, "main.descend")["resumptions"].as_u64() > Some(0));
    for (name, count) in [
        ("main.descend", 1),
        ("main.feed", 1),
        ("main.(*counter).add", calls(&report, "main.(*counter).add")),
    ] {
        let part = json_of(&folder, &["resuming.tally", "--span", name]);
        let all = &part["spans"][0];
        assert_eq!(
            (&all["count"], &all["unfinished"], &part["exact"]),
            (&count.into(), &0.into(), &true.into()),
            "{name}"
        );
        assert_eq!(calls(&part, name), calls(&report, name));
    }
}

/// Returns the lines of the tracefile's records that ran, under the name of each record's test.
fn lines_run(lcov: &str) -> BTreeSet<(String, u32)> {
    let records = lcov.split_terminator("end_of_record\n").flat_map(|record| {
        let test = record.lines().next().unwrap().strip_prefix("TN:").unwrap();
        let rows = record.lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
        rows.filter(|row| row.1 != "0").map(|row| (test.to_owned(), row.0.parse().unwrap()))
    });
    records.collect()
}

#[test]
#[ignore = "needs Rust for wasm, and lcov"]
fn a_test_covers_the_lines_that_it_runs_alone() {
    const TESTS: [&str; 3] = ["others", "tests::fifteen", "tests::three"];
    let folder = Folder::new();
    let lcov = |profile| folder.ok(&["report", profile, "--format=lcov"]).stdout;
    let run = |flags: &[&str], module| {
        folder.ok(&[&["run", "--invoke=main"], flags, &[module, "0", "0"]].concat())
    };
    for level in ["-Copt-level=3", "-Copt-level=0"] {
        folder.build_rust("tested", &["--test", level]);
        run(&["--span=tests", "-o", "all.tally"], "tested.wasm");
        let report = folder.json("all.tally");
        let names = report["spans"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| (each["name"].as_str().unwrap(), each["count"].as_u64()));
        assert_eq!(BTreeSet::from_iter(names), TESTS.map(|name| (name, Some(1))).into());
    }
    let together = lcov("all.tally");
    assert_consistent(&together);
    let source = String::from_utf8(folder.read("tested.rs")).unwrap();
    let mut alone = BTreeSet::new();
    for test in TESTS {
        // This target has no arguments to choose a test by.
        let others = TESTS
            .iter()
            .filter(|&&other| other != test)
            .map(|other| format!("fn {}(", other.trim_start_matches("tests::")));
        folder.write(
            "tested.rs",
            others.fold(source.clone(), |text, start| {
                text.replace(&start, &format!("#[ignore] {start}"))
            }),
        );
        let rustc = crate::support::required_folder("WASM_TALLY_RUST").join("bin/rustc");
        folder.tool(
            rustc,
            &["-g", "--test", "--target=wasm32-unknown-unknown", "tested.rs", "-o", "one.wasm"],
        );
        run(&[], "one.wasm");
        // The harness's `main` is on line 1, outside any test.
        alone.extend(
            lines_run(&lcov("one.tally"))
                .into_iter()
                .filter(|each| each.1 > 1)
                .map(|(_, line)| (test, line)),
        );
    }
    for line in BTreeSet::from_iter(alone.iter().map(|each| each.1)) {
        let listed = folder
            .ok(&["report", "all.tally", "--covered-by", &format!("tested.rs:{line}")])
            .stdout;
        assert!(
            listed.lines().eq(alone.iter().filter(|each| each.1 == line).map(|each| each.0)),
            "{line}: {listed}"
        );
    }
    let named =
        lines_run(&together).into_iter().filter(|(test, line)| !test.is_empty() && *line > 1);
    assert!(named.eq(alone.iter().map(|(test, line)| (test.replace(':', "_"), *line))));
    assert!(folder.ok(&["report", "all.tally", "--covered-by", "tested.rs:22"]).stdout.is_empty());
    folder.refused(
        &["report", "all.tally", "--covered-by", "tested.rs:10"],
        &["line 10 of tested.rs has no code"],
    );
    folder.write("lcov.info", together);
    folder.tool("genhtml", &["--show-details", "--branch-coverage", "lcov.info", "-o", "pages"]);
}
