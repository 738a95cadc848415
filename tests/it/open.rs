//! `open`, folders of several modules, and what `record` does without Node.

use crate::support::Folder;

fn program(name: &str, calls: usize) -> String {
    format!(
        r#"(module (func ${name}) (func (export "_start") {}))"#,
        format!("(call ${name})").repeat(calls)
    )
}

/// Profiles each module, given by its name and its calls, into the folder `into`.
fn profile(folder: &Folder, into: &str, modules: &[(&str, usize)]) {
    for &(name, calls) in modules {
        folder.write(&format!("{name}.wat"), program(name, calls));
        folder.ok(&["run", "--sample-rate=off", "-o", into, &format!("{name}.wat")]);
    }
}

#[test]
fn folders_of_different_modules_give_one_report_and_one_diff() {
    let folder = Folder::new();
    profile(&folder, "old/", &[("small", 2), ("large", 10), ("gone", 1)]);
    profile(&folder, "new/", &[("small", 4), ("large", 10), ("fresh", 1), ("other", 3)]);
    let text = folder.ok(&["report", "old"]).stdout;
    let modules = text.lines().filter_map(|line| line.strip_suffix(".wat")?.rsplit(' ').next());
    assert_eq!(Vec::from_iter(modules), ["large", "small", "gone"]);
    folder.ok(&["report", "old", "--budget", "100"]);
    assert!(folder.run(&["report", "old", "--budget", "11"]).stderr.contains("over the budget"));

    let diff = folder.run(&["diff", "old", "new", "--fail-above", "10"]);
    assert_eq!((diff.code, diff.stdout.matches("Overlap").count()), (Some(1), 1));
    assert!(diff.stdout.contains("Only in the old recording: gone.wat"), "{diff:?}");
    assert!(
        diff.stderr.contains("instructions grew from 2 to 4") && !diff.stderr.contains("large"),
        "{diff:?}"
    );
}

#[cfg(unix)]
#[test]
fn open_writes_the_page_of_the_newest_profile_and_hands_it_to_the_browser() {
    use crate::support::Output;
    use std::time::SystemTime;
    let folder = Folder::new();
    folder.refused(&["open"], &["no profile here"]);
    profile(&folder, "z.tally", &[("earlier", 1)]);
    let earlier = std::fs::File::options().write(true).open(folder.path("z.tally")).unwrap();
    earlier.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    profile(&folder, "a.tally", &[("later", 1)]);
    let open = |browser| Output::of(folder.command(&["open"]).env("BROWSER", browser));
    let failed = open("false");
    assert!(
        failed.code == Some(1) && failed.stderr.contains("a.tally.html is written"),
        "{failed:?}"
    );
    assert!(folder.read("a.tally.html").starts_with(b"<!doctype html>"));
    open("rm").succeeded();
    assert!(!folder.path("a.tally.html").exists());
}

#[cfg(unix)]
#[test]
fn record_keeps_the_exit_code_of_a_command_without_wasm() {
    use crate::support::Output;
    let folder = Folder::new();
    let record = |command: &[&str]| {
        Output::of(
            folder.command(&[&["record", "--"], command].concat()).env("WASM_TALLY_CACHE", "cache"),
        )
    };
    let output = record(&["sh", "-c", "echo out; exit 3"]);
    assert_eq!((output.code, &*output.stdout), (Some(3), "out\n"));
    assert!(output.stderr.contains("no wasm was counted") && !folder.path("tally").exists());
    assert!(record(&["./absent"]).stderr.contains("cannot start ./absent"));
}
