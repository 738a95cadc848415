//! Coverage, against gcov, genhtml and known counts.

use crate::support::{
    Folder, Output, assert_consistent, mapped, mapped_to, project_path, required_folder,
};
use std::collections::BTreeMap;

/// Returns the runs of each line in the record of the file that ends in `name`.
fn lines_of(lcov: &str, name: &str) -> BTreeMap<usize, u64> {
    let record = lcov.split("end_of_record").find(|record| record.contains(&format!("{name}\n")));
    let lines =
        record.unwrap().lines().filter_map(|line| line.strip_prefix("DA:")?.split_once(','));
    lines.map(|(line, runs)| (line.parse().unwrap(), runs.parse().unwrap())).collect()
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
    assert_eq!(folder.json("profiles")["modules"].as_array().unwrap().len(), 2);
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
    assert_consistent(
        &folder.ok(&["report", "words.tally", "--format", "lcov", "--all-files"]).stdout,
    );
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

#[test]
fn a_closure_that_never_ran_leaves_the_records_consistent() {
    let folder = Folder::new();
    let body = r#"(func $outer (export "_start") (drop (i32.const 1)) (drop (i32.const 2)) (drop (i32.const 3)))
        (func $closure (if (i32.const 2) (then)))"#;
    mapped_to(&folder, "m", &["m.rs"], body, |number| (0, [1, 2, 3, 2][number as usize]));
    folder.ok(&["run", "m.wasm"]);
    let lcov = folder.ok(&["report", "m.tally", "--format", "lcov"]).stdout;
    assert_consistent(&lcov);
    assert!(lcov.contains("FNDA:0,closure@2\nFNF:2\nFNH:1\n") && lcov.contains("DA:2,1"), "{lcov}");
}

#[test]
fn a_source_maps_files_are_relative_to_the_map() {
    let folder = Folder::new();
    for name in ["app/dist", "app/my src"] {
        std::fs::create_dir_all(folder.path(name)).unwrap();
    }
    folder.write("app/my src/pick.c", "the first line\n");
    for source in ["../my src/pick.c", "../my%20src/pick.c"] {
        mapped(&folder, "app/dist/m", source, BRANCHY);
        folder.ok(&["run", "--invoke", "pick", "app/dist/m.wasm", "1"]);
        assert!(folder.ok(&["annotate", "m.tally", "pick"]).stdout.contains("the first line"));
        assert!(
            folder
                .ok(&["report", "m.tally", "--format", "lcov"])
                .stdout
                .contains("/app/my src/pick.c\n")
        );
    }
}

#[test]
#[ignore = "needs clang and wasi-libc"]
fn functions_that_the_linker_dropped_count_as_not_run() {
    let folder = Folder::new();
    let lcov_of = |flags: &[&str], linker_flags: &[&str]| {
        folder.build_c("unused", flags, linker_flags);
        folder.ok(&["run", "unused.wasm"]);
        folder.ok(&["report", "unused.tally", "--format", "lcov"])
    };
    let whole = lines_of(&lcov_of(&["-g"], &["-Wl,--no-gc-sections"]).stdout, "unused.c");
    for flags in [&["-gdwarf-4"][..], &["-gdwarf-5"], &["-gdwarf-5", "-gsplit-dwarf"]] {
        let Output { stdout: lcov, stderr, .. } = lcov_of(flags, &[]);
        assert_consistent(&lcov);
        assert!(lcov.contains("FN:5,dropped\n") && lcov.contains("FNDA:0,dropped\n"), "{lcov}");
        assert_eq!(lines_of(&lcov, "unused.c"), whole);
        assert!(stderr.contains("-femit-all-decls"), "{stderr}");
    }
    assert!(lcov_of(&["-g", "-femit-all-decls"], &[]).stdout.contains("FNDA:0,private_and_unused"));
    assert!(
        !lcov_of(&["-g", "-O2"], &[]).stdout.contains("FNDA:0,kept"),
        "it was inlined, and ran"
    );
    // Once it is inlined, no instruction has a line of this one.
    folder.build_c("forwarder", &["-g", "-O2"], &[]);
    folder.ok(&["run", "forwarder.wasm"]);
    assert!(
        !folder.ok(&["report", "forwarder.tally", "--format", "lcov"]).stdout.contains("FNDA:0,")
    );
}

#[test]
#[ignore = "needs a Rust toolchain with the wasm32-unknown-unknown target"]
fn rust_coverage_is_consistent_and_names_the_flag_that_keeps_unused_functions() {
    let folder = Folder::new();
    let report = |flags: &[&str], format: &str, filter: &str| {
        folder.build_rust("unused", flags);
        folder.ok(&["run", "--invoke", "main", "unused.wasm", "0", "0"]);
        folder.ok(&["report", "unused.tally", "--format", format, filter]).stdout
    };
    assert!(report(&[], "coverage", "-q").contains("-C link-dead-code"));
    assert!(report(&["-Clink-dead-code"], "lcov", "-q").contains("FNDA:0,unused::never_called"));
    for flags in [&[][..], &["-O"]] {
        assert_consistent(&report(flags, "lcov", "--all-files"));
    }
}

#[test]
fn lcov_names_no_file_that_exists_outside_the_repository() {
    let (folder, outside) = (Folder::new(), Folder::with("secret", ""));
    [".git", "app", "lib"].iter().for_each(|name| std::fs::create_dir(folder.path(name)).unwrap());
    folder.write("lib/own.c", "");
    let [own, secret] =
        [folder.path("lib/own.c"), outside.path("secret")].map(|path| path.display().to_string());
    let files = [&*own, &secret, "/nowhere/gone.c"];
    let body = format!(r#"(func (export "_start") {})"#, "(drop (i32.const 1))".repeat(3));
    crate::support::mapped_to(&folder, "m", &files, &body, |number| (number, 1));
    folder.ok(&["run", "m.wasm"]);
    let lcov = |flags: &[&str]| {
        let mut command =
            folder.command(&[&["report", "../m.tally", "--format", "lcov"], flags].concat());
        crate::support::Output::of(command.current_dir(folder.path("app"))).succeeded()
    };
    let output = lcov(&[]);
    assert!(output.stdout.contains("own.c") && output.stdout.contains("gone.c"), "{output:?}");
    assert!(
        !output.stdout.contains("secret") && output.stderr.contains("1 file is outside"),
        "{output:?}"
    );
    assert!(lcov(&["--source-dir", outside.path("").to_str().unwrap()]).stdout.contains(&secret));
}
