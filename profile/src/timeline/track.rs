//! One thread's part of a timeline.

use super::{Gauge, Level, Mark, TimedSpot, levels};
use crate::StackId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

/// When this process first asked for the time.
static ORIGIN: LazyLock<(u64, Instant)> =
    LazyLock::new(|| (since_1970(SystemTime::now()), Instant::now()));

/// Returns the time for a [`Timeline`](super::Timeline), which never goes back. The first call is the start of this process's
/// run, and any later one is safe in a signal handler.
pub fn timeline_now() -> u64 {
    ORIGIN.0 + ORIGIN.1.elapsed().as_nanos() as u64
}

pub(crate) fn since_1970(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
}

/// Converts a time of JavaScript's or V8's.
pub(crate) fn from_microseconds(time: f64) -> u64 {
    (time.round() as u64).saturating_mul(1000)
}

/// A thread of a run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TrackId {
    /// When its run began. Readers are shown times from then.
    pub origin: u64,
    /// What tells it from the run's other threads.
    pub number: u64,
    /// What it is called, as others may be.
    pub name: String,
}

impl TrackId {
    /// Returns that of the calling thread.
    pub fn of_this_thread() -> Self {
        static THREADS: AtomicU64 = AtomicU64::new(1);
        thread_local!(static NUMBER: u64 = THREADS.fetch_add(1, Relaxed));
        let name = std::thread::current().name().unwrap_or("thread").to_owned();
        Self { origin: ORIGIN.0, number: NUMBER.with(|&number| number), name }
    }

    /// Returns the track for what no one thread of this process has: start-up, and the memory.
    pub fn of_this_process() -> Self {
        Self { origin: ORIGIN.0, number: 0, name: "process".to_owned() }
    }

    /// Returns that of a JavaScript thread, whose `key` is its name, a colon and anything. Its origin is set later.
    pub(crate) fn of_javascript(key: &str) -> Self {
        let name = key.split(':').next().unwrap_or(key);
        Self { origin: 0, number: crc32fast::hash(key.as_bytes()).into(), name: name.to_owned() }
    }

    /// Returns a `time` from the start of the run.
    pub fn in_run(&self, time: Range<u64>) -> Range<u64> {
        time.start.saturating_sub(self.origin)..time.end.saturating_sub(self.origin)
    }
}

/// What one thread did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Track<S = TimedSpot> {
    /// The earliest first.
    pub samples: Vec<TimedSample<S>>,
    /// The earliest first. They may overlap.
    pub marks: Vec<Mark>,
    /// The readings of each gauge, the earliest first.
    pub levels: BTreeMap<Gauge, Vec<Level>>,
}

/// One sample of time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TimedSample<S = TimedSpot> {
    /// What it stands for.
    pub time: Range<u64>,
    /// Its stack among the [timeline's](super::Timeline::stacks), if any wasm was running.
    pub stack: Option<StackId>,
    /// Where it fell.
    pub spot: S,
}

impl<S> TimedSample<S> {
    /// Returns the nanoseconds that it stands for.
    pub fn length(&self) -> u64 {
        self.time.end.saturating_sub(self.time.start)
    }
}

impl<S> Default for Track<S> {
    fn default() -> Self {
        Self { samples: Vec::new(), marks: Vec::new(), levels: BTreeMap::new() }
    }
}

impl<S> Track<S> {
    /// Returns the time of each sample, mark and reading.
    pub fn times(&self) -> impl Iterator<Item = Range<u64>> {
        let levels = self.levels.values().flatten().map(|level| level.time..level.time);
        let marks = self.marks.iter().map(|mark| mark.start..mark.end);
        self.samples.iter().map(|sample| sample.time.clone()).chain(marks).chain(levels)
    }

    pub(super) fn has_sample_at(&self, start: u64) -> bool {
        self.samples.binary_search_by_key(&start, |sample| sample.time.start).is_ok()
    }

    /// Adds `samples`, and the marks and readings of `other`.
    pub(super) fn append<T>(&mut self, mut samples: Vec<TimedSample<S>>, other: &Track<T>) {
        self.samples.append(&mut samples);
        self.samples.sort_by_key(|sample| sample.time.start);
        self.marks.extend_from_slice(&other.marks);
        self.marks.sort();
        self.marks.dedup();
        for (&gauge, more) in &other.levels {
            levels::add_all(self.levels.entry(gauge).or_default(), more);
        }
    }
}
