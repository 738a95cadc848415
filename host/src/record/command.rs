//! Runs a command, with the recorder in each of its processes of Node, Deno and Bun.

#[cfg(target_os = "linux")]
use super::descendants::Descendants;
use super::error::RecordError;
use super::folder::{Folder, SETTINGS};
use super::process::{Process, is_confined};
use crate::cache::folder as cache;
use crate::{SignalGuard, private};
use serde_json::json;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{env, fs, io};
use wasm_tally_js::{NODE_RECORDER, WORKERD_RECORDER};
use wasm_tally_profile::AtomicFile;
use wasm_tally_profile::Ending;

pub(super) const SCRIPT: &str = "wasm-tally.cjs";
/// Less than any engine takes to start and to compile a module.
const POLL_INTERVAL: Duration = Duration::from_millis(3);
/// Among very many processes, polling slows down so as to leave them the machine.
const SLEEP_FOR_WORK: u32 = 20;
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// For children that end when their parent has, as esbuild's does.
const STRAGGLER_GRACE: Duration = Duration::from_secs(3);

/// Returns how the command ended, and why wasm of its processes may be missing.
pub(super) fn run(
    command: &[OsString],
    folder: &Folder,
    signals: &SignalGuard,
) -> Result<(Ending, BTreeSet<String>), RecordError> {
    let scripts = write_scripts(folder)?;
    let mut settings = folder.process_settings();
    let workerd_script = folder.path().with_file_name("workerd.js");
    fs::write(&workerd_script, WORKERD_RECORDER)?;
    settings["workerdScript"] = json!(workerd_script.to_string_lossy());
    settings["scripts"] = scripts.iter().map(|script| script.to_string_lossy()).collect();

    let own_options = env::var("NODE_OPTIONS").unwrap_or_default();
    let texts: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let has_recorder = !is_confined(texts.iter().map(|text| &**text), &own_options);
    let mut process = Command::new(&command[0]);
    process.args(&command[1..]).env(SETTINGS, settings.to_string());
    if has_recorder {
        // `--import` does not reach workers that are made from a string.
        let quoted = scripts[0].to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        process.env("NODE_OPTIONS", format!("--require \"{quoted}\" {own_options}").trim_end());
    }
    // Bun knows no quotes there.
    let mut paths = scripts.iter().filter_map(|script| script.to_str());
    if let Some(script) = paths.find(|path| !path.contains(char::is_whitespace)) {
        let own_options = env::var("BUN_OPTIONS").unwrap_or_default();
        process.env("BUN_OPTIONS", format!("--preload={script} {own_options}").trim_end());
    }

    #[cfg(target_os = "linux")]
    let mut descendants =
        Descendants::watch(format!("{SETTINGS}={settings}"), folder.path().to_owned());
    let mut child =
        process.spawn().map_err(|error| RecordError::Start(command[0].clone().into(), error))?;
    let (id, first_argument) = (child.id(), texts.get(1).map(|text| text.to_string()));
    let program = texts[0].to_string();
    let mut watch = Watch { folder, engines: Vec::new() };
    watch.note([Process { id, program, first_argument, has_recorder }]);

    let mut ended = None;
    let (status, late) = loop {
        let began = Instant::now();
        if ended.is_none() {
            ended = child.try_wait()?.map(|status| (status, Instant::now()));
        }
        #[cfg(target_os = "linux")]
        watch.note(descendants.scan(id));
        if let Some((status, when)) = ended {
            #[cfg(target_os = "linux")]
            let late = watch.why_late(descendants.living());
            #[cfg(not(target_os = "linux"))]
            let late = watch.why_late(watch.announced().filter(|each| system::is_alive(each.id)));
            if late.is_empty() || when.elapsed() > STRAGGLER_GRACE || signals.take_ending() {
                break (status, late);
            }
        } else if let Some(signal) = signals.take() {
            system::pass_on(signal, id);
        }
        if !scripts[0].exists() {
            _ = write_script(&scripts[0]);
        }
        sleep(POLL_INTERVAL.max(SLEEP_FOR_WORK * began.elapsed()).min(MAX_POLL_INTERVAL));
    };
    watch.note(watch.announced());
    let unreached = watch.engines.iter().filter_map(|process| process.why_unreached(folder));
    Ok((system::ending(status), unreached.chain(late).collect()))
}

/// Returns the copies of the recorder. The cache's comes first, since a process that outlives the
/// recording passes its path on to its children.
fn write_scripts(folder: &Folder) -> io::Result<Vec<PathBuf>> {
    let spare = folder.path().with_file_name(SCRIPT);
    fs::write(&spare, NODE_RECORDER)?;
    let program = Path::new(&folder.settings.instrumenter[0]);
    let home = cache::root().and_then(|root| cache::make(&root, program, SCRIPT.as_bytes()).ok());
    let cached = home.map(|home| home.join(SCRIPT));
    Ok(cached.filter(|script| write_script(script).is_ok()).into_iter().chain([spare]).collect())
}

fn write_script(path: &Path) -> io::Result<()> {
    if fs::read(path).is_ok_and(|script| script == NODE_RECORDER.as_bytes()) {
        cache::mark_used(path);
        return Ok(());
    }
    // A Node that is started as another user fails unless it can read this.
    path.parent().map_or(Ok(()), private::create_passable_folder)?;
    AtomicFile::check(path)?.write(NODE_RECORDER.as_bytes())
}

struct Watch<'a> {
    folder: &'a Folder,
    engines: Vec<Process>,
}

impl Watch<'_> {
    fn note(&mut self, processes: impl IntoIterator<Item = Process>) {
        let excluded = &self.folder.settings.excluded_programs;
        let judged = processes.into_iter().filter(|process| !process.is_among(excluded));
        self.engines.extend(judged.filter(Process::is_engine));
    }

    fn why_late(&self, living: impl IntoIterator<Item = Process>) -> Vec<String> {
        let excluded = &self.folder.settings.excluded_programs;
        let judged = living.into_iter().filter(|process| !process.is_among(excluded));
        judged.filter_map(|process| process.why_late()).collect()
    }

    /// Returns the processes that Node has said that it started.
    fn announced(&self) -> impl Iterator<Item = Process> + use<> {
        let files = self.folder.files(".process.json").into_iter();
        files.filter_map(|(_, path)| serde_json::from_slice(&fs::read(path).ok()?).ok())
    }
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
pub(super) mod system {
    use super::{Ending, ExitStatus};
    use libc::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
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

    #[cfg(not(target_os = "linux"))]
    pub fn is_alive(process: u32) -> bool {
        // SAFETY: the call takes no pointers, and signal 0 is not sent.
        process > 0 && unsafe { libc::kill(process.cast_signed(), 0) } == 0
    }

    pub fn ending(status: ExitStatus) -> Ending {
        let exit = Ending::Exit { code: status.code().unwrap_or(1) };
        status.signal().map_or(exit, |number| Ending::Signal { number })
    }

    /// Any other signal would leave a core file of this process.
    pub fn raise(signal: i32) {
        if [SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGUSR1, SIGUSR2].contains(&signal) {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}

/// The console sends Ctrl-C to every process.
#[cfg(not(unix))]
pub(super) mod system {
    use super::{Ending, ExitStatus};

    pub fn pass_on(_: i32, _: u32) {}

    pub fn is_alive(process: u32) -> bool {
        let filter = format!("PID eq {process}");
        let list = std::process::Command::new("tasklist")
            .args(["/NH", "/FO", "CSV", "/FI", &filter])
            .output();
        let id = format!("\"{process}\"");
        process > 0 && list.is_ok_and(|list| String::from_utf8_lossy(&list.stdout).contains(&id))
    }

    pub fn ending(status: ExitStatus) -> Ending {
        Ending::Exit { code: status.code().unwrap_or(1) }
    }

    pub fn raise(_: i32) {}
}
