//! Functions and modules at the engines' limits, and of unusual shapes.

use crate::support::{Folder, Guest, assert_valid, method, targets};
use wasm_encoder::{
    BlockType, CodeSection, ExportKind, ExportSection, Function, FunctionSection, InstructionSink,
    TypeSection, ValType,
};
use wasm_tally_instrument::{Error, Kind, Options, Placement, Storage, instrument};

/// Builds `count` functions that take an `i32`, and exports the first as `f`.
fn module(count: u32, write_body: impl Fn(&mut InstructionSink<'_>)) -> Vec<u8> {
    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    types.ty().function([ValType::I32], []);
    let mut body = Function::new([]);
    write_body(&mut body.instructions());
    body.instructions().end();
    for _ in 0..count {
        functions.function(0);
        code.function(&body);
    }
    let mut module = wasm_encoder::Module::new();
    module
        .section(&types)
        .section(&functions)
        .section(ExportSection::new().export("f", ExportKind::Func, 0))
        .section(&code);
    module.finish()
}

#[test]
fn a_function_with_50_000_locals_is_counted_exactly() {
    let wat = format!(
        r#"(module (table funcref (elem $callee)) (func $callee)
             (func $full (export "full") (param i32) (local {})
               (block (block (br_table 0 1 (local.get 0))) (call_indirect (i32.const 0)))))"#,
        "i32 ".repeat(49_999)
    );
    let mut guest = Guest::new(wat, &Options::new().placement(Placement::Direct));
    [0, 0, 1].into_iter().for_each(|case| _ = guest.call("full", &[case]).unwrap());
    let profile = guest.exact_profile();
    assert_eq!(
        (method(&profile, "full").instructions(), targets(&profile, "full").as_str()),
        (Some(10), "callee=2")
    );
}

#[test]
fn the_largest_body_is_left_alone_and_named() {
    const LARGEST_BODY: usize = 7_654_321;
    let folder =
        Folder::with("m.wasm", module(1, |code| (2..LARGEST_BODY).for_each(|_| _ = code.nop())));
    let warning = folder.ok(&["instrument", "m.wasm", "-o", "counted.wasm"]).stderr;
    assert!(warning.starts_with("warning: m.wasm: f has no counters"), "{warning}");
    assert_valid(&folder.read("counted.wasm"));

    folder.ok(&["run", "--invoke", "f", "counted.wasm", "0"]);
    let report = folder.json("counted.tally");
    assert_eq!(report["exact"], false);
    assert!(report["caveats"][0]["reason"].as_str().unwrap().starts_with("f has no counters"));
}

#[test]
fn a_module_with_100_memories_and_100_tables_is_counted_in_globals() {
    let wat = format!(
        r#"(module {} (table (export "t") funcref (elem $f)) {} (func $f (export "f") (param i32) (if (local.get 0) (then (call_indirect (param i32) (i32.const 0) (i32.const 0))))))"#,
        "(memory 0)".repeat(100),
        "(table 0 funcref)".repeat(99)
    );
    assert!(instrument(wat.as_bytes(), &Options::new()).unwrap().warnings()[0].contains("globals"));
    let mut guest = Guest::new(wat, &Options::new());
    guest.call("f", &[1]).unwrap();
    // There is no room for the table of hooks, so the host cannot confirm the callee.
    let profile = guest.profiler.snapshot(&mut guest.store).unwrap();
    assert_eq!((profile.entries(), profile.caveats()[0].kinds), (Some(2), Kind::Value.into()));
}

#[test]
fn huge_shapes_give_valid_modules() {
    let nested_blocks = module(1, |code| {
        (0..100_000).for_each(|_| _ = code.block(BlockType::Empty).local_get(0).br_if(0));
        (0..100_000).for_each(|_| _ = code.end());
    });
    let nested_loops = module(1, |code| {
        (0..100_000).for_each(|_| _ = code.loop_(BlockType::Empty));
        (0..100_000).for_each(|_| _ = code.local_get(0).br_if(0).end());
    });
    let switch = module(1, |code| {
        (0..60_000).for_each(|_| _ = code.block(BlockType::Empty));
        code.local_get(0).br_table(0..60_000, 60_000);
        (0..60_000).for_each(|_| _ = code.end());
    });
    for wasm in [nested_blocks, nested_loops, switch, module(600_000, |_| {})] {
        let instrumented = instrument(&wasm, &Options::new()).unwrap();
        assert_eq!(instrumented.warnings(), [""; 0]);
        assert_valid(instrumented.wasm());
    }
}

#[test]
fn what_cannot_fit_is_refused_with_a_way_out() {
    let branchy = module(1000, |code| (0..1000).for_each(|_| _ = code.local_get(0).br_if(0)));
    let error = instrument(&branchy, &Options::new().storage(Storage::Globals)).unwrap_err();
    assert!(
        matches!(error, Error::TooManyGlobals { .. })
            && error.to_string().contains("--storage memory"),
        "{error}"
    );

    let error = instrument(
        &module(1_000_000, |_| {}),
        &Options::new()
            .kinds(Kind::Entry)
            .storage(Storage::Memory)
            .thresholds(1.try_into().unwrap(), 1.try_into().unwrap()),
    );
    assert!(matches!(error, Err(Error::Limit(_))));
}
