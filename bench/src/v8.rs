//! Runs programs under V8, in one Node process that keeps their compiled code between runs.

use crate::Program;
use crate::turns::join_turns;
use anyhow::{Context, Result};
use serde_json::json;
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tempfile::TempDir;

/// A Node process: the one in `WASM_TALLY_NODE`, or else on the path.
pub struct V8 {
    node: Child,
    replies: BufReader<ChildStdout>,
    /// When the last run began, after compiling and instantiating.
    pub began: SystemTime,
}

impl V8 {
    /// Starts Node.
    pub fn start() -> Result<Self> {
        Self::start_under(&[])
    }

    /// Starts Node as the last argument of a `wrapper` command.
    pub fn start_under(wrapper: &[OsString]) -> Result<Self> {
        let command =
            [wrapper, &[std::env::var_os("WASM_TALLY_NODE").unwrap_or("node".into())]].concat();
        let mut node = Command::new(&command[0])
            .args(&command[1..])
            .arg("--no-warnings")
            .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("v8.mjs"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start Node; put version 26 on the path or in WASM_TALLY_NODE")?;
        let replies = BufReader::new(node.stdout.take().expect("it is piped"));
        Ok(Self { node, replies, began: UNIX_EPOCH })
    }

    /// Puts the guest's thread on the core of [`crate::in_turns`]. V8's compilers stay where they are.
    pub fn join_turns(&self) -> Result<()> {
        join_turns(self.node.id().cast_signed())
    }

    /// Runs `module` as `program`, checks its result, and returns its CPU time from after instantiation.
    pub fn run(&mut self, module: &Path, program: &Program) -> Result<Duration> {
        let scratch = TempDir::new()?;
        let stdout = scratch.path().join("stdout");
        let request = json!({
            "module": module,
            "args": program.argv,
            "folders": program.folders(scratch.path())?,
            "stdin": program.stdin(),
            "stdout": stdout,
        });
        writeln!(self.node.stdin.as_ref().expect("it is piped"), "{request}")?;
        let mut reply = String::new();
        self.replies.read_line(&mut reply)?;
        let (seconds, exit, began) = serde_json::from_str(&reply).context("Node failed")?;
        self.began = UNIX_EPOCH + Duration::from_millis(began);
        program.verify(scratch.path(), &std::fs::read(stdout)?, exit)?;
        Ok(Duration::from_secs_f64(seconds))
    }
}

impl Drop for V8 {
    /// Waiting closes its input, at which it ends.
    fn drop(&mut self) {
        _ = self.node.wait();
    }
}
