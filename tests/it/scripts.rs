//! Modules that only look like an interpreter. Real ones are in `tests/js/scripts.test.mjs`.

use crate::support::{Folder, project_path};
use serde_json::Value;
use wasm_tally_instrument::{Kinds, Options, instrument};

/// It has the shape of Lua's interpreter, whose state `_start` takes from a memory full of noise.
fn impostor(version: &str, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    // Small words lead to other words, and the others lead out of bounds.
    let words = (0..1024).map(|_| match random.u8(..8) {
        0 => random.u32(..),
        1 => 10,
        2 => 65_530 + random.u32(..12),
        _ => 4 * random.u32(..1024),
    });
    let noise =
        String::from_iter(words.flat_map(u32::to_le_bytes).map(|byte| format!("\\{byte:02x}")));
    let (cases, padding) = ("0 ".repeat(83), "(drop (i32.const 1))".repeat(2000));
    format!(
        r#"(module (memory (export "memory") 1)
        (data (i32.const 0) "{noise}") (data (i32.const 5000) "Lua {version}") (data (i32.const 12) "\00\00\00\00\00")
        (func $execute (param i32 i32)
          (drop (i32.load offset=48 (i32.load offset=12 (i32.popcnt (local.get 1)))))
          (block (br_table {cases} (local.get 1)))
          (if (local.get 1) (then (call $execute (i32.add (local.get 0) (i32.const 4)) (i32.const 0))))
          (drop (i32.load offset=48 (i32.load offset=12 (i32.popcnt (local.get 1)))))
          (return) {padding})
        (func (export "_start") (local i32)
          (loop
            (call $execute (i32.sub (local.get 0) (i32.const 40)) (i32.const 1))
            (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 4))) (i32.const 400))))))"#
    )
}

#[test]
fn noise_for_frames_causes_no_trap_and_changes_no_count() {
    for seed in 0..6 {
        let folder = Folder::with("m.wat", impostor("5.4", seed));
        folder.ok(&["run", "--paths", "-o", "m.tally", "m.wat"]);
        folder.ok(&["instrument", "--paths", "--storage", "globals", "-o", "blind.wasm", "m.wat"]);
        folder.ok(&["run", "-o", "blind.tally", "blind.wasm"]);
        let [report, blind] = ["m.tally", "blind.tally"].map(|profile| folder.json(profile));
        assert_eq!(report["interpreters"][0]["obstacle"], Value::Null);
        assert_eq!(blind["interpreters"][0]["obstacle"], "the counters are kept in globals");
        assert_eq!(report["totals"]["instructions"], blind["totals"]["instructions"]);
        let on_paths: u64 = folder.stacks("m.tally", "instructions", &[]).values().sum();
        assert_eq!(report["totals"]["instructions"], on_paths);
        assert!(report["caveats"].to_string().contains("could not be read"), "seed {seed}");
    }
}

#[test]
fn an_unknown_version_is_named_and_not_read() {
    let folder = Folder::with("m.wat", impostor("5.3", 0));
    let summary = folder.ok(&["run", "--paths", "-o", "m.tally", "m.wat"]).stderr;
    assert!(
        summary.contains("this is Lua 5.3; its script's functions cannot be shown"),
        "{summary}"
    );
    folder.refused(&["run", "--span", "handle", "m.wat"], &["a script's cannot be a span"]);
    let report = folder.json("m.tally");
    assert!(report["script_functions"].is_null() && report["exact"] == true);
}

#[test]
fn a_module_that_is_no_interpreter_gains_no_byte() {
    let is_changed = |version: &str, kinds: Kinds| {
        let (wat, options) = (impostor(version, 0), Options::new().kinds(kinds));
        let [with, without] = [options.clone(), options.without_scripts()]
            .map(|options| instrument(wat.as_bytes(), &options).unwrap().into_wasm());
        with != without
    };
    for kinds in [Kinds::NONE, Kinds::CHEAP, Kinds::AVAILABLE] {
        assert_eq!([is_changed("is a moon", kinds), is_changed("5.4", kinds)], [false, true]);
    }
}

fn lua_shaped(depth: u32) -> String {
    let wat = std::fs::read_to_string(project_path("tests/programs/lua-shaped.wat")).unwrap();
    wat.replace("DEPTH", &depth.to_string())
        .replace("CASES", &"0 ".repeat(83))
        .replace("PADDING", &"nop ".repeat(5000))
}

fn calls_by_line(report: &Value) -> Vec<(u64, u64)> {
    let functions = report["script_functions"].as_array().unwrap().iter();
    functions
        .map(|each| (each["line"].as_u64().unwrap(), each["calls"].as_u64().unwrap()))
        .collect()
}

#[test]
fn a_stack_past_the_limit_keeps_its_calls_and_says_so() {
    for (depth, is_exact) in [(30_000, true), (40_000, false)] {
        let folder = Folder::with("m.wat", lua_shaped(depth));
        folder.ok(&["run", "--paths", "-o", "m.tally", "m.wat"]);
        let report = folder.json("m.tally");
        assert_eq!(calls_by_line(&report), [(9, u64::from(depth) - 1), (3, 1)]);
        assert_eq!(report["exact"], is_exact);
        assert_eq!(report["caveats"].to_string().contains("32768 frames deep"), !is_exact);
    }
}

/// They are of `lua-shaped.wat` at a depth of 3.
#[test]
fn stored_files_with_scripts_and_a_timeline_open() {
    let [module, dump, profile] = ["scripts.wasm", "scripts.dump.json", "scripts.tally"]
        .map(|name| project_path(&format!("tests/fixtures/{name}")));
    let folder = Folder::new();
    folder.ok(&["collect", &module, &dump, "-o", "collected.tally"]);
    for profile in ["collected.tally", &profile] {
        let report = folder.json(profile);
        assert_eq!(calls_by_line(&report), [(9, 2), (3, 1)]);
        assert_eq!(report["script_functions"][0]["file"], "toy.lua");
    }
    let stretch = folder.ok(&["report", &profile, "--from", "0", "--format", "folded"]).stdout;
    assert!(stretch.contains("function (toy.lua:3);function (toy.lua:9)"), "{stretch}");
}
