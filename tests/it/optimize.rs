//! What the optimiser does to small modules, and what it leaves.

use crate::support::{
    Folder, Guest, Output, eager, function, method, project_path, required_folder, targets,
};
use wasm_tally_instrument::{Kind, OptimizeOptions, Optimized, Options, instrument, optimize};
use wasm_tally_module::Binary;
use wasm_tally_profile::Profile;
use wasmtime::Trap;

/// `run(slot, n)` calls that slot n times, and adds up the results.
fn dispatcher(extra: &str) -> String {
    format!(
        r#"(module
          (type $unary (func (param i32) (result i32)))
          {extra}
          (table $table 4 funcref) (elem (table $table) (i32.const 0) func $double $negate $other_type)
          (func $double (type $unary) (i32.shl (local.get 0) (i32.const 1)))
          (func $negate (type $unary) (i32.sub (i32.const 0) (local.get 0)))
          (func $other_type)
          (func $run (export "run") (param $slot i32) (param $n i32) (result i32) (local $sum i32)
            (loop $again
              (local.set $sum (i32.add (local.get $sum) (call_indirect $table (type $unary) (local.get $n) (local.get $slot))))
              (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
            (local.get $sum)))"#
    )
}

fn profile_of(wasm: impl AsRef<[u8]>, args: &[i32]) -> Profile {
    let mut guest = Guest::new(wasm, &Options::new());
    guest.call("run", args).unwrap();
    guest.exact_profile()
}

fn trained(text: &str, args: &[i32], options: &OptimizeOptions) -> Optimized {
    optimize(text.as_bytes(), &profile_of(text, args), options).unwrap()
}

fn run(wasm: &[u8], args: &[i32]) -> Result<i32, Trap> {
    let results = Guest::new(wasm, &Options::new()).call("run", args);
    results.map(|results| results[0].unwrap_i32()).map_err(|error| error.downcast().unwrap())
}

fn printed(wasm: &[u8]) -> String {
    wasmprinter::print_bytes(wasm).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn code(wasm: &[u8]) -> Vec<&[u8]> {
    let modules = Binary::parse(wasm).unwrap().modules;
    modules.iter().flat_map(|module| &module.bodies).map(|body| &wasm[body.clone()]).collect()
}

#[test]
fn a_promoted_call_goes_direct_and_falls_back_for_all_else() {
    let optimized = trained(&dispatcher(""), &[0, 1000], &OptimizeOptions::new().inline(false));
    let profile = profile_of(optimized.wasm(), &[0, 10]);
    assert_eq!(
        (targets(&profile, "run").as_str(), method(&profile, "double").entries()),
        ("", Some(10))
    );
    assert_eq!(targets(&profile_of(optimized.wasm(), &[1, 10]), "run"), "negate=10");
    assert_eq!(
        [0, 1, 2, 3, 4].map(|slot| run(optimized.wasm(), &[slot, 10])),
        [
            Ok(110),
            Ok(-55),
            Err(Trap::BadSignature),
            Err(Trap::IndirectCallToNull),
            Err(Trap::TableOutOfBounds)
        ]
    );
}

#[test]
fn a_guard_tests_every_slot_of_its_target() {
    let text = dispatcher("").replace("$negate $other_type)", "$negate $other_type $double)");
    let optimized = trained(&text, &[3, 1000], &OptimizeOptions::new());
    for (slot, indirect) in [(0, ""), (3, ""), (1, "negate=10")] {
        assert_eq!(targets(&profile_of(optimized.wasm(), &[slot, 10]), "run"), indirect);
    }
}

#[test]
fn a_table_that_could_change_is_promoted_only_on_the_users_word() {
    let exported = dispatcher(r#"(export "table" (table $table))"#);
    let written = dispatcher("(func (table.set $table (i32.const 0) (ref.func $negate)))");
    for text in [exported, written] {
        let left = trained(&text, &[0, 1000], &OptimizeOptions::new());
        assert_eq!(left.summary().promoted_calls, 0);
        assert!(left.summary().to_string().contains("could change their table"));
        let promised =
            trained(&text, &[0, 1000], &OptimizeOptions::new().assume_fixed_tables(true));
        assert_eq!(promised.summary().promoted_calls, 1);
    }
}

#[test]
fn an_inlined_body_starts_with_fresh_locals_each_time() {
    let text = r#"(module
      (func $once (param $flag i32) (result i32) (local $seen i32)
        (if (local.get $flag) (then (local.set $seen (i32.const 100)) (return (local.get $seen))))
        (local.tee $seen (i32.add (local.get $seen) (i32.const 1))))
      (func (export "run") (param $n i32) (result i32) (local $sum i32)
        (loop $again
          (local.set $sum (i32.add (local.get $sum) (call $once (i32.and (local.get $n) (i32.const 1)))))
          (br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
        (local.get $sum)))"#;
    let optimized = trained(text, &[1000], &OptimizeOptions::new());
    assert_eq!(run(optimized.wasm(), &[10]), Ok(505));
    assert_eq!(method(&profile_of(optimized.wasm(), &[10]), "once").entries(), Some(0));

    let no_room = trained(text, &[1000], &OptimizeOptions::new().max_growth(0.0));
    assert_eq!(code(no_room.wasm()), code(&wat::parse_str(text).unwrap()));
    assert!(no_room.summary().to_string().contains("size budget is spent (see --max-growth): 1"));
}

#[test]
fn each_branch_hint_is_on_its_instruction_before_and_after_inlining() {
    let text = r#"(module
      (func $sometimes (param i32)
        (if (i32.lt_u (local.get 0) (i32.const 1)) (then))
        (if (i32.and (local.get 0) (i32.const 1)) (then)))
      (func (export "run") (param $n i32)
        (if (i32.ne (local.get $n) (i32.const 77)) (then))
        (loop
          (call $sometimes (local.get $n))
          (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))))"#;
    let [unlikely, likely] =
        ["00", "01"].map(|byte| format!(r#"(@metadata.code.branch_hint "\{byte}")"#));
    for (options, copies) in
        [(OptimizeOptions::new().hints_only(), 1), (OptimizeOptions::new().branch_hints(true), 2)]
    {
        let text = printed(trained(text, &[1000], &options).wasm());
        assert_eq!(
            text.matches(&format!("i32.const 1 i32.lt_u {unlikely} if")).count(),
            copies,
            "{text}"
        );
        assert_eq!(text.matches(&format!("{likely} br_if 0")).count(), 1, "{text}");
        assert_eq!(
            text.matches("branch_hint").count(),
            copies + 1,
            "the others are even, or ran once: {text}"
        );
    }
}

#[test]
fn the_only_way_to_a_hot_loop_is_not_called_unlikely() {
    let counting = "(local.set 1 (local.get 0)) (loop (br_if 0 (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))";
    let text =
        format!(r#"(module (func (export "run") (param i32) (local i32) {counting} {counting}))"#);
    let text = printed(trained(&text, &[1000], &OptimizeOptions::new()).wasm());
    let loops: Vec<_> =
        text.split(" loop ").skip(1).map(|each| each.contains("branch_hint")).collect();
    assert_eq!(loops, [false, true], "{text}");
}

#[test]
fn what_walrus_would_change_or_cannot_read_gets_hints_only_and_is_told_why() {
    let groups =
        dispatcher("(rec (type (func)) (type (struct))) (rec (type (func)) (type (array i8)))");
    let pages = dispatcher("(memory 1 (pagesize 1))");
    for (text, why) in [(groups, "recursion group"), (pages, "walrus cannot read it")] {
        let optimized = trained(&text, &[0, 1000], &eager());
        assert_eq!(code(optimized.wasm()), code(&wat::parse_str(text).unwrap()));
        let summary = optimized.summary().to_string();
        assert!(
            summary.contains("hints only")
                && summary.contains(why)
                && summary.contains("branch hints: 1"),
            "{summary}"
        );
    }
}

#[test]
fn a_component_gets_hints_and_keeps_its_code() {
    let text = format!(
        r#"(component (core {} (core instance $i (instantiate 0))
          (func (export "run") (param "slot" s32) (param "n" s32) (result s32) (canon lift (core func $i "run"))))"#,
        &dispatcher("")[1..]
    );
    let folder = Folder::with("c.wat", &text);
    folder.ok(&["run", "--invoke", "run(0, 1000)", "c.wat"]);
    let said = folder.ok(&["optimize", "c.wat", "--profile", "c.tally", "-o", "fast.wasm"]).stderr;
    assert!(
        said.contains("it is a component")
            && printed(&folder.read("fast.wasm")).contains("branch_hint"),
        "{said}"
    );
    assert_eq!(code(&folder.read("fast.wasm")), code(&wat::parse_str(text).unwrap()));
    assert_eq!(folder.ok(&["run", "--invoke", "run(1, 10)", "fast.wasm"]).stdout, "-55\n");
}

#[test]
fn a_profile_of_an_earlier_build_applies_by_name_and_shape() {
    let profile = profile_of(dispatcher(""), &[1, 1000]);
    let later = dispatcher("(func $new)").replace("func $double $negate", "func $negate $double");
    let later = later.replace(
        "(i32.shl (local.get 0)",
        "(i32.shl (block (result i32) (br_if 0 (local.get 0) (i32.const 1)))",
    );
    let optimized = optimize(later.as_bytes(), &profile, &OptimizeOptions::new()).unwrap();
    let summary = optimized.summary().to_string();
    assert!(
        summary.contains("control flow has changed: 1")
            && summary.contains("none of their name: 1"),
        "{summary}"
    );
    assert_eq!(
        profile_of(optimized.wasm(), &[0, 10]).entries(),
        Some(1),
        "negate is inlined, at its new slot"
    );
    assert_eq!([0, 1].map(|slot| run(optimized.wasm(), &[slot, 10])), [Ok(-55), Ok(110)]);
}

#[test]
fn sections_that_depend_on_the_files_layout_do_not_outlive_it() {
    let text =
        dispatcher(r#"(@custom "sourceMappingURL" "\05m.map") (@custom "reloc.CODE" "\04\00")"#);
    for options in [OptimizeOptions::new(), OptimizeOptions::new().hints_only()] {
        let optimized = trained(&text, &[0, 1000], &options);
        let text = printed(optimized.wasm());
        assert!(!text.contains("sourceMappingURL") && !text.contains("reloc."));
        assert!(optimized.summary().to_string().contains("dropped"));
    }
}

#[test]
fn the_sample_loses_its_calls_and_bad_input_is_refused() {
    let folder = Folder::with("other.wat", r#"(module (func (export "_start")))"#);
    let sample = project_path("samples/shapes.wat");
    folder.ok(&["run", &sample]);
    let said =
        folder.ok(&["optimize", &sample, "--profile", "shapes.tally", "-o", "fast.wasm"]).stderr;
    assert!(said.contains("indirect calls promoted: 2") && said.contains("code: "), "{said}");
    folder.ok(&["run", "fast.wasm"]);
    assert_eq!(function(&folder.json("shapes.tally"), "square_area")["entries"], 10_000_000);
    assert!(folder.json("fast.tally")["totals"]["entries"].as_u64() < Some(100_000));

    folder.refused(
        &["optimize", "other.wat", "--profile", "shapes.tally", "-o", "x.wasm"],
        &["shapes.tally", "another file"],
    );
    folder.ok(&["run", "--counters", "entry", "other.wat"]);
    folder.refused(
        &["optimize", "other.wat", "--profile", "other.tally", "-o", "x.wasm"],
        &["other.tally", "edge counts"],
    );
    folder.ok(&["instrument", &sample, "-o", "counted.wasm"]);
    folder.refused(
        &["optimize", "counted.wasm", "--profile", "shapes.tally", "-o", "x.wasm"],
        &["already instrumented"],
    );
}

#[test]
#[ignore = "needs Node 26"]
fn v8_reads_the_draft_hints_as_they_are_meant() {
    let mut guest = Guest::new(dispatcher(""), &Options::new());
    for args in [[0, 1536], [1, 512]] {
        guest.call("run", &args).unwrap();
    }
    let optimized =
        optimize(dispatcher("").as_bytes(), &guest.exact_profile(), &eager().hints_only()).unwrap();
    let counted = instrument(optimized.wasm(), &Options::new().kinds(Kind::Entry)).unwrap();
    for wasm in [optimized.wasm(), counted.wasm()] {
        // Nothing runs, so V8 optimises and inlines by the hints alone.
        let flags = [
            "--experimental-wasm-compilation-hints",
            "--trace-wasm-compilation-hints",
            "--trace-wasm-inlining",
        ];
        let wait = "const module = new WebAssembly.Module(fs.readFileSync('m.wasm'));
            const { run } = new WebAssembly.Instance(module).exports;
            while (!%IsTurboFanFunction(run) && process.uptime() < 60);";
        let script = ["--allow-natives-syntax", "--wasm-num-compilation-tasks=1", "-e", wait];
        let folder = Folder::with("m.wasm", wasm);
        let mut node = folder.program(required_folder("WASM_TALLY_NODE"), &flags);
        let trace = Output::of(node.args(script)).succeeded().stdout;
        for expected in [
            "function 0 (relative_call_count=768.0",
            "function 1 (relative_call_count=256.0",
            "function 3: emitted",
        ] {
            assert!(trace.contains(expected), "{expected}: {trace}");
        }
        assert!(!trace.contains("error") && !trace.contains("function 2:"), "{trace}");
    }
}
