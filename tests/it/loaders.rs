//! An instrumented module loads where its original does.

use crate::support::{Folder, Guest, engine, function, targets};
use wasm_tally_instrument::{Exports, Options, Storage, instrument};
use wasmtime::{Linker, Module, Store};

const COMMAND: &str = r#"(module (memory (export "memory") 1) (table (export "table") funcref (elem $leaf))
    (func $leaf) (func $begin) (start $begin)
    (func $main (export "_start") (call_indirect (i32.const 0)))
    (func $through (export "through") (param i32) (call_indirect (local.get 0)))
    (func $spin (export "spin") (call $leaf) (loop (br 0))))"#;

#[test]
fn wasmtimes_linker_takes_a_command() {
    let folder = Folder::with("m.wat", COMMAND);
    for storage in ["memory", "globals"] {
        folder.ok(&["instrument", "m.wat", "-o", "m.wasm", "--storage", storage]);
        let module = Module::new(engine(), folder.read("m.wasm")).unwrap();
        // Envoy takes the last exported memory for the guest's.
        assert_eq!(module.exports().filter(|export| export.ty().memory().is_some()).count(), 1);
        let (mut linker, mut store) = (Linker::new(engine()), Store::new(engine(), ()));
        linker.module(&mut store, "m", &module).unwrap();
        linker.get_default(&mut store, "m").unwrap().call(&mut store, &[], &mut []).unwrap();
    }
}

#[test]
fn counts_are_the_same_through_either_exports() {
    for storage in [Storage::Memory, Storage::Globals] {
        let [objects, functions] = [Exports::Objects, Exports::Functions].map(|exports| {
            let options = Options::new().storage(storage).exports(exports);
            let mut guest =
                Guest::new(instrument(COMMAND.as_bytes(), &options).unwrap().wasm(), &options);
            guest.call("through", &[1]).unwrap_err();
            guest.call("_start", &[]).unwrap();
            guest.exact_profile()
        });
        assert_eq!(targets(&functions, "main"), "leaf=1");
        assert_eq!(objects, functions);
    }
}

#[test]
#[ignore = "depends on timing"]
fn a_timeout_keeps_the_counts_of_a_module_that_exports_only_functions() {
    // With this many functions, the export's index takes two bytes.
    let folder = Folder::with(
        "m.wat",
        COMMAND.replace("(func $leaf)", &("(func)".repeat(200) + "(func $leaf)")),
    );
    folder.ok(&["instrument", "m.wat", "-o", "m.wasm"]);
    assert_eq!(folder.run(&["run", "--timeout=1s", "--invoke", "spin", "m.wasm"]).code, Some(124));
    assert_eq!(function(&folder.json("m.tally"), "leaf")["entries"], 1);
}

#[test]
fn instrument_names_the_flags_that_other_hosts_need() {
    let folder = Folder::with("m.wat", COMMAND);
    let hints = |flags: &[&str]| {
        folder.ok(&[&["instrument", "m.wat", "-o", "m.wasm"], flags].concat()).stderr
    };
    assert!(hints(&[]).contains("--storage globals"));
    assert_eq!(hints(&["--storage", "globals"]), "");
    assert_eq!(hints(&["-q"]), "");
}
