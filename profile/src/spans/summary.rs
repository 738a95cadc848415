//! How many spans of one name there were, and what each cost.

use super::Distribution;
use crate::Counts;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// How many spans of each name keep a profile of their own, for their instructions and for their duration.
const COSTLIEST: usize = 3;
const LONGEST: usize = 2;

/// What makes spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SpanKind {
    /// A server's requests, each named by its method and its route.
    Request,
    /// A test.
    Test,
    /// The outermost calls of a function.
    Call,
    /// The calls of an export that the host repeats.
    Repetition,
    /// A whole profile among several.
    Run,
    /// The program, or its host, marks their ends.
    #[default]
    #[serde(other)]
    Marked,
}

/// One span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SingleSpan {
    /// In nanoseconds since 1970.
    pub started: u64,
    /// Which of its name it was to end, from 1.
    pub number: u64,
    /// In nanoseconds, by the clock.
    pub duration: Option<u64>,
    /// Its instructions in all modules, if edges were counted.
    pub instructions: Option<u64>,
    /// Whether a trap or an exception ended it or, of a request, whether it had no whole response below 500.
    pub failed: bool,
}

/// The spans of one name that have ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct SpanSummary {
    /// What made them.
    pub kind: SpanKind,
    /// How many there were.
    pub count: u64,
    /// How many of them ran without counters.
    pub uncounted: u64,
    /// How many [failed](SingleSpan::failed).
    pub failed: u64,
    /// How many overlapped another asynchronous span on their thread, and so have some of its counts.
    pub shared: u64,
    /// How many more had begun and not ended.
    pub unfinished: u64,
    /// Their instructions, if edges were counted.
    pub instructions: Option<Distribution>,
    /// Their nanoseconds, unless the run was to be repeatable.
    pub duration: Option<Distribution>,
    /// Those that have a profile of their own, earliest first.
    pub kept: Vec<SingleSpan>,
}

impl SingleSpan {
    /// Describes one that has just ended. It gets its number when it is added.
    pub fn new(
        started: SystemTime,
        duration: Duration,
        instructions: Option<u64>,
        failed: bool,
    ) -> Self {
        let nanoseconds = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        let started = nanoseconds(started.duration_since(UNIX_EPOCH).unwrap_or_default());
        Self { started, number: 0, duration: Some(nanoseconds(duration)), instructions, failed }
    }
}

impl SpanSummary {
    pub(crate) fn new(kind: SpanKind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Returns how many the counts are of.
    pub fn counted(&self) -> u64 {
        self.count.saturating_sub(self.uncounted)
    }

    /// Returns the kept spans that have their instructions, the most first.
    pub fn costliest(&self) -> Vec<SingleSpan> {
        self.ranked(|span| span.instructions)
    }

    /// Returns the kept spans that have their duration, the longest first.
    pub fn longest(&self) -> Vec<SingleSpan> {
        self.ranked(|span| span.duration)
    }

    fn ranked(&self, amount: fn(&SingleSpan) -> Option<u64>) -> Vec<SingleSpan> {
        let mut spans =
            Vec::from_iter(self.kept.iter().copied().filter(|span| amount(span).is_some()));
        spans.sort_by_key(|span| Reverse(amount(span)));
        spans
    }

    /// Counts a span, and returns it with its number.
    pub(crate) fn add(&mut self, span: SingleSpan) -> SingleSpan {
        self.count += 1;
        self.failed += u64::from(span.failed);
        for (all, value) in
            [(&mut self.instructions, span.instructions), (&mut self.duration, span.duration)]
        {
            value.inspect(|&value| all.get_or_insert_default().add(value));
        }
        SingleSpan { number: self.count, ..span }
    }

    /// Keeps those of `spans` that are among the worst, in place of others.
    pub(crate) fn offer(&mut self, spans: &[SingleSpan]) {
        let is_beaten = |span: &SingleSpan,
                         amount: fn(&SingleSpan) -> Option<u64>,
                         room,
                         all: &[SingleSpan]| {
            let rank = |span: &SingleSpan| (Reverse(amount(span)), *span);
            amount(span).is_none()
                || all.iter().filter(|other| rank(other) < rank(span)).count() >= room
        };
        let is_among = |span: &SingleSpan, all: &[SingleSpan]| {
            !is_beaten(span, |span| span.instructions, COSTLIEST, all)
                || !is_beaten(span, |span| span.duration, LONGEST, all)
        };
        if spans.iter().any(|span| is_among(span, &self.kept)) {
            let mut all = [&self.kept, spans].concat();
            all.sort_unstable();
            all.dedup();
            self.kept = all.iter().copied().filter(|span| is_among(span, &all)).collect();
        }
    }
}

impl Counts for SpanSummary {
    fn accumulate(&mut self, other: &Self) {
        self.kind = self.kind.min(other.kind);
        self.count.accumulate(&other.count);
        self.uncounted.accumulate(&other.uncounted);
        self.failed.accumulate(&other.failed);
        self.shared.accumulate(&other.shared);
        self.unfinished.accumulate(&other.unfinished);
        self.instructions.accumulate(&other.instructions);
        self.duration.accumulate(&other.duration);
        self.offer(&other.kept);
    }

    fn scale(&mut self, weight: u64) {
        let Self { count, uncounted, failed, shared, unfinished, .. } = self;
        [count, uncounted, failed, shared, unfinished]
            .into_iter()
            .for_each(|each| each.scale(weight));
        self.instructions.scale(weight);
        self.duration.scale(weight);
    }
}
