//! The method-load map, in the library and as perf reads it.

use crate::support::{Folder, Output, engine, project_path};
use std::sync::mpsc;
use wasm_tally_runtime::{DebugFiles, DebugInfo, MethodEvent, Options, Profiler};
use wasmtime::{Linker, Store};

#[test]
fn an_address_leads_to_its_operator_and_its_inlined_frames() {
    const CALL_INDIRECT: u8 = 0x11;
    let files = DebugFiles::new(std::fs::read(project_path("samples/interpreter.wasm")).unwrap());
    let map = Profiler::new(engine(), files.wasm(), &Options::new())
        .unwrap()
        .method_map(Some(&DebugInfo::new(&files).unwrap()));
    for method in map.methods() {
        assert!(method.id != 0 && map.code(method).unwrap().len() == method.size);
        assert!(method.lines.windows(2).all(|pair| pair[0].code.end == pair[1].code.start));
        assert_eq!(
            (method.lines[0].code.start, method.lines.last().unwrap().code.end as usize),
            (0, method.size)
        );
    }
    let dispatch = map.methods().iter().find(|method| method.name == "dispatch").unwrap();
    assert_eq!(dispatch.source_file.as_deref(), Some("samples/interpreter.c"));
    let entries: Vec<_> = (dispatch.address..dispatch.address + dispatch.size)
        .map(|address| map.find(address).unwrap().1)
        .collect();
    let at_call = |is_probe| {
        entries.iter().any(|entry| {
            entry.is_probe == is_probe
                && entry
                    .offset
                    .is_some_and(|offset| files.wasm()[offset.as_usize()] == CALL_INDIRECT)
        })
    };
    assert!(at_call(true) && at_call(false));
    assert!(entries.iter().any(|entry| {
        entry
            .frames
            .iter()
            .map(|frame| frame.function.as_deref())
            .eq([Some("operand"), Some("dispatch")])
    }));
    assert_eq!(map.find(map.load_address() - 1), None);
}

#[test]
fn a_components_methods_have_their_module_and_its_offsets() {
    const BR_IF: u8 = 0x0d;
    let wasm = wat::parse_str(crate::components::command("", "")).unwrap();
    let folder = Folder::with("c.wasm", &wasm);
    folder.ok(&["run", "--method-map", "map.json", "c.wasm"]);
    let map: serde_json::Value = serde_json::from_slice(&folder.read("map.json")).unwrap();
    let method = |name: &str| {
        map["methods"].as_array().unwrap().iter().find(|method| method["name"] == name).unwrap()
    };
    assert_eq!([&method("work")["module"], &method("run")["module"]], [0, 1]);
    assert!(
        method("work")["lines"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|entry| entry["offset"].as_u64())
            .any(|offset| wasm[offset as usize] == BR_IF)
    );
}

#[test]
fn methods_are_unloaded_once_nothing_can_run_them() {
    let profiler = Profiler::new(engine(), b"(module (func $only))", &Options::new()).unwrap();
    let (sender, events) = mpsc::channel();
    profiler.on_method_event(None, move |event| match event {
        MethodEvent::Load(method) => sender.send(format!("load {}", method.name)).unwrap(),
        MethodEvent::Unload(method) => sender.send(format!("unload {}", method.name)).unwrap(),
        _ => {}
    });
    let mut store = Store::new(engine(), ());
    profiler.instantiate(&mut store, &Linker::new(engine())).unwrap();
    drop(profiler);
    assert_eq!(events.try_iter().collect::<Vec<_>>(), ["load only"]);
    drop(store);
    assert_eq!(events.try_iter().collect::<Vec<_>>(), ["unload only"]);
}

/// Runs a program of the corpus under `perf record`, with `flags`, and leaves `p.tally`.
fn record(folder: &Folder, program: &str, flags: &[&str]) {
    let script = wasm_tally_bench::corpus_folder().join("corpus.py");
    let build_ids = build_ids(folder);
    let perf = [
        "perf",
        "--buildid-dir",
        &build_ids,
        "record",
        "-q",
        "-k",
        "mono",
        "-e",
        "cpu-clock",
        "-F",
        "2999",
        "-o",
        "perf.data",
        "--",
    ];
    // perf 6.1 spends minutes in addr2line on the host's own DWARF and symbols, which no test reads.
    let strip = ["--strip-all", "-o", "wasm-tally", env!("CARGO_BIN_EXE_wasm-tally")];
    Output::of(&mut folder.program("strip", &strip)).succeeded();
    let run = ["./wasm-tally", "run", "-o", "p.tally"];
    let args =
        [&[script.to_str().unwrap(), "check", program, "--"], &perf[..], &run, flags].concat();
    Output::of(&mut folder.program("python3", &args)).succeeded();
}

/// perf copies each binary that it sees, by default into the home folder.
fn build_ids(folder: &Folder) -> String {
    folder.path("build-ids").display().to_string()
}

fn perf(folder: &Folder, args: &[&str]) -> String {
    let build_ids = build_ids(folder);
    let args = [&["120", "perf", "--buildid-dir", &build_ids], args].concat();
    Output::of(&mut folder.program("timeout", &args)).succeeded().stdout
}

#[test]
#[ignore = "needs perf and the corpus"]
fn the_top_ten_agree_with_perf_on_the_same_run() {
    for program in ["sqlite", "resvg"] {
        let folder = Folder::new();
        record(&folder, program, &["--perf-map", "--sample-rate=4001"]);
        let script = perf(&folder, &["script", "--comms", "guest", "-F", "ip,sym,dso"]);
        let in_wasm: Vec<&str> =
            script.lines().filter(|line| line.contains("/tmp/perf-")).collect();
        let report: serde_json::Value = serde_json::from_str(
            &folder.ok(&["report", "p.tally", "--format=json", "--sort=time"]).stdout,
        )
        .unwrap();
        let functions = report["functions"].as_array().unwrap();
        let samples_of = |name: Option<&str>| {
            functions
                .iter()
                .filter(|each| name.is_none_or(|name| each["name"] == name))
                .map(|each| each["samples"].as_f64().unwrap())
                .sum::<f64>()
        };

        let mut worst = 0.0_f64;
        for name in functions[..10].iter().map(|function| function["name"].as_str().unwrap()) {
            let theirs = in_wasm
                .iter()
                .filter(|line| line.contains(&format!(" {name} (/tmp/perf-")))
                .count() as f64
                / in_wasm.len() as f64;
            worst = worst.max(100.0 * (theirs - samples_of(Some(name)) / samples_of(None)).abs());
        }
        std::fs::remove_file(in_wasm[0].rsplit_once('(').unwrap().1.trim_end_matches(')')).unwrap();
        println!("{program}: at most {worst:.2} points apart");
        assert!(worst <= 2.0, "{program}: {worst}");
    }
}

#[test]
#[ignore = "needs perf and the corpus"]
fn perf_shows_c_source_lines_from_the_jitdump() {
    let folder = Folder::new();
    record(&folder, "sqlite", &["--jitdump", "--sample-rate=0"]);
    perf(&folder, &["inject", "--jit", "-i", "perf.data", "-o", "jit.data"]);
    let report = perf(
        &folder,
        &["report", "-i", "jit.data", "--stdio", "--comms", "guest", "--sort", "srcline"],
    );
    let top: Vec<_> = report
        .lines()
        .filter(|line| line.contains('%') && !line.starts_with('#'))
        .take(20)
        .collect();
    assert!(top.iter().filter(|line| line.contains("sqlite3.c:")).count() >= 10, "{top:#?}");
}
