use super::build_with_clang;
use crate::support::{Folder, table};
use wasm_tally_module::{Binary, DebugFiles, DebugInfo, Offset};

fn shown(folder: &Folder) -> String {
    table(&folder.ok(&["report", "m.tally"]).stdout, "Functions").join("\n")
}

#[test]
fn every_flag_takes_a_name_as_a_table_shows_it() {
    let names = [
        ("orig$_ZN3app4workEx", "app::work"),
        ("start: func(n: u32) -> ()", "start"),
        ("<app::Pool<T> as app::Take>::take::h0123456789abcdef", "app::Pool::take"),
        ("twin", "twin [func 3]"),
        ("twin", "twin [func 4]"),
    ];
    let define = |(symbol, _)| {
        format!(r#"(func (@name "{symbol}") (param i32) (result i32) (i32.const 8))"#)
    };
    let calls: String = (0..names.len())
        .map(|index| format!("(drop (call {index} (i32.const {index})))"))
        .collect();
    let folder = Folder::with(
        "m.wat",
        format!(r#"(module {} (func (export "_start") {calls}))"#, names.map(define).concat()),
    );
    folder.ok(&["run", "m.wat"]);
    let table = shown(&folder);
    for (index, (_, name)) in names.into_iter().enumerate().chain([(2, ("", "app::P…ake"))]) {
        assert!(
            name.contains('…') || table.lines().any(|row| row.ends_with(name)),
            "{name} in {table}"
        );
        assert!(
            folder
                .ok(&["annotate", "m.tally", name])
                .stdout
                .contains(&format!("(function {index})"))
        );
        folder.ok(&["report", "m.tally", "--function", name, "--budget", "1"]);
        assert!(
            !folder.ok(&["report", "m.tally", "--filter", name]).stdout.contains("No function"),
            "{name}"
        );
        folder.ok(&["diff", "m.tally", "m.tally", "--function", name, "--fail-above", "0"]);
        folder.ok(&["run", "-o", "p.tally", "--start-at", name, "m.wat"]);
        assert_eq!(folder.json("p.tally")["totals"]["entries"], names.len() - index);
        folder.ok(&["run", "-o", "p.tally", &format!("--allocator=collected={name}"), "m.wat"]);
        assert_eq!(folder.json("p.tally")["totals"]["allocations"]["bytes"], index);
    }
}

#[test]
fn the_hash_of_a_unique_name_is_no_change() {
    let folder = Folder::new();
    for hash in ["111", "222"] {
        folder.write("m.wat", format!(r#"(module (func $_ZL4workv.__uniq.{hash} (export "_start") (drop (i32.const {hash}))))"#));
        folder.ok(&["run", "-o", &format!("{hash}.tally"), "m.wat"]);
    }
    assert!(folder.ok(&["diff", "111.tally", "222.tally"]).stdout.contains("No function differs"));
}

#[test]
fn a_components_modules_are_shown_by_their_names() {
    let module = r#"(func $work (export "work") (drop (i32.const 1))) (start $work)"#;
    let folder = Folder::with(
        "m.wat",
        format!(
            r#"(component (core module $first {module}) (core module $libm.so {module})
                (core module (@dylink.0) (export "PyInit_fast" (func 0)) {module})
                (core instance $main (instantiate 0)) (core instance (instantiate 1)) (core instance (instantiate 2))
                (func (export "go") (canon lift (core func $main "work"))))"#
        ),
    );
    folder.ok(&["run", "--invoke", "go()", "m.wat"]);
    let table = shown(&folder);
    for name in ["work [libm.so]", "work [fast]"] {
        assert!(table.contains(name), "{table}");
        assert_eq!(folder.ok(&["annotate", "m.tally", name]).stdout.matches("1 entry").count(), 1);
    }
}

#[test]
#[ignore = "needs clang"]
fn the_symbols_of_cpp20_are_read() {
    let folder = Folder::new();
    folder.copy_program("constrained.cpp");
    build_with_clang(&folder, &["constrained.cpp"], &["-std=c++20", "-O2"]);
    folder.ok(&["run", "--invoke", "go", "m.wasm", "3"]);
    let table = shown(&folder);
    for name in ["square", "scale", "shift", "cube"] {
        assert!(table.contains(&format!(" {name} (inlined")), "{table}");
    }
}

/// Go 1.27 has three more words before the pointer to inlined calls.
#[test]
#[ignore = "needs Go"]
fn gos_inlined_calls_are_found_wherever_their_pointer_is() {
    const GOFUNC: usize = 320;
    let folder = Folder::new();
    folder.build_go("resuming", &[]);
    let wasm = folder.read("resuming.wasm");
    let module = Binary::parse(&wasm).unwrap().modules.remove(0);
    let mut places = std::collections::BTreeMap::new();
    for segment in module.data_segments() {
        let wasmparser::DataKind::Active { offset_expr, .. } = &segment.kind else { continue };
        let Ok(wasmparser::Operator::I32Const { value }) =
            offset_expr.get_operators_reader().read()
        else {
            continue;
        };
        places.extend(
            (value as usize..).zip(segment.range.end - segment.data.len()..segment.range.end),
        );
    }
    let word = |address: usize| {
        let bytes =
            std::array::from_fn(|byte| places.get(&(address + byte)).map_or(0, |&at| wasm[at]));
        usize::from_le_bytes(bytes)
    };
    let mut addresses = places.keys().copied().filter(|address| address % 8 == 0);
    let header = addresses.clone().find(|&address| word(address) == 0x0801_0000_ffff_fff1).unwrap();
    let pointer = addresses.find(|&address| word(address) == header).unwrap() + GOFUNC;

    let read = |wasm: Vec<u8>| {
        let files = DebugFiles::new(wasm);
        let debug = DebugInfo::new(&files).unwrap();
        let offsets = module.bodies[..200].iter().flat_map(|body| body.clone().step_by(16));
        let inlined = offsets.filter(|&at| debug.find_frames(Offset::at(at)).len() > 1).count();
        (inlined, debug.warnings().concat())
    };
    // A pointer has three bytes that are not zero, as has the next but one.
    let (mut moved, mut lost) = (wasm.clone(), wasm.clone());
    for byte in 0..3 {
        moved.swap(places[&(pointer + byte)], places[&(pointer + 16 + byte)]);
        lost[places[&(pointer + byte)]] = 1;
    }
    let expected = read(wasm.clone());
    assert!(expected.0 > 100 && expected.1.is_empty(), "{expected:?}");
    assert_eq!(read(moved), expected);
    assert!(read(lost).1.contains("not understood, so inlined functions are missing"));
}
