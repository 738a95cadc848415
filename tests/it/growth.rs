//! Work and output grow no faster than the input. `bench/growth.py` measures time and memory.

use crate::support::{Folder, Guest, function, method};
use wasm_tally_instrument::{Options, Storage};
use wasm_tally_profile::Profile;

/// Each function calls the next. All but the last stand at a call, so no stack is needed for them.
fn chain(length: usize) -> String {
    let links: String = (1..length).map(|next| format!("(func (return_call {next}))")).collect();
    format!(r#"(module {links} (func (drop (i32.const 1))) (export "_start" (func 0)))"#)
}

/// Each loop runs once, and the innermost twice.
fn nested_loops(depth: usize) -> String {
    let (open, close) = ("(loop ".repeat(depth - 1), "(br_if 0 (local.get 0)))".repeat(depth - 1));
    format!(
        r#"(module (func $nest (export "_start") (local i32) {open}
        (loop (br_if 0 (local.tee 0 (i32.eqz (local.get 0))))) {close}))"#
    )
}

/// Returns the machine instructions that a command executes, which no other load can change.
fn work(folder: &Folder, args: &[&str]) -> f64 {
    let flags = [
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=work.out",
        env!("CARGO_BIN_EXE_wasm-tally"),
    ];
    folder.tool("valgrind", &[&flags[..], args].concat());
    let counts = String::from_utf8(folder.read("work.out")).unwrap();
    counts.rsplit_once("summary:").unwrap().1.trim().parse().unwrap()
}

#[test]
fn a_long_chain_of_calls_gives_stacks_of_bounded_depth() {
    let folder = Folder::with("m.wat", chain(1000));
    folder.ok(&["run", "m.wat"]);
    let folded =
        folder.ok(&["report", "m.tally", "--format", "folded", "--metric", "instructions"]).stdout;
    assert_eq!(folded.lines().count(), 1000);
    assert!(folded.lines().all(|line| line.ends_with(" 1") && line.matches(';').count() < 140));
    let deepest = folded.lines().find(|line| line.ends_with("func[999] 1")).unwrap();
    assert!(
        deepest.contains(";_start;func[1];")
            && deepest.contains("func[63];(frames left out);func[936]"),
        "{deepest}"
    );
}

#[test]
#[ignore = "needs valgrind"]
fn ten_times_the_functions_take_about_ten_times_the_work() {
    let folder = Folder::new();
    for length in [500, 5000] {
        folder.write(&format!("{length}.wasm"), wat::parse_str(chain(length)).unwrap());
        folder.ok(&["run", "--sample-rate=0", &format!("{length}.wasm")]);
    }
    let formats = ["pprof", "folded", "callgrind", "firefox", "html"]
        .map(|format| ["report", "--format", format]);
    for command in formats.into_iter().chain([["annotate", "--threshold", "0"]]) {
        let [small, large] = ["500.tally", "5000.tally"]
            .map(|profile| work(&folder, &[&command[..], &[profile]].concat()));
        println!("{command:?}: {:.1} times", large / small);
        assert!(large < 14.0 * small);
    }
}

#[test]
#[ignore = "needs valgrind"]
fn probes_in_deeply_nested_loops_do_not_multiply_the_compilers_work() {
    let folder = Folder::with("m.wasm", wat::parse_str(nested_loops(1000)).unwrap());
    let run = |flag| work(&folder, &["run", "--no-cache", "--sample-rate=0", flag, "m.wasm"]);
    let untouched = run("--counters=none");
    let ratio = run("--placement=tree") / untouched;
    println!("{ratio:.1} times");
    assert!(ratio < 10.0);
}

#[test]
fn deeply_nested_loops_are_counted_in_either_storage() {
    for storage in [Storage::Memory, Storage::Globals] {
        let mut guest = Guest::new(nested_loops(100), &Options::new().storage(storage));
        guest.call("_start", &[]).unwrap();
        let profile = guest.exact_profile();
        let nest = method(&profile, "nest");
        assert_eq!((nest.backedges(), nest.instructions()), (Some(1), Some(2 * 99 + 2 * 4)));
    }
}

#[test]
fn a_symbol_that_would_demangle_to_megabytes_is_kept_as_it_is() {
    let doublings: String =
        "0123456789ABCDEFGHIJ".chars().map(|id| format!("S_IS{id}_S{id}_E")).collect();
    let symbol = format!("_Z1f1PIiiE{doublings}");
    let folder = Folder::with("m.wat", format!(r#"(module (func ${symbol} (export "_start")))"#));
    folder.ok(&["run", "-q", "m.wat"]);
    assert_eq!(function(&folder.json("m.tally"), &symbol)["entries"], 1);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "depends on timing"]
fn an_irregular_recursion_is_folded_and_keeps_its_totals() {
    let step = |name: &str| {
        format!(
            r#"(func ${name} (param $depth i32)
            (global.set $seed (i32.add (i32.mul (global.get $seed) (i32.const 1664525)) (i32.const 1013904223)))
            (if (local.tee $depth (i32.sub (local.get $depth) (i32.const 1))) (then
              (if (i32.lt_s (global.get $seed) (i32.const 0)) (then (call $a (local.get $depth))) (else (call $b (local.get $depth)))))))"#
        )
    };
    let wat = format!(
        r#"(module (global $seed (mut i32) (i32.const 1)) {} {}
        (func $main (export "_start") (local $n i32)
          (loop (call $a (i32.const 1000)) (br_if 0 (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 100000))))))"#,
        step("a"),
        step("b")
    );
    let folder = Folder::with("m.wat", wat);
    let summary = folder.ok(&["run", "--sample-rate=5000", "m.wat"]).stderr;
    let profile = Profile::load(folder.path("m.tally")).unwrap();
    let stacks = profile.samples().unwrap().stacks(false);
    assert!(stacks.rows().all(|row| stacks.table.frames(row.stack).count() < 10));
    assert!(summary.contains("recursion is folded"), "{summary}");
    let report = folder.json("m.tally");
    let [main, all] = [function(&report, "main"), &report["totals"]]
        .map(|each| each["total_samples"].as_f64().unwrap());
    assert!(main > 0.98 * all, "{main} of {all}");
}
