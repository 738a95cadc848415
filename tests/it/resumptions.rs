//! Calls that Asyncify makes again, to rebuild a stack.

use crate::support::{Folder, function, table};

/// In the shape that Binaryen gives it. `wait` unwinds the stack, and `_start` rewinds it, three times in all.
pub(crate) const ASYNCIFIED: &str = r#"(module (memory 1)
  (global $state (mut i32) (i32.const 0)) (global $data (mut i32) (i32.const 0)) (global $waits (mut i32) (i32.const 0))
  (func $unwind (export "a") (param i32) (global.set $state (i32.const 1)) (global.set $data (local.get 0)) (drop (i32.load (global.get $data))))
  (func $rewind (export "b") (param i32) (global.set $state (i32.const 2)) (global.set $data (local.get 0)) (drop (i32.load (global.get $data))))
  (func $wait (if (global.get $state) (then (global.set $state (i32.const 0))) (else (call $unwind (i32.const 0)))))
  (func $step (call $wait) (br_if 0 (global.get $state)) (global.set $waits (i32.add (global.get $waits) (i32.const 1))))
  (func $job (loop (call $step) (br_if 1 (global.get $state)) (br_if 0 (i32.lt_u (global.get $waits) (i32.const 3)))))
  (func $_start (export "_start") (call $job) (loop (if (global.get $state) (then (call $rewind (i32.const 0)) (call $job) (br 1))))))"#;

#[test]
fn a_rewind_is_no_call() {
    let folder = Folder::with("m.wat", ASYNCIFIED);
    for (flags, storage) in
        [("--counters=entry", "memory"), ("--paths", "globals"), ("--paths", "memory")]
    {
        folder.ok(&["instrument", "m.wat", "-o", "m.wasm", flags, "--storage", storage]);
        folder.ok(&["run", "m.wasm"]);
        let report = folder.json("m.tally");
        let counts = ["job", "step"].map(|name| {
            ["entries", "resumptions"].map(|key| function(&report, name)[key].as_u64().unwrap())
        });
        assert_eq!((counts, &report["exact"]), ([[4, 3], [6, 3]], &true.into()));
    }
    let calls = folder.stacks("m.tally", "calls", &[]);
    assert_eq!([calls["_start;job"], calls["_start;job;step"]], [1, 3]);
    let text = folder.ok(&["report", "m.tally", "--filter", "step"]).stdout;
    assert!(table(&text, "Functions")[0].ends_with(" 3 3 0 step"), "{text}");
    assert!(table(&text, "Callers and callees")[1].ends_with(" 3 from job"), "{text}");

    folder.ok(&["merge", "--weighted", "2,m.tally", "m.tally", "-o", "sum.tally"]);
    assert_eq!(function(&folder.json("sum.tally"), "job")["resumptions"], 9);
}
