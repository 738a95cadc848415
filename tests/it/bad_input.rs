//! Each mistake gets one line that names the file, the cause and what to do, and writes nothing.

use crate::support::{Folder, engine};

const VALID: &str = r#"(module (func (export "_start")))"#;

#[test]
fn files_that_are_not_usable_modules() {
    let valid = wat::parse_str(VALID).unwrap();
    let assemble = |text| wat::parse_str(text).unwrap();
    let utf16: Vec<u8> = "\u{feff}(module)".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [(Vec<u8>, &str); 13] = [
        (vec![], "empty"),
        (valid[..valid.len() - 2].to_vec(), "cut short"),
        (b"\0as".to_vec(), "cut short"),
        (b"\0asm\x01\0\0\0\x01\xff\xff\xff\xff\x0f".to_vec(), "cut short"),
        (assemble("(module (func (result i32)))"), "type mismatch"),
        (b"(module\n  (func (i32.frobnicate)))".to_vec(), "line 2"),
        (b"\x1f\x8b\x08\0".to_vec(), "gzip"),
        (b"\x1b\xff\xfe\x99".to_vec(), "Brotli"),
        (utf16, "UTF-16"),
        (b"\n<!DOCTYPE html><html>".to_vec(), "HTML"),
        (engine().precompile_module(&valid).unwrap(), ".cwasm"),
        (
            assemble(
                r#"(module (import "env" "__linear_memory" (memory 0)) (@custom "linking" "\02"))"#,
            ),
            "object file",
        ),
        (assemble("(module (type $f (func)) (type (cont $f)))"), "stack switching"),
    ];
    for (contents, cause) in files {
        let folder = Folder::with("bad.wasm", contents);
        folder.refused(&["instrument", "bad.wasm", "-o", "out.wasm"], &["bad.wasm", cause, ";"]);
        folder.refused(&["run", "bad.wasm"], &["bad.wasm", cause]);
    }
    Folder::new().refused(&["run", "absent.wasm"], &["absent.wasm"]);
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("huge.wasm")).unwrap().set_len((1 << 30) + 1).unwrap();
    folder.refused(&["run", "huge.wasm"], &["huge.wasm", "limit"]);
    folder.refused(&["report", "huge.wasm"], &["huge.wasm", "not a profile"]);
}

#[test]
fn text_as_editors_save_it_gives_the_same_module() {
    let folder = Folder::with("plain.wat", VALID);
    folder.write("saved on Windows.WAT", format!("\u{feff};; comment\r\n{VALID}\r\n"));
    let [plain, saved] = ["plain.wat", "saved on Windows.WAT"].map(|file| {
        folder.ok(&["run", "-o", "p.tally", file]);
        folder.json("p.tally")["source"]["sha256"].clone()
    });
    assert_eq!(plain, saved);
}

#[test]
fn a_module_is_not_instrumented_twice() {
    let folder = Folder::with("m.wat", VALID);
    folder.ok(&["instrument", "m.wat", "-o", "once.wasm"]);
    folder.refused(
        &["instrument", "once.wasm", "-o", "twice.wasm"],
        &["once.wasm", "already instrumented"],
    );
}

#[test]
fn modules_that_the_host_cannot_run() {
    let missing =
        Folder::with("m.wat", r#"(module (import "env" "log" (func)) (func (export "_start")))"#);
    missing
        .refused(&["run", "m.wat"], &["m.wat", "env::log", "--preload", "--unknown-imports-trap"]);

    let greedy =
        Folder::with("m.wat", r#"(module (memory i64 0x8000000000) (func (export "_start")))"#);
    greedy.refused(&["run", "m.wat"], &["m.wat", "cannot instantiate"]);
    Folder::with("c.wat", "(component)").refused(&["run", "c.wat"], &["c.wat", "no core module"]);

    let legacy = Folder::with("m.wat", r#"(module (func (export "_start") try catch_all end))"#);
    legacy.refused(&["run", "m.wat"], &["m.wat", "legacy", "Node"]);
    legacy.ok(&["instrument", "m.wat", "-o", "m.wasm"]);

    let library = Folder::with(
        "m.wat",
        r#"(module (func (export "add") (param i32)) (func (export "sub")))"#,
    );
    library.refused(&["run", "m.wat"], &["m.wat", "--invoke: add, sub"]);
    library.refused(&["run", "--invoke", "add", "m.wat"], &["add", "(i32)"]);
    library.refused(&["run", "--invoke", "add", "m.wat", "1.5"], &["\"1.5\"", "i32"]);
    library.refused(&["run", "--dir", "absent", "--invoke", "sub", "m.wat"], &["absent", "--dir"]);
}

#[test]
fn an_output_that_cannot_be_written_is_refused_before_the_guest_runs() {
    let folder =
        Folder::with("m.wat", r#"(module (func (export "f") (result i32) (i32.const 1)))"#);
    folder.refused(
        &["run", "-o", "absent/p.tally", "--invoke", "f", "m.wat"],
        &["absent/p.tally", "cannot be written"],
    );
    folder.refused(
        &["run", "-o", "m.wat", "--invoke", "f", "m.wat"],
        &["m.wat", "replace the input"],
    );
    folder.refused(&["instrument", "m.wat", "-o", "."], &["cannot be written"]);
}

#[test]
fn no_output_replaces_what_a_profile_leads_to_or_another_output() {
    let folder = Folder::with("m.wat", VALID);
    folder.ok(&["run", "m.wat"]);
    folder.write("twin.wat", VALID);
    let commands = [
        "report m.tally -o m.wat",
        "annotate m.tally -o m.wat",
        "report m.tally --format html --module twin.wat -o twin.wat",
        "report m.tally --symbols twin.wat -o twin.wat",
        "run --guide m.tally -o new.tally --method-map m.tally m.wat",
        "run -o new --method-map new m.wat",
    ];
    for command in commands {
        folder.refused(&command.split(' ').collect::<Vec<_>>(), &["would replace"]);
    }
}

#[test]
fn a_page_without_its_original_comes_with_a_warning() {
    let folder = Folder::with("m.wat", VALID);
    folder.ok(&["run", "m.wat"]);
    folder.write("m.wat", "(module)");
    let said = folder.ok(&["report", "m.tally", "-o", "page.HTML"]).stderr;
    assert!(said.contains("left out") && said.contains("SHA-256 differs"), "{said}");
    assert!(folder.read("page.HTML").starts_with(b"<!doctype html>"));
}

#[test]
fn profiles_that_cannot_be_read() {
    let folder = Folder::with("m.wat", VALID);
    folder.ok(&["run", "m.wat"]);
    let good = folder.read("m.tally");
    let changed =
        |position: usize, byte| [&good[..position], &[byte], &good[position + 1..]].concat();
    for (contents, cause) in [
        (good[..good.len() - 1].to_vec(), "damaged"),
        (good[..10].to_vec(), "damaged"),
        (changed(good.len() - 20, 0xff), "damaged"),
        (changed(8, 99), "upgrade"),
        (VALID.into(), "not a profile"),
    ] {
        folder.write("bad.tally", contents);
        folder.refused(&["report", "bad.tally", "-o", "report.txt"], &["bad.tally", cause]);
    }
}
