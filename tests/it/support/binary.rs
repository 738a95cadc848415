//! Runs the `wasm-tally` binary in a folder of its own.

use serde_json::Value;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// Returns the path of a file of the project, as an argument.
pub fn project_path(relative: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative).to_str().unwrap().to_owned()
}

pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Returns a folder that holds one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Returns the names in a folder within, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Prepares any program to run here.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.0.path()).stdin(Stdio::null());
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_wasm-tally"), args)
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Output {
        self.run(args).succeeded()
    }

    /// Runs a command that must fail with one line that has each of `words`, and change no file.
    #[track_caller]
    pub fn refused(&self, args: &[&str], words: &[&str]) {
        let before = self.list("");
        let output = self.run(args);
        assert_eq!(
            (output.code, output.stderr.lines().count(), output.stdout.as_str()),
            (Some(1), 1, ""),
            "{output:?}"
        );
        for word in words {
            assert!(output.stderr.contains(word), "{word:?} is not in {output:?}");
        }
        assert_eq!(self.list(""), before);
    }

    /// Returns the amount of each folded stack of a profile.
    #[track_caller]
    pub fn stacks(&self, profile: &str, metric: &str, flags: &[&str]) -> BTreeMap<String, u64> {
        let text = self
            .ok(&[&["report", profile, "--format", "folded", "--metric", metric], flags].concat())
            .stdout;
        let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
        lines.map(|(stack, amount)| (stack.to_owned(), amount.parse().unwrap())).collect()
    }

    /// Returns the JSON report of a profile.
    #[track_caller]
    pub fn json(&self, profile: &str) -> Value {
        serde_json::from_str(&self.ok(&["report", profile, "--format", "json"]).stdout).unwrap()
    }
}

impl Output {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        command
            .output()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
            .into()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{self:?}");
        self
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

/// Returns a function of a JSON report.
#[track_caller]
pub fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    let found =
        report["functions"].as_array().unwrap().iter().find(|function| function["name"] == name);
    found.unwrap_or_else(|| panic!("{name} did not run"))
}

/// Returns the sum of the folded `stacks` that have these `frames` in a row.
pub fn under(stacks: &BTreeMap<String, u64>, frames: &str) -> u64 {
    let wanted = format!(";{frames};");
    stacks
        .iter()
        .filter(|(stack, _)| format!(";{stack};").contains(&wanted))
        .map(|(_, amount)| amount)
        .sum()
}

/// Returns the rows of the table with this `title` in a text report, with single spaces.
#[track_caller]
pub fn table(report: &str, title: &str) -> Vec<String> {
    let (_, rest) = report
        .split_once(&format!("\n{title} ("))
        .unwrap_or_else(|| panic!("no {title} in {report}"));
    let rows = rest.lines().skip(2).take_while(|line| line.starts_with(' '));
    rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
