//! Names and source positions, from DWARF, source maps and symbol files.

use crate::support::{Folder, Output, eager, function, mapped, project_path, under};
use std::collections::BTreeSet;
use std::path::Path;
use wasm_tally_bench::{Program, Subject};
use wasm_tally_instrument::optimize;
use wasm_tally_module::{Binary, DebugFiles, DebugInfo, Offset};
use wasmparser::Operator;

fn sample() -> Vec<u8> {
    std::fs::read(project_path("samples/interpreter.wasm")).unwrap()
}

/// Returns `wasm` with only the sections that `keep` passes, by their name if they have one.
fn with_sections(wasm: &[u8], keep: impl Fn(Option<&str>) -> bool) -> Vec<u8> {
    let sections = Binary::parse(wasm).unwrap().modules.swap_remove(0).sections;
    let kept =
        sections.iter().filter(|section| keep(section.custom.as_ref().map(|custom| custom.name())));
    wasm[..8].iter().chain(kept.flat_map(|section| &wasm[section.range.clone()])).copied().collect()
}

fn with_link(mut wasm: Vec<u8>, section: &str, link: &str) -> Vec<u8> {
    let data = [&[link.len() as u8], link.as_bytes()].concat();
    wasm_encoder::Section::append_to(
        &wasm_encoder::CustomSection { name: section.into(), data: data.into() },
        &mut wasm,
    );
    wasm
}

fn hottest(folder: &Folder, run: &[&str]) -> String {
    folder.ok(&[&["run"], run, &["m.wasm"]].concat());
    folder.json("m.tally")["functions"][0]["name"].as_str().unwrap().to_owned()
}

#[test]
fn dwarf_names_what_the_name_section_does_not() {
    assert_eq!(
        hottest(
            &Folder::with("m.wasm", with_sections(&sample(), |name| name != Some("name"))),
            &[]
        ),
        "dispatch"
    );
}

#[test]
fn a_stripped_module_takes_symbols_from_a_twin_a_dwarf_file_or_a_symbol_map() {
    let stripped = with_sections(&sample(), |name| name.is_none());
    let folder = Folder::with("m.wasm", &stripped);
    folder.write("twin.wasm", sample());
    folder.write(
        "only.debug.wasm",
        with_sections(&sample(), |name| name.is_some_and(|name| name.starts_with(".debug"))),
    );
    folder.write("m.symbols", "\u{feff}1:_start\r\n2:run\\28int\\29\r\n");
    assert_eq!(hottest(&folder, &["--symbols", "twin.wasm"]), "dispatch");
    assert_eq!(hottest(&folder, &["--symbols", "m.symbols"]), "run(int)");
    assert_eq!(hottest(&folder, &[]), "func[2]");
    assert!(
        folder
            .ok(&["report", "m.tally", "--symbols", "only.debug.wasm"])
            .stdout
            .contains("dispatch @ 0x12d (interpreter.c:")
    );

    folder.write(
        "m.wasm",
        with_link(stripped, "external_debug_info", "/built/elsewhere/only.debug.wasm"),
    );
    assert_eq!(hottest(&folder, &[]), "dispatch");

    folder.write("other.wasm", wat::parse_str("(module (func))").unwrap());
    folder.refused(&["run", "--symbols", "other.wasm", "m.wasm"], &["other.wasm", "another build"]);
    folder.write("m.symbols", "999:f");
    folder.refused(&["run", "--symbols", "m.symbols", "m.wasm"], &["m.symbols", "line 1"]);
}

#[test]
fn a_source_map_gives_lines_and_their_text() {
    let wasm = wat::parse_str(r#"(module (func $f (export "_start") (drop (i32.const 1)) (if (i32.const 0) (then (drop (i32.const 2))))))"#).unwrap();
    assert_eq!([wasm[35], wasm[38], wasm[42]], [0x41; 3]);
    let folder = Folder::with(
        "m.wasm",
        with_link(wasm, "sourceMappingURL", "https://example.com/m.wasm.map?v=2"),
    );
    // Offsets 35, 38 and 42 go to lines 1, 2 and 4.
    folder.write("m.wasm.map", r#"{"version":3,"sources":["f.ts"],"sourcesContent":["one\nif\n\ntwo"],"names":[],"mappings":"mCAAA,GACA,IAEA"}"#);
    folder.ok(&["run", "--sample-rate=0", "m.wasm"]);
    let text = folder.ok(&["annotate", "m.tally", "f"]).stdout;
    let lines: Vec<_> = text
        .lines()
        .skip(2)
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(lines, ["f.ts", "1 1 one", "1 2 if [100.0% one way]", "3", "0 4 two"]);
}

#[test]
fn broken_debug_information_costs_a_warning() {
    let mut wasm = with_sections(&sample(), |name| name != Some("name"));
    let start = Binary::parse(&wasm).unwrap().modules[0]
        .custom_section(".debug_info")
        .unwrap()
        .data_offset();
    wasm[start..start + 40].fill(0xfe);
    let folder = Folder::with("m.wasm", with_link(wasm, "sourceMappingURL", "m.map"));
    folder.write("m.map", "{ broken");
    let warnings = folder.ok(&["run", "-q", "m.wasm"]).stderr;
    assert!(
        warnings.contains("DWARF is damaged") && warnings.contains("m.map is not used"),
        "{warnings}"
    );
    assert_eq!(function(&folder.json("m.tally"), "_start")["entries"], 1);
}

/// Returns the sample with a `nop` in its first function, as a tool that ignores DWARF leaves it.
fn sample_with_moved_code() -> Vec<u8> {
    let wasm = sample();
    let module = Binary::parse(&wasm).unwrap().modules.swap_remove(0);
    let mut code = wasm_encoder::CodeSection::new();
    for (position, body) in module.bodies.iter().enumerate() {
        let end: &[u8] = if position == 0 { &[0x01, 0x0b] } else { &[0x0b] };
        code.raw(&[&wasm[body.start..body.end - 1], end].concat());
    }
    let old = &module.sections.iter().find(|section| section.id == 10).unwrap().range;
    let mut moved = wasm[..old.start].to_vec();
    wasm_encoder::Section::append_to(&code, &mut moved);
    [&moved, &wasm[old.end..]].concat()
}

#[test]
fn stale_dwarf_gives_a_warning_and_no_lines() {
    let folder = Folder::with("m.wasm", sample_with_moved_code());
    assert!(folder.ok(&["run", "-q", "m.wasm"]).stderr.contains("DWARF is stale"));
    let report = folder.ok(&["report", "m.tally"]);
    assert!(
        report.stderr.contains("DWARF is stale") && !report.stdout.contains("interpreter.c"),
        "{report:?}"
    );
    let coverage = folder.run(&["report", "m.tally", "--format", "lcov"]);
    assert!(coverage.code == Some(1) && coverage.stderr.contains("DWARF is stale"), "{coverage:?}");
}

#[test]
fn a_stale_source_map_gives_a_warning_and_no_lines() {
    let (folder, body) = (Folder::new(), "(drop (i32.const 1000)) ".repeat(10));
    mapped(&folder, "m", "m.c", &format!(r#"(func (export "_start") {body})"#));
    let map = folder.read("m.map");
    mapped(&folder, "m", "m.c", &format!(r#"(func (export "_start") nop nop {body})"#));
    folder.write("m.map", map);
    assert!(
        folder.ok(&["run", "-q", "m.wasm"]).stderr.contains("m.map is not used: it does not match")
    );
    assert_eq!(folder.run(&["report", "m.tally", "--format", "lcov"]).code, Some(1));
}

#[test]
#[ignore = "needs clang, wasi-libc and llvm-dwp"]
fn split_dwarf_gives_what_whole_dwarf_does() {
    let folder = Folder::new();
    let reports = |flags: &[&str]| {
        folder.ok(&["run", "--sample-rate=0", "words.wasm"]);
        let commands = [
            &["report", "words.tally", "--format", "lcov", "-q"][..],
            &["annotate", "words.tally"],
        ];
        let outputs = commands.map(|command| folder.ok(&[command, flags].concat()));
        outputs.map(|output| output.stdout + &output.stderr)
    };
    for (version, level) in [("-gdwarf-4", "-O0"), ("-gdwarf-4", "-O2"), ("-gdwarf-5", "-O2")] {
        folder.build_c("words", &[version, level], &[]);
        let whole = reports(&[]);
        assert!(!whole[0].contains("warning"), "{}", whole[0]);
        folder.build_c("words", &[version, level, "-gsplit-dwarf=single"], &[]);
        assert_eq!(reports(&[]), whole);
        folder.build_c("words", &[version, level, "-gsplit-dwarf"], &[]);
        assert_eq!(reports(&[]), whole);

        folder.tool("llvm-dwp-19", &["-e", "words.wasm", "-o", "words.wasm.dwp"]);
        std::fs::remove_file(folder.path("words.dwo")).unwrap();
        assert_eq!(reports(&[]), whole);
        std::fs::rename(folder.path("words.wasm.dwp"), folder.path("package")).unwrap();
        assert_eq!(reports(&["--symbols", "package"]), whole);
        assert!(reports(&[])[0].contains("words.dwo) is missing"));
    }
}

#[test]
#[ignore = "needs clang, llvm-symbolizer and the corpus"]
fn lines_and_inlined_frames_agree_with_llvm_symbolizer() {
    let folder = Folder::new();
    let flags = [
        "--target=wasm32",
        "-O2",
        "-gdwarf-5",
        "-ffreestanding",
        "-c",
        &project_path("samples/interpreter.c"),
    ];
    Output::of(&mut folder.program("clang-19", &flags)).succeeded();
    // Linked by hand, since clang would run wasm-opt if it found one.
    Output::of(&mut folder.program("wasm-ld-19", &["interpreter.o", "-o", "v5.wasm"])).succeeded();
    for module in [
        folder.path("v5.wasm"),
        Program::fetch("sqlite").unwrap().module,
        Program::fetch("resvg").unwrap().module,
    ] {
        let files = DebugFiles::new(std::fs::read(&module).unwrap());
        let (debug, core) = (
            DebugInfo::new(&files).unwrap(),
            Binary::parse(files.wasm()).unwrap().modules.swap_remove(0),
        );
        assert_eq!(debug.warnings(), [""; 0]);
        let code_start =
            core.sections.iter().find(|section| section.id == 10).unwrap().contents.start;
        let operators = (0..core.bodies.len()).flat_map(|body| {
            core.body(body).get_operators_reader().unwrap().into_iter_with_offsets()
        });
        let offsets: Vec<usize> = operators.map(|operator| operator.unwrap().1).collect();
        // Much of resvg has no lines, and agreeing on that would say little.
        let mut random = fastrand::Rng::with_seed(1);
        let candidates = std::iter::repeat_with(|| *random.choice(&offsets).unwrap());
        let picked: Vec<_> = candidates
            .take(100_000)
            .enumerate()
            .filter(|&(n, offset)| n < 200 || !debug.find_frames(Offset::at(offset)).is_empty())
            .take(1200)
            .collect();
        assert_eq!(picked.len(), 1200);

        let addresses: Vec<_> = picked.iter().map(|(_, offset)| offset - code_start).collect();
        for ((_, offset), expected) in picked.iter().zip(symbolize(&folder, &module, &addresses)) {
            let found: Vec<_> = debug
                .find_frames(Offset::at(*offset))
                .iter()
                .filter_map(|frame| position(&frame.file, frame.line.into()))
                .collect();
            assert_eq!(found, expected, "{} at {offset:#x}", module.display());
        }
    }
}

#[test]
#[ignore = "needs llvm-symbolizer and the corpus"]
fn each_store_keeps_its_line_when_it_is_optimised_or_inlined() {
    let program = Program::fetch("sqlite").unwrap();
    let original = std::fs::read(&program.module).unwrap();
    let profile = Subject::profile(&original, &program).unwrap();
    let optimized = optimize(&original, &profile, &eager()).unwrap();
    let files = DebugFiles::new(optimized.wasm().to_vec());
    assert_eq!(DebugInfo::new(&files).unwrap().warnings(), [""; 0]);
    let [before, after] = [&original[..], optimized.wasm()].map(|wasm| {
        let folder = Folder::with("m.wasm", wasm);
        let core = Binary::parse(wasm).unwrap().modules.swap_remove(0);
        let code_start =
            core.sections.iter().find(|section| section.id == 10).unwrap().contents.start;
        let operators = (0..core.bodies.len()).flat_map(|body| {
            core.body(body).get_operators_reader().unwrap().into_iter_with_offsets()
        });
        let stores = operators.filter_map(|operator| match operator.unwrap() {
            (Operator::I32Store { memarg }, at) => Some((memarg.offset, at - code_start)),
            _ => None,
        });
        let (fields, addresses): (Vec<_>, Vec<_>) = stores.unzip();
        let frames = symbolize(&folder, &folder.path("m.wasm"), &addresses);
        fields
            .into_iter()
            .zip(frames.into_iter().map(|frames| frames.into_iter().next()))
            .collect::<Vec<_>>()
    });
    assert!(after.len() > before.len(), "some stores were inlined");
    let [before, after] = [before, after].map(BTreeSet::from_iter);
    assert!(before.len() > 1000);
    // A store that had no line of its own now shows that of the call which it was inlined at.
    let changed = before
        .symmetric_difference(&after)
        .filter(|each| before.contains(each) || !before.contains(&(each.0, None)));
    assert_eq!(changed.collect::<Vec<_>>(), [&(0, None); 0]);
}

#[test]
#[ignore = "needs llvm-symbolizer and clang"]
fn a_copy_that_the_optimiser_made_is_an_inlined_subroutine() {
    let folder = Folder::new();
    folder.build_c("small_calls", &["-O1", "-g"], &[]);
    folder.ok(&["run", "small_calls.wasm"]);
    folder.ok(&[
        "optimize",
        "small_calls.wasm",
        "--profile",
        "small_calls.tally",
        "-o",
        "fast.wasm",
    ]);
    assert_eq!(folder.ok(&["run", "-q", "fast.wasm"]).stderr, "");
    assert!(folder.json("fast.tally")["totals"]["entries"].as_u64() < Some(100));
    let [before, after] = ["small_calls.tally", "fast.tally"]
        .map(|profile| under(&folder.stacks(profile, "instructions", &[]), "outer;inner;store"));
    assert!(before >= 10_000 && after == before, "{before} and {after}");

    let wasm = folder.read("fast.wasm");
    let core = Binary::parse(&wasm).unwrap().modules.swap_remove(0);
    let code = &core.sections.iter().find(|section| section.id == 10).unwrap().contents;
    let stacks = symbolize(&folder, &folder.path("fast.wasm"), &Vec::from_iter(0..code.len()));
    let lines = |stack: &Vec<String>| -> Vec<_> {
        stack.iter().map(|frame| frame.rsplit(':').next().unwrap().to_owned()).collect()
    };
    assert!(stacks.iter().any(|stack| lines(stack) == ["6", "10", "14", "20"]), "{stacks:?}");
}

/// Returns llvm-symbolizer's frames for each address, as `file:line`, the innermost first.
fn symbolize(folder: &Folder, module: &Path, addresses: &[usize]) -> Vec<Vec<String>> {
    let flags = ["--output-style=JSON", "--obj", module.to_str().unwrap()];
    let mut symbolizer = folder.program("llvm-symbolizer-19", &flags);
    let output = Output::of(symbolizer.args(addresses.iter().map(usize::to_string))).succeeded();
    let answers: Vec<serde_json::Value> = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(answers.len(), addresses.len());
    let frames = |answer: &serde_json::Value| {
        let frames = answer["Symbol"].as_array().unwrap().iter();
        frames
            .filter_map(|frame| {
                position(frame["FileName"].as_str().unwrap(), frame["Line"].as_u64().unwrap())
            })
            .collect()
    };
    answers.iter().map(frames).collect()
}

fn position(file: &str, line: u64) -> Option<String> {
    (line > 0).then(|| format!("{}:{line}", file.rsplit('/').next().unwrap()))
}
