//! Nothing that was recorded is lost on its way to a file.

use crate::support::{Folder, function};

const WORK: &str = r#"(module (func $work (export "_start") (drop (i32.const 1))))"#;

#[test]
fn merging_into_a_folder_of_inputs_counts_each_run_once() {
    let folder = Folder::with("m.wat", WORK);
    std::fs::create_dir(folder.path("p")).unwrap();
    let run = |name: &str| folder.ok(&["run", "-o", &format!("p/{name}.tally"), "m.wat"]);
    let merge = || {
        folder.ok(&["merge", "p", "-o", "p/b.tally"]);
        function(&folder.json("p/b.tally"), "work")["entries"].clone()
    };
    run("a");
    run("b");
    assert_eq!(merge(), 2);
    // It now holds a's run and its own, so it can be neither added nor replaced.
    folder.refused(&["merge", "p", "-o", "p/b.tally"], &["b.tally", "name it as an input"]);

    std::fs::remove_file(folder.path("p/b.tally")).unwrap();
    run("c");
    assert_eq!([merge(), merge()], [2, 2]);
    run("d");
    assert_eq!(merge(), 3);

    // A sum of runs that have since been replaced is not added to the new ones.
    ["a", "c", "d"].into_iter().for_each(|name| drop(run(name)));
    folder.refused(&["merge", "p", "-o", "p/b.tally"], &["b.tally", "delete it"]);
}

#[test]
fn a_dash_as_output_is_standard_output_unless_the_guest_has_that() {
    let folder = Folder::with("m.wat", WORK);
    folder.ok(&["run", "m.wat"]);
    for command in [
        &["instrument", "m.wat"][..],
        &["merge", "m.tally"],
        &["optimize", "m.wat", "--profile", "m.tally"],
        &["report", "m.tally", "--format", "pprof"],
        &["annotate", "m.tally"],
        &["diff", "m.tally", "m.tally"],
        &["js"],
    ] {
        folder.ok(&[command, &["-o", "file"]].concat());
        let output = folder.command(&[command, &["-o", "-"]].concat()).output().unwrap();
        assert_eq!(output.stdout, folder.read("file"), "{command:?}");
    }
    folder.refused(&["run", "-o", "-", "m.wat"], &["standard output"]);
    folder.refused(&["run", "--method-map", "-", "m.wat"], &["standard output"]);
    assert_eq!(folder.list(""), ["file", "m.tally", "m.wat"]);
}

#[test]
#[ignore = "depends on timing"]
fn a_stalled_reader_holds_back_neither_the_profile_nor_the_exit() {
    let wat = r#"(module (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1) (data (i32.const 0) "\00\00\00\00\00\10\00\00")
        (func $flood (export "_start") (loop (drop (call $write (i32.const 2) (i32.const 0) (i32.const 1) (i32.const 8))) (br 0))))"#;
    let folder = Folder::with("m.wat", wat);
    let (_unread, writer) = std::io::pipe().unwrap();
    let mut child =
        folder.command(&["run", "--timeout", "1s", "m.wat"]).stderr(writer).spawn().unwrap();
    let status = (0..600).find_map(|_| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        child.try_wait().unwrap()
    });
    _ = child.kill();
    child.wait().unwrap();
    assert_eq!(status.and_then(|status| status.code()), Some(124));
    assert_eq!(function(&folder.json("m.tally"), "flood")["entries"], 1);
}
