//! `annotate`, on the interpreter sample.

use crate::support::{Folder, project_path};

/// Returns a folder with the sample, its source where its DWARF expects it, and `m.tally`.
fn profiled(flags: &[&str]) -> Folder {
    let folder =
        Folder::with("m.wasm", std::fs::read(project_path("samples/interpreter.wasm")).unwrap());
    std::fs::create_dir(folder.path("samples")).unwrap();
    std::fs::copy(project_path("samples/interpreter.c"), folder.path("samples/interpreter.c"))
        .unwrap();
    folder.ok(&[&["run"], flags, &["m.wasm"]].concat());
    folder
}

fn listing(folder: &Folder, args: &[&str]) -> Vec<String> {
    let text = folder.ok(&[&["annotate", "m.tally"], args].concat()).stdout;
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[track_caller]
fn assert_has(lines: &[String], start: &str, part: &str) {
    assert!(
        lines.iter().any(|line| line.starts_with(start) && line.contains(part)),
        "no {start:?} … {part:?} in {lines:#?}"
    );
}

#[test]
fn source_and_wasm_have_counts_biases_and_targets() {
    let folder = profiled(&["--sample-rate=0"]);
    let source = listing(&folder, &["dispatch"]);
    assert_has(
        &source,
        "14,942,373",
        "handlers[operand(m)](m); [calls op_load 23.1%, op_push 21.1%, op_store 11.6%, 8 more]",
    );
    assert_has(&listing(&folder, &["jump_if"]), "1,729,272", "if (pop(m) == 0) [66.0% one way]");

    let wasm = listing(&folder, &["dispatch", "--view", "wasm"]);
    assert_has(&wasm, "14,942,373 0x12d call_indirect", "[calls op_load");
    assert_has(&wasm, "0xef loop", "[14,942,373.0 trips on average]");
}

#[test]
fn without_a_function_all_above_the_threshold_are_listed() {
    let folder = profiled(&["--sample-rate=0"]);
    let titles = |args| {
        listing(&folder, args)
            .into_iter()
            .filter_map(|line| Some(line.split_once(" (function ")?.0.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(titles(&["--threshold", "10%"]), ["dispatch", "op_load", "op_push"]);
    assert_eq!(titles(&[]).len(), 6);
    folder.refused(&["annotate", "m.tally", "op_"], &["several", "op_push"]);
    folder.refused(&["annotate", "m.tally", "absent"], &["no function"]);
    folder.refused(&["annotate", "m.tally", "dispatch", "--view", "native"], &["no sample"]);
}

#[test]
fn the_original_is_checked() {
    let folder = profiled(&["--sample-rate=0"]);
    std::fs::rename(folder.path("m.wasm"), folder.path("moved.wasm")).unwrap();
    folder.refused(&["annotate", "m.tally", "dispatch"], &["cannot find", "--module"]);
    folder.write("m.wasm", wat::parse_str("(module)").unwrap());
    folder.refused(
        &["annotate", "m.tally", "dispatch"],
        &["m.wasm", "not the module that was profiled"],
    );
    assert_has(
        &listing(&folder, &["dispatch", "--module", "moved.wasm"]),
        "14,942,373",
        "handlers",
    );
}

#[test]
fn sources_come_only_from_allowed_folders() {
    let (folder, elsewhere) = (profiled(&["--sample-rate=0"]), Folder::new());
    let shows_source = |args: &[&str]| {
        listing(&folder, &[&["dispatch", "--view", "source"], args].concat())
            .concat()
            .contains("handlers[")
    };
    std::fs::rename(folder.path("samples/interpreter.c"), elsewhere.path("interpreter.c")).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(
        elsewhere.path("interpreter.c"),
        folder.path("samples/interpreter.c"),
    )
    .unwrap();
    assert!(!shows_source(&[]));
    assert!(shows_source(&["--remap", &format!("samples={}", elsewhere.path("").display())]));
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[ignore = "depends on timing"]
fn machine_code_is_read_from_the_profile_and_each_compilation_keeps_its_samples() {
    let folder = profiled(&["--sample-rate=10000"]);
    let native = listing(&folder, &["dispatch", "--view", "native"]);
    assert_has(&native, "", "call_indirect interpreter.c:");
    assert_has(&native, "", "[probe]");
    assert!(native[2].contains("push rbp"), "{native:#?}");

    folder.ok(&[
        "run",
        "--sample-rate=10000",
        "--placement",
        "direct",
        "-o",
        "direct.tally",
        "m.wasm",
    ]);
    folder.ok(&["merge", "m.tally", "direct.tally", "-o", "m.tally"]);
    std::fs::remove_file(folder.path("m.wasm")).unwrap();
    let merged = listing(&folder, &["dispatch", "--view", "native"]);
    assert_eq!(merged.iter().filter(|line| line.starts_with("compilation ")).count(), 2);
}

#[test]
fn a_module_with_a_data_count_section_gets_a_listing_and_a_page() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (memory 1) (data "a") (func (export "_start") (data.drop 0)))"#,
    );
    folder.ok(&["run", "m.wat"]);
    assert!(folder.ok(&["annotate", "m.tally"]).stdout.contains("data.drop 0"));
    folder.ok(&["report", "m.tally", "-o", "m.html"]);
}

#[test]
fn a_function_that_cannot_be_printed_costs_only_its_own_listing() {
    let wat =
        r#"(module (func $bad (drop (i32.const 1))) (func $good (export "_start") (call $bad)))"#;
    let mut wasm = wat::parse_str(wat).unwrap();
    let folder = Folder::with("m.wasm", &wasm);
    folder.ok(&["run", "m.wasm"]);

    // No valid module is known to fail, so this one is damaged, and the profile made to match it.
    let hash = |wasm: &[u8]| wasm_tally_plan::sha256(wasm).into_bytes();
    let (file, old, mut map) = (folder.read("m.tally"), hash(&wasm), Vec::new());
    std::io::copy(&mut flate2::bufread::MultiGzDecoder::new(&file[16..]), &mut map).unwrap();
    // Version 1 has the map as it is.
    let mut profile = [&file[..8], &[1, 0, 0, 0, 0, 0, 0, 0], &map].concat();
    let drop = wasm.iter().rposition(|&byte| byte == 0x1a).unwrap();
    wasm[drop] = 0xff;
    let at = profile.windows(old.len()).position(|text| text == old).unwrap();
    profile[at..at + old.len()].copy_from_slice(&hash(&wasm));
    let checksum = crc32fast::hash(&profile[16..]);
    profile[12..16].copy_from_slice(&checksum.to_le_bytes());
    folder.write("m.tally", profile);
    folder.write("m.wasm", wasm);

    let text = folder.ok(&["annotate", "m.tally"]).stdout;
    assert!(text.contains("call $bad") && text.matches("cannot be listed").count() == 1, "{text}");
    folder.ok(&["report", "m.tally", "-o", "m.html"]);
}
