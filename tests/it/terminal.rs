//! What the command line does on a terminal, and off one.

use crate::support::Folder;
use std::fs::File;
use std::io::Read;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

const ESCAPE: char = '\u{1b}';

/// Returns what a command shows on a terminal that is 60 columns wide.
#[allow(unsafe_code)]
fn on_terminal(folder: &Folder, args: &[&str], variables: &[(&str, &str)]) -> String {
    let size = libc::winsize { ws_row: 24, ws_col: 60, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the pointers are valid or null, and nothing else owns the two new descriptors.
    let (mut ours, theirs) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), &size), 0);
        for descriptor in [ours, theirs] {
            libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        }
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    };
    let mut command = folder.command(args);
    command
        .env_remove("NO_COLOR")
        .env_remove("CLICOLOR")
        .env("TERM", "xterm")
        .envs(variables.iter().copied());
    let mut child = command.stdout(theirs.try_clone().unwrap()).stderr(theirs).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // A terminal whose other end has closed gives an error, not an end of file.
    _ = ours.read_to_end(&mut shown);
    child.wait().unwrap();
    String::from_utf8(shown).unwrap()
}

#[test]
fn colour_and_short_rows_are_for_terminals_only() {
    let name = "long_".repeat(30);
    let folder = Folder::with(
        "m.wat",
        format!(r#"(module (func ${name} (export "_start") (drop (i32.const 1))))"#),
    );
    folder.ok(&["run", "m.wat"]);
    assert!(on_terminal(&folder, &["report", "m.tally"], &[]).contains(ESCAPE));
    let plain =
        on_terminal(&folder, &["report", "m.tally"], &[("NO_COLOR", "1"), ("CLICOLOR_FORCE", "1")]);
    let row = plain.lines().find(|line| line.contains("100.0%") && line.contains("long_")).unwrap();
    assert!(!plain.contains(ESCAPE) && row.chars().count() == 60, "{plain}");
    let piped = folder.ok(&["report", "m.tally"]).stdout;
    assert!(!piped.contains(ESCAPE) && piped.contains(&name));
    assert!(on_terminal(&folder, &["report", "m.tally", "--format", "pprof"], &[]).contains("-o"));
}

#[test]
fn a_large_module_shows_progress_unless_quiet() {
    let padding = "x".repeat(1 << 20);
    let wasm = wat::parse_str(format!(
        r#"(module (func (export "_start")) (@custom "padding" "{padding}"))"#
    ));
    let folder = Folder::with("m.wasm", wasm.unwrap());
    let shown = on_terminal(&folder, &["run", "m.wasm"], &[]);
    assert!(
        shown.contains("instrumenting m.wasm") && shown.contains("compiling m.wasm"),
        "{shown}"
    );
    assert_eq!(on_terminal(&folder, &["-q", "run", "m.wasm"], &[]), "");
    assert!(!folder.ok(&["run", "m.wasm"]).stderr.contains("compiling"));
}

#[test]
fn a_stripped_module_earns_one_hint_and_is_described_by_its_imports() {
    let folder = Folder::with(
        "m.wat",
        r#"(module (import "wasi_snapshot_preview1" "sched_yield" (func (result i32)))
        (memory (export "memory") 1) (func (drop (call 0))) (func (call 1)) (func (export "_start") (call 2)))"#,
    );
    assert_eq!(folder.ok(&["run", "m.wat"]).stderr.matches("hint:").count(), 1);
    let report = folder.ok(&["report", "m.tally"]);
    assert_eq!(report.stderr.matches("hint:").count(), 1);
    assert!(
        report.stdout.contains("func[1] (calls sched_yield)")
            && report.stdout.contains("func[2] (leads to sched_yield)")
    );
    assert_eq!(folder.ok(&["report", "-q", "m.tally"]).stderr, "");
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = Folder::new();
    let (help, script) =
        (folder.ok(&["--help"]).stdout, folder.ok(&["completions", "bash"]).stdout);
    let listed =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.len() >= 9, "{commands:?}");
    for command in commands {
        assert!(folder.ok(&[command, "--help"]).stdout.contains("Examples:"), "{command}");
        assert!(script.contains(command));
    }
    folder.refused(&["report", "m.tally", "--format", "html", "--top", "3"], &["--top"]);
}
