//! Inlined functions, source lines and short names.

use crate::support::{Folder, Output, function, project_path, table, under};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_bench::{Program, Subject};
use wasm_tally_module::internal::is_counted;
use wasm_tally_module::{Binary, Offset, demangle};
use wasm_tally_profile::Profile;

fn list<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value[key].as_array().unwrap_or_else(|| panic!("no {key}"))
}

fn inlined<'a>(report: &'a Value, name: &str) -> &'a Value {
    list(report, "inlined")
        .iter()
        .find(|each| each["name"] == name)
        .unwrap_or_else(|| panic!("no {name}"))
}

fn assert_parts_add_up(report: &Value) {
    for each in list(report, "functions") {
        let bytes = each["bytes"].is_object().then_some("/bytes/copied");
        for figure in ["/instructions", "/samples"].into_iter().chain(bytes) {
            let parts = list(each, "inlined").iter().chain([&each["own"]]);
            let sum: u64 = parts.map(|part| part.pointer(figure).unwrap().as_u64().unwrap()).sum();
            assert_eq!(each.pointer(figure).unwrap(), sum, "{figure} of {}", each["name"]);
        }
    }
}

fn run_c(flags: &[&str]) -> Folder {
    let folder = Folder::new();
    folder.build_c("inlining", &["-O1", "-g", "-fno-unroll-loops"], &[]);
    folder.ok(&[&["run", "-o", "p.tally"], flags, &["inlining.wasm"]].concat());
    folder
}

#[test]
fn the_lines_of_a_program_add_up_to_no_more_than_it_and_are_ranked() {
    let folder = Folder::new();
    folder.ok(&["run", "-o", "p.tally", &project_path("samples/interpreter.wasm")]);
    let report = folder.json("p.tally");
    assert_parts_add_up(&report);
    let counts: Vec<_> =
        list(&report, "lines").iter().map(|line| line["instructions"].as_u64().unwrap()).collect();
    let all = report["totals"]["instructions"].as_u64().unwrap();
    assert!(
        counts.is_sorted_by(|a, b| a >= b) && (all / 2..=all).contains(&counts.iter().sum()),
        "{counts:?}"
    );
    let first = format!("interpreter.c:{} in ", report["lines"][0]["line"]);
    assert!(table(&folder.ok(&["report", "p.tally"]).stdout, "Lines")[0].contains(&first));
}

#[test]
fn names_in_tables_are_short_unless_they_would_be_the_same() {
    let symbols = [
        "_ZN5Shape4areaEi",
        "_ZN5Shape4areaEd",
        "_ZN3BoxIiE4sizeEv",
        "_ZN1a1f17h0000000000000001E",
        "_ZN1a1f17h0000000000000002E",
    ];
    let functions: String = symbols.iter().map(|symbol| format!("(func ${symbol})")).collect();
    let calls: String = symbols.iter().map(|symbol| format!("(call ${symbol})")).collect();
    let folder =
        Folder::with("m.wat", format!(r#"(module {functions} (func (export "_start") {calls}))"#));
    folder.ok(&["run", "m.wat"]);
    let names = |flags: &[&str]| -> Vec<String> {
        let text = folder.ok(&[&["report", "m.tally", "--sort", "name"], flags].concat()).stdout;
        table(&text, "Functions")
            .iter()
            .map(|row| row.splitn(5, ' ').last().unwrap().to_owned())
            .collect()
    };
    assert_eq!(
        names(&[]),
        [
            "Box::size",
            "Shape::area(double)",
            "Shape::area(int)",
            "_start",
            "a::f [func 3]",
            "a::f [func 4]"
        ]
    );
    assert_eq!(names(&["--full-names"])[0], "Box<int>::size()");
    assert_eq!(function(&folder.json("m.tally"), "Box<int>::size()")["short_name"], "Box::size");
    assert!(
        folder
            .ok(&["annotate", "m.tally", "Box::size"])
            .stdout
            .starts_with("Box<int>::size() (function 2)")
    );
}

#[test]
#[ignore = "needs clang and Go"]
fn an_inlined_function_is_a_frame_in_every_format() {
    let folder = run_c(&[]);
    let report = folder.json("p.tally");
    assert_parts_add_up(&report);
    let stir = inlined(&report, "stir");
    assert_eq!(stir["line"], 11);
    let in_table = function(&report, "table")["inlined"][0]["instructions"].as_u64().unwrap();
    let all = stir["instructions"].as_u64().unwrap();
    assert!(all > in_table && in_table > 40_000 * 6, "{stir}");

    let text = folder.ok(&["report", "p.tally"]).stdout;
    assert!(
        table(&text, "Functions")[1].ends_with("- - stir (inlined into 2 functions)"),
        "{text}"
    );
    assert!(table(&text, "Loops")[1].ends_with(" in stir)"), "{text}");
    assert!(!folder.ok(&["report", "p.tally", "--no-inlined"]).stdout.contains("stir"));
    assert_eq!(under(&folder.stacks("p.tally", "instructions", &[]), "table;stir"), in_table);
    assert_eq!(under(&folder.stacks("p.tally", "instructions", &["--no-inlined"]), "stir"), 0);

    let listing = folder.ok(&["annotate", "p.tally", "stir"]).stdout;
    assert!(listing.starts_with("stir (inlined into 2 functions)"), "{listing}");
    assert!(
        listing.lines().any(|line| line.contains("40,040") && line.contains("x = x * 31")),
        "{listing}"
    );
    assert!(
        folder
            .ok(&["annotate", "p.tally", "stir", "--view", "wasm"])
            .stdout
            .starts_with("table (function")
    );
    assert!(folder.ok(&["report", "p.tally", "--format", "firefox"]).stdout.contains("\"stir\""));

    folder.ok(&["report", "p.tally", "-o", "p.pb.gz"]);
    let top = folder.tool(
        "go",
        &["tool", "pprof", "-top", "-nodefraction=0", "-sample_index=instructions", "p.pb.gz"],
    );
    assert!(
        top.lines()
            .any(|line| line.trim().starts_with(&format!("{all} "))
                && line.ends_with("stir (inline)")),
        "{top}"
    );
}

#[test]
#[ignore = "needs clang"]
fn samples_and_paths_tell_inlined_callers_of_one_function_apart() {
    let folder = run_c(&["--allocations"]);
    assert_eq!(folder.json("p.tally")["exact"], true);
    let calls = folder.stacks("p.tally", "calls", &[]);
    assert_eq!(["briefly;spin", "at_length;spin"].map(|frames| under(&calls, frames)), [50, 1]);
    // In so short a loop, nearly all samples may fall in the probes.
    for metrics in [&["instructions"][..], &["time", "probes"]] {
        let stacks =
            Vec::from_iter(metrics.iter().map(|metric| folder.stacks("p.tally", metric, &[])));
        let [dear, all] = ["both_ways;at_length;spin", "spin"]
            .map(|frames| stacks.iter().map(|each| under(each, frames)).sum::<u64>());
        assert!(dear > 5 && dear * 10 >= all * 9, "{stacks:?}");
    }

    // By function, the paths are those of a module without debug information.
    folder.tool("llvm-objcopy-19", &["--remove-section=.debug_info", "inlining.wasm", "bare.wasm"]);
    folder.ok(&["run", "--paths", "bare.wasm"]);
    for metric in ["calls", "instructions"] {
        assert_eq!(
            folder.stacks("p.tally", metric, &["--no-inlined"]),
            folder.stacks("bare.tally", metric, &[])
        );
    }
    folder.ok(&["run", "--paths", "--symbols", "inlining.wasm", "bare.wasm"]);
    assert_eq!(folder.stacks("bare.tally", "calls", &["--symbols", "inlining.wasm"]), calls);
}

#[test]
#[ignore = "needs clang"]
fn coverage_has_a_record_for_each_inlined_function() {
    let folder = Folder::new();
    folder.build_c("inlining", &["-O0", "-g"], &[]);
    folder.ok(&["run", "inlining.wasm"]);
    let lcov = folder.ok(&["report", "inlining.tally", "--format", "lcov"]).stdout;
    crate::support::assert_consistent(&lcov);
    for record in
        ["FN:11,stir", "FNDA:1001,stir", "FNDA:50,briefly", "FNDA:1,at_length", "FNDA:0,unused"]
    {
        assert!(lcov.lines().any(|line| line == record), "no {record} in {lcov}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_diff_names_the_inlined_function_and_its_line_and_gates_on_it() {
    let folder = run_c(&[]);
    std::fs::rename(folder.path("inlining.wasm"), folder.path("old.wasm")).unwrap();
    folder.build_c("inlining", &["-O1", "-g", "-fno-unroll-loops", "-DROUNDS=60"], &[]);
    folder.ok(&["run", "-o", "new.tally", "inlining.wasm"]);
    let without = folder.ok(&["diff", "p.tally", "new.tally"]);
    assert!(
        table(&without.stdout, "More costly")[0].ends_with(" table")
            && without.stderr.contains("--old-module")
    );

    let diff = |flags: &[&str]| {
        folder.run(&[&["diff", "p.tally", "new.tally", "--old-module", "old.wasm"], flags].concat())
    };
    let comment = diff(&["--format", "markdown"]).stdout;
    assert!(comment.lines().any(|row| row.starts_with("| `stir` (inlined) |") && row.contains("`inlining.c:13` +")), "{comment}");
    let code = |name| diff(&["--fail-above", "40", "--function", name]).code.unwrap();
    assert_eq!(["stir", "table", "spin"].map(code), [1, 1, 0]);
    let half_blind =
        folder.run(&["diff", "p.tally", "new.tally", "--fail-above", "40", "--function", "spin"]);
    assert!(
        half_blind.code == Some(1) && half_blind.stderr.contains("cannot be seen in the old build")
    );
}

fn run_rust() -> Folder {
    let folder = Folder::new();
    folder.build_rust("hot_spots", &["-O"]);
    folder.ok(&["run", "--allocations", "--invoke", "main", "hot_spots.wasm", "0", "0"]);
    folder
}

#[test]
#[ignore = "needs Rust for wasm"]
fn the_standard_library_is_folded_into_the_code_that_called_it() {
    let folder = run_rust();
    let report =
        |flags: &[&str]| folder.ok(&[&["report", "hot_spots.tally"], flags].concat()).stdout;
    let text = report(&[]);
    for title in ["Time", "Functions"] {
        let first = table(&text, title)[..2].join("\n");
        assert!(
            first.contains("hot_spots::mix (inlined into ") && first.contains("hot_spots::weigh"),
            "{text}"
        );
    }
    assert!(table(&text, "Lines")[..2].iter().all(|row| row.contains(" hot_spots.rs:")), "{text}");
    assert!(table(&text, "Allocations")[0].contains("hot_spots::spell"), "{text}");
    assert!(
        table(&report(&["--library-frames", "all"]), "Functions")
            .iter()
            .any(|row| row.contains("core::iter"))
    );

    let has_format = |flags: &[&str]| {
        folder
            .stacks("hot_spots.tally", "instructions", flags)
            .keys()
            .any(|stack| stack.contains("core::fmt"))
    };
    assert!(has_format(&[]) && !has_format(&["--library-frames", "none"]));
    let below_spell = |flags: &[&str]| {
        under(&folder.stacks("hot_spots.tally", "instructions", flags), "hot_spots::spell")
    };
    assert_eq!(below_spell(&["--library-frames", "none"]), below_spell(&[]));
}

/// Adds up the instructions of each stack of inlined functions, as llvm-symbolizer gives those.
fn symbolized(folder: &Folder, module: &str, profile: &Profile) -> BTreeMap<Vec<String>, u64> {
    let wasm = folder.read(module);
    let core = Binary::parse(&wasm).unwrap().modules.swap_remove(0);
    let code_start = core.sections.iter().find(|section| section.id == 10).unwrap().contents.start;
    let mut operators = Vec::new();
    for (position, method) in profile.methods().enumerate().filter(|(_, method)| method.ran()) {
        for (operator, at) in core
            .body(position)
            .get_operators_reader()
            .unwrap()
            .into_iter_with_offsets()
            .map(Result::unwrap)
        {
            let runs = method.edges().unwrap().count_at(Offset::at(at));
            operators
                .extend((runs > 0 && is_counted(&operator)).then_some((at - code_start, runs)));
        }
    }
    folder.write(
        "addresses",
        operators.iter().map(|(address, _)| format!("{address:#x}\n")).collect::<String>(),
    );
    let mut symbolizer =
        folder.program("llvm-symbolizer-19", &["--inlines", "--no-demangle", "--obj", module]);
    let text = Output::of(symbolizer.stdin(std::fs::File::open(folder.path("addresses")).unwrap()))
        .succeeded()
        .stdout;
    let (mut sums, mut names) = (BTreeMap::new(), HashMap::new());
    assert_eq!(text.split_terminator("\n\n").count(), operators.len());
    for (frames, (_, runs)) in text.split_terminator("\n\n").zip(operators) {
        let symbols: Vec<_> = frames.lines().step_by(2).collect();
        let name = |symbol: &&str| {
            names
                .entry(symbol.to_string())
                .or_insert_with(|| demangle(symbol).replace(';', ","))
                .clone()
        };
        *sums.entry(symbols.iter().rev().skip(1).map(name).collect()).or_default() += runs;
    }
    sums
}

#[test]
#[ignore = "needs llvm-symbolizer, Rust for wasm and the corpus"]
fn inlined_frames_cost_what_llvm_symbolizer_makes_of_each_operator() {
    let (folder, sqlite) = (run_rust(), Program::fetch("sqlite").unwrap());
    folder.write("sqlite.wasm", std::fs::read(&sqlite.module).unwrap());
    folder.write(
        "sqlite.tally",
        Subject::profile(&folder.read("sqlite.wasm"), &sqlite).unwrap().to_bytes(),
    );
    for name in ["hot_spots", "sqlite"] {
        let [module, path] = ["wasm", "tally"].map(|end| format!("{name}.{end}"));
        let profile = Profile::load(folder.path(&path)).unwrap();
        let expected = symbolized(&folder, &module, &profile);
        let flags = ["--module", &module, "--library-frames", "all"];
        let report =
            folder.ok(&[&["report", &path, "--format", "json"], &flags[..]].concat()).stdout;
        let report: Value = serde_json::from_str(&report).unwrap();
        assert_parts_add_up(&report);

        let (mut own, mut found) = (BTreeMap::new(), BTreeMap::new());
        expected
            .iter()
            .filter_map(|(frames, runs)| Some((frames.last()?, runs)))
            .for_each(|(name, runs)| *own.entry(name.clone()).or_insert(0) += runs);
        for each in list(&report, "inlined").iter().filter(|each| each["instructions"] != 0) {
            *found.entry(each["name"].as_str().unwrap().replace(';', ",")).or_insert(0) +=
                each["instructions"].as_u64().unwrap();
        }
        assert_eq!(found, own, "{name}");
        assert!(own.len() > 50, "{name}");

        // Every chain must end some stack.
        let stacks = folder.stacks(&path, "instructions", &flags);
        let mut endings = HashMap::<&str, u64>::new();
        for (stack, amount) in &stacks {
            stack
                .match_indices(';')
                .for_each(|(at, _)| *endings.entry(&stack[at + 1..]).or_default() += amount);
        }
        for (frames, runs) in expected.iter().filter(|(frames, _)| !frames.is_empty()) {
            assert!(endings.get(&*frames.join(";")) >= Some(runs), "{name}: {frames:?}");
        }
        println!("{name}: {} inlined functions in {} chains", own.len(), expected.len());
    }
}
