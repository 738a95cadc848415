//! The samples: their results, their fuel, and solved against direct counts.

use crate::support::{Folder, fuel_engine, function, project_path};
use wasm_tally_profile::Profile;
use wasmtime::{Linker, Module, Store, Val};

/// Checks a sample, and returns its folder, which holds `tree.tally`.
fn check(sample: &str, export: &str, arg: Option<i32>, stdout: &str) -> Folder {
    let (folder, path, text) =
        (Folder::new(), project_path(sample), arg.map(|arg| arg.to_string()));
    let [solved, direct] = ["tree", "direct"].map(|placement| {
        let profile = format!("{placement}.tally");
        let command = [
            "run",
            "--sample-rate=0",
            "--placement",
            placement,
            "-o",
            &profile,
            "--invoke",
            export,
            &path,
        ];
        assert_eq!(
            folder.ok(&command.into_iter().chain(text.as_deref()).collect::<Vec<_>>()).stdout,
            stdout
        );
        Profile::load(folder.path(&profile)).unwrap()
    });
    assert!(solved.is_exact());
    assert_eq!(solved, direct);
    assert_eq!(
        solved.instructions().unwrap() + solved.entries().unwrap(),
        fuel(&path, export, arg)
    );
    folder
}

fn fuel(path: &str, export: &str, arg: Option<i32>) -> u64 {
    const FUEL: u64 = 1 << 40;
    let mut linker = Linker::new(fuel_engine());
    wasmtime_wasi::p1::add_to_linker_sync(&mut linker, |wasi| wasi).unwrap();
    let mut store = Store::new(fuel_engine(), wasmtime_wasi::WasiCtxBuilder::new().build_p1());
    store.set_fuel(FUEL).unwrap();
    let instance = linker
        .instantiate(
            &mut store,
            &Module::new(fuel_engine(), wat::parse_file(path).unwrap()).unwrap(),
        )
        .unwrap();
    store.set_fuel(FUEL).unwrap();
    let args: Vec<Val> = arg.map(Val::I32).into_iter().collect();
    instance
        .get_func(&mut store, export)
        .unwrap()
        .call(&mut store, &args, &mut args.clone())
        .unwrap();
    FUEL - store.get_fuel().unwrap()
}

#[test]
fn interpreter() {
    let stdout = "The longest Collatz chain below 10000 starts at 6171 and takes 261 steps.\n";
    let report = check("samples/interpreter.wasm", "_start", None, stdout).json("tree.tally");
    let site = &function(&report, "dispatch")["indirect_calls"][0];
    assert_eq!((&site["morphism"], &site["not_recorded"]), (&"megamorphic".into(), &0.into()));
    let targets = site["targets"].as_array().unwrap();
    assert_eq!(targets.len(), 11);
    for target in targets {
        assert_eq!(target["count"], function(&report, target["name"].as_str().unwrap())["entries"]);
    }
}

#[test]
fn fib() {
    let report = check("samples/fib.wat", "fib", Some(20), "6765\n").json("tree.tally");
    // Each call is a leaf or has two children, and the leaves add up to fib(21).
    assert_eq!(function(&report, "fib")["entries"], 2 * 10946 - 1);
}

#[test]
fn sieve() {
    let report = check("samples/sieve.wat", "primes", Some(10_000), "1229\n").json("tree.tally");
    assert_eq!(function(&report, "cross_off_multiples")["entries"], 1229);
}
