//! Records the pages, frames and workers of a browser. `runtime/js/browser.mjs` runs in each.

mod launch;
mod questions;
mod targets;
mod threads;

pub use launch::BrowserOptions;

use super::error::RecordError;
use super::folder::{Folder, Origin, Warning};
use crate::SignalGuard;
use base64::prelude::{BASE64_STANDARD, Engine};
use launch::Browser;
use questions::{Context, Question, Questions};
use serde::Deserialize;
use serde_json::{Value, json};
use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};
use targets::Targets;
use threads::Threads;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const START_TIMEOUT: Duration = Duration::from_secs(60);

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
    /// The body is a module in base64, and the answer its instrumented form.
    Module {
        #[serde(flatten)]
        origin: Origin,
        storage: Storage,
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
        is_obeying: bool,
    },
    Stop {
        is_obeying: bool,
    },
    Warning(Warning),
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
    /// Those that wait for the workers to save.
    waiting: Vec<(Context, Question)>,
    /// The same for navigations, which end workers without notice: each with its session.
    held_requests: Vec<(String, Value)>,
    /// The session of the first page, and the id of the last command that prepares it.
    first_page: Option<(String, u64)>,
    /// The id of the command that opened the page, and when it was sent.
    opening: Option<(u64, Instant)>,
}

pub(super) fn run(
    options: &BrowserOptions,
    folder: &Folder,
    signals: &SignalGuard,
) -> Result<(), RecordError> {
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
        waiting: Vec::new(),
        held_requests: Vec::new(),
        first_page: None,
        opening: None,
    };
    let started = Instant::now();
    while session.step()? && signals.take().is_none() && !session.is_over() {
        if session.opening.is_none() && started.elapsed() > START_TIMEOUT {
            break;
        }
    }
    if session.opening.is_none() {
        return Err(session.browser.explain_silence());
    }
    session.threads.flush(&mut session.browser, |_| true);
    while session.threads.are_saving() && session.step()? {}
    Ok(session.threads.finish()?)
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
            Ok(message) => self.handle(&message)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(false),
        }
        self.threads.press(&mut self.browser);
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
        let (session, event, browser) =
            (text(&message["sessionId"]), &message["params"], &mut self.browser);
        if let Some(id) = message["id"].as_u64() {
            let failure =
                message["result"]["errorText"].as_str().or(message["error"]["message"].as_str());
            // A page that leaves at once for another aborts its own loading.
            if let Some(why) = failure.filter(|&why| why != "net::ERR_ABORTED")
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
        match text(&message["method"]) {
            "Target.attachedToTarget" => {
                let id = self.targets.attach(browser, event);
                if self.targets.has_page() {
                    self.first_page.get_or_insert((text(&event["sessionId"]).to_owned(), id));
                }
            }
            "Target.detachedFromTarget" => {
                self.targets.detach(text(&event["sessionId"]));
                self.threads.lose(|context| context.session == event["sessionId"]);
            }
            "Runtime.executionContextsCleared" => {
                self.threads.lose(|context| context.session == session)
            }
            "Runtime.bindingCalled" => {
                let id = event["executionContextId"].as_u64().unwrap_or_default();
                self.receive(Context { session: session.to_owned(), id }, text(&event["payload"]))?;
            }
            "Profiler.consoleProfileFinished" => {
                self.threads.add_samples(text(&event["title"]), &event["profile"])?
            }
            "Debugger.paused" => self.questions.take_pause(browser, session),
            "Fetch.requestPaused" if event["resourceType"] == "Document" => {
                if self.targets.is_outermost(session, text(&event["frameId"])) {
                    self.threads.flush(browser, |context| self.targets.is_worker(&context.session));
                }
                self.held_requests.push((session.to_owned(), event["requestId"].clone()));
            }
            "Fetch.requestPaused" => self.questions.take_request(browser, session, event),
            "Page.javascriptDialogOpening" => {
                self.questions.take_dialog(browser, session, event, self.options.is_headless);
            }
            _ => {}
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
            Message::Module { origin, storage } => {
                let answer = self.swap(body, origin, storage)?;
                question.into_iter().zip([answer]).for_each(|(question, answer)| {
                    self.questions.answer(&mut self.browser, context.clone(), question, answer);
                });
            }
            Message::Dump { is_running } => self.threads.save(thread, body, is_running)?,
            Message::Running => self.threads.mark_unsaved(thread),
            Message::Flush => {
                let is_worker =
                    |other: &Context| *other != context && self.targets.is_worker(&other.session);
                self.threads.flush(&mut self.browser, is_worker);
                self.waiting.extend(question.map(|question| (context, question)));
            }
            Message::Start { is_obeying } => {
                self.threads.start(&mut self.browser, thread, is_obeying)
            }
            Message::Stop { is_obeying: false } => self.threads.stop(&mut self.browser, thread),
            Message::Stop { is_obeying: true } => {}
            Message::Warning(warning) => self.folder.warn(&warning)?,
        }
        Ok(())
    }

    /// Returns the instrumented module in base64, or nothing if there is none.
    fn swap(&self, module: &str, origin: Origin, storage: Storage) -> io::Result<String> {
        let storage = match storage {
            Storage::Memory => "memory",
            Storage::Globals => "globals",
        };
        let wasm = BASE64_STANDARD.decode(module).map_err(io::Error::other);
        match wasm.and_then(|wasm| self.folder.swap(&wasm, &origin, storage)) {
            Ok(counted) => Ok(BASE64_STANDARD.encode(counted)),
            Err(error) => self
                .folder
                .warn(&Warning { origin: origin.place, why: error.to_string() })
                .map(|()| String::new()),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
