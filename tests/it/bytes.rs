//! The bytes of bulk operations and grows, from the probe to each report.

use crate::support::{Folder, Guest, function, method};
use fastrand::Rng;
use serde_json::json;
use wasm_tally_bench::{byte_fuel_config, config};
use wasm_tally_instrument::{Kind, Kinds, Options, Storage};
use wasmtime::{Engine, Instance, Module, Store};

/// Each memory's type, its index type, and a number that is near its size in its own pages.
const MEMORIES: [(&str, &str, i32); 4] = [
    ("1 5", "i32", 3),
    ("i64 1 5", "i64", 3),
    ("900 3000 (pagesize 1)", "i32", 700),
    ("i64 900 3000 (pagesize 1)", "i64", 700),
];
const SITES: usize = 24;

/// Returns a module whose functions each have one site, which takes its length from the parameter,
/// and for each a bound on lengths within which it sometimes fails.
fn generate(random: &mut Rng) -> (String, Vec<i32>) {
    let mut text = format!("(module (data $d {:?})", "x".repeat(300));
    for (index, (ty, ..)) in MEMORIES.iter().enumerate() {
        text += &format!("(memory (export \"m{index}\") {ty})");
    }
    let mut bounds = Vec::new();
    for site in 0..SITES {
        let (to, from) = (random.usize(..4), random.usize(..4));
        let [(_, ty, pages), (_, from_ty, _)] = [MEMORIES[to], MEMORIES[from]];
        let length = |ty| match ty {
            "i64" => "(i64.extend_i32_s (local.get 0))",
            _ => "(local.get 0)",
        };
        let (own, narrower) = (length(ty), length(ty.min(from_ty)));
        let (code, bound) = match random.u8(..4) {
            0 => (
                format!("(memory.copy {to} {from} ({ty}.const 1) ({from_ty}.const 2) {narrower})"),
                2000,
            ),
            1 => (format!("(memory.init {to} $d ({ty}.const 1) (i32.const 2) (local.get 0))"), 400),
            2 => (format!("(memory.fill {to} ({ty}.const 1) (i32.const 2) {own})"), 2000),
            _ => (format!("(drop (memory.grow {to} {own}))"), pages),
        };
        text += &format!("(func $f{site} (export \"f{site}\") (param i32) {code} return {code})");
        bounds.push(bound);
    }
    (text + ")", bounds)
}

/// The oracle is the untouched module: what fuel charges a call that does not trap, and how much
/// larger the memories are afterwards.
#[test]
fn each_site_has_the_bytes_that_the_engine_moved() {
    let engine = Engine::new(&byte_fuel_config(config(false), [1, 1, 0])).unwrap();
    let (mut traps, mut moved) = (0, [0; 3]);
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let (text, bounds) = generate(random);
        let kinds = if seed % 3 == 0 { Kind::Bytes.into() } else { Kinds::CHEAP };
        let storage = if seed % 2 == 0 { Storage::Globals } else { Storage::Memory };
        let mut guest = Guest::new(&text, &Options::new().kinds(kinds).storage(storage));
        let mut store = Store::new(&engine, ());
        store.set_fuel(1 << 50).unwrap();
        let plain = Instance::new(
            &mut store,
            &Module::new(&engine, wat::parse_str(&text).unwrap()).unwrap(),
            &[],
        )
        .unwrap();
        let mut spend = |name: &str, length: i32| {
            let spent = |store: &mut Store<()>| {
                let sizes = (0..4).map(|index| {
                    plain.get_memory(&mut *store, &format!("m{index}")).unwrap().data_size(&*store)
                        as u64
                });
                sizes.sum::<u64>() + (1 << 50) - store.get_fuel().unwrap()
            };
            let before = spent(&mut store);
            plain
                .get_typed_func::<i32, ()>(&mut store, name)
                .unwrap()
                .call(&mut store, length)
                .ok()?;
            Some(spent(&mut store) - before)
        };

        let mut expected = [0; SITES];
        for _ in 0..200 {
            let site = random.usize(..SITES);
            let (name, length) = (format!("f{site}"), random.i32(-1..bounds[site]));
            let bytes = spend(&name, length).map(|all| all - spend(&name, 0).unwrap());
            assert_eq!(guest.call(&name, &[length]).is_ok(), bytes.is_some());
            expected[site] += bytes.unwrap_or(0);
            traps += u32::from(bytes.is_none());
        }
        let profile = guest.exact_profile();
        for (site, expected) in expected.into_iter().enumerate() {
            let method = method(&profile, &format!("f{site}"));
            assert_eq!(method.bytes().unwrap().total(), expected, "seed {seed}, site {site}");
            assert!(method.byte_sites().unwrap().len() <= 1, "dead code has no site");
        }
        let bytes = profile.bytes().unwrap();
        moved = [moved[0] + bytes.copied, moved[1] + bytes.filled, moved[2] + bytes.grown];
    }
    assert!(traps > 100 && !moved.contains(&0), "{traps} traps, {moved:?}");
}

const MOVES: &str = r#"(module (memory 1)
  (func $copy (param i32) (memory.copy (i32.const 0) (i32.const 1) (local.get 0)))
  (func $main (export "main") (param i32)
    (drop (memory.grow (i32.const 2)))
    (memory.fill (i32.const 0) (i32.const 7) (i32.const 100))
    (call $copy (local.get 0))
    (call $copy (local.get 0))))"#;

fn record(folder: &Folder, name: &str, length: &str, flags: &[&str]) {
    folder.ok(&[&["run", "--invoke", "main", "-o", name], flags, &["m.wat", length]].concat());
}

#[test]
fn every_report_has_the_bytes() {
    let folder = Folder::with("m.wat", MOVES);
    record(&folder, "p.tally", "3000", &[]);
    let report = folder.json("p.tally");
    assert_eq!(report["totals"]["bytes"], json!({"copied": 6000, "filled": 100, "grown": 131_072}));
    assert_eq!(
        function(&report, "copy")["bytes"],
        json!({"copied": 6000, "filled": 0, "grown": 0})
    );
    assert_eq!(function(&report, "copy")["byte_sites"][0]["bytes"], 6000);

    let shown = |command: &[&str]| folder.ok(command).stdout;
    let text = shown(&["report", "p.tally"]);
    assert!(text.contains("6,000 bytes copied, 100 filled, 131,072 grown"), "{text}");
    assert!(
        text.lines().any(|line| line.contains("6,000  copied") && line.contains("copy @ 0x")),
        "{text}"
    );
    assert!(shown(&["annotate", "p.tally", "copy"]).contains("memory.copy  [6,000 bytes copied]"));
    assert!(shown(&["annotate", "p.tally"]).contains("copy (function 0)"));
    let sorted = shown(&["report", "p.tally", "--sort", "bytes"]);
    assert!(sorted.contains("131,172  main"), "{sorted}");
    let folded = shown(&["report", "p.tally", "--format", "folded", "--metric", "copied"]);
    assert_eq!(folded, "(stacks estimated from call counts, exact with --paths);main;copy 6000\n");
    let callgrind = shown(&["report", "p.tally", "--format", "callgrind"]);
    assert!(callgrind.contains("events: Instructions Copied Filled Grown"), "{callgrind}");
    assert!(
        callgrind
            .lines()
            .any(|line| line.starts_with("summary:") && line.contains(" 6000 100 131072"))
    );
    assert!(
        shown(&["report", "p.tally", "--format", "firefox"]).contains("copied (stacks estimated")
    );
}

#[test]
fn the_gate_judges_bytes_only_if_it_is_asked_to() {
    let folder = Folder::with("m.wat", MOVES);
    record(&folder, "small.tally", "30", &[]);
    record(&folder, "large.tally", "300", &[]);
    // The memory's growth is far more than either, and must not hide the change.
    let diff = ["diff", "small.tally", "large.tally", "--fail-above", "5"];
    assert!(folder.ok(&diff).stdout.contains("More bytes"));
    for list in ["bytes", "Instructions, BYTES"] {
        let output = folder.command(&[&diff[..], &["--gate", list]].concat()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("bytes copied grew from 60 to 600,")
        );
    }
    folder.ok(&["diff", "large.tally", "small.tally", "--fail-above", "0", "--gate", "bytes"]);
    let json = folder.ok(&["diff", "small.tally", "large.tally", "--format", "json"]).stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["totals"]["bytes"]["copied"], json!({"old": 60, "new": 600}));
}

#[test]
fn a_profile_without_bytes_still_merges_and_compares() {
    let folder = Folder::with("m.wat", MOVES);
    record(&folder, "old.tally", "30", &["--counters", "entry,backedge,edge,value"]);
    record(&folder, "new.tally", "30", &[]);
    assert_eq!(folder.json("old.tally")["totals"]["bytes"], json!(null));
    for inputs in [["old.tally", "new.tally"], ["new.tally", "old.tally"]] {
        let warning = folder.ok(&["merge", inputs[0], inputs[1], "-o", "sum.tally"]).stderr;
        assert!(warning.contains("old.tally does not count bytes"), "{warning}");
        let sum = folder.json("sum.tally");
        assert_eq!(sum["counters"], json!(["entry", "backedge", "edge", "value"]));
        assert_eq!(
            (&function(&sum, "copy")["entries"], &function(&sum, "copy")["bytes"]),
            (&json!(4), &json!(null))
        );
    }
    folder.ok(&["merge", "new.tally", "--weighted", "2,new.tally", "-o", "sum.tally"]);
    assert_eq!(folder.json("sum.tally")["totals"]["bytes"]["copied"], 180);

    let diff = ["diff", "old.tally", "new.tally", "--fail-above", "0"];
    assert!(folder.ok(&diff).stdout.contains("both have: entry,backedge,edge,value"));
    let output = folder.command(&[&diff[..], &["--gate", "bytes"]].concat()).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("old.tally: its bytes cannot be checked")
    );
    assert!(!output.status.success());
}
