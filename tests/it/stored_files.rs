//! What users have stored must open in every later release. See `tests/fixtures/`.

use crate::support::{Folder, function, project_path};
use flate2::bufread::MultiGzDecoder;
use serde_json::{Value, json};
use wasm_tally_profile::Profile;

/// Each fixture of version 1 is of one run of `samples/interpreter.wasm`, as it was when they were made.
fn assert_whole(report: &Value) {
    assert_eq!(
        (&report["exact"], &report["totals"]["instructions"]),
        (&true.into(), &876_205_530.into())
    );
    let dispatch = function(report, "dispatch");
    assert_eq!(
        (&dispatch["backedges"], &dispatch["branches"][1]["taken"]),
        (&14_942_372.into(), &14_942_372.into())
    );
    assert_eq!(dispatch["indirect_calls"][0]["targets"][0]["count"], 3_458_595);
}

#[test]
fn a_profile_of_version_1_opens() {
    let (folder, profile) = (Folder::new(), project_path("tests/fixtures/v1.tally"));
    let report = folder.json(&profile);
    assert_whole(&report);
    assert!(function(&report, "dispatch")["samples"].as_u64() > Some(0));
    assert!(
        folder
            .ok(&["annotate", &profile, "dispatch", "--view", "native"])
            .stdout
            .contains("push rbp")
    );
}

#[test]
fn an_instrumented_module_of_version_1_runs_and_its_dump_is_collected() {
    let (folder, module) = (Folder::new(), project_path("tests/fixtures/v1.wasm"));
    folder.ok(&["run", &module]);
    assert_whole(&folder.json("v1.tally"));
    folder.ok(&[
        "collect",
        &module,
        &project_path("tests/fixtures/v1.dump.json"),
        "-o",
        "collected.tally",
    ]);
    assert_whole(&folder.json("collected.tally"));
}

/// The module grows by two pages, fills 100 bytes, and calls `copy` for 3,000 five times.
#[test]
fn a_plan_of_version_2_and_a_profile_with_bytes_open() {
    let [module, dump, profile] = ["plan-v2.wasm", "plan-v2.dump.json", "bytes.tally"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.ok(&["run", "-o", "run.tally", &module]);
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for report in ["run.tally", "collected.tally", &profile].map(|path| folder.json(path)) {
        assert_eq!(
            report["totals"]["bytes"],
            json!({"copied": 15_000, "filled": 100, "grown": 131_072})
        );
        let main = function(&report, "main");
        assert_eq!((&report["exact"], &main["backedges"]), (&true.into(), &4.into()));
        assert_eq!(main["indirect_calls"][0]["targets"][0]["count"], 5);
    }
}

/// The module allocates 30 bytes twice and frees one block, then traps in `divide` below `late`.
#[test]
fn a_plan_a_dump_and_a_profile_with_paths_open() {
    let [module, dump, profile] = ["paths.wasm", "paths.dump.json", "paths.tally"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    assert_eq!(folder.run(&["run", "-o", "run.tally", &module]).code, Some(134));
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for path in ["run.tally", "collected.tally", &profile] {
        let report = folder.json(path);
        assert_eq!((&report["exact"], &report["heap"]["peak"]), (&true.into(), &60.into()));
        assert_eq!(
            function(&report, "keep")["allocations"],
            json!({"count": 2, "bytes": 60, "live": 30, "live_blocks": 1})
        );
        folder.refused(
            &["report", path, "--format", "folded", "--metric", "peak"],
            &["an earlier release"],
        );
        let stacks =
            folder.ok(&["report", path, "--format", "folded", "--metric", "instructions"]).stdout;
        assert!(
            stacks.contains("main;divide 5\n") && stacks.contains("main;late;divide 3\n"),
            "{stacks}"
        );
    }
}

/// `go` calls `audit`, which has another module run 500,000,000 instructions and allocate 30 bytes.
#[test]
fn recordings_open() {
    let folder = Folder::new();
    for (version, callers) in [(2, ""), (3, "go [app.wasm];audit [app.wasm];")] {
        let recording = project_path(&format!("tests/fixtures/recording-v{version}"));
        let report = folder.json(&recording);
        assert_eq!(
            (&report["exact"], &report["totals"]["instructions"]),
            (&true.into(), &500_000_010.into())
        );
        assert_eq!(report["heap"]["peak"], 30);
        assert!(function(&report, "work")["samples"].as_u64() > Some(100));
        assert_eq!(report["javascript"]["callers"][0]["frames"][1], "start (main.cjs:2)");
        assert_eq!(
            folder.stacks(&recording, "instructions", &[])[&format!("{callers}work")],
            500_000_000
        );
        assert!(folder.ok(&["annotate", &recording, "work"]).stdout.contains("br_if"));
    }
}

/// The component has the same two modules, with 100 rounds of work.
#[test]
fn a_plan_and_a_dump_with_links_open() {
    let [module, dump] = ["links.wasm", "links.dump.json"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.ok(&["run", "-o", "run.tally", "--invoke", "go()", &module]);
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for path in ["run.tally", "collected.tally"] {
        let report = folder.json(path);
        assert_eq!(
            (&report["exact"], &function(&report, "audit")["inclusive_instructions"]),
            (&true.into(), &509.into())
        );
    }
}

#[test]
fn samples_by_call_site_of_version_1_keep_their_inlined_frames() {
    let (folder, profile) = (Folder::new(), project_path("tests/fixtures/sited.tally"));
    let stacks =
        folder.stacks(&profile, "time", &["--module", &project_path("samples/interpreter.wasm")]);
    assert!(stacks["_start;dispatch;op_add;pop"] > 0);
    let probes = folder.stacks(&profile, "probes", &[]);
    assert_eq!([stacks, probes].map(|each| each.values().sum::<u64>()), [303, 61]);
}

/// `run(3)` calls a leaf and makes 100 turns of a short loop, three times. Then `run(0)` traps in the leaf.
#[test]
fn a_plan_of_version_3_and_its_dump_open() {
    let [module, dump] = ["plan-v3.wasm", "plan-v3.dump.json"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.run(&["run", "-o", "run.tally", "--invoke", "run(3)", "--invoke", "run(0)", &module]);
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for report in ["run.tally", "collected.tally"].map(|path| folder.json(path)) {
        let (leaf, run) = (function(&report, "leaf"), function(&report, "run"));
        assert_eq!(
            (&report["exact"], &leaf["entries"], &run["backedges"]),
            (&true.into(), &4.into(), &299.into())
        );
        assert_eq!(run["calls"][0]["did_not_return"], 1);
    }
}

/// The one has three requests of 72 instructions, and the other counts what follows `setup`.
#[test]
fn profiles_with_requests_and_with_a_phase_open() {
    let [served, phase] = ["requests", "phase"]
        .map(|name| Folder::new().json(&project_path(&format!("tests/fixtures/{name}.tally"))));
    let spread = json!({"total": 144, "median": 72, "p99": 72, "worst": 72, "rounded": false});
    assert_eq!(
        served["requests"]["routes"][0],
        json!({"method": "GET", "route": "/a/*", "count": 2, "counted": 2, "failed": 2, "instructions": spread})
    );
    assert_eq!(phase["phases"], json!(["from the first return of `setup`"]));
    assert_eq!(phase["totals"]["instructions"], 2);
}

/// `keep` holds 300 bytes at the peak and leaks 100, below a frame of 48 bytes.
#[test]
fn a_plan_a_dump_and_a_profile_with_a_heap_and_a_stack_open() {
    let [module, dump, profile] = ["heap.wasm", "heap.dump.json", "heap.tally"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.ok(&["run", "-o", "run.tally", &module]);
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for path in ["run.tally", "collected.tally", &profile] {
        let (report, stacks) =
            (folder.json(path), |metric| folder.stacks(path, metric, &[])["main;keep"]);
        assert_eq!(["peak", "live", "temporary"].map(stacks), [300, 100, 1]);
        assert_eq!(
            (&report["exact"], &report["stack"]["frames"][0]["bytes"]),
            (&true.into(), &48.into())
        );
        assert_eq!(
            report["heap"]["history"]["points"][1]["heaviest"][0],
            json!({"path": ["main", "keep"], "live": 300})
        );
    }
}

#[test]
fn a_part_from_a_later_release_is_passed_over() {
    let mut wasm = std::fs::read(project_path("tests/fixtures/plan-v2.wasm")).unwrap();
    let find = |wasm: &[u8], text: &[u8]| wasm.windows(text.len()).position(|found| found == text);
    // Both the kind and the part's tag.
    while let Some(at) = find(&wasm, b"bytes") {
        wasm[at..at + 5].copy_from_slice(b"later");
    }
    let plan = find(&wasm, b"wasm-tally.plan").unwrap() + "wasm-tally.plan".len();
    let checksum = crc32fast::hash(&wasm[plan + 8..]);
    wasm[plan + 4..plan + 8].copy_from_slice(&checksum.to_le_bytes());

    let folder = Folder::with("m.wasm", wasm);
    folder.ok(&["run", "m.wasm"]);
    let report = folder.json("m.tally");
    assert_eq!((&report["exact"], &report["totals"]["bytes"]), (&true.into(), &Value::Null));
    assert_eq!(function(&report, "main")["indirect_calls"][0]["targets"][0]["count"], 5);
}

/// Two instances each call `work` twice, with a dump after each call. It calls `leaf` through a table.
#[test]
fn a_log_with_dumps_of_version_1_is_collected() {
    let [module, log] = ["own-dump.wasm", "own-dump.log"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.ok(&["collect", &module, &log, "-o", "collected.tally"]);
    let report = folder.json("collected.tally");
    assert_eq!(report["exact"], true);
    assert_eq!(function(&report, "work")["indirect_calls"][0]["targets"][0]["count"], 4);
    assert_eq!(folder.stacks("collected.tally", "calls", &[])["work;leaf"], 4);
}

/// Function N has a name of 90,000 letters, and is called N times.
fn module_with_long_names() -> String {
    let name = |number: usize| format!("$f{number}_{}", "x".repeat(90_000));
    let functions: String = (1..=100).map(|number| format!("(func {})", name(number))).collect();
    let calls: String = (1..=100).map(|number| format!("call {number} ").repeat(number)).collect();
    format!(r#"(module (func (export "_start") {calls}) {functions})"#)
}

#[test]
fn a_large_profile_is_small_and_gzip_reads_it() {
    let folder = Folder::with("m.wat", module_with_long_names());
    folder.ok(&["-q", "run", "--counters=entry", "--sample-rate=off", "m.wat"]);
    for (path, version) in
        [(folder.path("m.tally"), 3), (project_path("tests/fixtures/v2.tally").into(), 2)]
    {
        let file = std::fs::read(&path).unwrap();
        assert!(file[8] == version && file.len() < 200_000, "{} bytes", file.len());
        let map: ciborium::Value = ciborium::from_reader(MultiGzDecoder::new(&file[16..])).unwrap();
        assert!(map.is_map());
        let profile = Profile::load(&path).unwrap();
        let entries = profile.methods().skip(1).map(|method| method.entries().unwrap());
        assert!(entries.eq(1..=100));
    }
}
