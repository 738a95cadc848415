//! Holds back the commands of a browser's other client that must wait for the recording.

use super::connection::{Connection, Input};
use super::threads::Threads;
use serde::Deserialize;
use serde_json::json;
use std::sync::mpsc::{self, Sender};

/// These end pages or workers, which have to save first.
const ENDING: &[&str] = &[
    "Browser.close",
    "Page.close",
    "Page.navigate",
    "Page.navigateToHistoryEntry",
    "Page.reload",
    "ServiceWorker.stopAllWorkers",
    "ServiceWorker.stopWorker",
    "Target.closeTarget",
    "Target.disposeBrowserContext",
];
/// This lets a new page or worker run, which has to have the script first.
const STARTING: &str = "Runtime.runIfWaitingForDebugger";

/// A command that waits until this is dropped.
pub(super) struct Hold {
    needs_saving: bool,
    _waiter: Sender<()>,
}

/// Returns once the other client's `command` may go to the browser.
pub(super) fn wait_for_turn(session: &Sender<Input>, command: &[u8]) {
    #[derive(Deserialize)]
    struct Command {
        method: String,
    }
    let Ok(Command { method }) = serde_json::from_slice(command) else { return };
    let needs_saving = ENDING.contains(&&*method);
    if needs_saving || method == STARTING {
        let (waiter, released) = mpsc::channel();
        _ = session.send(Input::Hold(Hold { needs_saving, _waiter: waiter }));
        _ = released.recv();
    }
}

/// Each takes two round trips. After the first we have heard all that the other client had, and
/// after the second the browser has what we sent in answer.
#[derive(Default)]
pub(super) struct Holds {
    /// Each with the id of the command whose reply it waits for.
    hearing: Vec<(u64, Hold)>,
    telling: Vec<(u64, Hold)>,
    ready: Vec<Hold>,
}

impl Holds {
    pub fn add(&mut self, browser: &mut Connection, hold: Hold) {
        self.hearing.push((ping(browser), hold));
    }

    pub fn take_reply(&mut self, browser: &mut Connection, threads: &mut Threads, id: u64) {
        self.ready.extend(self.telling.extract_if(.., |each| each.0 == id).map(|each| each.1));
        for (_, hold) in self.hearing.extract_if(.., |each| each.0 == id) {
            threads.flush(browser, |_| hold.needs_saving);
            self.telling.push((ping(browser), hold));
        }
    }

    /// Call it while no thread is saving.
    pub fn release(&mut self) {
        self.ready.clear();
    }
}

fn ping(browser: &mut Connection) -> u64 {
    browser.send("", "Browser.getVersion", json!({}))
}
