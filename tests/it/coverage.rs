//! Coverage, against gcov, genhtml and known counts.

use crate::support::{Folder, Output, project_path, required_folder};
use std::collections::BTreeMap;

/// Returns the runs of each line in the record of the file that ends in `name`.
fn lines_of(lcov: &str, name: &str) -> BTreeMap<usize, u64> {
    let record = lcov.split("end_of_record").find(|record| record.contains(&format!("{name}\n")));
    let lines =
        record.unwrap().lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    lines.map(|(line, runs)| (line.parse().unwrap(), runs.parse().unwrap())).collect()
}

/// A module whose source map gives each of its `i32.const` a line of `file`, from 1.
fn mapped(folder: &Folder, name: &str, file: &str, body: &str) {
    let text = format!(r#"(module {body} (@custom "sourceMappingURL" "\05{name}.map"))"#);
    let wasm = wat::parse_str(text).unwrap();
    let starts: Vec<usize> = (0..wasm.len()).filter(|&at| wasm[at] == 0x41).collect();
    let digit = |value: usize| {
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[value] as char
    };
    let segments = starts.iter().enumerate().map(|(line, &start)| {
        let step = 2 * (start - line.checked_sub(1).map_or(0, |before| starts[before]));
        format!("{}{}A{}A", digit(32 + step % 32), digit(step / 32), digit(2 * line.min(1)))
    });
    let mappings = segments.collect::<Vec<_>>().join(",");
    let map =
        serde_json::json!({"version": 3, "sources": [file], "names": [], "mappings": mappings});
    folder.write(&format!("{name}.map"), map.to_string());
    folder.write(&format!("{name}.wasm"), wasm);
}

const BRANCHY: &str = r#"
    (func $pick (export "pick") (param i32)
      (if (i32.eq (i32.const 1) (local.get 0))
        (then (drop (i32.eqz (i32.eqz (i32.eqz (i32.const 2))))))
        (else (drop (i32.const 3))))
      (return)
      (drop (i32.const 4)))
    (func $never (if (i32.const 5) (then)))"#;

#[test]
fn lcov_has_code_that_never_ran_and_unites_modules_by_line() {
    let folder = Folder::new();
    mapped(&folder, "a", "/built/src/pick.c", BRANCHY);
    mapped(&folder, "b", "/built/src/pick.c", &format!("{BRANCHY} (memory 1)"));
    for module in ["a.wasm", "a.wasm", "b.wasm"] {
        folder.ok(&["run", "-o", "profiles/", "--invoke", "pick", module, "1"]);
    }
    let lcov =
        folder.ok(&["report", "profiles", "--format", "lcov", "--remap", "/built=/here"]).stdout;
    let expected = "TN: SF:/here/src/pick.c FN:1,pick FN:5,never FNDA:3,pick FNDA:0,never FNF:2 FNH:1 \
        BRDA:1,0,0,3 BRDA:1,0,1,0 BRDA:5,0,0,- BRDA:5,0,1,- BRF:4 BRH:1 \
        DA:1,3 DA:2,3 DA:3,3 DA:5,0 LF:4 LH:3 end_of_record";
    assert_eq!(lcov.lines().collect::<Vec<_>>().join(" "), expected);

    let summary = folder.ok(&["report", "profiles", "--format", "coverage"]).stdout;
    assert!(summary.contains("3/4  75.0%") && summary.contains("linker dropped"), "{summary}");
    folder.refused(&["report", "profiles"], &["different modules"]);
}

#[test]
fn libraries_are_hidden_and_paths_are_filtered() {
    let folder = Folder::new();
    for (name, file) in [
        ("a", "src/pick.rs"),
        ("b", "/home/x/.cargo/registry/src/i/dep/lib.rs"),
        ("c", "tests/t.rs"),
    ] {
        mapped(&folder, name, file, &format!("{BRANCHY} (global ${name} i64 (i64.const 0))"));
        folder.ok(&["run", "--invoke", "pick", &format!("{name}.wasm"), "1"]);
    }
    let files = |flags: &[&str]| {
        let lcov = folder.ok(&[&["report", ".", "--format", "lcov"], flags].concat()).stdout;
        let names = lcov.lines().filter_map(|line| line.strip_prefix("SF:")?.rsplit('/').next());
        names.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(files(&[]), "pick.rs t.rs");
    assert_eq!(files(&["--all-files"]), "lib.rs pick.rs t.rs");
    assert_eq!(files(&["--include", "src/"]), "pick.rs");
    std::fs::create_dir(folder.path("tests")).unwrap();
    folder.write("tests/t.rs", "");
    for own in [".", "./tests/"] {
        assert_eq!(files(&["--all-files", "--include", own]), "t.rs", "only it is really there");
    }
    let from_root = format!("{}=.", folder.path("").canonicalize().unwrap().display());
    for remapping in ["tests=./tests", &from_root] {
        let lcov = folder.ok(&["report", "c.tally", "--format", "lcov", "--remap", remapping]);
        assert!(lcov.stdout.contains("SF:tests/t.rs\n"), "{remapping}: {}", lcov.stdout);
    }
    assert_eq!(files(&["--all-files", "--exclude", "p*.rs", "--exclude", "/home"]), "t.rs");
    folder.refused(&["report", ".", "--format", "lcov", "--include", "none"], &["filtered out"]);
    folder.refused(&["report", ".", "--format", "lcov", "--include", "[a"], &["[a"]);
}

#[test]
fn coverage_is_refused_without_lines_or_edge_counts() {
    let folder = Folder::with("m.wat", r#"(module (func (export "_start")))"#);
    folder.ok(&["run", "m.wat"]);
    folder.refused(&["report", "m.tally", "--format", "lcov"], &["m.tally", "-g"]);
    folder.ok(&["run", "--counters", "entry", "m.wat"]);
    folder.refused(&["report", "m.tally", "--format", "coverage"], &["edge counts"]);
}

#[test]
#[ignore = "needs clang, wasi-libc, gcc and lcov"]
fn a_c_program_agrees_with_gcov_and_genhtml_reads_it() {
    let source = std::fs::read_to_string(project_path("tests/programs/words.c")).unwrap();
    let folder = Folder::with("words.c", &source);
    let run = |program: &str, args: &[&str]| {
        Output::of(&mut folder.program(program, args)).succeeded().stdout
    };
    run("clang-19", &["--target=wasm32-wasi", "-O0", "-g", "words.c", "-o", "words.wasm"]);
    run("gcc", &["-O0", "--coverage", "words.c", "-o", "words"]);
    assert_eq!(folder.ok(&["run", "words.wasm"]).stdout, run("./words", &[]));
    folder.ok(&["report", "words.tally", "--format", "lcov", "-o", "words.info"]);
    let lcov = String::from_utf8(folder.read("words.info")).unwrap();
    assert_eq!(lcov.matches("SF:").count(), 1, "libc is hidden");
    let ours = lines_of(&lcov, "words.c");

    let gcov: serde_json::Value =
        serde_json::from_str(&run("gcov", &["--json-format", "--stdout", "words.c"])).unwrap();
    let mut statements = 0;
    for line in gcov["files"][0]["lines"].as_array().unwrap() {
        let (number, runs) =
            (line["line_number"].as_u64().unwrap() as usize, line["count"].as_u64().unwrap());
        let text = source.lines().nth(number - 1).unwrap().trim();
        // A bare jump may compile to no instruction, and then has no record.
        let is_jump = ["break;", "continue;"].contains(&text);
        if text.ends_with(';') && !is_jump
            || ["if ", "while ", "for "].iter().any(|word| text.starts_with(word))
        {
            assert_eq!(ours.get(&number), Some(&runs), "line {number}: {text}");
            statements += 1;
        } else if let Some(&our_runs) = ours.get(&number) {
            assert_eq!(our_runs > 0, runs > 0, "line {number}: {text}");
        }
    }
    assert!(statements >= 30, "{statements}");
    for function in gcov["files"][0]["functions"].as_array().unwrap() {
        let record = format!(
            "FNDA:{},{}\n",
            function["execution_count"],
            function["name"].as_str().unwrap()
        );
        assert!(lcov.contains(&record), "{record} is not in {lcov}");
    }

    let page = run("genhtml", &["--branch-coverage", "words.info", "-o", "html"]);
    let summary = folder.ok(&["report", "words.tally", "--format", "coverage"]).stdout;
    let totals = summary.lines().find(|line| line.ends_with("total")).unwrap().split_whitespace();
    for (ratio, noun) in totals.step_by(2).zip(["lines", "functions", "branches"]) {
        let expected = format!("({} {noun})", ratio.replace('/', " of "));
        assert!(page.contains(&expected), "{expected} is not in {page}");
    }
}

#[test]
#[ignore = "needs a Rust toolchain with the wasm32-wasip1 or the wasm32-unknown-unknown target"]
fn cargo_test_gives_the_runs_of_each_rust_line() {
    let folder = Folder::new();
    let project = project_path("tests/programs/triangle/.");
    Output::of(&mut folder.program("cp", &["-r", &project, "."])).succeeded();
    let toolchain = required_folder("WASM_TALLY_RUST").join("bin");
    let mut cargo = folder.program(
        toolchain.join("cargo"),
        &["test", "--tests", "--target", "wasm32-unknown-unknown"],
    );
    // Without WASI, the test harness is the export `main`.
    folder.write(
        "runner",
        format!(
            "exec '{}' run -q -o profiles/ --invoke main \"$1\" 0 0",
            env!("CARGO_BIN_EXE_wasm-tally")
        ),
    );
    cargo.env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER", "sh runner");
    Output::of(cargo.env("RUSTC", toolchain.join("rustc")).env("CARGO_TARGET_DIR", "target"))
        .succeeded();
    assert_eq!(folder.list("profiles").len(), 2);

    let lcov = folder.ok(&["report", "profiles", "--format", "lcov"]).stdout;
    assert_eq!(lcov.matches("SF:").count(), 2, "the standard library is hidden: {lcov}");
    let source = String::from_utf8(folder.read("src/lib.rs")).unwrap();
    let stated = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("// runs ")?.1.parse().ok()?)));
    let stated: BTreeMap<usize, u64> = stated.collect();
    let mut ours = lines_of(&lcov, "src/lib.rs");
    ours.retain(|line, _| stated.contains_key(line));
    assert_eq!((ours, 6), (stated.clone(), stated.len()));
}
