//! Saved profiles: used by a later build, merged, and collected from dumps.

use crate::support::{Folder, Guest, function, method};
use serde_json::json;
use std::num::NonZeroU64;
use wasm_tally_instrument::{Kind, Kinds, Options, Placement, instrument};
use wasm_tally_profile::{FunctionIndex, ModuleIndex, NoProfile, Plan, Profile};
use wasm_tally_runtime::Role;

const OLD: &str = r#"(module
  (table funcref (elem $a $b))
  (func $a) (func $b)
  (func $changed (export "changed"))
  (func $pick (export "pick") (param $n i32)
    (loop $next
      (call_indirect (i32.eqz (i32.rem_u (local.get $n) (i32.const 4))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
  (func $divide (export "divide") (param i32) (drop (i32.eqz (i32.div_u (i32.const 1) (local.get 0))))))"#;

fn profile_of(n: i32, options: &Options) -> Profile {
    let mut guest = Guest::new(OLD, options);
    guest.call("pick", &[n]).unwrap();
    _ = guest.call("divide", &[n % 2]);
    guest.exact_profile()
}

#[test]
fn a_later_build_uses_the_methods_whose_checksum_still_matches() {
    let new = OLD
        .replace("(func $a) (func $b)", "(func $added) (func $b) (func $a)")
        .replace(r#"(export "changed")"#, r#"(export "changed") (loop)"#)
        .replace("(loop $next", "(drop (i32.const 7)) (loop $next");
    let mut guest = Guest::new(new, &Options::new());
    let (profiler, module) = (guest.profiler.clone(), ModuleIndex(0));
    let [added, b, a, changed, pick] = [0, 1, 2, 3, 4].map(FunctionIndex);
    assert_eq!(profiler.saved_method(module, pick), Err(NoProfile::NotEnabled));
    profiler
        .use_saved(&profile_of(8, &Options::new()), Kinds::from(Kind::Edge).with(Kind::Value))
        .unwrap();

    assert!(
        profiler.is_enabled(Kind::Edge, Role::Use) && !profiler.is_enabled(Kind::Entry, Role::Use)
    );
    assert!(
        profiler.has_profile(Kind::Edge, Role::Use, module, pick)
            && !profiler.has_profile(Kind::Edge, Role::Use, module, changed)
    );
    assert!(profiler.has_profile(Kind::Entry, Role::Generate, module, changed));
    assert!(matches!(
        profiler.saved_method(module, changed),
        Err(NoProfile::ChecksumDiffers { .. })
    ));
    assert_eq!(profiler.saved_method(module, added), Err(NoProfile::NotFound));

    guest.call("pick", &[8]).unwrap();
    let (saved, fresh) = (profiler.saved_method(module, pick).unwrap(), guest.exact_profile());
    assert_eq!(
        (saved.edges(), saved.call_sites(), saved.entries()),
        (method(&fresh, "pick").edges(), method(&fresh, "pick").call_sites(), None)
    );
    let site = &saved.call_sites().unwrap()[0];
    assert_eq!(
        (site.top_target().unwrap().function, site.probability(b), site.count()),
        (a, Some(0.25), 8)
    );
    assert_eq!(saved.edges().unwrap().branches().next().unwrap().probability(), Some(0.875));
}

#[test]
fn unnamed_functions_are_not_matched_across_builds() {
    let old = Guest::new("(module (func))", &Options::new()).exact_profile();
    let guest = Guest::new("(module (func) (func))", &Options::new());
    guest.profiler.use_saved(&old, Kinds::ON_FLOW_GRAPH).unwrap();
    assert_eq!(
        guest.profiler.saved_method(ModuleIndex(0), FunctionIndex(0)),
        Err(NoProfile::NotFound)
    );
}

#[test]
fn merging_in_any_order_equals_one_long_run() {
    let folder = Folder::new();
    for (file, n, placement) in
        [("a", 4, Placement::Tree), ("b", 7, Placement::Direct), ("c", 10, Placement::Tree)]
    {
        profile_of(n, &Options::new().placement(placement))
            .save(folder.path(&format!("{file}.tally")))
            .unwrap();
    }
    folder.ok(&["merge", "a.tally", "b.tally", "--weighted", "2,c.tally", "-o", "sum1"]);
    folder.ok(&["merge", "c.tally", "b.tally", "c.tally", "a.tally", "-o", "sum2"]);
    assert_eq!(folder.read("sum1"), folder.read("sum2"));

    let mut guest = Guest::new(OLD, &Options::new());
    for n in [4, 7, 10, 10] {
        guest.call("pick", &[n]).unwrap();
        _ = guest.call("divide", &[n % 2]);
    }
    assert_eq!(Profile::load(folder.path("sum1")).unwrap(), guest.exact_profile());
    for _ in 0..2 {
        folder.ok(&["merge", "a.tally", ".", "-o", "all.tally"]);
        assert_eq!(function(&folder.json("all.tally"), "pick")["entries"], 3);
    }
}

#[test]
fn merged_counts_saturate() {
    let mut profile = profile_of(4, &Options::new());
    profile.scale(NonZeroU64::MAX);
    profile.merge(&profile.clone()).unwrap();
    assert!(!profile.is_exact());
    assert_eq!(
        [profile.entries(), profile.instructions(), method(&profile, "divide").instructions()],
        [Some(u64::MAX); 3]
    );
}

#[test]
fn profiles_of_other_modules_or_kinds_are_not_merged() {
    let folder = Folder::with("all.tally", profile_of(4, &Options::new()).to_bytes());
    folder.write("entries.tally", profile_of(4, &Options::new().kinds(Kind::Entry)).to_bytes());
    folder.write("other.tally", Guest::new("(module)", &Options::new()).exact_profile().to_bytes());
    folder.refused(
        &["merge", "all.tally", "entries.tally", "-o", "sum"],
        &["entries.tally", "counts entry"],
    );
    folder.refused(
        &["merge", "all.tally", "other.tally", "-o", "sum"],
        &["other.tally", "another module"],
    );
}

/// Instruments a module, and returns it with a dump of one call to `divide` that traps.
pub fn dump_with_a_trap() -> (Vec<u8>, serde_json::Value) {
    let options = Options::new().exports(wasm_tally_instrument::Exports::Objects);
    let wasm = instrument(OLD.as_bytes(), &options).unwrap().into_wasm();
    let mut store = wasmtime::Store::new(crate::support::engine(), ());
    let module = wasmtime::Module::new(store.engine(), &wasm).unwrap();
    let instance = wasmtime::Instance::new(&mut store, &module, &[]).unwrap();
    instance.get_typed_func::<i32, ()>(&mut store, "pick").unwrap().call(&mut store, 8).unwrap();
    let error = instance
        .get_typed_func::<i32, ()>(&mut store, "divide")
        .unwrap()
        .call(&mut store, 0)
        .unwrap_err();
    let frame = &error.downcast_ref::<wasmtime::WasmBacktrace>().unwrap().frames()[0];

    let id = instance.get_global(&mut store, "wasm-tally:id").unwrap().get(&mut store).unwrap_i64();
    let bytes = instance.get_memory(&mut store, "wasm-tally:memory").unwrap().data(&store);
    let cells: Vec<_> = bytes
        .as_chunks()
        .0
        .iter()
        .map(|&cell| u64::from_le_bytes(cell))
        .enumerate()
        .filter(|&(_, value)| value != 0)
        .collect();
    let traps = json!([{"cause": "other", "frames": [{"function": frame.func_index(), "offset": frame.module_offset()}]}]);
    (
        wasm,
        json!({"format": "wasm-tally dump", "version": 1, "instances": [{"id": format!("{id:x}"), "cells": cells, "traps": traps}]}),
    )
}

#[test]
fn a_dump_is_exact_only_if_it_lists_its_traps() {
    let (wasm, mut dump) = dump_with_a_trap();
    let folder = Folder::with("m.wasm", &wasm);
    folder.write("listed.json", dump.to_string());
    folder.ok(&["collect", "m.wasm", "listed.json", "-o", "p.tally"]);
    assert_eq!(Profile::load(folder.path("p.tally")).unwrap(), profile_of(8, &Options::new()));
    assert_eq!(Plan::from_instrumented(wasm).unwrap().kinds(), Kinds::ON_FLOW_GRAPH);

    dump["instances"][0]["traps"][0]["frames"] = json!([]);
    folder.write("unplaced.json", dump.to_string());
    assert!(
        folder
            .ok(&["collect", "m.wasm", "unplaced.json", "-o", "p.tally"])
            .stderr
            .contains("not exact")
    );

    dump["instances"][0]["traps"].take();
    folder.write("unknown.json", dump.to_string());
    assert!(
        folder
            .ok(&["collect", "m.wasm", "listed.json", "unknown.json", "-o", "p.tally"])
            .stderr
            .contains("not exact")
    );
    let report = folder.json("p.tally");
    assert_eq!(
        (&report["exact"], &function(&report, "pick")["entries"]),
        (&false.into(), &2.into())
    );
}

#[test]
fn dumps_that_cannot_be_used() {
    let (wasm, dump) = dump_with_a_trap();
    let (folder, text) = (Folder::with("m.wasm", wasm), dump.to_string());
    folder.write("m.wat", OLD);
    folder.ok(&["instrument", "m.wat", "-o", "entries.wasm", "--counters", "entry"]);
    for (module, contents, words) in [
        ("entries.wasm", text.as_str(), ["d.json", "another module"]),
        ("m.wat", &text, ["m.wat", "not instrumented"]),
        ("m.wasm", &text[..text.len() - 5], ["d.json", "not a readable dump"]),
        ("m.wasm", &text.replace(r#""version":1"#, r#""version":2"#), ["d.json", "upgrade"]),
        (
            "m.wasm",
            &text.replace(r#""cells":["#, r#""cells":[[4000000000,1],"#),
            ["d.json", "past"],
        ),
    ] {
        folder.write("d.json", contents);
        folder.refused(&["collect", module, "d.json", "-o", "p.tally"], &words);
    }
}
