use crate::support::{Folder, Output};
use serde_json::Value;

const TAKE: &str =
    "(global.get $top) (global.set $top (i32.add (global.get $top) (i32.const 256)))";

fn run(functions: &str, flags: &[&str]) -> (Folder, Value) {
    let wat = format!(
        r#"(module (type $one (func (param i32) (result i32))) (table 1 funcref) (memory (export "memory") 1)
            (global $top (mut i32) (i32.const 16)) {functions})"#
    );
    let folder = Folder::with("m.wat", wat);
    folder.ok(&[&["run", "--allocations"], flags, &["m.wat"]].concat());
    let report = folder.json("m.tally");
    (folder, report)
}

fn totals(report: &Value) -> [Option<u64>; 3] {
    ["count", "bytes", "live"].map(|field| report["totals"]["allocations"][field].as_u64())
}

#[test]
fn operator_new_is_charged_to_its_caller_and_a_sized_delete_frees() {
    let (folder, report) = run(
        &format!(
            r#"(func $mi_malloc (param i32) (result i32) {TAKE}) (func $mi_free (param i32)) (func $mi_free_size (param i32 i32))
            (func $impl (@name "operator_new_impl(unsigned long)") (param i32) (result i32) (call $mi_malloc (local.get 0)))
            (func $new (@name "operator new(unsigned long)") (param i32) (result i32) (call $impl (local.get 0)))
            (func $place (@name "operator new(unsigned long, unsigned char*)") (param i32 i32) (result i32) (local.get 1))
            (func $leaks (drop (call $place (i32.const 9) (call $new (i32.const 100)))))
            (func $frees (call $mi_free_size (call $new (i32.const 4)) (i32.const 4)))
            (func (export "_start") (call $leaks) (call $frees))"#
        ),
        &[],
    );
    assert_eq!((totals(&report), &report["exact"]), ([2, 104, 100].map(Some), &true.into()));
    let stacks = Vec::from_iter(folder.stacks("m.tally", "allocated", &[]));
    assert_eq!(stacks, [("_start;frees".to_owned(), 4), ("_start;leaks".to_owned(), 100)]);
}

#[test]
fn the_numbered_exports_of_wasm_bindgen_are_told_from_those_for_closures() {
    let (_, report) = run(
        &format!(
            r#"(elem (i32.const 0) func 2)
            (func (export "__wbindgen_export") (param i32 i32) (result i32) {TAKE})
            (func (export "__wbindgen_export_2") (param i32 i32) (result i32) (call_indirect (type $one) (local.get 0) (i32.const 0)))
            (func (type $one) (local.get 0))
            (func (export "_start") (drop (call 0 (i32.const 30) (i32.const 1))) (drop (call 1 (i32.const 7) (i32.const 1))))"#
        ),
        &[],
    );
    assert_eq!(totals(&report), [Some(1), Some(30), None]);
}

#[test]
fn a_call_of_an_allocators_insides_is_a_sign_of_missed_allocations() {
    let program = |start: &str| {
        format!(
            r#"(func $more (drop (memory.grow (i32.const 0)))) (func $carve (param i32) (result i32) (call $more) {TAKE})
            (func $malloc (param i32) (result i32) (call $carve (local.get 0))) (func $free (param i32))
            (func (export "_start") (call $more) (drop (call $malloc (i32.const 5))) {start})"#
        )
    };
    assert_eq!(run(&program(""), &[]).1["exact"], true);
    let bypassing = program(&"(drop (call $carve (i32.const 10)))".repeat(2));
    let report = run(&bypassing, &[]).1;
    assert!(
        report["caveats"][0]["reason"].as_str().unwrap().starts_with("`carve` gets memory"),
        "{report}"
    );
    let report = run(&bypassing, &["--allocator=malloc=carve", "--allocator=free=free"]).1;
    assert_eq!(totals(&report), [3, 25, 25].map(Some));
}

#[test]
#[ignore = "needs a Rust toolchain with the wasm32-unknown-unknown target"]
fn rusts_global_allocator_is_watched_unless_it_was_inlined() {
    let folder = Folder::new();
    let report = |flags: &[&str], allocator: &str| {
        folder.build_rust(
            "own_allocator",
            &[&["-O", "--crate-type=cdylib", "--edition=2024"], flags].concat(),
        );
        folder.ok(&["run", allocator, "--invoke", "go", "own_allocator.wasm"]);
        folder.json("own_allocator.tally")
    };
    for flag in ["--allocations", "--allocator=malloc=own_allocator::Bump::alloc"] {
        let report = report(&[], flag);
        assert_eq!((totals(&report), &report["exact"]), ([1, 100, 100].map(Some), &true.into()));
    }
    let caveats = report(&["--cfg=inlined"], "--allocations")["caveats"].to_string();
    assert!(caveats.contains("#[inline(never)]"), "{caveats}");
}

#[test]
#[ignore = "needs Go"]
fn gos_allocators_for_each_size_are_watched() {
    let folder = Folder::new();
    folder.copy_program("small_objects.go");
    let mut go = folder.program("go", &["build", "-o", "m.wasm", "small_objects.go"]);
    go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("GOEXPERIMENT", "sizespecializedmalloc")]);
    Output::of(&mut go).succeeded();
    let text = folder.ok(&["run", "--allocations", "m.wasm"]).stderr;
    assert!(
        text.contains("(exact)") && text.contains("runtime.mallocgcSmallScanNoHeaderSC*"),
        "{text}"
    );
    assert_eq!(
        crate::support::under(&folder.stacks("m.tally", "allocated", &[]), "main.build"),
        160_000
    );
}

#[test]
fn an_allocator_that_is_inlined_in_some_callers_is_known_by_its_static_data() {
    let bump = "(i32.store offset=2000 (i32.const 0) (i32.const 8))";
    let program = |caller: &str| {
        format!(
            r#"(func $alloc (@name "<app::Pool as core::alloc::global::GlobalAlloc>::alloc") (param i32 i32) (result i32) {bump} {TAKE})
            (func $dealloc (@name "<app::Pool as core::alloc::global::GlobalAlloc>::dealloc") (param i32))
            (func (export "_start") (call $dealloc (call $alloc (i32.const 1) (i32.const 40))) {caller})"#
        )
    };
    let report = run(
        &program("(drop (i32.load offset=2000 (i32.const 0)))"),
        &["--allocator=malloc=app::Pool::alloc"],
    )
    .1;
    assert_eq!((totals(&report), &report["exact"]), ([1, 40, 0].map(Some), &true.into()));
    assert!(run(&program(bump), &[]).1["caveats"].to_string().contains("#[inline(never)]"));
}

#[test]
fn asking_for_the_top_of_the_heap_is_no_allocation() {
    let program = |pages: u32| {
        format!(
            r#"(func $sbrk (param i32) (drop (memory.grow (local.get 0)))) (func $free (param i32))
            (func $malloc (param i32) (result i32) (call $sbrk (i32.const 1)) {TAKE})
            (func (export "_start") (drop (call $malloc (i32.const 5))) {})"#,
            format!("(call $sbrk (i32.const {pages}))").repeat(2)
        )
    };
    assert_eq!([0, 1].map(|pages| run(&program(pages), &[]).1["exact"].clone()), [true, false]);
}

#[test]
fn a_stripped_module_that_exports_no_realloc_may_hide_one() {
    let functions = format!(
        r#"(func (export "malloc") (param i32) (result i32) {TAKE}) (func (export "free") (param i32)) {}
        (func (export "_start") (drop (call 0 (i32.const 5))))"#,
        "(func)".repeat(4)
    );
    assert!(run(&functions, &[]).1["caveats"].to_string().contains("resizes in place"));
}
