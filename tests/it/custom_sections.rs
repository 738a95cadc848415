//! Names, hints and debug information in an instrumented module.

use crate::support::{Folder, assert_valid, project_path};
use wasm_tally_instrument::{Options, Placement, instrument};
use wasm_tally_module::Binary;

fn custom_section_names(wasm: &[u8]) -> Vec<String> {
    Binary::parse(wasm).unwrap().modules[0]
        .custom_sections()
        .map(|section| section.name().to_owned())
        .collect()
}

const HINTED: &str = r#"(module
  (func $named (param $flag i32)
    (block $outer
      (loop $again
        (i32.and (local.get $flag) (i32.const 101))
        (@metadata.code.branch_hint "\00") br_if $outer
        (i32.and (local.get $flag) (i32.const 102))
        (@metadata.code.branch_hint "\01") if $then
          (block $inner (br_table $inner $again $outer (local.get $flag)))
        end))))"#;

#[test]
fn hints_and_label_names_move_with_their_instructions() {
    for placement in [Placement::Tree, Placement::Direct] {
        let wasm = instrument(HINTED.as_bytes(), &Options::new().placement(placement))
            .unwrap()
            .into_wasm();
        assert_valid(&wasm);
        let text = wasmprinter::print_bytes(&wasm)
            .unwrap()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        let first_hint = r#"i32.const 101 i32.and (@metadata.code.branch_hint "\00")"#;
        assert!(
            ["br_if $outer", "if ;;"]
                .iter()
                .any(|branch| text.contains(&format!("{first_hint} {branch}"))),
            "{text}"
        );
        for kept in [
            r#"i32.const 102 i32.and (@metadata.code.branch_hint "\01") if $then"#,
            "func $named",
            "block $outer",
            "loop $again",
        ] {
            assert!(text.contains(kept), "{kept} is not in {text}");
        }
        assert!(
            text.split_once("block $inner").unwrap().1.trim_start().starts_with("local.get $flag"),
            "{text}"
        );
    }
}

#[test]
fn what_would_point_at_the_wrong_code_is_dropped_and_the_rest_kept() {
    let original = std::fs::read(project_path("samples/interpreter.wasm")).unwrap();
    assert!(custom_section_names(&original).contains(&".debug_line".to_owned()));
    let instrumented = instrument(&original, &Options::new()).unwrap();
    assert_eq!(
        custom_section_names(instrumented.wasm()),
        ["metadata.code.branch_hint", "name", "producers", "target_features", "wasm-tally.plan"]
    );

    let linked = r#"(module (@custom "dylink.0" (before first) "") (func)
      (@custom "sourceMappingURL" "\05a.map") (@custom "external_debug_info" "\01a") (@custom "mine" "kept"))"#;
    let instrumented = instrument(linked.as_bytes(), &Options::new()).unwrap();
    assert_eq!(custom_section_names(instrumented.wasm()), ["dylink.0", "mine", "wasm-tally.plan"]);
    assert_eq!(&instrumented.wasm()[11..19], b"dylink.0");
}

#[test]
fn a_module_that_changed_after_instrumenting_is_noticed() {
    let wasm =
        instrument(br#"(module (func (export "_start") (drop (i32.const 42))))"#, &Options::new())
            .unwrap()
            .into_wasm();
    let mut edited = wasm.clone();
    edited[wasm.windows(3).position(|bytes| bytes == [0x41, 42, 0x1a]).unwrap() + 1] = 43;
    let plan = Binary::parse(&wasm).unwrap().modules[0].sections.last().unwrap().range.start;

    for changed in [&edited, &wasm[..plan]] {
        Folder::with("m.wasm", changed)
            .refused(&["run", "m.wasm"], &["m.wasm", "changed", "instrument last"]);
    }
    // A custom section moves every offset, but changes no code.
    let signed = [&wasm[..8], b"\0\x04\x03sig", &wasm[8..]].concat();
    Folder::with("m.wasm", signed).ok(&["run", "m.wasm"]);
}
