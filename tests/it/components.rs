//! Components: nested modules, several instances, and every ending.

use crate::support::{Folder, function};

/// A WASI 0.2 command. A nested component holds `$worker`, and is instantiated twice.
pub fn command(start: &str, ending: &str) -> String {
    format!(
        r#"(component
  (import "wasi:cli/exit@0.2.0" (instance $exit (export "exit" (func (param "status" (result))))))
  (component $nested
    (core module $worker
      (func $work (export "work") (param $n i32) (result i32)
        (loop $next (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (i32.const 0)))
    (core instance $worker (instantiate $worker))
    (func (export "work") (param "n" u32) (result u32) (canon lift (core func $worker "work"))))
  (instance $first (instantiate $nested))
  (instance $second (instantiate $nested))
  (component $caller
    (import "first" (func $first (param "n" u32) (result u32)))
    (import "second" (func $second (param "n" u32) (result u32)))
    (import "exit" (func $exit (param "status" (result))))
    (core func $first (canon lower (func $first)))
    (core func $second (canon lower (func $second)))
    (core func $exit (canon lower (func $exit)))
    (core module $main
      (import "" "first" (func $first (param i32) (result i32)))
      (import "" "second" (func $second (param i32) (result i32)))
      (import "" "exit" (func $exit (param i32)))
      (table (export "table") funcref (elem $helper))
      (func $helper)
      (func $init {start})
      (start $init)
      (func $run (export "run") (result i32)
        (call_indirect (i32.const 0))
        (drop (call $first (i32.const 3)))
        (call $second (i32.const 4))
        {ending}))
    (core instance $main (instantiate $main
      (with "" (instance (export "first" (func $first)) (export "second" (func $second)) (export "exit" (func $exit))))))
    (func (export "run") (result (result)) (canon lift (core func $main "run"))))
  (instance $run (instantiate $caller
    (with "first" (func $first "work")) (with "second" (func $second "work")) (with "exit" (func $exit "exit"))))
  (export "wasi:cli/run@0.2.3" (instance $run))
  (export "work" (func $first "work")))"#
    )
}

#[test]
fn instances_add_up_however_the_command_ends() {
    let endings = [
        ("", 0, 6),
        ("(i32.eqz)", 1, 7),
        ("(call $exit (i32.const 1)) (i32.eqz)", 1, 8),
        ("(i32.div_u (i32.const 0)) (i32.eqz)", 134, 8),
    ];
    for (ending, code, instructions) in endings {
        let folder = Folder::with("c.wat", command("", ending));
        folder.ok(&["instrument", "c.wat", "-o", "c.wasm", "--storage", "globals"]);
        for file in ["c.wat", "c.wasm"] {
            assert_eq!(folder.run(&["run", file]).code, Some(code), "{ending}");
            let report = folder.json("c.tally");
            assert_eq!(report["exact"], true, "{ending}: {report}");
            let (work, run) = (function(&report, "work"), function(&report, "run"));
            assert_eq!([&work["module"], &work["entries"], &work["backedges"]], [0, 2, 5]);
            assert_eq!([&run["module"], &run["instructions"]], [1, instructions], "{ending}");
            assert_eq!(run["indirect_calls"][0]["targets"][0]["name"], "helper");
        }
    }
}

#[test]
fn a_trap_in_a_start_function_still_gives_a_profile() {
    let folder = Folder::with(
        "c.wat",
        command("(drop (i32.eqz (i32.div_u (i32.const 1) (i32.const 0))))", ""),
    );
    let output = folder.run(&["run", "c.wat"]);
    assert_eq!(output.code, Some(134));
    let report = folder.json("c.tally");
    assert_eq!(
        (&report["exact"], &function(&report, "init")["instructions"]),
        (&true.into(), &3.into())
    );
}

#[test]
fn offsets_count_from_the_start_of_the_component() {
    const BR_IF: u8 = 0x0d;
    let wasm = wat::parse_str(command("", "")).unwrap();
    let folder = Folder::with("c.wasm", &wasm);
    assert_eq!(folder.ok(&["run", "--invoke", "work(9)", "c.wasm"]).stdout, "0\n");
    let report = folder.json("c.tally");
    let branch = &function(&report, "work")["branches"][0];
    assert_eq!(
        (wasm[branch["offset"].as_u64().unwrap() as usize], &branch["taken"]),
        (BR_IF, &8.into())
    );
}

#[test]
fn an_async_export_is_invoked() {
    let wat = r#"(component
      (core func $return (canon task.return (result u32)))
      (core module $m (import "" "return" (func $return (param i32)))
        (func $double (export "double") (param i32) (result i32)
          (call $return (i32.shl (local.get 0) (i32.const 1))) (i32.const 0))
        (func (export "callback") (param i32 i32 i32) (result i32) unreachable))
      (core instance $i (instantiate $m (with "" (instance (export "return" (func $return))))))
      (func (export "double") async (param "n" u32) (result u32)
        (canon lift (core func $i "double") async (callback (core func $i "callback")))))"#;
    let folder = Folder::with("c.wat", wat);
    assert_eq!(folder.ok(&["run", "--paths", "--invoke", "double(21)", "c.wat"]).stdout, "42\n");
    let report = folder.json("c.tally");
    assert_eq!((&report["exact"], &report["totals"]["instructions"]), (&true.into(), &5.into()));
}
