//! What `run` keeps for the next run.

#![cfg(target_os = "linux")]

use crate::support::{Folder, Output, function};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

#[test]
#[cfg(target_os = "linux")]
fn compiled_code_is_cached_unless_that_is_turned_off() {
    let folder = Folder::with("m.wat", r#"(module (func (export "_start")))"#);
    let run = |args: &[&str]| {
        Output::of(folder.command(args).env("XDG_CACHE_HOME", folder.path("cache"))).succeeded()
    };
    run(&["run", "--no-cache", "m.wat"]);
    assert!(!folder.path("cache").exists());
    run(&["run", "m.wat"]);
    assert_eq!(folder.list("cache/wasmtime/modules").len(), 1);
}

/// Links to a source map that is missing, for a warning, and traps after `rounds` backedges.
fn large_module(rounds: u32) -> Vec<u8> {
    let padding = "x".repeat(4 << 20);
    wat::parse_str(format!(
        r#"(module (memory 1) (@custom "padding" "{padding}") (@custom "sourceMappingURL" "\05m.map")
          (func (export "_start") (local $n i32)
            (loop (br_if 0 (i32.le_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const {rounds}))))
            (i32.store (i32.const -1) (i32.const 0))))"#
    ))
    .unwrap()
}

/// Returns what a run of `m.wasm` printed, and its exact report.
fn run(folder: &Folder, flags: &[&str]) -> (String, serde_json::Value) {
    let mut command = folder.command(&[&["run", "--sample-rate=off"], flags, &["m.wasm"]].concat());
    let output = Output::of(command.env("WASM_TALLY_CACHE", "kept"));
    let report = folder.json("m.tally");
    assert_eq!((output.code, &report["exact"]), (Some(134), &true.into()), "{output:?}");
    (output.stderr, report)
}

/// A file that is written again gets a new inode.
fn kept(folder: &Folder) -> Vec<(PathBuf, u64)> {
    let within = |name: &str| {
        folder.list(name).into_iter().map(|file| format!("{name}/{file}")).collect::<Vec<_>>()
    };
    let paths = within("kept").into_iter().flat_map(|name| within(&name));
    paths.map(|name| (folder.path(&name), folder.path(&name).metadata().unwrap().ino())).collect()
}

#[test]
fn a_large_module_is_instrumented_and_compiled_once() {
    let folder = Folder::with("m.wasm", large_module(7));
    let (printed, report) = run(&folder, &["--no-cache"]);
    assert!(printed.contains("m.map") && !folder.path("kept").exists(), "{printed}");

    run(&folder, &[]);
    let first = kept(&folder);
    let again = run(&folder, &[]);
    assert_eq!((first.len(), &first), (3, &kept(&folder)));
    assert_eq!((again.0, &again.1["functions"]), (printed, &report["functions"]));

    for (path, _) in &first {
        let whole = std::fs::read(path).unwrap();
        let mut zeroed = whole.clone();
        zeroed[whole.len() / 8..whole.len() * 3 / 4].fill(0);
        for damaged in [&whole[..whole.len() / 2], &zeroed] {
            std::fs::write(path, damaged).unwrap();
            assert_eq!(run(&folder, &[]).1["functions"], report["functions"]);
            assert!(std::fs::read(path).unwrap() == whole, "{path:?}");
        }
    }
}

#[test]
fn code_that_is_described_to_other_tools_is_not_mapped_from_a_file() {
    let folder = Folder::with("m.wasm", large_module(7));
    for flag in ["--jitdump", "--method-map=map.json"] {
        run(&folder, &[flag]);
        assert!(!folder.path("kept").exists(), "{flag}");
    }
}

#[test]
fn nothing_stale_is_used_after_a_change_to_the_module_its_names_or_the_flags() {
    let folder = Folder::with("m.wasm", large_module(7));
    assert_eq!(run(&folder, &[]).1["totals"]["backedges"], 7);
    folder.write("m.wasm", large_module(8));
    assert_eq!(run(&folder, &[]).1["totals"]["backedges"], 8);
    assert!(run(&folder, &["--counters=entry"]).1["totals"]["backedges"].is_null());
    for name in ["first", "later"] {
        folder.write("m.symbols", format!("0:{name}\n"));
        assert_eq!(function(&run(&folder, &["--symbols=m.symbols"]).1, name)["backedges"], 8);
    }
    let before = kept(&folder).len();
    run(&folder, &["-O", "opt-level=0"]);
    assert_eq!(kept(&folder).len(), before + 1);
}
