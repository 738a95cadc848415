//! Runs a command, with the recorder in each of its Node processes.

use super::error::RecordError;
use super::folder::Folder;
use crate::SignalGuard;
use crate::cache::folder as cache;
use serde_json::json;
use std::ffi::OsString;
use std::process::{Command, ExitCode, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};
use wasm_tally_profile::Ending;
use wasm_tally_profile::internal::AtomicFile;
use wasm_tally_runtime::NODE_RECORDER;

const POLL_INTERVAL: Duration = Duration::from_millis(3);
/// For children that end when their parent has, as esbuild's does.
const STRAGGLER_GRACE: Duration = Duration::from_secs(3);

pub(super) fn run(
    command: &[OsString],
    folder: &Folder,
    signals: &SignalGuard,
) -> Result<Ending, RecordError> {
    // It is in the cache, since a process that outlives the recording passes it on to its children.
    let script = folder.cache.join("wasm-tally.cjs");
    if !script.exists() {
        AtomicFile::check(&script)
            .and_then(|file| file.write(NODE_RECORDER.as_bytes()))
            .map_err(|error| RecordError::Cache(folder.cache.clone(), error))?;
    }
    cache::mark_used(&script);
    // `--import` does not reach workers that are made from a string.
    let quoted = script.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let option = format!("--require \"{quoted}\"");
    let mut settings = folder.script_settings();
    settings["command"] = json!(folder.settings.instrumenter);
    settings["folder"] = json!(folder.path().to_string_lossy());
    settings["cache"] = json!(folder.cache.to_string_lossy());
    settings["option"] = json!(option);
    let mut options = OsString::from(option);
    options.extend(std::env::var_os("NODE_OPTIONS").into_iter().flat_map(|own| [" ".into(), own]));

    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .env("NODE_OPTIONS", options)
        .env("WASM_TALLY_RECORD", settings.to_string())
        .spawn()
        .map_err(|error| RecordError::Start(command[0].clone().into(), error))?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        signals.take().inspect(|&signal| system::pass_on(signal, child.id()));
        sleep(POLL_INTERVAL);
    };

    let ended = Instant::now();
    let is_alive = |(id, _): &(String, _)| id.parse().is_ok_and(system::is_alive);
    while folder.files(".running")?.iter().any(is_alive) && ended.elapsed() < STRAGGLER_GRACE {
        sleep(POLL_INTERVAL);
    }
    Ok(system::ending(status))
}

/// Ends this process by the signal that ended the command, or returns the command's exit code.
pub fn end_as(ending: &Ending) -> ExitCode {
    let Ending::Signal { number } = *ending else {
        return ExitCode::from(ending.exit_code().unwrap_or(1) as u8);
    };
    system::raise(number);
    ExitCode::from(128 + number as u8)
}

#[cfg(unix)]
#[expect(unsafe_code)]
mod system {
    use super::{Ending, ExitStatus};
    use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
    use std::os::fd::AsRawFd;
    use std::os::unix::process::ExitStatusExt;

    pub fn pass_on(signal: i32, child: u32) {
        // SAFETY: the calls take no pointers.
        unsafe {
            let is_in_foreground = std::fs::File::open("/dev/tty")
                .is_ok_and(|terminal| libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp());
            // The terminal has sent these to the child too.
            if !(is_in_foreground && [SIGINT, SIGQUIT].contains(&signal)) {
                libc::kill(child as i32, signal);
            }
        }
    }

    pub fn is_alive(process: i32) -> bool {
        // SAFETY: the call takes no pointers, and signal 0 is not sent.
        process > 0 && unsafe { libc::kill(process, 0) } == 0
    }

    pub fn ending(status: ExitStatus) -> Ending {
        let exit = Ending::Exit { code: status.code().unwrap_or(1) };
        status.signal().map_or(exit, |number| Ending::Signal { number })
    }

    /// Any other signal would leave a core file of this process.
    pub fn raise(signal: i32) {
        if [SIGHUP, SIGINT, SIGKILL, SIGTERM].contains(&signal) {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

/// The console sends Ctrl-C to every process.
#[cfg(not(unix))]
mod system {
    use super::{Ending, ExitStatus};

    pub fn pass_on(_: i32, _: u32) {}

    pub fn is_alive(_: i32) -> bool {
        true
    }

    pub fn ending(status: ExitStatus) -> Ending {
        Ending::Exit { code: status.code().unwrap_or(1) }
    }

    pub fn raise(_: i32) {}
}
