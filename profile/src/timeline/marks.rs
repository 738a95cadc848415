//! Stretches and moments that have a name.

use super::timeline_now;
use serde::{Deserialize, Serialize};

/// Something that a thread did from `start` to `end`, by the clock.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Mark {
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// What it was.
    pub kind: MarkKind,
    /// The span's name, the trap's message, or the file of a step of start-up if that is known.
    #[serde(default)]
    pub name: String,
}

/// What a [`Mark`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MarkKind {
    /// Reading a module's file, or waiting for its download.
    Fetching,
    /// wasm-tally adding its probes, which the program does not wait for otherwise.
    Instrumenting,
    /// The engine compiling a module, with those probes.
    Compiling,
    /// Making an instance.
    Instantiating,
    /// A module's start function.
    Starting,
    /// A span that [failed](crate::SingleSpan::failed).
    FailedSpan,
    /// A trap.
    Trap,
    /// Any other span, or a kind of a later release.
    #[serde(other)]
    Span,
}

impl Mark {
    /// Describes what began at `start`, by [`timeline_now`], and has just ended.
    pub fn since(start: u64, kind: MarkKind, name: impl Into<String>) -> Self {
        Self { start, end: timeline_now(), kind, name: name.into() }
    }

    /// Returns its nanoseconds.
    pub fn length(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl MarkKind {
    /// Returns that of a span.
    pub fn of_span(has_failed: bool) -> Self {
        if has_failed { Self::FailedSpan } else { Self::Span }
    }
}
