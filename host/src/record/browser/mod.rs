//! Records the pages, frames and workers of a browser. `js/runtime/browser.mjs` runs in each.

mod launch;
mod protocol;
mod questions;
mod targets;
mod threads;
mod transfers;
mod uncaught;

pub use launch::BrowserOptions;

use super::error::RecordError;
use super::folder::{Folder, Missed, Origin};
use crate::SignalGuard;
use launch::Browser;
use protocol::{Envelope, Event};
use questions::{Context, Question, Questions};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};
use targets::Targets;
use threads::Threads;
use transfers::Transfers;
use uncaught::Uncaught;
use wasm_tally_profile::Ending;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long a browser may take to open the page. A short `--duration` lowers that as far as the second.
const START_TIMEOUT: Duration = Duration::from_secs(60);
const LEAST_START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long all threads together may take to save at the end.
const SAVE_TIMEOUT: Duration = Duration::from_secs(6);

/// The first line of what a script sends.
#[derive(Deserialize)]
struct Header {
    thread: String,
    question: Option<Question>,
    #[serde(flatten)]
    message: Message,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Message {
    /// The body is a part of a module, in base64.
    Piece {
        transfer: String,
    },
    /// The module has come whole. The answer is the first piece of its instrumented form.
    Module {
        transfer: String,
        #[serde(flatten)]
        origin: Origin,
        storage: Storage,
    },
    /// The answer is the next piece.
    More {
        transfer: String,
    },
    /// Whether a page has listeners that may run wasm as it is left, and that have yet to run.
    Leaving {
        has_listeners: bool,
    },
    /// The body has all the thread's counts so far.
    Dump {
        is_running: bool,
    },
    /// Wasm has run since the last dump.
    Running,
    /// A worker is to be ended. The answer comes once the workers have saved.
    Flush,
    Start {
        /// Whether `stop` has ended a stretch before, which is kept.
        was_stopped: bool,
        is_obeying: bool,
    },
    Stop {
        is_obeying: bool,
    },
    Missed(Missed),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Storage {
    Memory,
    Globals,
}

struct Session<'a> {
    options: &'a BrowserOptions,
    folder: &'a Folder,
    browser: Browser,
    targets: Targets,
    threads: Threads<'a>,
    questions: Questions,
    transfers: Transfers,
    uncaught: Uncaught,
    /// Those that wait for the workers to save.
    waiting: Vec<(Context, Question)>,
    /// The same for navigations, which end workers without notice: each with its session.
    held_requests: Vec<(String, String)>,
    /// The session of the first page, and the id of the last command that prepares it.
    first_page: Option<(String, u64)>,
    /// The id of the command that opened the page, and when it was sent.
    opening: Option<(u64, Instant)>,
}

pub(super) fn run(
    options: &BrowserOptions,
    folder: &Folder,
    signals: &SignalGuard,
) -> Result<Ending, RecordError> {
    let mut browser = Browser::start(options, folder.interval() > 0)?;
    let targets = Targets::new(&mut browser, folder);
    let (threads, questions) = (Threads::new(folder), Questions::default());
    let mut session = Session {
        options,
        folder,
        browser,
        targets,
        threads,
        questions,
        transfers: Transfers::default(),
        uncaught: Uncaught::default(),
        waiting: Vec::new(),
        held_requests: Vec::new(),
        first_page: None,
        opening: None,
    };
    let started = Instant::now();
    let start_timeout =
        options.duration.unwrap_or(Duration::MAX).clamp(LEAST_START_TIMEOUT, START_TIMEOUT);
    while session.step()? && !signals.take_ending() && !session.is_over() {
        if session.opening.is_none() && started.elapsed() > start_timeout {
            break;
        }
    }
    if session.opening.is_none() {
        return Err(session.browser.explain_silence());
    }
    session.threads.flush(&mut session.browser, |_| true);
    let ended = Instant::now();
    while session.threads.are_saving() && ended.elapsed() < SAVE_TIMEOUT && session.step()? {}
    session.threads.finish()?;
    Ok(session.uncaught.ending())
}

impl Session<'_> {
    fn is_over(&self) -> bool {
        self.opening.is_some_and(|(_, opened)| {
            self.options.duration.is_some_and(|duration| opened.elapsed() >= duration)
                || !self.targets.has_page()
                || self.options.is_headless && self.threads.is_stopped
        })
    }

    /// Handles what the browser says next, and tells whether it is still there.
    fn step(&mut self) -> Result<bool, RecordError> {
        match self.browser.messages.recv_timeout(POLL_INTERVAL) {
            Ok(message) => {
                self.browser.has_answered = true;
                self.handle(&message)?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(false),
        }
        self.threads.pause_busy_threads(&mut self.browser);
        if !self.threads.are_saving() {
            for (session, request) in self.held_requests.drain(..) {
                self.browser.send(&session, "Fetch.continueRequest", json!({"requestId": request}));
            }
            for (context, question) in self.waiting.drain(..) {
                self.questions.answer(&mut self.browser, context, question, String::new());
            }
        }
        Ok(true)
    }

    fn handle(&mut self, message: &Value) -> Result<(), RecordError> {
        let Envelope { session_id, id, result, error } =
            Envelope::deserialize(message).unwrap_or_default();
        let (session, browser) = (session_id.as_str(), &mut self.browser);
        if let Some(id) = id {
            let failure = result.message.or(error.message);
            // A page that leaves at once for another aborts its own loading.
            if let Some(why) = failure.filter(|why| why != "net::ERR_ABORTED")
                && self.opening.is_some_and(|opening| opening.0 == id)
            {
                let url = self.options.url();
                return Err(RecordError::Browser(format!(
                    "cannot open {url}: {why}; check that its server runs"
                )));
            }
            // The next renderer inherits only what this one has confirmed.
            if let Some((page, _)) = self.first_page.as_ref().filter(|first| first.1 == id) {
                let id = browser.send(page, "Page.navigate", json!({"url": self.options.url()}));
                self.opening = Some((id, Instant::now()));
            }
            self.threads.take_reply(browser, id);
            self.questions.take_reply(browser, id);
        }
        let Ok(event) = Event::deserialize(message) else { return Ok(()) };
        match event {
            Event::Attached { session_id, target_info } => {
                let id = self.targets.attach(browser, &session_id, target_info);
                if self.targets.has_page() {
                    self.first_page.get_or_insert((session_id, id));
                }
            }
            Event::Detached { session_id } => {
                self.targets.detach(&session_id);
                self.threads.lose(|context| context.session == session_id);
            }
            Event::ContextsCleared {} => self.threads.lose(|context| context.session == session),
            Event::Crashed {} => {
                self.threads.lose(|context| context.session == session);
                self.folder.miss(None, "a page crashed")?;
            }
            Event::BindingCalled { execution_context_id: id, payload } => {
                self.receive(Context { session: session_id, id }, &payload)?
            }
            Event::ProfileFinished { title, profile } => {
                self.threads.add_samples(&title, &profile)?
            }
            Event::Thrown { exception_details } => self.uncaught.add(session, &exception_details),
            Event::Revoked { exception_id } => self.uncaught.revoke(session, exception_id),
            Event::Paused {} => self.questions.take_pause(browser, session),
            Event::RequestPaused { request_id, frame_id, resource_type, .. }
                if resource_type == "Document" =>
            {
                if self.targets.is_outermost(session, &frame_id) {
                    self.threads.flush(browser, |context| self.targets.is_worker(&context.session));
                }
                self.held_requests.push((session_id, request_id));
            }
            Event::RequestPaused { request_id, request, .. } => {
                self.questions.take_request(browser, session, request_id, &request.url)
            }
            Event::DialogOpening { message } => {
                self.questions.take_dialog(browser, session, &message, self.options.is_headless)
            }
        }
        Ok(())
    }

    fn receive(&mut self, context: Context, payload: &str) -> io::Result<()> {
        let (header, body) = payload.split_once('\n').unwrap_or_default();
        let Ok(Header { thread, question, message }) = serde_json::from_str(header) else {
            return Ok(());
        };
        let thread = self.threads.find(thread, &context);
        match message {
            Message::Piece { transfer } => self.transfers.receive(transfer, body),
            Message::Module { transfer, origin, storage } => {
                let storage = match storage {
                    Storage::Memory => wasm_tally_instrument::Storage::Memory,
                    Storage::Globals => wasm_tally_instrument::Storage::Globals,
                };
                self.transfers.swap(&transfer, self.folder, origin, storage)?;
                self.answer_with_piece(context, question, &transfer);
            }
            Message::More { transfer } => self.answer_with_piece(context, question, &transfer),
            Message::Dump { is_running } => self.threads.save(thread, body, is_running)?,
            Message::Running => self.threads.mark_unsaved(thread),
            Message::Flush => {
                let is_worker =
                    |other: &Context| *other != context && self.targets.is_worker(&other.session);
                self.threads.flush(&mut self.browser, is_worker);
                self.waiting.extend(question.map(|question| (context, question)));
            }
            Message::Leaving { has_listeners } => {
                self.threads.expect_listeners(thread, has_listeners)
            }
            Message::Start { was_stopped, is_obeying } => {
                self.threads.start(&mut self.browser, thread, was_stopped, is_obeying)
            }
            Message::Stop { is_obeying: false } => self.threads.stop(&mut self.browser, thread),
            Message::Stop { is_obeying: true } => {}
            Message::Missed(Missed { module, why }) => self.folder.miss(module, &why)?,
        }
        Ok(())
    }

    fn answer_with_piece(&mut self, context: Context, question: Option<Question>, transfer: &str) {
        if let Some(question) = question {
            let piece = self.transfers.next_piece(transfer);
            self.questions.answer(&mut self.browser, context, question, piece);
        }
    }
}
