//! Gets an answer back to a script, which may be unable to return to its event loop.

use super::connection::Connection;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use std::collections::HashMap;

/// As in `browser-link.mjs`.
pub(super) const REQUEST_PATH: &str = "/wasm-tally-reply/";
const PROMPT: &str = "wasm-tally is instrumenting a module: ";

/// The global scope of a page, a frame or a worker.
#[derive(Clone, PartialEq)]
pub(super) struct Context {
    pub session: String,
    pub id: u64,
}

impl Context {
    /// Makes a `call` of one of the script's functions, and returns the command's id.
    pub fn call(&self, browser: &mut Connection, call: &str) -> u64 {
        let expression = format!("wasmTally[Symbol.for('wasm-tally')].{call}");
        browser.send(
            &self.session,
            "Runtime.evaluate",
            json!({"expression": expression, "contextId": self.id}),
        )
    }
}

#[derive(Deserialize)]
pub(super) struct Question {
    id: String,
    delivery: Delivery,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Delivery {
    /// By a call, from the event loop.
    Later,
    /// By a call, while the debugger has it paused. That slows wasm down, until the debugger is off.
    Paused,
    /// As the response to a synchronous request or, where that is forbidden, to a prompt.
    Fetched,
}

/// Where a script waits for an answer: a session, and the id of a request unless it is a prompt.
type Waiter = (String, Option<String>);

#[derive(Default)]
pub(super) struct Questions {
    /// By session: the call to make once it has paused.
    for_pause: HashMap<String, (Context, String)>,
    /// By the id of such a call: the session that is paused for it.
    to_resume: HashMap<u64, String>,
    /// By the question's id. A request may overtake its question.
    answers: HashMap<String, String>,
    waiters: HashMap<String, Waiter>,
}

impl Questions {
    pub fn answer(
        &mut self,
        browser: &mut Connection,
        context: Context,
        Question { id, delivery }: Question,
        answer: String,
    ) {
        let call = || format!("reply({}, \"{answer}\")", json!(id));
        match delivery {
            Delivery::Later => _ = context.call(browser, &call()),
            Delivery::Paused => {
                browser.send(&context.session, "Debugger.enable", json!({}));
                self.for_pause.insert(context.session.clone(), (context, call()));
            }
            Delivery::Fetched => {
                self.answers.insert(id.clone(), answer);
                self.hand_over(browser, &id);
            }
        }
    }

    pub fn take_pause(&mut self, browser: &mut Connection, session: &str) {
        if let Some((context, call)) = self.for_pause.remove(session) {
            self.to_resume.insert(context.call(browser, &call), context.session);
        }
    }

    /// Lets a worker go on once it has its answer. Sent any earlier, that command could overtake it.
    pub fn take_reply(&mut self, browser: &mut Connection, id: u64) {
        if let Some(session) = self.to_resume.remove(&id) {
            browser.send(&session, "Debugger.disable", json!({}));
        }
    }

    pub fn take_request(
        &mut self,
        browser: &mut Connection,
        session: &str,
        request: String,
        url: &str,
    ) {
        let id = url.rsplit(REQUEST_PATH).next().unwrap_or_default();
        self.waiters.insert(id.to_owned(), (session.to_owned(), Some(request)));
        self.hand_over(browser, id);
    }

    pub fn take_dialog(
        &mut self,
        browser: &mut Connection,
        session: &str,
        message: &str,
        accepts_others: bool,
    ) {
        if let Some(id) = message.strip_prefix(PROMPT) {
            self.waiters.insert(id.to_owned(), (session.to_owned(), None));
            self.hand_over(browser, id);
        } else if accepts_others {
            browser.send(session, "Page.handleJavaScriptDialog", json!({"accept": true}));
        }
    }

    fn hand_over(&mut self, browser: &mut Connection, id: &str) {
        if !(self.answers.contains_key(id) && self.waiters.contains_key(id)) {
            return;
        }
        match self.answers.remove(id).zip(self.waiters.remove(id)) {
            Some((answer, (session, Some(request)))) => {
                let body = BASE64_STANDARD.encode(answer);
                let response = json!({"requestId": request, "responseCode": 200, "body": body});
                browser.send(&session, "Fetch.fulfillRequest", response);
            }
            Some((answer, (session, None))) => {
                browser.send(
                    &session,
                    "Page.handleJavaScriptDialog",
                    json!({"accept": true, "promptText": answer}),
                );
            }
            None => {}
        }
    }
}
