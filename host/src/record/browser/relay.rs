//! Records a Chromium that a command starts and drives, by running in its place.
//!
//! The driver, such as Playwright, keeps the pipes' own session. We attach a second one, and each hears only its own.

use super::super::command::system;
use super::super::error::RecordError;
use super::super::folder::Folder;
use super::connection::{Connection, Input, read_messages, recording_flags, write_message};
use super::holds::wait_for_turn;
use super::session::Session;
use super::threads::own_file;
use super::websocket::forward_log;
use crate::SignalGuard;
use serde::Deserialize;
use serde_json::json;
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};
use wasm_tally_instrument::Options;
use wasm_tally_profile::Ending;

const CLOSE: &[u8] = br#"{"id":0,"method":"Browser.close"}"#;
/// The browser's helpers may keep its log open.
const LOG_GRACE: Duration = Duration::from_millis(200);

/// Runs `browser` with its `flags` as a part of the recording that this process is in, and returns how it ended.
///
/// # Errors
///
/// Fails if there is no recording, or the browser cannot be started.
pub fn relay(
    browser: &OsString,
    flags: &[OsString],
    options: Options,
) -> Result<Ending, RecordError> {
    let has_flag = |flag: &str| flags.iter().any(|each| each == flag);
    let (commands, replies) =
        has_flag("--remote-debugging-pipe").then(driver_pipes).flatten().unzip();
    let (folder, signals) = (Folder::join(options)?, SignalGuard::new()?);
    let mut command = Command::new(browser);
    command.args(flags).args(recording_flags(flags, folder.interval() > 0));
    // The driver has the address of any other port already.
    if has_flag("--remote-debugging-port=0") {
        command.stderr(Stdio::piped());
    }
    let (mut connection, mut process) = Connection::start(command, sifter(replies))
        .map_err(|error| RecordError::Start(browser.into(), error))?;
    let session = connection.input_sender.clone();
    let log = process.stderr.take().map(|log| move || forward_log(log, &session));
    let log = log.map(thread::spawn);

    // If it ends without a word, it is no Chromium, or has failed to start.
    if let Some(root) = attach(&mut connection) {
        connection.root = root;
        let (session, browser) = (connection.input_sender.clone(), connection.commands.clone());
        let mut recording = Session::new(&folder, &mut connection, false);
        folder.note_reached(process.id(), "chromium")?;
        if let Some(commands) = commands {
            // Chromium closes when its pipe does.
            thread::spawn(move || {
                for command in read_messages(commands).chain([CLOSE.to_vec()]) {
                    wait_for_turn(&session, &command);
                    _ = browser.send(command);
                }
            });
        }
        while recording.step()? {
            if let Some(signal) = signals.take() {
                recording.save()?;
                system::pass_on(signal, process.id());
            }
        }
        if let ending @ Ending::Trap { .. } = recording.ending() {
            let run = json!({"started": 0, "duration": 0, "ending": ending});
            let dump =
                json!({"format": "wasm-tally dump", "version": 1, "run": run, "instances": []});
            fs::write(own_file(&folder, "ending.dump.json"), dump.to_string())?;
        }
    }
    let (status, ended) = (process.wait()?, Instant::now());
    while log.as_ref().is_some_and(|log| !log.is_finished()) && ended.elapsed() < LOG_GRACE {
        thread::sleep(Duration::from_millis(2));
    }
    Ok(system::ending(status))
}

/// Returns a session of our own with the browser. Holds that come before it wait in the queue.
fn attach(connection: &mut Connection) -> Option<String> {
    let id = connection.send("", "Target.attachToBrowserTarget", json!({}));
    let mut early = Vec::new();
    loop {
        match connection.inputs.recv().ok()? {
            Input::Message(reply) if reply["id"] == id => {
                early.into_iter().try_for_each(|hold| connection.input_sender.send(hold)).ok()?;
                return reply["result"]["sessionId"].as_str().map(str::to_owned);
            }
            Input::Message(_) => {}
            hold @ Input::Hold(_) => early.push(hold),
            Input::Closed => return None,
        }
    }
}

/// Returns what tells whether a message is for us, and writes it to the `driver` if not.
fn sifter(mut driver: Option<File>) -> impl FnMut(&[u8]) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Message {
        id: Option<i64>,
        session_id: String,
        method: String,
        #[serde(alias = "result")]
        params: Attachment,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Attachment {
        session_id: serde_json::Value,
    }
    // All is ours until the reply to `attach`.
    let (mut is_attached, mut sessions) = (false, HashSet::new());
    move |text| {
        let message: Message = serde_json::from_slice(text).unwrap_or_default();
        let is_ours = !is_attached || sessions.contains(&message.session_id);
        if is_ours && (!is_attached || message.method == "Target.attachedToTarget") {
            sessions.extend(message.params.session_id.as_str().map(str::to_owned));
        }
        is_attached |= message.id.is_some();
        if !is_ours && let Some(driver) = &mut driver {
            _ = write_message(driver, text);
        }
        is_ours
    }
}

/// Returns descriptors 3 and 4, on which the driver writes and reads.
#[cfg(unix)]
#[expect(unsafe_code)]
fn driver_pipes() -> Option<(File, File)> {
    use std::os::fd::FromRawFd;
    // SAFETY: they are open, and this process has opened nothing yet that could own them.
    unsafe {
        let are_open = [3, 4].iter().all(|&pipe| libc::fcntl(pipe, libc::F_GETFD) >= 0);
        are_open.then(|| (File::from_raw_fd(3), File::from_raw_fd(4)))
    }
}

#[cfg(not(unix))]
fn driver_pipes() -> Option<(File, File)> {
    None
}
