//! Small WASI commands whose header states their counts. See `docs/testing.md` for its lines.

use crate::support::{Folder, files_in, fuel_engine, function, project_path, required_folder};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;
use wasmtime::{Instance, Module, Store};

/// The sampler must not disturb any ending, however often it interrupts.
const RATE: &str = if wasm_tally_runtime::Sampler::IS_SUPPORTED { "10000" } else { "off" };

#[test]
fn own_cases_give_their_stated_counts() {
    check_folder(Path::new(&project_path("tests/cases")));
}

#[test]
#[ignore = "needs a folder of further cases"]
fn further_cases_give_their_stated_counts() {
    check_folder(&required_folder("WASM_TALLY_CASES"));
}

fn check_folder(cases: &Path) {
    let cases = files_in(cases, "wat");
    assert!(!cases.is_empty());
    for case in cases {
        let text = std::fs::read_to_string(&case).unwrap();
        let folder = Folder::with("case.wat", &text);
        folder.ok(&["instrument", "case.wat", "-o", "globals.wasm", "--storage", "globals"]);
        for way in [&["case.wat"][..], &["--placement", "direct", "case.wat"], &["globals.wasm"]] {
            println!("{} with {way:?}", case.display());
            let output =
                folder.run(&[&["run", "--sample-rate", RATE, "-o", "case.tally"], way].concat());
            let report = folder.json("case.tally");
            assert_eq!(report["exact"], true, "{}", report["caveats"]);
            let checked =
                text.lines().filter(|line| check_line(line, output.code, &report)).count();
            assert!(checked >= 2, "the header states too little");
            if output.code == Some(0) && !text.contains("(import") {
                assert_eq!(total(&report), fuel(&text));
            }
        }
    }
}

fn total(report: &Value) -> u64 {
    report["totals"]["instructions"].as_u64().unwrap()
        + report["totals"]["entries"].as_u64().unwrap()
}

fn fuel(text: &str) -> u64 {
    const FUEL: u64 = 1 << 40;
    let mut store = Store::new(fuel_engine(), ());
    store.set_fuel(FUEL).unwrap();
    let instance = Instance::new(
        &mut store,
        &Module::new(fuel_engine(), wat::parse_str(text).unwrap()).unwrap(),
        &[],
    )
    .unwrap();
    store.set_fuel(FUEL).unwrap();
    instance.get_typed_func::<(), ()>(&mut store, "_start").unwrap().call(&mut store, ()).unwrap();
    FUEL - store.get_fuel().unwrap()
}

/// Checks what a line states, and tells whether it states anything.
pub fn check_line(line: &str, code: Option<i32>, report: &Value) -> bool {
    let nth = |name, list: &str, position: &str| {
        &function(report, name)[list][position.parse::<usize>().unwrap()]
    };
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        [";;", "exit", expected] => assert_eq!(code, expected.parse().ok()),
        [";;", "total", expected] => assert_eq!(total(report).to_string(), expected),
        [";;", "function", name, ref fields @ ..] => check_fields(function(report, name), fields),
        [";;", "branch", name, position, ref fields @ ..] => {
            check_fields(nth(name, "branches", position), fields)
        }
        [";;", "loop", name, position, ref fields @ ..] => {
            check_fields(nth(name, "loops", position), fields)
        }
        [";;", "call", name, position, ref fields @ ..] => {
            check_fields(nth(name, "calls", position), fields)
        }
        [";;", "handler", name, position, ref fields @ ..] => {
            check_fields(nth(name, "handlers", position), fields)
        }
        [";;", "site", name, position, ref fields @ ..] => {
            check_fields(nth(name, "indirect_calls", position), fields)
        }
        [";;", "switch", name, position, ref fields @ ..] => {
            let arms = nth(name, "switches", position)["arms"].as_array().unwrap().iter();
            assert_eq!(
                arms.map(|arm| format!("{}={}", arm["label"], arm["count"])).collect::<Vec<_>>(),
                fields
            );
        }
        [";;", "targets", name, ref fields @ ..] => {
            let mut reached = BTreeMap::new();
            for target in function(report, name)["indirect_calls"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|site| site["targets"].as_array().unwrap())
            {
                *reached.entry(target["name"].as_str().unwrap()).or_default() +=
                    target["count"].as_u64().unwrap();
            }
            assert_eq!(reached, fields.iter().map(|field| split(field)).collect(), "{line}");
        }
        _ => return false,
    }
    true
}

fn check_fields(object: &Value, fields: &[&str]) {
    for (key, expected) in fields.iter().map(|field| split(field)) {
        assert_eq!(object[key], expected, "{key} of {object}");
    }
}

fn split(field: &str) -> (&str, u64) {
    let (key, count) = field.rsplit_once('=').unwrap();
    (key, count.parse().unwrap())
}
