//! Go: its names and lines, its calls and loops, and its own stack.

use crate::support::{Folder, function, table, under};
use std::collections::BTreeSet;
use wasm_tally_bench::Program;
use wasm_tally_module::{DebugFiles, DebugInfo, Offset};

const STRIPPED: &str = "-ldflags=-s -w";

fn built(flags: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.build_go("resuming", flags);
    folder
}

#[test]
#[ignore = "needs Go"]
fn names_and_lines_are_those_that_the_runtime_reports() {
    for flags in [&[][..], &[STRIPPED, "-trimpath"]] {
        let folder = built(flags);
        let printed = folder.ok(&["run", "resuming.wasm"]).stdout;
        let (report, files) =
            (folder.json("resuming.tally"), DebugFiles::new(folder.read("resuming.wasm")));
        let (debug, callee) =
            (DebugInfo::new(&files).unwrap(), &function(&report, "main.where")["index"]);
        let calls = report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|each| each["calls"].as_array().unwrap());
        let places = calls.filter(|call| call["callee"] == *callee).map(|call| {
            let frame =
                debug.find_frames(Offset(call["offset"].as_u64().unwrap() as u32)).swap_remove(0);
            format!("{} {} {}", frame.function.unwrap(), frame.file, frame.line)
        });
        assert_eq!(places.collect::<BTreeSet<_>>(), printed.lines().map(str::to_owned).collect());
        assert!(
            printed.contains("main.(*counter).add ") && printed.contains("main.inlinedCaller "),
            "{printed}"
        );

        let listing = folder.ok(&["annotate", "resuming.tally", "feed"]).stdout;
        assert!(
            listing.contains("1 call, ")
                && listing
                    .lines()
                    .any(|line| line.trim().starts_with("40 ") && line.contains("out <- n")),
            "{listing}"
        );
        let lcov = folder.ok(&["report", "resuming.tally", "--format", "lcov"]).stdout;
        crate::support::assert_consistent(&lcov);
        assert_eq!(lcov.matches("SF:").count(), 1, "{lcov}");
        for record in ["FNDA:1,main.feed", "FNDA:701,main.descend", "FNDA:1,main.inlinedCaller"] {
            assert!(lcov.lines().any(|line| line == record), "no {record} in {lcov}");
        }
    }
}

#[test]
#[ignore = "needs Go"]
fn calls_and_loops_are_those_of_the_source() {
    let folder = built(&[STRIPPED]);
    folder.ok(&["run", "resuming.wasm"]);
    assert_calls_and_loops(&folder);

    let flags = ["--profile", "resuming.tally", "--no-inline", "-o", "fast.wasm"];
    let said = folder.ok(&[&["optimize", "resuming.wasm"], &flags[..]].concat()).stderr;
    assert!(said.contains("jumps threaded") && !said.contains("guarded: 0"), "{said}");
    folder.ok(&["run", "-o", "resuming.tally", "fast.wasm"]);
    assert_calls_and_loops(&folder);
}

fn assert_calls_and_loops(folder: &Folder) {
    let report = folder.json("resuming.tally");
    for (name, calls) in [
        ("main", 1),
        ("feed", 1),
        ("(*counter).add", 41),
        ("descend", 701),
        ("litter", 1),
        ("manage", 1),
    ] {
        let [entries, resumptions] = ["entries", "resumptions"]
            .map(|key| function(&report, &format!("main.{name}"))[key].as_u64().unwrap());
        assert_eq!(entries - resumptions, calls, "{name}");
    }
    assert!(function(&report, "main.feed")["entries"].as_u64() > Some(10));

    let text = folder.ok(&["report", "resuming.tally", "--filter", "main.", "--top", "50"]).stdout;
    let loops = table(&text, "Loops");
    let loops: Vec<_> = loops
        .iter()
        .filter(|row| row.contains(" main."))
        .map(|row| row.split(" @").next().unwrap())
        .collect();
    assert_eq!(loops.len(), 3, "{text}");
    assert!(
        loops[0].starts_with("1,500,001 1 ")
            && loops[1..].iter().all(|row| row.starts_with("41 1 ")),
        "{text}"
    );
}

#[test]
#[ignore = "needs Go"]
fn stacks_follow_the_goroutine() {
    let folder = built(&[]);
    for counters in ["--counters=none", "--paths"] {
        folder.ok(&["run", counters, "resuming.wasm"]);
        let time = folder.stacks("resuming.tally", "time", &[]);
        let [called, all] =
            ["main.main;main.manage;main.litter", "main.litter"].map(|frames| under(&time, frames));
        assert!(all > 50 && called * 100 >= all * 98, "{called} of {all}");
    }
    let report = folder.json("resuming.tally");
    assert_eq!(report["caveats"], serde_json::json!([]));
    let instructions = folder.stacks("resuming.tally", "instructions", &[]);
    for frames in ["main.main;main.manage;main.litter", "main.main;main.descend"] {
        assert_eq!(
            under(&instructions, frames),
            under(&instructions, frames.rsplit(';').next().unwrap())
        );
    }
    let calls = folder.stacks("resuming.tally", "calls", &[]);
    assert_eq!(
        calls
            .iter()
            .filter(|(stack, _)| stack.ends_with(";main.feed"))
            .map(|each| *each.1)
            .collect::<Vec<_>>(),
        [1]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn a_stripped_program_has_all_its_names() {
    let module = Program::fetch("esbuild").unwrap().module;
    let files = DebugFiles::new(std::fs::read(&module).unwrap());
    let symbols: Vec<_> = DebugInfo::new(&files).unwrap().symbols().map(|(_, name)| name).collect();
    let bodies = wasm_tally_module::Binary::parse(files.wasm()).unwrap().modules[0].bodies.len();
    assert_eq!(symbols.len(), bodies);
    assert!(
        symbols
            .iter()
            .any(|name| name == "github.com/evanw/esbuild/internal/js_lexer.(*Lexer).Next")
    );
}
