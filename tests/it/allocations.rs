//! Allocations by path: what counts as one, what is live, and programs that count their own.

use crate::support::{Folder, Guest, Output, folded, function, project_path};
use serde_json::{Value, json};
use std::num::NonZeroU32;
use wasm_tally_profile::{Metric, Profile};
use wasm_tally_runtime::{Kind, Kinds, Options, Storage};

/// A bump allocator that refuses more than 1,000 bytes, and leaves by each kind of branch.
const ALLOCATOR: &str = r#"
  (global $top (mut i32) (i32.const 16))
  (func $malloc (param $size i32) (result i32)
    (drop (br_if 0 (i32.const 0) (i32.gt_u (local.get $size) (i32.const 1000))))
    (global.get $top)
    (local.set $size (i32.const 1024))
    (global.set $top (i32.add (global.get $top) (local.get $size))))
  (func $calloc (param i32 i32) (result i32) (return (call $malloc (i32.mul (local.get 0) (local.get 1)))))
  (func $realloc (param i32 i32) (result i32)
    (local.tee 1 (call $malloc (local.get 1)))
    (if (local.get 1) (then (call $free (local.get 0))))
    (br_table 0 0 (i32.const 1)))
  (func $posix_memalign (param i32 i32 i32) (result i32)
    (i32.store (local.get 0) (local.tee 1 (call $malloc (local.get 2))))
    (i32.eqz (local.get 1)))
  (func $free (param i32))"#;

fn program(body: &str) -> String {
    format!(r#"(module (memory (export "memory") 1) {ALLOCATOR} {body})"#)
}

fn with_allocations() -> Options {
    Options::new().kinds(Kinds::CHEAP.with(Kind::Allocations))
}

fn totals(profile: &Profile) -> [Option<u64>; 4] {
    let [count, bytes, live] = [Metric::Allocations, Metric::Allocated, Metric::Live]
        .map(|metric| profile.paths().unwrap().total(metric));
    [count, bytes, live, profile.heap().unwrap().peak()]
}

const MIXED: &str = r#"
  (func $leak (drop (call $calloc (i32.const 3) (i32.const 10))) (drop (call $malloc (i32.const 5000))))
  (func $grow (result i32) (call $realloc (call $malloc (i32.const 100)) (i32.const 200)))
  (func $aligned (drop (call $posix_memalign (i32.const 8) (i32.const 64) (i32.const 7)))
    (call $free (i32.load (i32.const 8)))
    (drop (call $posix_memalign (i32.const 8) (i32.const 64) (i32.const 7000))))
  (func $main (export "_start") (local $block i32)
    (call $leak) (call $aligned)
    (drop (call $realloc (local.tee $block (call $grow)) (i32.const 9000)))
    (call $leak) (call $free (local.get $block)) (call $free (i32.const 0)))"#;

#[test]
fn only_outermost_calls_that_succeed_count() {
    let few = NonZeroU32::new(50).unwrap();
    for options in [with_allocations(), with_allocations().storage(Storage::Globals).max_paths(few)]
    {
        let mut guest = Guest::new(program(MIXED), &options);
        guest.call("_start", &[]).unwrap();
        let profile = guest.exact_profile();
        assert_eq!(folded(&profile, "allocations"), "main;aligned 1, main;grow 2, main;leak 2");
        assert_eq!(folded(&profile, "allocated"), "main;aligned 7, main;grow 300, main;leak 60");
        assert_eq!(folded(&profile, "live"), "main;leak 60");
        assert_eq!(profile.heap().unwrap().peak(), Some(260));

        let memory = guest.instance.get_memory(&mut guest.store, "memory").unwrap();
        assert!(
            memory.data(&guest.store).iter().all(|&byte| byte == 0),
            "only the guest writes its memory"
        );
    }
}

#[test]
fn a_full_tree_loses_no_allocation_and_counts_none_twice() {
    for limit in 1..16 {
        let mut guest = Guest::new(
            program(MIXED),
            &with_allocations().max_paths(NonZeroU32::new(limit).unwrap()),
        );
        guest.call("_start", &[]).unwrap();
        assert_eq!(totals(&guest.exact_profile()), [5, 367, 60, 260].map(Some), "{limit}");
    }
}

#[test]
fn a_reset_leaves_the_growth_of_live_bytes_and_a_merge_keeps_the_higher_peak() {
    let mut guest = Guest::new(program(MIXED), &with_allocations());
    guest.call("_start", &[]).unwrap();
    let mut first = guest.exact_profile();
    guest.profiler.reset(&mut guest.store).unwrap();
    guest.call("_start", &[]).unwrap();
    assert_eq!(totals(&guest.exact_profile()), [Some(5), Some(367), Some(60), None]);
    first.merge(&first.clone()).unwrap();
    assert_eq!(
        totals(&Profile::from_bytes(&first.to_bytes()).unwrap()),
        [10, 734, 120, 260].map(Some)
    );
}

#[test]
fn live_bytes_are_not_exact_if_a_free_goes_unseen_or_blocks_are_too_many() {
    let cases =
        [("(global.set $top (i32.const 16))", "--allocator free="), ("", "more than 40 blocks")];
    for (reuse, reason) in cases {
        let body = format!(r#"(func (export "one") (drop (call $malloc (i32.const 8))) {reuse})"#);
        let options =
            with_allocations().storage(Storage::Globals).max_paths(NonZeroU32::new(10).unwrap());
        let mut guest = Guest::new(program(&body), &options);
        (0..41).for_each(|_| _ = guest.call("one", &[]).unwrap());
        let profile = guest.profiler.snapshot(&mut guest.store).unwrap();
        let [caveat] = profile.caveats() else { panic!("{:?}", profile.caveats()) };
        assert!(
            caveat.kinds == Kind::Allocations.into() && caveat.reason.contains(reason),
            "{caveat}"
        );
        assert_eq!(totals(&profile)[..2], [Some(41), Some(328)]);
    }
}

#[test]
fn live_bytes_are_null_where_a_collector_frees() {
    let wat = program(MIXED).replace("(func $malloc", "(func $malloc (@name \"runtime.alloc\")");
    let (folder, reason) = (Folder::with("m.wat", wat), "a collector");
    assert!(folder.ok(&["run", "--allocations", "m.wat"]).stderr.contains(reason));
    let report = folder.json("m.tally");
    assert_eq!(
        report["totals"]["allocations"],
        json!({"count": 5, "bytes": 367, "live": null, "live_blocks": null})
    );
    assert!(report["heap"]["why_no_live"].as_str().unwrap().contains(reason));
    for metric in ["live", "peak", "temporary"] {
        folder.refused(&["report", "m.tally", "--format", "folded", "--metric", metric], &[reason]);
    }
}

#[test]
fn an_allocator_that_is_not_found_is_not_reported_as_zero_and_can_be_named() {
    let wat = r#"(module (memory i64 1) (global $top (mut i64) (i64.const 8))
      (func $take (param i64) (result i64) (global.get $top) (global.set $top (i64.add (global.get $top) (local.get 0))))
      (func $give (param i64))
      (func $main (export "_start") (call $give (call $take (i64.const 0x100000000))) (drop (call $take (i64.const 9)))))"#;
    let folder = Folder::with("m.wat", wat);
    assert!(
        folder
            .ok(&["run", "-q", "--allocations", "m.wat"])
            .stderr
            .contains("no allocator was found")
    );
    assert_eq!(folder.json("m.tally")["totals"]["allocations"], Value::Null);
    assert!(folder.ok(&["report", "m.tally"]).stdout.contains("no allocator was found"));
    folder.refused(
        &["report", "m.tally", "--format", "folded", "--metric", "allocations"],
        &["--allocator"],
    );

    folder.ok(&["run", "--allocator", "Malloc = take", "--allocator", "free=1", "m.wat"]);
    let expected = json!({"count": 2, "bytes": (1_u64 << 32) + 9, "live": 9, "live_blocks": 1});
    assert_eq!(function(&folder.json("m.tally"), "main")["allocations"], expected);
    folder.refused(&["run", "--allocator", "malloc=nowhere", "m.wat"], &["no function `nowhere`"]);
    folder.refused(
        &["run", "--allocator", "calloc=take", "m.wat"],
        &["`take`", "a count and a size"],
    );
    assert!(folder.run(&["run", "--allocator", "take", "m.wat"]).stderr.contains("ROLE=FUNCTION"));
}

#[test]
fn objects_are_counted_by_type_and_path() {
    let wat = r#"(module (type $point (struct (field i32))) (type $list (array (ref null $point)))
      (func $origin (result (ref $point)) (struct.new_default $point))
      (func $line (drop (array.new_fixed $list 2 (call $origin) (struct.new $point (i32.const 1)))))
      (func $main (export "_start") (call $line) (call $line) (drop (call $origin))
        (drop (array.new_default $list (i32.const -1)))))"#;
    let folder = Folder::with("m.wat", wat);
    assert_eq!(
        folder.run(&["run", "--allocations", "m.wat"]).code,
        Some(134),
        "the last array is too large"
    );
    let profile = Profile::load(folder.path("m.tally")).unwrap();
    assert_eq!(folded(&profile, "allocations"), "main;line 4, main;line;origin 2, main;origin 1");
    assert_eq!(
        folded(&profile, "objects"),
        "main;line;(new list) 2, main;line;(new point) 2, main;line;origin;(new point) 2, main;origin;(new point) 1"
    );
    let report = folder.json("m.tally");
    assert_eq!(
        report["heap"]["objects"][0],
        json!({"module": 0, "type": 0, "name": "point", "count": 5})
    );
    assert_eq!(
        (&report["exact"], &report["totals"]["allocations"]["bytes"]),
        (&true.into(), &Value::Null)
    );
}

/// Returns allocations, bytes, live bytes and the peak, once the leak is seen to come first.
fn heap_of(folder: &Folder) -> String {
    let report = folder.json("leaky.tally");
    assert_eq!(report["exact"], true, "{}", report["caveats"]);
    let text = folder.ok(&["report", "leaky.tally"]).stdout;
    let first_live = text.lines().skip_while(|line| !line.starts_with("Live")).nth(2).unwrap();
    assert!(first_live.contains("remember"), "{text}");
    let functions = report["functions"].as_array().unwrap().iter();
    let most_live =
        functions.max_by_key(|function| function["allocations"]["live"].as_u64()).unwrap();
    assert!(most_live["name"].as_str().unwrap().ends_with("remember"), "{text}");
    let totals = &report["totals"]["allocations"];
    format!("{} {} {} {}", totals["count"], totals["bytes"], totals["live"], report["heap"]["peak"])
}

#[test]
#[ignore = "needs clang and Go"]
fn a_c_program_agrees_with_its_own_count_and_with_pprof() {
    for level in ["-O0", "-O2"] {
        let folder = Folder::new();
        folder.build_c("leaky", &[level], &[]);
        let own = folder.ok(&["run", "--allocations", "leaky.wasm"]).stdout;
        assert_eq!(heap_of(&folder), own.trim());

        folder.ok(&["report", "leaky.tally", "-o", "heap.pb.gz"]);
        let top = folder.tool(
            "go",
            &["tool", "pprof", "-top", "-unit=B", "-sample_index=inuse_space", "heap.pb.gz"],
        );
        let first = top.lines().skip_while(|line| !line.contains("flat%")).nth(1).unwrap();
        assert!(first.trim().starts_with("20499B") && first.ends_with("remember"), "{top}");
    }
}

#[test]
#[ignore = "needs Rust for wasm"]
fn a_rust_program_agrees_with_its_own_count() {
    for level in ["-Copt-level=0", "-Copt-level=3", "-Copt-level=z"] {
        let folder = Folder::new();
        folder.build_rust("leaky", &["--crate-type=cdylib", "--edition=2024", level]);
        let own = ["0", "1", "2", "3"].map(|which| {
            folder.ok(&["run", "--allocations", "--invoke", "run", "leaky.wasm", which]).stdout
        });
        assert_eq!(heap_of(&folder), own.map(|line| line.trim().to_owned()).join(" "), "{level}");
    }
}

#[test]
#[ignore = "needs Go"]
fn a_go_program_agrees_with_its_own_statistics() {
    let folder = Folder::new();
    let mut build = folder
        .program("go", &["build", "-o", "go.wasm", &project_path("tests/programs/allocating.go")]);
    Output::of(build.env("GOOS", "wasip1").env("GOARCH", "wasm")).succeeded();
    let own = folder.ok(&["run", "-q", "--allocations", "go.wasm"]).stderr;
    let report = folder.json("go.tally");
    let counted = &function(&report, "main.build")["allocations"];
    assert_eq!(
        (format!("{} {}", counted["count"], counted["bytes"]), &counted["live"]),
        (own.trim().to_owned(), &Value::Null)
    );
}

#[test]
fn an_allocator_may_take_an_arena_first() {
    let wat = r#"(module (global $top (mut i32) (i32.const 8))
      (func $take (param i32 i32) (result i32) (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 1))))
      (func $give (param i32 i32)) (func $free (param i32))
      (func (export "_start") (drop (call $take (i32.const 999) (i32.const 16))) (call $give (i32.const 999) (call $take (i32.const 999) (i32.const 4)))))"#;
    let folder = Folder::with("m.wat", wat);
    folder.ok(&["run", "--allocator=malloc:1=take", "--allocator=free:1=give", "m.wat"]);
    let report = folder.json("m.tally");
    assert_eq!(
        report["totals"]["allocations"],
        json!({"count": 2, "bytes": 20, "live": 16, "live_blocks": 1})
    );
    assert_eq!(report["exact"], true);
    assert!(
        folder
            .ok(&["run", "--allocator=malloc:1=take", "m.wat"])
            .stderr
            .contains("without its own function that frees")
    );
    assert_eq!(folder.run(&["run", "--allocator=calloc:1=take", "m.wat"]).code, Some(2));
}
