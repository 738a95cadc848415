//! Hears the scripts in a browser's pages, frames and workers, and answers them.

use super::super::error::RecordError;
use super::super::folder::{Folder, Missed, Origin};
use super::connection::{Connection, Input};
use super::holds::Holds;
use super::protocol::{Envelope, Event};
use super::questions::{Context, Question, Questions};
use super::targets::Targets;
use super::threads::Threads;
use super::transfers::Transfers;
use super::uncaught::Uncaught;
use serde::Deserialize;
use serde_json::{Value, json};
use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};
use wasm_tally_profile::Ending;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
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

pub(super) struct Session<'a> {
    folder: &'a Folder,
    pub browser: &'a mut Connection,
    /// Whether nobody else could close a page's dialog.
    accepts_dialogs: bool,
    pub targets: Targets,
    pub threads: Threads<'a>,
    questions: Questions,
    transfers: Transfers,
    uncaught: Uncaught,
    holds: Holds,
    /// Those that wait for the workers to save.
    waiting: Vec<(Context, Question)>,
    /// The same for navigations, which end workers without notice: each with its session.
    held_requests: Vec<(String, String)>,
    /// The session of the first page, and the id of the last command that prepares it.
    pub first_page: Option<(String, u64)>,
    /// The last step's reply, if it had one: the command's id, and why it failed.
    pub reply: Option<(u64, Option<String>)>,
}

impl<'a> Session<'a> {
    pub fn new(folder: &'a Folder, browser: &'a mut Connection, accepts_dialogs: bool) -> Self {
        Self {
            folder,
            targets: Targets::new(browser, folder),
            browser,
            accepts_dialogs,
            threads: Threads::new(folder),
            questions: Questions::default(),
            transfers: Transfers::default(),
            uncaught: Uncaught::default(),
            holds: Holds::default(),
            waiting: Vec::new(),
            held_requests: Vec::new(),
            first_page: None,
            reply: None,
        }
    }

    /// Has every thread save.
    pub fn save(&mut self) -> Result<(), RecordError> {
        self.threads.flush(self.browser, |_| true);
        let asked = Instant::now();
        while self.threads.are_saving() && asked.elapsed() < SAVE_TIMEOUT && self.step()? {}
        Ok(())
    }

    pub fn ending(self) -> Ending {
        self.uncaught.ending()
    }

    /// Handles what the browser says next, and tells whether it is still there.
    pub fn step(&mut self) -> Result<bool, RecordError> {
        self.reply = None;
        match self.browser.inputs.recv_timeout(POLL_INTERVAL) {
            Ok(Input::Message(message)) => {
                self.browser.has_answered = true;
                self.handle(&message)?;
            }
            Ok(Input::Hold(hold)) => self.holds.add(self.browser, hold),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Input::Closed) | Err(RecvTimeoutError::Disconnected) => {
                // Any later step must find the same.
                _ = self.browser.input_sender.send(Input::Closed);
                return Ok(false);
            }
        }
        self.threads.pause_busy_threads(self.browser);
        self.threads.note_losses()?;
        if !self.threads.are_saving() {
            self.holds.release();
            for (session, request) in self.held_requests.drain(..) {
                self.browser.send(&session, "Fetch.continueRequest", json!({"requestId": request}));
            }
            for (context, question) in self.waiting.drain(..) {
                self.questions.answer(self.browser, context, question, String::new());
            }
        }
        Ok(true)
    }

    fn handle(&mut self, message: &Value) -> Result<(), RecordError> {
        let Envelope { session_id, id, result, error } =
            Envelope::deserialize(message).unwrap_or_default();
        let (session, browser) = (session_id.as_str(), &mut *self.browser);
        if let Some(id) = id {
            self.reply = Some((id, result.message.or(error.message)));
            self.holds.take_reply(browser, &mut self.threads, id);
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
                // A shared worker or a service worker says the same when it just ends.
                if self.targets.is_document(session) {
                    self.folder.miss(None, "a page crashed")?;
                }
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
                self.questions.take_dialog(browser, session, &message, self.accepts_dialogs)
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
                self.threads.flush(self.browser, is_worker);
                self.waiting.extend(question.map(|question| (context, question)));
            }
            Message::Leaving { has_listeners } => {
                self.threads.expect_listeners(thread, has_listeners)
            }
            Message::Start { was_stopped, is_obeying } => {
                self.threads.start(self.browser, thread, was_stopped, is_obeying)
            }
            Message::Stop { is_obeying: false } => self.threads.stop(self.browser, thread),
            Message::Stop { is_obeying: true } => {}
            Message::Missed(Missed { module, why }) => self.folder.miss(module, &why)?,
        }
        Ok(())
    }

    fn answer_with_piece(&mut self, context: Context, question: Option<Question>, transfer: &str) {
        if let Some(question) = question {
            let piece = self.transfers.next_piece(transfer);
            self.questions.answer(self.browser, context, question, piece);
        }
    }
}
