//! The method-load map, in the library and as perf reads it.

use crate::support::{Folder, Output, engine, project_path};
use std::collections::HashMap;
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

/// perf 6.1 spends minutes in addr2line on the host's own DWARF and symbols, which no test reads.
fn folder_with_stripped_host() -> Folder {
    let folder = Folder::new();
    let strip = ["--strip-all", "-o", "wasm-tally", env!("CARGO_BIN_EXE_wasm-tally")];
    Output::of(&mut folder.program("strip", &strip)).succeeded();
    folder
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

/// Samples by the function's name.
type Histogram = HashMap<String, f64>;

fn total(histogram: &Histogram) -> f64 {
    histogram.values().sum()
}

/// Adds one run of `program`, as we sampled it and as perf did.
fn sample_both_ways(folder: &Folder, program: &str, ours: &mut Histogram, perfs: &mut Histogram) {
    record(folder, program, &["--perf-map", "--sample-rate=4001"]);
    for function in folder.json("p.tally")["functions"].as_array().unwrap() {
        *ours.entry(function["name"].as_str().unwrap().into()).or_default() +=
            function["samples"].as_f64().unwrap();
    }

    let script = perf(folder, &["script", "--comms", "guest", "-F", "ip,sym,dso"]);
    let in_wasm: Vec<_> = script
        .lines()
        .filter_map(|line| line.trim().strip_suffix(')')?.split_once(' ')?.1.rsplit_once(" ("))
        .filter(|(_, file)| file.starts_with("/tmp/perf-"))
        .collect();
    let (_, map) = in_wasm.first().expect("perf should have used the map");
    std::fs::remove_file(map).unwrap();
    for (name, _) in in_wasm {
        *perfs.entry(name.into()).or_default() += 1.0;
    }
}

#[test]
#[ignore = "needs perf and the corpus"]
fn the_top_ten_agree_with_perf_on_the_same_runs() {
    // Chance then moves the difference in a share of 30% by 0.4 points, a fifth of what is allowed.
    const SAMPLES: f64 = 25_000.0;
    // With one binary for all, later runs meet what the first left in the caches.
    let folder = folder_with_stripped_host();
    for program in ["sqlite", "resvg"] {
        let (mut ours, mut perfs) = (Histogram::new(), Histogram::new());
        while total(&perfs) < SAMPLES {
            sample_both_ways(&folder, program, &mut ours, &mut perfs);
        }
        let share = |of: &Histogram, name| 100.0 * of.get(name).unwrap_or(&0.0) / total(of);
        let mut names: Vec<_> = ours.keys().collect();
        names.sort_by(|a, b| ours[*b].total_cmp(&ours[*a]));
        for name in &names[..10] {
            let (our_share, perfs_share) = (share(&ours, *name), share(&perfs, *name));
            println!("{program}: {our_share:5.2} against perf's {perfs_share:5.2} for {name}");
            assert!((our_share - perfs_share).abs() <= 2.0);
        }
    }
}

#[test]
#[ignore = "needs perf and the corpus"]
fn perf_shows_c_source_lines_from_the_jitdump() {
    let folder = folder_with_stripped_host();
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
