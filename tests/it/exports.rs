//! The formats of other tools, each read by its real consumer.

use crate::support::{Folder, Output, function, mapped_to, project_path};
use serde_json::Value;
use std::collections::HashMap;

/// Names that mean something in one format or another.
const AWKWARD: &str = r#"(module
    (func $a (@name "semi;colon 12") (drop (i32.const 1)))
    (func $b (@name "two\nlines \"quoted\" \\N <b>&lt;") (call $a) (call $a))
    (func $c (@name "(7)") (call $b))
    (func $fib (param i32) (if (local.get 0) (then (call $c) (call $fib (i32.sub (local.get 0) (i32.const 1))))))
    (func (export "_start") (call $fib (i32.const 5)) (call $b)))"#;

/// Profiles the sample, which has time and lines, and the awkward names, which have no lines and seldom a sample.
fn profiles() -> [(Folder, Value); 2] {
    [project_path("samples/interpreter.wasm"), "awkward.wat".to_owned()].map(|module| {
        let folder = Folder::with("awkward.wat", AWKWARD);
        folder.ok(&["run", "-o", "p.tally", &module]);
        let report = folder.json("p.tally");
        (folder, report)
    })
}

fn export(folder: &Folder, format: &str, flags: &[&str]) -> Vec<u8> {
    folder.ok(&[&["report", "p.tally", "--format", format, "-o", "out"], flags].concat());
    folder.read("out")
}

fn consume(folder: &Folder, program: &str, args: &[&str]) -> Output {
    Output::of(&mut folder.program(program, args)).succeeded()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap()
}

fn own_instructions(report: &Value) -> Vec<u64> {
    report["functions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| count(&each["instructions"]))
        .collect()
}

/// Returns the number that begins each line which has one, the largest first.
fn leading_numbers<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<u64> {
    let first_words = lines.filter_map(|line| line.split_whitespace().next());
    first_words.filter_map(|word| word.replace(',', "").parse().ok()).filter(|&n| n > 0).collect()
}

#[test]
fn inferno_draws_folded_stacks_with_our_totals() {
    for (folder, report) in profiles() {
        let folded = export(&folder, "folded", &["--metric", "instructions", "--no-inlined"]);
        let mut options = inferno::flamegraph::Options::default();
        options.min_width = 0.0;
        let mut svg = Vec::new();
        inferno::flamegraph::from_reader(&mut options, &folded[..], &mut svg).unwrap();
        let svg = String::from_utf8(svg).unwrap();
        assert!(svg.contains(&format!("total_samples=\"{}\"", report["totals"]["instructions"])));
        assert!(svg.contains("estimated"));

        let mut by_function = HashMap::<_, u64>::new();
        for (stack, amount) in
            std::str::from_utf8(&folded).unwrap().lines().map(|line| line.rsplit_once(' ').unwrap())
        {
            *by_function.entry(stack.rsplit(';').next()).or_default() +=
                amount.parse::<u64>().unwrap();
        }
        let mut sums: Vec<_> = by_function.into_values().collect();
        sums.sort_by(|a, b| b.cmp(a));
        assert_eq!(sums, own_instructions(&report));
    }
}

#[test]
fn estimated_stacks_divide_a_function_among_its_callers_by_their_calls() {
    let [_, (folder, _)] = profiles();
    let folded =
        String::from_utf8(export(&folder, "folded", &["--metric", "instructions"])).unwrap();
    let leaves = folded.lines().filter(|line| line.contains("semi"));
    let leaves: Vec<_> =
        leaves.map(|line| (line.contains(";fib;"), line.rsplit(' ').next().unwrap())).collect();
    assert_eq!(leaves, [(true, "10"), (false, "2")], "{folded}");
    folder.refused(
        &["report", "p.tally", "--format", "folded", "--metric", "cycles"],
        &["instructions"],
    );
}

#[test]
#[ignore = "depends on timing"]
fn the_firefox_profile_weighs_what_we_count() {
    for (folder, report) in profiles() {
        let file: Value = serde_json::from_slice(&export(&folder, "firefox", &[])).unwrap();
        let weight_of = |name: &str| {
            let tracks = file["threads"].as_array().unwrap().iter();
            let tracks = tracks.filter(|track| track["name"].as_str().unwrap().starts_with(name));
            tracks
                .flat_map(|track| track["samples"]["weight"].as_array().unwrap())
                .map(count)
                .sum::<u64>()
        };
        assert_eq!(
            weight_of("instructions (stacks estimated"),
            count(&report["totals"]["instructions"])
        );
        let samples = count(&report["totals"]["samples"]);
        let timed: Value =
            serde_json::from_slice(&export(&folder, "firefox", &["--metric", "time"])).unwrap();
        let threads = timed["threads"].as_array().unwrap().iter();
        let weights = threads.flat_map(|thread| thread["samples"]["weight"].as_array().unwrap());
        assert_eq!(weights.map(count).sum::<u64>(), samples);
    }
}

#[test]
#[ignore = "needs go"]
fn pprof_reads_our_totals() {
    for (folder, report) in profiles() {
        export(&folder, "pprof", &[]);
        let top = |flags: &[&str]| {
            consume(
                &folder,
                "go",
                &[&["tool", "pprof", "-top", "-nodefraction=0"], flags, &["out"]].concat(),
            )
            .stdout
        };
        let table = top(&["-sample_index=instructions"]);
        assert!(
            table.contains(&format!("of {} total", report["totals"]["instructions"])),
            "{table}"
        );
        assert!(table.contains("estimated"));
        let whole = top(&["-sample_index=instructions", "-noinlines"]);
        assert_eq!(leading_numbers(whole.lines()), own_instructions(&report));
        if report["lines"].is_array() {
            let lines = top(&["-sample_index=instructions", "-lines"]);
            assert!(
                leading_numbers(lines.lines()).len() > own_instructions(&report).len(),
                "{lines}"
            );
            let table = top(&["-unit=ns", "-lines"]);
            assert!(
                table.contains(&format!(
                    "of {}ns total",
                    report["totals"]["metrics"]["time"]["self"]
                )),
                "{table}"
            );
        }
    }
}

#[test]
#[ignore = "needs valgrind"]
fn callgrind_annotate_reads_our_totals_and_calls() {
    for (folder, report) in profiles() {
        export(&folder, "callgrind", &[]);
        let annotate = |flags: &[&str]| {
            consume(
                &folder,
                "callgrind_annotate",
                &[&["--auto=no", "--threshold=100"], flags, &["out"]].concat(),
            )
        };
        let Output { stdout, stderr, .. } = annotate(&[]);
        assert_eq!(stderr, "");
        let expected =
            [vec![count(&report["totals"]["instructions"])], own_instructions(&report)].concat();
        assert_eq!(leading_numbers(stdout.lines()), expected, "{stdout}");
        assert!(stdout.contains("estimated"));
        let calls = annotate(&["--tree=calling"]).stdout;
        assert!(
            calls.contains("op_load (3,458,595x)") || calls.contains("semi;colon 12 (12x)"),
            "{calls}"
        );
    }
}

#[test]
#[ignore = "needs Graphviz"]
fn dot_draws_a_flow_graph_with_our_counts_and_names_as_text() {
    let [(sample, report), (awkward, _)] = profiles();
    export(&sample, "dot", &[]);
    let graph: Value =
        serde_json::from_str(&consume(&sample, "dot", &["-Tjson0", "out"]).stdout).unwrap();
    let labels =
        graph["objects"].as_array().unwrap().iter().map(|node| node["label"].as_str().unwrap());
    let work = labels.filter_map(|label| label.split("\\n").nth(1)).map(|line| {
        let numbers = line.split(' ').filter_map(|word| word.replace(',', "").parse::<u64>().ok());
        numbers.product::<u64>()
    });
    assert_eq!(work.sum::<u64>(), count(&function(&report, "dispatch")["instructions"]));

    export(&awkward, "dot", &["--function", "quoted"]);
    let svg = consume(&awkward, "dot", &["-Tsvg", "out"]).stdout;
    assert!(svg.contains(r"two\nlines &quot;quoted&quot; \N &lt;b&gt;&amp;lt;"), "{svg}");
}

#[test]
#[ignore = "needs Go"]
fn pprof_has_the_runs_time_and_keeps_each_line_with_its_file() {
    let folder = Folder::new();
    let body = r#"(func $f (export "_start") (drop (i32.const 1)) (drop (i32.const 2)))"#;
    mapped_to(&folder, "m", &["own.c", "inlined.h"], body, |number| {
        [(0, 3), (1, 70)][number as usize]
    });
    folder.ok(&["run", "-o", "p.tally", "m.wasm"]);
    export(&folder, "pprof", &[]);
    let raw = consume(&folder, "go", &["tool", "pprof", "-raw", "out"]).stdout;
    assert!(
        raw.contains("f own.c:3") && raw.contains("f inlined.h:70") && !raw.contains("own.c:70"),
        "{raw}"
    );
    assert!(raw.contains("\nTime: 2") && raw.contains("\nDuration: "), "{raw}");
    assert!(!String::from_utf8(export(&folder, "callgrind", &[])).unwrap().contains(" 70 "));
}
