//! The code that never ran, and the list for wasm-split.

use crate::support::{Folder, mapped_to, table};
use wasm_tally_module::Binary;

/// Returns a function whose body has `size` bytes, besides its `calls` of two bytes each.
fn function(name: &str, size: usize, calls: &[&str]) -> String {
    let calls: String = calls.iter().map(|callee| format!("(call ${callee})")).collect();
    format!("(func ${name} {} {calls})", "nop ".repeat(size - 2))
}

/// `run(1)` decodes, and `run(2)` encodes.
fn codec() -> Folder {
    let functions = [
        function("png::decode", 96, &["png::inflate", "zip::checksum"]),
        function("png::inflate", 300, &[]),
        function("zip::encode", 48, &["zip::checksum"]),
        function("zip::checksum", 20, &[]),
        function("app::handler", 30, &[]),
        function("app::version", 10, &[]),
        function("app::orphan", 5, &[]),
    ];
    let text = format!(
        r#"(module {} (table funcref (elem $app::handler)) (export "version" (func $app::version))
          (func $app::run (export "run") (param i32)
            (if (i32.eq (local.get 0) (i32.const 1)) (then (call $png::decode)))
            (if (i32.eq (local.get 0) (i32.const 2)) (then (call $zip::encode) (call $zip::encode)))))"#,
        functions.concat()
    );
    let folder = Folder::with("m.wasm", wat::parse_str(text).unwrap());
    for input in ["0", "1", "2"] {
        folder.ok(&["run", "-o", &format!("{input}.tally"), "--invoke", "run", "m.wasm", input]);
    }
    folder
}

#[test]
fn the_totals_are_the_sizes_of_the_bodies() {
    let folder = codec();
    let wasm = folder.read("m.wasm");
    let all: usize =
        Binary::parse(&wasm).unwrap().modules[0].bodies.iter().map(|body| body.len()).sum();
    for (profile, unused) in [("0.tally", 515), ("2.tally", 445)] {
        let totals = &folder.json(profile)["totals"];
        assert_eq!([&totals["code_bytes"], &totals["unused_bytes"]], [all, unused]);
    }
    folder.ok(&["run", "--counters=none", "--invoke", "run", "m.wasm", "0"]);
    assert!(folder.json("m.tally")["totals"]["unused_bytes"].is_null());
    for format in ["unused", "keep-funcs"] {
        folder.refused(&["report", "m.tally", "--format", format], &["entry counts"]);
    }
}

#[test]
fn the_report_says_where_it_is_and_what_keeps_it() {
    let folder = codec();
    let text = folder.ok(&["report", "0.tally", "--format", "unused"]).stdout;
    assert_eq!(table(&text, "Where it is")[..2], ["400 400 100.0% png", "70 70 100.0% zip"]);
    assert_eq!(table(&text, "Functions")[0], "300 55.7% png::inflate");
    let keepers = table(&text, "What keeps it");
    assert!(keepers[0].starts_with("400 2 png::decode <- one call, in app::run at 0x"), "{text}");
    let others = [
        "50 1 zip::encode <- 2 calls in app::run",
        "30 1 app::handler <- a table",
        "20 1 zip::checksum <- 2 unused functions",
        "10 1 app::version <- an export",
        "5 1 app::orphan <- nothing",
    ];
    assert_eq!(keepers[1..], others);
    let blocks = table(&text, "Blocks");
    assert!(blocks.len() == 2 && blocks[0].starts_with("5 app::run @ 0x"), "{text}");

    let both = folder.ok(&["report", "1.tally", "2.tally", "--format", "unused"]).stdout;
    assert!(both.starts_with("m.wasm: 45 of 539 bytes") && !both.contains("Blocks"), "{both}");
    std::fs::remove_file(folder.path("m.wasm")).unwrap();
    let alone = folder.ok(&["report", "0.tally", "--format", "unused"]).stdout;
    assert!(alone.contains("--module") && table(&alone, "Functions") == table(&text, "Functions"));
}

#[test]
fn functions_without_a_namespace_go_by_their_folder_or_by_their_file_in_the_largest() {
    let folder = Folder::new();
    let bodies = [("big", 40), ("small", 20), ("other", 10)].map(|(name, size)| {
        format!("(func ${name} (drop (i32.const 0)) {})", "nop ".repeat(size - 5))
    });
    let body = bodies.concat() + r#"(func (export "_start"))"#;
    mapped_to(&folder, "m", &["app/src/a.c", "app/src/b.c", "app/lib/c.c"], &body, |number| {
        (number, 1)
    });
    folder.ok(&["run", "m.wasm"]);
    let text = folder.ok(&["report", "m.tally", "--format", "unused"]).stdout;
    assert_eq!(
        table(&text, "Where it is"),
        ["40 40 100.0% a.c", "20 20 100.0% b.c", "10 10 100.0% app/lib/"]
    );
}

#[test]
fn the_list_has_what_any_profile_ran() {
    let folder = codec();
    let list = |profiles: &[&str]| {
        folder.ok(&[&["report", "--format", "keep-funcs"], profiles].concat()).stdout
    };
    assert_eq!(list(&["0.tally"]), "app::run\n");
    assert_eq!(list(&["1.tally", "2.tally"]).lines().count(), 5);

    folder.write(
        "bare.wat",
        r#"(module (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
        (func) (func (export "_start")))"#,
    );
    folder.ok(&["run", "bare.wat"]);
    assert_eq!(list(&["bare.tally"]), "1\n");
}
