use super::build_with_clang;
use crate::support::{Folder, assert_consistent};

fn records(folder: &Folder, profile: &str, kinds: &[&str], flags: &[&str]) -> Vec<String> {
    let output = folder.ok(&[&["report", profile, "--format", "lcov"], flags].concat());
    assert!(!output.stderr.contains("stale"), "{}", output.stderr);
    assert_consistent(&output.stdout);
    let lines =
        output.stdout.lines().filter(|line| kinds.iter().any(|kind| line.starts_with(kind)));
    lines.map(str::to_owned).collect()
}

#[test]
#[ignore = "needs clang"]
fn the_paths_of_windows_are_united_and_remapped() {
    let folder = Folder::with(
        "m.c",
        r#"#line 1 "C:\\proj\\src\\..\\inc\\u.h"
static int first(int x) {
  return x; }
#line 3 "c:\\proj\\inc\\u.h"
static int second(int x) { return x; }
#line 1 "src\\m.c"
int go(void) { return first(0) + second(1); }"#,
    );
    build_with_clang(&folder, &["m.c"], &[r"-fdebug-compilation-dir=C:\proj"]);
    folder.ok(&["run", "--invoke", "go", "m.wasm"]);
    for old in [r"C:\proj=.", r"c:/PROJ\=."] {
        let found = records(&folder, "m.tally", &["SF", "FNH"], &["--remap", old]);
        assert_eq!(found, ["SF:inc/u.h", "FNH:2", "SF:src/m.c", "FNH:1"]);
    }
}

#[test]
#[ignore = "needs clang"]
fn a_weak_function_that_lost_takes_no_lines_from_others() {
    let long = "{ for (volatile int i = 0; i < x; i++) x ^= i * i; return x; }";
    let short = "{ return x + 1; }";
    for [weak, strong] in [[short, long], [long, short]] {
        let folder = Folder::with(
            "weak.c",
            format!(
                "\n\n__attribute__((weak)) int pick(int x) {weak}\nint other(int x) {{ return pick(x); }}"
            ),
        );
        folder.write("strong.c", format!("__attribute__((noinline)) int pick(int x) {strong}\nint other(int); int go(void) {{ return other(0) * 3; }}"));
        build_with_clang(&folder, &["weak.c", "strong.c"], &["-O2", "-fdebug-compilation-dir=."]);
        folder.ok(&["run", "--invoke", "go", "m.wasm"]);
        let found = records(&folder, "m.tally", &["FN:", "DA:"], &[]);
        assert_eq!(found, ["FN:1,pick", "FN:2,go", "DA:1,1", "DA:2,1", "FN:4,other", "DA:4,1"]);
    }
}

#[test]
#[ignore = "needs a Rust toolchain with the wasm32-unknown-unknown target"]
fn closures_on_one_line_are_two_and_generated_functions_are_left_out() {
    let folder = Folder::new();
    folder.build_rust("generated", &["--crate-type=cdylib", "--edition=2024"]);
    folder.ok(&["run", "--invoke", "go", "generated.wasm", "0"]);
    assert_eq!(
        records(&folder, "generated.tally", &["FNDA"], &[]),
        ["FNDA:1,go", "FNDA:1,generated::go::{closure#0}", "FNDA:0,generated::go::{closure#1}"]
    );
    let all =
        records(&folder, "generated.tally", &["FNDA"], &["--all-files", "--include=generated.rs"])
            .concat();
    assert!(all.contains("__wasm_bindgen_generated_go") && all.contains("Clone>::clone"), "{all}");
}

#[test]
fn the_cure_for_a_module_of_wasm_bindgen_is_to_keep_its_dwarf() {
    let producers = r#"(@producers (processed-by "wasm-bindgen" "0.2.100"))"#;
    let folder = Folder::with("m.wat", format!(r#"(module (func (export "_start")) {producers})"#));
    folder.ok(&["run", "m.wat"]);
    folder.refused(&["report", "m.tally", "--format", "coverage"], &["--keep-debug"]);
}
