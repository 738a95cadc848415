use super::build_with_clang;
use crate::support::{Folder, Guest, mapped};
use std::io::Read;
use wasm_tally_report::Report;
use wasm_tally_runtime::{Kind, Kinds, Options};

#[test]
fn the_functions_to_keep_are_spelt_for_old_and_new_binaryen() {
    let wat = r#"(module (func (@name "a::b<c, d>(e) const")) (func (@name "idle")) (func (export "_start") (call 0)))"#;
    let folder = Folder::with("m.wat", wat);
    folder.ok(&["run", "m.wat"]);
    let list = folder.ok(&["report", "m.tally", "--format", "keep-funcs"]).stdout;
    assert_eq!(
        Vec::from_iter(list.lines()),
        [r"a::b<c\2c\20d>\28e\29\20const", "a::b<c, d>(e) const", "2"]
    );
}

/// Returns a period of a program with 2^`depth` call paths, and one heavy function.
fn period(depth: usize, extra: &str) -> Vec<u8> {
    let level = |level: usize| {
        let calls = if level < depth {
            format!("(call $a{0}) (call $b{0})", level + 1)
        } else {
            String::new()
        };
        ["a", "b"]
            .map(|side| format!("(func ${side}{level} (drop (i32.const 0)) {calls})"))
            .concat()
    };
    let wat = format!(
        r#"(module (memory 1) {} (func $heavy (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
            (func (export "go") (call $a0) (call $heavy (i32.const 100000)) {extra}))"#,
        (0..=depth).map(level).collect::<String>()
    );
    let mut guest = Guest::new(wat, &Options::new().kinds(Kinds::CHEAP.with(Kind::Paths)));
    guest.call("go", &[]).unwrap();
    let (profile, mut pprof) = (guest.exact_profile(), Vec::new());
    Report::new(&profile).write_pprof(&mut pprof, true).unwrap();
    pprof
}

#[test]
#[ignore = "needs Go"]
fn periods_have_the_same_types_and_stay_within_the_limits_of_pyroscope() {
    let folder = Folder::new();
    let read = |pprof: &[u8], view: &str| {
        folder.write("p.pb.gz", pprof);
        folder.tool(
            "go",
            &["tool", "pprof", view, "-sample_index=instructions", "-symbolize=none", "p.pb.gz"],
        )
    };
    let types =
        |raw: &str| raw.lines().skip_while(|line| *line != "Samples:").nth(1).unwrap().to_owned();
    let filling = period(1, "(memory.fill (i32.const 0) (i32.const 0) (i32.const 8))");
    let large = period(14, "");
    let raw = read(&large, "-raw");
    assert_eq!(types(&raw), types(&read(&filling, "-raw")));

    let samples =
        raw.lines().skip_while(|line| *line != "Samples:").take_while(|line| *line != "Locations");
    assert!((8_000..=16_000).contains(&(samples.count() - 2)));
    let mut unpacked = Vec::new();
    flate2::read::GzDecoder::new(&large[..]).read_to_end(&mut unpacked).unwrap();
    assert!(unpacked.len() <= 4 << 20);
    // Each of 2^15 - 1 calls runs a constant and, but for the 2^14 leaves, two calls.
    let (top, total) = (read(&large, "-top"), 32_767 + 2 * 16_383 + 500_000 + 3);
    assert!(top.contains(&format!("of {total} total")) && top.contains("500000 "), "{top}");
}

#[test]
fn diff_takes_the_flags_for_originals() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("maps")).unwrap();
    for (name, count) in [("old", 1), ("new", 3)] {
        mapped(
            &folder,
            name,
            "/built/m.c",
            &format!(r#"(func (export "_start") {})"#, "(drop (i32.const 1))".repeat(count)),
        );
        std::fs::rename(
            folder.path(&format!("{name}.map")),
            folder.path(&format!("maps/{name}.map")),
        )
        .unwrap();
        folder.ok(&["run", &format!("{name}.wasm")]);
    }
    let flags = [
        "--old-symbols=maps/old.map",
        "--new-symbols=maps/new.map",
        "--source-dir=maps",
        "--remap=/built=maps",
    ];
    let comment = |flags: &[&str]| {
        folder.ok(&[&["diff", "old.tally", "new.tally", "--format=md"], flags].concat()).stdout
    };
    assert!(
        comment(&flags).contains("m.c:2") && !comment(&[]).contains("m.c:2"),
        "{}",
        comment(&flags)
    );
}

#[test]
#[ignore = "needs clang"]
fn a_gate_without_inlined_functions_needs_no_original() {
    let folder = Folder::with(
        "m.c",
        "volatile int sum; static void step(int i) { sum += i; } void go(void) { for (int i = 0; i < N; i++) step(i); }",
    );
    for count in ["1000", "1001"] {
        build_with_clang(&folder, &["m.c"], &["-O1", &format!("-DN={count}")]);
        folder.ok(&["run", "-o", &format!("{count}.tally"), "--invoke", "go", "m.wasm"]);
    }
    let gate = ["diff", "1000.tally", "1001.tally", "--fail-above=50", "--function=go"];
    assert!(folder.run(&gate).stderr.contains("pass --no-inlined"));
    folder.ok(&[&gate[..], &["--no-inlined"]].concat());
}
