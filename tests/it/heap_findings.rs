//! What the report says of the heap, and when it keeps quiet.

use crate::support::{Folder, Guest, HeapScript, table};
use serde_json::{Value, json};
use wasm_tally_runtime::{Kind, Options};

/// Runs a script, and returns the folder with `m.tally`.
fn run(flags: &[&str], write: impl FnOnce(&mut HeapScript)) -> Folder {
    let mut script = HeapScript::default();
    write(&mut script);
    let folder = Folder::with("m.wat", script.module());
    folder.ok(&[&["run", "-q", "--sample-rate=off", "--allocations"], flags, &["m.wat"]].concat());
    folder
}

fn finding(folder: &Folder, kind: &str) -> Option<Value> {
    folder.json("m.tally")["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|each| each["kind"] == kind)
        .cloned()
}

fn culprit(folder: &Folder, kind: &str) -> Option<String> {
    Some(finding(folder, kind)?["functions"][0].as_str()?.to_owned())
}

fn summary(folder: &Folder) -> String {
    folder.ok(&["report", "m.tally"]).stdout
}

/// `a` grows the memory, `b` allocates the most, and `c` holds the peak of 20 `unit`s.
fn peak_of(unit: u32) -> Folder {
    run(&[], |script| {
        script.set("a", 0, 19 * unit).set("a", 0, 0);
        (0..100).for_each(|_| _ = script.set("b", 0, unit).set("b", 0, 0));
        (0..20).for_each(|slot| _ = script.set("c", slot, unit));
        (0..20).rev().for_each(|slot| _ = script.set("c", slot, 0));
    })
}

#[test]
fn the_holder_of_the_peak_leads_the_report_and_can_be_gated() {
    let (large, small) = (peak_of(1_000_000), peak_of(1000));
    assert_eq!([&large, &small].map(|each| culprit(each, "peak")), [Some("c".to_owned()), None]);
    let text = summary(&large);
    assert_eq!(table(&text, "Peak"), ["20,000,000 100.0% 0 play > c"]);
    assert!(text.find("\nPeak (") < text.find("\nFunctions ("), "{text}");
    assert_eq!(table(&text, "Growth")[0], "18,939,904 1 play > a");
    assert_eq!(finding(&large, "large_memory"), None);

    large.write("old.tally", small.read("m.tally"));
    let gate = |old, new| large.run(&["diff", old, new, "--gate", "peak", "--fail-above", "5"]);
    assert_eq!(gate("m.tally", "old.tally").code, Some(0));
    assert!(
        gate("old.tally", "m.tally")
            .stderr
            .contains("bytes at the peak grew from 20000 to 20000000")
    );
}

#[test]
fn a_gate_on_the_peak_of_spans_takes_the_highest_and_no_mean() {
    let [few, many] = [10, 1000].map(|count| {
        run(&["--span", "outer"], |script| {
            (0..count)
                .for_each(|_| script.in_span(|script| _ = script.set("a", 0, 500).set("a", 0, 0)))
        })
    });
    few.write("many.tally", many.read("m.tally"));
    few.ok(&["diff", "many.tally", "m.tally", "--gate", "peak", "--fail-above", "0"]);
    assert!(
        few.ok(&["report", "m.tally", "--span", "outer"])
            .stdout
            .contains("one span added at most 500")
    );
}

#[test]
fn the_blocks_beside_the_holes_are_named_even_if_they_are_freed_later() {
    let folder = run(&[], |script| {
        (0..200).for_each(|slot| {
            _ = script.set("a", 999, 100_000).set("b", slot, 1000).set("c", 999, 0)
        });
        script.set("d", 999, 200_000).set("d", 999, 0);
        (0..200).for_each(|slot| _ = script.set("b", slot, 0));
    });
    assert_eq!(culprit(&folder, "large_memory").unwrap(), "b");
    let layout = &folder.json("m.tally")["heap"]["layout"];
    assert_eq!(
        [&layout["live"], &layout["holes"], &layout["overhead"]],
        [400_000, 200 * 100_016 - 8, 8]
    );
    assert_eq!(table(&summary(&folder), "Holes"), ["20,003,192 100.0% 0 play > b"]);
}

#[test]
fn only_live_bytes_that_keep_rising_are_a_leak() {
    let with = |keep: fn(&mut HeapScript, u32)| {
        run(&[], |script| {
            for round in 0..2000 {
                keep(script, round);
                script.set("a", 5000, 300).set("a", 5000, 0);
            }
        })
    };
    let rare = with(|script, round| _ = (round % 100 == 0).then(|| script.set("b", round, 400)));
    assert_eq!(culprit(&rare, "leak").unwrap(), "b");
    let at_start = with(|script, round| _ = (round < 300).then(|| script.set("b", round, 400)));
    let cache = with(|script, round| {
        _ = script.set("b", round % 200, 0).set("b", round % 200, 300 + round * 7 % 200)
    });
    let released = with(|script, round| match round {
        1999 => (0..1999).for_each(|slot| _ = script.set("b", slot, 0)),
        _ => _ = script.set("b", round, 400),
    });
    assert_eq!([at_start, cache, released].map(|each| finding(&each, "leak")), [None, None, None]);
}

#[test]
fn a_block_kept_by_each_span_is_a_leak_unless_it_is_freed_outside() {
    let with = |after: fn(&mut HeapScript, u32)| {
        run(&["--span", "outer"], |script| {
            (0..3000).for_each(|_| _ = script.set("a", 5000, 30).set("a", 5000, 0));
            for round in 0..20 {
                script.in_span(|script| _ = script.set("b", round, 48));
                after(script, round);
            }
        })
    };
    let text = finding(&with(|_, _| {}), "leak").unwrap()["text"].clone();
    assert_eq!(text, "The live bytes of b rose with each call of outer, by 48 B on average.");
    assert_eq!(finding(&with(|script, round| _ = script.set("c", round, 0)), "leak"), None);
}

#[test]
fn temporary_blocks_call_for_reuse_and_long_chains_for_reserving() {
    let temporary =
        run(&[], |script| (0..1500).for_each(|_| _ = script.set("a", 0, 64).set("a", 0, 0)));
    let overlapping = run(&[], |script| {
        (0..1500).for_each(|round| _ = script.set("a", round % 2, 0).set("a", round % 2, 64))
    });
    let resized = |steps: u32| {
        run(&[], |script| {
            for _ in 0..3000 / steps {
                (0..=steps).for_each(|step| _ = script.set("b", 0, 16 + step * 16));
                script.set("c", 1, 8).set("b", 0, 0).set("c", 1, 0).set("c", 2, 8);
            }
        })
    };
    let (long, short) = (resized(10), resized(1));
    assert_eq!(
        [&temporary, &overlapping, &long].map(|each| culprit(each, "reuse")),
        [Some("a".to_owned()), None, None]
    );
    assert_eq!(
        [&long, &temporary].map(|each| culprit(each, "reserve")),
        [Some("b".to_owned()), None]
    );
    assert_ne!(culprit(&short, "reserve").as_deref(), Some("b"));
    let sizes = json!({"name": "b", "sizes": [300, 900, 2100, 0, 0, 0, 0, 0, 0, 0], "reallocations": 3000, "chains": 300, "moved": 264_000});
    assert_eq!(long.json("m.tally")["heap"]["blocks"][0], sizes);
}

#[test]
fn a_memory_that_the_host_grew_is_not_charged_to_the_next_allocation() {
    let wat = r#"(module (memory (export "memory") 1) (func $malloc (param i32) (result i32) (local.get 0))
      (func $one (export "one") (param i32) (drop (call $malloc (local.get 0))))
      (func $more (export "more") (drop (memory.grow (i32.const 1))) (drop (memory.grow (i32.const 1))) (drop (memory.grow (i32.const 70000)))))"#;
    let options = Options::new().kinds(Kind::Allocations);
    let mut guest = Guest::new(wat, &options);
    guest.call("one", &[8]).unwrap();
    guest
        .instance
        .get_memory(&mut guest.store, "memory")
        .unwrap()
        .grow(&mut guest.store, 3)
        .unwrap();
    guest.call("one", &[16]).unwrap();
    guest.call("more", &[]).unwrap();
    let profile = guest.exact_profile();
    let growths = profile.heap().unwrap().history().unwrap().growths.iter();
    let growths =
        Vec::from_iter(growths.map(|each| (each.bytes >> 16, each.times, each.stack.is_some())));
    assert_eq!(growths, [(3, 1, false), (2, 2, true)]);
}

#[test]
fn a_programs_own_wrapper_is_named_with_the_function_behind_it() {
    let wat = r#"(module (global $top (mut i32) (i32.const 8))
      (func $malloc (param i32) (result i32) (global.get $top) (global.set $top (i32.add (global.get $top) (local.get 0))))
      (func $xmalloc (param i32) (drop (call $malloc (local.get 0))))
      (func $parse (call $xmalloc (i32.const 3000000)))
      (func $main (export "_start") (call $parse) (call $xmalloc (i32.const 1000000))))"#;
    let folder = Folder::with("m.wat", wat);
    folder.ok(&["run", "--allocations", "m.wat"]);
    let text = "xmalloc held 4.00 MB when the most was live. 75.0% of that is for parse.";
    assert_eq!(finding(&folder, "peak").unwrap()["text"], text);
}

#[test]
fn memory_that_the_program_takes_itself_is_neither_a_hole_nor_spare() {
    for later in ["", "(drop (call $malloc (i32.const 8)))"] {
        let wat = format!(
            r#"(module (memory 1) (func $malloc (param i32) (result i32) (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))
              (func $main (export "_start") (drop (call $malloc (i32.const 65536))) (drop (memory.grow (i32.const 500))) {later}))"#
        );
        let folder = Folder::with("m.wat", wat);
        folder.ok(&["run", "--allocations", "m.wat"]);
        let layout = &folder.json("m.tally")["heap"]["layout"];
        assert_eq!([&layout["taken"], &layout["holes"]], [500 << 16, 0]);
        assert!(
            finding(&folder, "large_memory").unwrap()["text"]
                .as_str()
                .unwrap()
                .contains("32.8 MB taken without an allocator")
        );
    }
}
