//! Real programs: their results, their fuel, solved against direct counts, and optimised.

use crate::support::{Folder, Output, misleading_profile};
use std::collections::HashMap;
use wasm_tally_bench::{Program, Subject, byte_fuel_config, config, corpus_folder, fuel_config};
use wasm_tally_instrument::{Kinds, OptimizeOptions, Options, Placement, optimize};
use wasm_tally_profile::{FrameId, Metric};

/// The rest are left to the benchmark: yosys takes minutes to compile.
const CORE_MODULES: [&str; 8] =
    ["bzip2", "sqlite", "zstd", "lua", "boolector", "nextpnr", "esbuild", "resvg"];

#[test]
#[ignore = "needs the corpus"]
fn programs_give_their_known_output_and_an_exact_profile() {
    let script = corpus_folder().join("corpus.py");
    for name in CORE_MODULES.into_iter().chain(["resvg-p2"]) {
        let folder = Folder::new();
        let runner =
            [env!("CARGO_BIN_EXE_wasm-tally"), "run", "--sample-rate=10000", "-o", "p.tally"];
        Output::of(&mut folder.program(
            "python3",
            &[&[script.to_str().unwrap(), "check", name, "--"], &runner[..]].concat(),
        ))
        .succeeded();
        let report = folder.json("p.tally");
        assert_eq!(report["exact"], true, "{name}: {}", report["caveats"]);
        assert!(report["totals"]["instructions"].as_u64() > Some(1_000_000_000), "{name}");

        let listing = folder.ok(&["annotate", "p.tally", "--view=wasm", "--threshold=1"]).stdout;
        let timed = listing.lines().map(|line| Vec::from_iter(line.split_whitespace().take(3)));
        let timed: Vec<_> = timed.filter(|row| matches!(row[..], [_, share, at] if share.ends_with('%') && at.starts_with("0x"))).collect();
        assert!(
            !timed.is_empty() && timed.iter().all(|row| row[0] != "0"),
            "{name}: an operator that never ran has time"
        );
        let functions = report["functions"].as_array().unwrap().iter();
        assert!(
            functions
                .map(|each| each["name"].as_str().unwrap())
                .all(|name| !name.starts_with("_Z")),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn programs_match_their_fuel_and_solve_to_the_direct_counts() {
    for name in CORE_MODULES {
        let program = Program::fetch(name).unwrap();
        let wasm = std::fs::read(&program.module).unwrap();
        let fuel = Subject::untouched(&fuel_config(config(true)), &wasm)
            .unwrap()
            .run(&program)
            .unwrap()
            .fuel;
        let [solved, direct] = [Placement::Tree, Placement::Direct].map(|placement| {
            let subject =
                Subject::counted(&config(true), &wasm, &Options::new().placement(placement))
                    .unwrap();
            subject.run(&program).unwrap();
            subject.profiler.unwrap().snapshot_without_store().unwrap()
        });
        assert_eq!(solved.caveats(), [], "{name}");
        assert_eq!(
            Some(solved.instructions().unwrap() + solved.entries().unwrap()),
            fuel,
            "{name}"
        );
        assert!(solved == direct, "{name}: solved and direct counts differ");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn programs_move_the_bytes_that_fuel_charges_for() {
    let mut moved = 0;
    for name in CORE_MODULES {
        let program = Program::fetch(name).unwrap();
        let wasm = std::fs::read(&program.module).unwrap();
        let charged =
            Subject::untouched(&byte_fuel_config(config(true), [1, 3, 7]), &wasm).unwrap();
        let counted =
            Subject::counted(&config(true), &wasm, &Options::new().kinds(Kinds::CHEAP)).unwrap();
        counted.run(&program).unwrap();
        let profile = counted.profiler.unwrap().snapshot_without_store().unwrap();
        let bytes = profile.bytes().unwrap();
        println!("{name}: {bytes:?}");
        let plain = profile.instructions().unwrap() + profile.entries().unwrap();
        let expected = plain + bytes.copied + 3 * bytes.filled + 7 * (bytes.grown >> 16);
        assert_eq!(charged.run(&program).unwrap().fuel, Some(expected), "{name}");
        moved += bytes.copied.min(bytes.filled).min(bytes.grown);
    }
    assert!(moved > 0, "no program does all three");
}

#[test]
#[ignore = "needs the corpus"]
fn the_paths_of_programs_add_up_to_their_functions_and_none_is_cut() {
    for name in CORE_MODULES {
        let program = Program::fetch(name).unwrap();
        let wasm = std::fs::read(&program.module).unwrap();
        let subject =
            Subject::counted(&config(true), &wasm, &Options::new().kinds(Kinds::AVAILABLE))
                .unwrap();
        subject.run(&program).unwrap();
        let profile = subject.profiler.unwrap().snapshot_without_store().unwrap();
        // The solver makes the sums agree, and says so if it had to.
        assert_eq!(profile.caveats(), [], "{name}");
        let mut sums = HashMap::<FrameId, [u64; 2]>::new();
        let paths = profile.paths().unwrap();
        for path in paths.iter() {
            let sum = sums.entry(path.step()).or_default();
            sum[0] += path.count(Metric::Calls).unwrap();
            sum[1] += path.count(Metric::Instructions).unwrap();
        }
        for method in profile.methods().filter(|method| method.ran()) {
            let own = [method.calls(), method.instructions()].map(Option::unwrap);
            assert_eq!(sums.remove(&FrameId::Function(method.id())), Some(own), "{name}");
        }
        // A script's function has only calls.
        sums.retain(|id, [_, instructions]| !id.is_script(&profile) || *instructions > 0);
        assert_eq!(sums, HashMap::new(), "{name}");
        println!(
            "{name}: {} paths, {:?} allocations",
            paths.iter().len(),
            paths.total(Metric::Allocations)
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn optimised_programs_give_their_known_output_whatever_the_profile() {
    for name in CORE_MODULES {
        let program = Program::fetch(name).unwrap();
        let wasm = std::fs::read(&program.module).unwrap();
        let good = Subject::profile(&wasm, &program.training().unwrap()).unwrap();
        for profile in [good, misleading_profile(&wasm, 1)] {
            let every_pass = OptimizeOptions::new().branch_hints(true).draft_hints(true);
            let optimized = optimize(&wasm, &profile, &every_pass).unwrap();
            println!("{name}\n{}", optimized.summary());
            assert!(optimized.summary().branch_hints > 0, "{name}");
            Subject::untouched(&config(true), optimized.wasm()).unwrap().run(&program).unwrap();
        }
    }
}
