//! Samples the guest's thread with a signal, which needs no help from the guest's code.
//!
//! A system's part is a `Source`: it pushes raw samples into a [`Ring`] until it is dropped. A
//! thread drains the ring into a [`Histogram`], whose addresses are resolved once, at the end.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing feeds the ring"))]

mod histogram;
#[cfg_attr(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "unsupported.rs"
)]
mod os;
mod resolve;
mod ring;
mod stacks;

use crate::Profiler;
use histogram::Histogram;
use ring::Ring;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;
use wasm_tally_profile::{Profile, Samples};
use wasmtime::{AsContextMut, Module, Store, StoreContextMut};

pub use os::IS_SUPPORTED;

const DRAIN_INTERVAL: Duration = Duration::from_millis(50);

/// Raw samples name their metric by its position in [`Sampling::metrics`].
const TIME: usize = 0;
const WAITING: usize = 1;
const FIRST_EVENT: usize = 2;

/// What to sample.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// How often to sample time, per second.
    pub rate: Option<NonZeroU32>,
    /// Further events.
    pub events: Vec<Event>,
}

/// An event that the kernel counts, and how many of them one sample stands for.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    kind: EventKind,
    period: NonZeroU64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum EventKind {
    PageFaults,
    Cycles,
    CacheMisses,
    BranchMisses,
}

/// Each event's name and default period. Primes keep samples from falling in step with a loop.
const EVENTS: [(EventKind, &str, u64); 4] = [
    (EventKind::PageFaults, "page-faults", 1),
    (EventKind::Cycles, "cycles", 2_000_003),
    (EventKind::CacheMisses, "cache-misses", 10_007),
    (EventKind::BranchMisses, "branch-misses", 10_007),
];

impl FromStr for Event {
    type Err = String;

    /// Reads `NAME` or `NAME:PERIOD`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, period) =
            text.split_once(':').map_or((text, None), |(name, period)| (name, Some(period)));
        let known = EVENTS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name.trim()));
        let &(kind, _, default) = known.ok_or_else(|| {
            format!("the events are {}", EVENTS.map(|(_, name, _)| name).join(", "))
        })?;
        let period = period
            .map_or(Some(default), |period| period.trim().parse().ok())
            .and_then(NonZeroU64::new);
        Ok(Self { kind, period: period.ok_or("the period must be a whole number from 1")? })
    }
}

impl Event {
    /// Tells whether both count the same thing.
    pub fn is_same_kind(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        EVENTS
            .iter()
            .filter(|(kind, ..)| *kind == self.kind)
            .try_for_each(|(_, name, _)| f.write_str(name))
    }
}

impl Sampling {
    /// Tells whether there is anything to sample.
    pub fn is_on(&self) -> bool {
        self.rate.is_some() || !self.events.is_empty()
    }

    fn interval(&self) -> Option<Duration> {
        self.rate.map(|rate| Duration::from_secs(1) / rate.get())
    }

    /// Returns each metric's name and period, or `None` for one that is off.
    fn metrics(&self) -> Vec<Option<(String, u64)>> {
        let time = [Samples::TIME, Samples::WAITING]
            .map(|name| Some((name.to_owned(), self.interval()?.as_nanos() as u64)));
        time.into_iter()
            .chain(self.events.iter().map(|event| Some((event.to_string(), event.period.get()))))
            .collect()
    }
}

/// Gathers the samples of one run.
pub(crate) struct Collector {
    profiler: Profiler,
    metrics: Vec<Option<(String, u64)>>,
    stop: Sender<()>,
    thread: JoinHandle<Histogram>,
}

/// What the guest's thread needs to start sampling itself.
pub(crate) struct Feed {
    sampling: Sampling,
    ring: Arc<Ring>,
    /// The machine code of all wasm that may be on the stack.
    texts: Vec<Range<usize>>,
}

impl Collector {
    /// Starts draining. `others` are the modules without counters that the guest calls.
    pub fn start(profiler: &Profiler, sampling: &Sampling, others: &[Module]) -> (Self, Feed) {
        let texts = [profiler.0.code.text()].into_iter().chain(others.iter().map(Module::text));
        let texts =
            texts.map(|text| text.as_ptr().addr()..text.as_ptr().addr() + text.len()).collect();
        let feed = Feed { sampling: sampling.clone(), ring: Arc::new(Ring::new()), texts };

        let (ring, owner, (stop, stopped)) = (feed.ring.clone(), profiler.clone(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            let (mut histogram, mut is_last) = (Histogram::new(&owner), false);
            while !is_last {
                is_last = stopped.recv_timeout(DRAIN_INTERVAL) != Err(RecvTimeoutError::Timeout);
                ring.drain(|metric, samples, addresses| {
                    histogram.add(metric, samples as u64, addresses)
                });
            }
            histogram.lost = ring.lost();
            histogram
        });
        (Self { profiler: profiler.clone(), metrics: sampling.metrics(), stop, thread }, feed)
    }

    /// Stops, adds the samples to `profile`, and returns how many were lost.
    pub fn finish(self, profile: &mut Profile) -> usize {
        drop(self.stop);
        let histogram = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        profile.set_samples(resolve::resolve(&histogram, &self.profiler, profile, &self.metrics));
        histogram.lost
    }
}

impl Feed {
    /// Samples this thread while `work` runs `store`. The signal handler points into the store, so
    /// `work` gets only a context, through which the store cannot be replaced or dropped.
    #[expect(unsafe_code)]
    pub fn sample<T: 'static, R>(
        self,
        store: &mut Store<T>,
        work: impl FnOnce(StoreContextMut<'_, T>) -> R,
    ) -> Result<R, String> {
        // SAFETY: the source is dropped here, while the store is still borrowed.
        let _source = unsafe { os::Source::start(self, store) }?;
        Ok(work(store.as_context_mut()))
    }
}
