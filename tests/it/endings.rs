//! Traps, stack overflow, signals and timeouts.

use crate::support::{Folder, Guest, Output, function, method, targets};
use wasm_tally_instrument::{Kind, Kinds, Options, Placement, Storage};

#[test]
fn an_instance_that_is_called_again_after_traps_stays_exact() {
    let wat = r#"(module (memory 1) (table 1 externref) (type $box (struct (field i32)))
      (func $f (export "f") (param $which i32)
        (drop (i32.div_u (i32.const 1) (local.get $which)))
        (memory.fill (i32.const 65536) (i32.const 0) (i32.eq (local.get $which) (i32.const 1)))
        (drop (ref.is_null (table.get (i32.eq (local.get $which) (i32.const 2)))))
        (drop (i32.trunc_f32_u (f32.convert_i32_s (i32.sub (i32.const 0) (i32.eq (local.get $which) (i32.const 3))))))
        (if (i32.eq (local.get $which) (i32.const 4)) (then (drop (struct.get $box 0 (ref.null $box)))))
        (if (i32.eq (local.get $which) (i32.const 5)) (then (unreachable)))))"#;
    for placement in [Placement::Tree, Placement::Direct] {
        let mut guest = Guest::new(wat, &Options::new().placement(placement));
        let mut total = 0;
        for (which, instructions) in (0..).zip([3, 9, 13, 21, 27, 29, 29]) {
            assert_eq!(guest.call("f", &[which]).is_ok(), which == 6);
            total += instructions;
            let profile = guest.exact_profile();
            assert_eq!(
                (profile.entries(), profile.instructions()),
                (Some(which as u64 + 1), Some(total)),
                "{which}"
            );
        }
    }
}

#[test]
fn a_call_that_overflows_the_stack_enters_nothing() {
    let few = Kinds::from(Kind::Entry).with(Kind::Value);
    for options in
        [Options::new(), Options::new().storage(Storage::Globals), Options::new().kinds(few)]
    {
        for table_export in ["", r#"(export "table")"#] {
            // The two slots share a row, so the slow path runs at every depth.
            let wat = format!(
                r#"(module (table {table_export} 17 funcref) (elem (i32.const 0) $down) (elem (i32.const 16) $down)
                     (global $depth (export "depth") (mut i32) (i32.const 0))
                     (func $down
                       (global.set $depth (i32.add (global.get $depth) (i32.const 1)))
                       (call_indirect (i32.and (i32.shl (global.get $depth) (i32.const 4)) (i32.const 16))))
                     (func (export "run") (call $down)))"#
            );
            let mut guest = Guest::new(wat, &options);
            assert_eq!(
                guest.call("run", &[]).unwrap_err().downcast_ref(),
                Some(&wasmtime::Trap::StackOverflow)
            );
            let depth = guest
                .instance
                .get_global(&mut guest.store, "depth")
                .unwrap()
                .get(&mut guest.store)
                .unwrap_i32() as u64;
            let profile = guest.exact_profile();
            assert_eq!(method(&profile, "down").entries(), Some(depth));
            assert!(
                method(&profile, "down")
                    .instructions()
                    .is_none_or(|instructions| instructions == 10 * depth)
            );
            assert_eq!(targets(&profile, "down"), format!("down={} !=1", depth - 1));
        }
    }
}

#[test]
fn a_trap_shows_names_and_original_offsets() {
    let wasm = wat::parse_str(
        r#"(module
          (func $_ZN4math6divide17h0123456789abcdefE (param i32) (loop (br_if 0 (i32.div_u (i32.const 0) (local.get 0)))))
          (func $main (export "_start") (call 0 (i32.const 1)) (call 0 (i32.const 0))))"#,
    )
    .unwrap();
    const DIV_U: u8 = 0x6e;
    const CALL: u8 = 0x10;
    let division = wasm.windows(2).position(|pair| pair == [DIV_U, 0x0d]).unwrap();
    let call = wasm.windows(3).position(|triple| triple == [CALL, 0, 0x0b]).unwrap();

    let output = Folder::with("m.wasm", wasm).run(&["run", "-q", "m.wasm"]);
    let words: Vec<_> = output.stderr.split_whitespace().collect();
    let expected = format!(
        "error: m.wasm: wasm trap: integer divide by zero 0: {division:#x} math::divide 1: {call:#x} main"
    );
    assert_eq!((output.code, words.join(" ")), (Some(134), expected));
}

/// Writes a line, and then spins.
const SPINNER: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1) (data (i32.const 0) "\08\00\00\00\01\00\00\00\n")
  (func $tick)
  (func $spin (call $tick) (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 12))) (loop (call $tick) (br 0)))
  (start $spin))"#;

fn assert_inexact_profile(folder: &Folder, reason: &str) {
    let report = folder.json("m.tally");
    assert_eq!(report["exact"], false);
    assert!(report["caveats"].to_string().contains(reason), "{report}");
    assert!((1..1 << 40).contains(&function(&report, "tick")["entries"].as_u64().unwrap()));
}

#[test]
#[ignore = "depends on timing"]
fn a_timeout_leaves_an_inexact_profile() {
    let folder = Folder::with("m.wat", SPINNER);
    let output = folder.run(&["run", "--timeout", "1s", "m.wat"]);
    assert_eq!(output.code, Some(124));
    assert!(output.stderr.contains("NOT EXACT"));
    assert_inexact_profile(&folder, "timed out");
}

#[test]
fn a_timeout_covers_a_provider_that_never_finishes_starting() {
    let folder = Folder::with("provider.wat", SPINNER);
    folder.write("m.wat", r#"(module (func (export "_start")))"#);
    assert_eq!(
        folder.run(&["run", "--timeout", "100ms", "--preload", "p=provider.wat", "m.wat"]).code,
        Some(124)
    );
}

#[test]
#[cfg(unix)]
fn signals_leave_an_inexact_profile() {
    use std::io::Read;
    use std::process::Stdio;
    for (signal, code) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        let folder = Folder::with("m.wat", SPINNER);
        let mut child =
            folder.command(&["run", "-q", "m.wat"]).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        Output::of(&mut folder.program("sh", &["-c", &format!("kill -{signal} {}", child.id())]))
            .succeeded();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_inexact_profile(&folder, "signal");
    }
}

#[test]
#[cfg(unix)]
#[ignore = "depends on timing"]
fn a_hangup_is_ignored_under_nohup() {
    use std::io::Read;
    let folder = Folder::with("m.wat", SPINNER);
    let mut nohup = folder.program(
        "nohup",
        &[env!("CARGO_BIN_EXE_wasm-tally"), "run", "-q", "--timeout=2s", "m.wat"],
    );
    let mut child = nohup.stdout(std::process::Stdio::piped()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    folder.tool("sh", &["-c", &format!("kill -HUP {}", child.id())]);
    assert_eq!(child.wait().unwrap().code(), Some(124));
}

#[test]
fn a_guest_recurses_as_deep_with_probes_as_without() {
    // Small frames grow the most.
    let folder = Folder::with(
        "m.wat",
        r#"(module (memory 1) (table (export "table") funcref (elem $indirect)) (global $left (mut i32) (i32.const 0))
          (func $malloc (param i32) (result i32) (i32.const 8)) (func $free (param i32))
          (func $direct (export "direct") (param i32) (result i32)
            (if (result i32) (local.get 0)
              (then (i32.add (call $direct (i32.sub (local.get 0) (i32.const 1))) (i32.const 1))) (else (i32.const 0))))
          (func $indirect (export "indirect") (param i32) (result i32)
            (if (result i32) (local.get 0)
              (then (call_indirect (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))
              (else (call $malloc (i32.const 0))))))"#,
    );
    for function in ["direct", "indirect"] {
        let reaches = |flag: &str, depth: u32| {
            folder.run(&["run", "-q", flag, "--invoke", function, "m.wat", &depth.to_string()]).code
                == Some(0)
        };
        let depths: Vec<u32> = (1..100).map(|thousands| 1000 * thousands).collect();
        let overflowing =
            depths[depths.partition_point(|&depth| reaches("--counters=none", depth))];
        for flag in ["--placement=tree", "--placement=direct", "--paths", "--allocations"] {
            assert!(reaches(flag, overflowing), "{function}({overflowing}) with {flag}");
        }
    }
}
