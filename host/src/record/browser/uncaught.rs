//! The traps that the browser reports as uncaught. A page is not told of those in another site's script.

use serde_json::Value;
use std::collections::BTreeMap;
use wasm_tally_profile::Ending;

/// Their messages, by session and by the exception's id.
#[derive(Default)]
pub(super) struct Uncaught(BTreeMap<(String, Option<u64>), String>);

impl Uncaught {
    /// Takes the `details` of a `Runtime.exceptionThrown`.
    pub fn add(&mut self, session: &str, details: &Value) {
        let mut stack = super::text(&details["exception"]["description"]).lines();
        let (class, message) =
            stack.next().and_then(|line| line.split_once(": ")).unwrap_or_default();
        let is_in_wasm = stack.next().is_some_and(|frame| frame.contains(":wasm-function["));
        if is_in_wasm && matches!(class, "RuntimeError" | "RangeError") {
            self.0
                .insert((session.to_owned(), details["exceptionId"].as_u64()), message.to_owned());
        }
    }

    /// Forgets a rejection that has found a handler after all.
    pub fn revoke(&mut self, session: &str, id: &Value) {
        self.0.remove(&(session.to_owned(), id.as_u64()));
    }

    pub fn ending(self) -> Ending {
        let trap = self.0.into_values().min().map(|message| Ending::Trap { message });
        trap.unwrap_or(Ending::Exit { code: 0 })
    }
}
