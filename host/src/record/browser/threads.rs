//! Keeps the counts and samples of each page, frame and worker, and has them save.

use super::super::folder::{Folder, Missed};
use super::connection::Connection;
use super::questions::Context;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

/// A thread that has not saved by then is busy, and is paused.
const BUSY_AFTER: Duration = Duration::from_millis(250);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);
const UNSAVED: &str = "a page or worker ended before it could save, so its last counts are missing";
const UNHEARD: &str = "a page was closed or left for another site, and any wasm that its `pagehide` or `visibilitychange` listeners ran is missing; call wasmTally.stop() before that";

struct Thread {
    name: String,
    /// `None` once it is gone.
    context: Option<Context>,
    is_unsaved: bool,
    /// Whether it has listeners that may run wasm as it is left.
    has_listeners: bool,
    /// How many stretches `wasmTally.stop()` has ended before this one.
    stretch: usize,
    /// It began after `wasmTally.stop()`.
    is_ignored: bool,
    /// The id of the command that told it to save, and when that was sent.
    saving: Option<(u64, Instant)>,
    is_paused: bool,
    /// Those of this stretch.
    samples: Vec<PathBuf>,
}

pub(super) struct Threads<'a> {
    folder: &'a Folder,
    all: Vec<Thread>,
    pub is_stopped: bool,
    /// Why counts would be missing if the browser ended now, as the folder has it.
    noted_loss: Option<&'static str>,
}

impl<'a> Threads<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, all: Vec::new(), is_stopped: false, noted_loss: None }
    }

    /// Returns the number of a thread, which may be new.
    pub fn find(&mut self, name: String, context: &Context) -> usize {
        self.all.iter().position(|thread| thread.name == name).unwrap_or_else(|| {
            self.all.push(Thread {
                name,
                context: Some(context.clone()),
                is_unsaved: false,
                has_listeners: false,
                stretch: 0,
                is_ignored: self.is_stopped,
                saving: None,
                is_paused: false,
                samples: Vec::new(),
            });
            self.all.len() - 1
        })
    }

    fn dump_path(&self, number: usize) -> PathBuf {
        own_file(self.folder, &format!("{number}-{}.dump.json", self.all[number].stretch))
    }

    pub fn save(&mut self, number: usize, dump: &str, is_running: bool) -> io::Result<()> {
        let thread = &mut self.all[number];
        // A dump that was asked for says itself where the thread stood.
        thread.is_unsaved = is_running && thread.saving.is_none();
        if thread.is_ignored { Ok(()) } else { fs::write(self.dump_path(number), dump) }
    }

    pub fn mark_unsaved(&mut self, number: usize) {
        self.all[number].is_unsaved = true;
    }

    pub fn expect_listeners(&mut self, number: usize, has_listeners: bool) {
        self.all[number].has_listeners = has_listeners;
    }

    /// Takes a CPU profile, whose `title` is `wasm-tally THREAD PART ORIGIN STARTED` unless the program took it.
    pub fn add_samples(&mut self, title: &str, profile: &Value) -> io::Result<()> {
        let name = title.strip_prefix("wasm-tally ").and_then(|rest| rest.split(' ').next());
        let is_meant =
            |(_, thread): &(_, &mut Thread)| Some(&*thread.name) == name && !thread.is_ignored;
        let Some((number, thread)) = self.all.iter_mut().enumerate().find(is_meant) else {
            return Ok(());
        };
        let name_of_file =
            format!("{number}-{}-{}.cpuprofile", thread.stretch, thread.samples.len());
        let path = own_file(self.folder, &name_of_file);
        thread.samples.push(path.clone());
        let mut times = title.rsplit(' ').map_while(|time| time.parse::<f64>().ok());
        let (times, mut profile) = (times.next().zip(times.next()), profile.clone());
        if let Some((fields, (started, origin))) = profile.as_object_mut().zip(times) {
            let clock = json!({"thread": name, "started": started, "origin": origin});
            fields.insert("wasmTally".to_owned(), clock);
        }
        fs::write(path, profile.to_string())
    }

    /// Begins a stretch in the thread that called `wasmTally.start()`, and has the others do the same.
    /// What came before is forgotten, unless `wasmTally.stop()` ended it.
    pub fn start(
        &mut self,
        browser: &mut Connection,
        starter: usize,
        was_stopped: bool,
        is_obeying: bool,
    ) {
        if was_stopped {
            self.all[starter].stretch += 1;
            self.all[starter].samples.clear();
        }
        self.forget(starter);
        if is_obeying {
            return;
        }
        let were_stopped = std::mem::take(&mut self.is_stopped);
        for number in (0..self.all.len()).filter(|&number| number != starter) {
            if !were_stopped {
                self.forget(number);
            }
            if let Some(context) = &self.all[number].context {
                context.call(browser, "obey('start')");
            }
        }
    }

    fn forget(&mut self, number: usize) {
        let dump = self.dump_path(number);
        let thread = &mut self.all[number];
        thread.samples.drain(..).chain([dump]).for_each(|path| _ = fs::remove_file(path));
        (thread.is_ignored, thread.is_unsaved) = (false, false);
        thread.has_listeners &= thread.context.is_some();
    }

    /// Has the others follow a thread that has called `wasmTally.stop()`.
    pub fn stop(&mut self, browser: &mut Connection, stopper: usize) {
        self.is_stopped = true;
        let others = self.all.iter().enumerate().filter(|&(number, _)| number != stopper);
        for context in others.filter_map(|(_, thread)| thread.context.as_ref()) {
            context.call(browser, "obey('stop')");
        }
    }

    /// Tells the threads that are `chosen` to save.
    pub fn flush(&mut self, browser: &mut Connection, chosen: impl Fn(&Context) -> bool) {
        for thread in self.all.iter_mut().filter(|thread| thread.saving.is_none()) {
            let context = thread.context.as_ref().filter(|context| chosen(context));
            thread.saving =
                context.map(|context| (context.call(browser, "flush()"), Instant::now()));
        }
    }

    pub fn are_saving(&self) -> bool {
        self.all.iter().any(|thread| thread.saving.is_some())
    }

    /// Pauses the threads that are too busy to save. A paused thread runs the commands that wait for it.
    pub fn pause_busy_threads(&mut self, browser: &mut Connection) {
        for thread in &mut self.all {
            let (Some((_, asked)), Some(context)) = (thread.saving, &thread.context) else {
                continue;
            };
            if asked.elapsed() > GIVE_UP_AFTER {
                thread.release(browser);
            } else if asked.elapsed() > BUSY_AFTER && !thread.is_paused {
                thread.is_paused = true;
                browser.send(&context.session, "Debugger.enable", json!({}));
                browser.send(&context.session, "Debugger.pause", json!({}));
            }
        }
    }

    pub fn take_reply(&mut self, browser: &mut Connection, id: u64) {
        let asked =
            self.all.iter_mut().filter(|thread| thread.saving.is_some_and(|saving| saving.0 == id));
        asked.for_each(|thread| thread.release(browser));
    }

    /// Notes that the contexts which are `gone` will answer no more.
    pub fn lose(&mut self, gone: impl Fn(&Context) -> bool) {
        for thread in
            self.all.iter_mut().filter(|thread| thread.context.as_ref().is_some_and(&gone))
        {
            (thread.context, thread.saving) = (None, None);
        }
    }

    /// Keeps a file that says what is missing of the threads that have not saved all. A relay may be killed at any time.
    pub fn note_losses(&mut self) -> io::Result<()> {
        let mut threads = self.all.iter().filter(|thread| !thread.is_ignored);
        let loss = if threads.clone().any(|thread| thread.is_unsaved) {
            Some(UNSAVED)
        } else {
            threads
                .any(|thread| thread.has_listeners && thread.context.is_none())
                .then_some(UNHEARD)
        };
        if loss == std::mem::replace(&mut self.noted_loss, loss) {
            return Ok(());
        }
        let path = own_file(self.folder, "threads.missed.json");
        match loss {
            Some(why) => {
                fs::write(path, serde_json::to_vec(&Missed { module: None, why: why.to_owned() })?)
            }
            None => fs::remove_file(path),
        }
    }
}

/// A recording may have several browsers, each with a process of ours.
pub(super) fn own_file(folder: &Folder, name: &str) -> PathBuf {
    folder.path().join(format!("browser-{}-{name}", std::process::id()))
}

impl Thread {
    fn release(&mut self, browser: &mut Connection) {
        if let Some(context) = self.context.as_ref().filter(|_| self.is_paused) {
            browser.send(&context.session, "Debugger.disable", json!({}));
        }
        (self.saving, self.is_paused) = (None, false);
    }
}
