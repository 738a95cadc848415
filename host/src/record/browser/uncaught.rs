//! The traps that the browser reports as uncaught. A page is not told of those in another site's script.

use super::protocol::ExceptionDetails;
use std::collections::BTreeMap;
use wasm_tally_profile::Ending;

/// Their messages, by session and by the exception's id.
#[derive(Default)]
pub(super) struct Uncaught(BTreeMap<(String, u64), String>);

impl Uncaught {
    /// Takes the `details` of a `Runtime.exceptionThrown`.
    pub fn add(&mut self, session: &str, details: &ExceptionDetails) {
        let mut stack = details.exception.description.lines();
        let (class, message) =
            stack.next().and_then(|line| line.split_once(": ")).unwrap_or_default();
        let is_in_wasm = stack.next().is_some_and(|frame| frame.contains(":wasm-function["));
        if is_in_wasm && matches!(class, "RuntimeError" | "RangeError") {
            self.0.insert((session.to_owned(), details.exception_id), message.to_owned());
        }
    }

    /// Forgets a rejection that has found a handler after all.
    pub fn revoke(&mut self, session: &str, id: u64) {
        self.0.remove(&(session.to_owned(), id));
    }

    pub fn ending(self) -> Ending {
        let trap = self.0.into_values().min().map(|message| Ending::Trap { message });
        trap.unwrap_or(Ending::Exit { code: 0 })
    }
}
