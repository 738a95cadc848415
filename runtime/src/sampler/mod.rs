//! Samples the guest's threads with a signal, which needs no help from the guest's code.
//!
//! A system's part is a `Source`: it pushes one thread's raw samples into a [`Ring`]. A thread
//! drains the rings into a [`Histogram`], whose addresses are resolved when a profile is made.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing feeds the ring"))]

mod epochs;
mod feed;
pub(crate) mod guest_stack;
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
mod sampling;
mod sites;
mod stacks;
mod timeline;

use crate::Profiler;
use crate::registry::StoreKey;
use histogram::Histogram;
use ring::{Batch, Ring};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wasm_tally_profile::{Metric, Profile, SingleSpan, TrackId};
use wasmtime::Module;

pub use feed::Feed;
pub(crate) use histogram::RawSamples;
pub use sampling::{Event, Sampling};

const DRAIN_INTERVAL: Duration = Duration::from_millis(50);
/// That with live bytes, which are read at the same time.
const LIVE_INTERVAL: Duration = Duration::from_millis(5);

/// Gathers the samples of any number of threads, each of which samples itself through a [`Feed`].
///
/// ```
/// use wasm_tally_runtime::{Options, Profiler, Sampler, Sampling, configure};
/// use wasmtime::{Config, Engine, Linker, Store};
///
/// # let wasm = b"(module (func (export \"work\")))";
/// # if !Sampler::IS_SUPPORTED { return Ok(()) }
/// let engine = Engine::new(configure(&mut Config::new()))?;
/// let profiler = Profiler::new(&engine, wasm, &Options::new())?;
/// let mut store = Store::new(&engine, ());
/// let instance = profiler.instantiate(&mut store, &Linker::new(&engine))?;
/// let work = instance.get_typed_func::<(), ()>(&mut store, "work")?;
///
/// let (sampler, feed) = Sampler::start(&profiler, &Sampling::default().rate(1000), &[]);
/// let result = feed.sample(&mut store, |store| work.call(store, ()))?;
/// profiler.observe(&mut store, result)?;
///
/// let mut profile = profiler.snapshot(&mut store)?;
/// sampler.snapshot(&mut profile);
/// assert!(profile.samples().is_some());
/// # Ok::<(), wasmtime::Error>(())
/// ```
pub struct Sampler {
    profiler: Profiler,
    metrics: Vec<Option<(Metric, u64)>>,
    collector: Arc<Collector>,
    /// Dropping it ends the thread that drains.
    _stop: Sender<()>,
}

/// Where the samples of all threads meet.
pub(crate) struct Collector {
    /// One for each thread that is being sampled, and those that are free again, each with the last thread to have it.
    rings: Mutex<Vec<(Arc<Ring>, TrackId)>>,
    histogram: Mutex<Histogram>,
    is_frozen: AtomicBool,
    /// The times that a thread could not be sampled.
    unsampled: AtomicUsize,
}

impl Sampler {
    /// Whether this system can be sampled: Linux on x86-64 or AArch64.
    pub const IS_SUPPORTED: bool = os::IS_SUPPORTED;

    /// Starts a thread that stores samples. `others` are the modules without counters that the guest calls.
    pub fn start(profiler: &Profiler, sampling: &Sampling, others: &[Module]) -> (Self, Feed) {
        let collector = Arc::new(Collector {
            rings: Mutex::default(),
            histogram: Mutex::new(Histogram::new(profiler, sampling)),
            is_frozen: false.into(),
            unsampled: 0.into(),
        });
        *profiler.0.sampler.write().unwrap_or_else(PoisonError::into_inner) =
            Arc::downgrade(&collector);
        let (drained, (stop, stopped)) = (collector.clone(), mpsc::channel());
        let (watched, live) = (Arc::downgrade(&profiler.0), timeline::live_cells(&profiler.0.plan));
        let interval = if live.is_empty() { DRAIN_INTERVAL } else { LIVE_INTERVAL };
        std::thread::spawn(move || {
            while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                watched
                    .upgrade()
                    .into_iter()
                    .for_each(|shared| drained.read_live_bytes(&Profiler(shared), &live));
                drop(drained.drain());
            }
        });
        let feed = Feed::new(profiler, sampling, others, collector.clone());
        (
            Self {
                profiler: profiler.clone(),
                metrics: sampling.metrics(),
                collector,
                _stop: stop,
            },
            feed,
        )
    }

    /// Adds the samples so far to `profile`, its spans and its timeline, and returns how many have been lost since the start.
    pub fn snapshot(&self, profile: &mut Profile) -> usize {
        self.resolve(&self.collector.drain(), profile)
    }

    /// Does what [`Self::snapshot`] does, and forgets those samples.
    pub fn take(&self, profile: &mut Profile) -> usize {
        let histogram = self.collector.drain().take();
        self.resolve(&histogram, profile)
    }

    /// Forgets the samples so far.
    pub fn reset(&self) {
        self.collector.drain().clear();
    }

    /// Keeps the samples so far, and takes no more.
    pub fn freeze(&self) {
        let _histogram = self.collector.drain();
        self.collector.is_frozen.store(true, Relaxed);
    }

    fn resolve(&self, histogram: &Histogram, profile: &mut Profile) -> usize {
        resolve::resolve(histogram, &self.profiler, profile, &self.metrics);
        let overflowed: usize =
            lock(&self.collector.rings).iter().map(|(ring, _)| ring.lost()).sum();
        overflowed + self.collector.unsampled.load(Relaxed)
    }
}

impl Collector {
    /// Returns the histogram, with all that the rings held.
    fn drain(&self) -> MutexGuard<'_, Histogram> {
        let mut histogram = lock(&self.histogram);
        lock(&self.rings).iter().for_each(|ring| self.empty_ring(ring, &mut histogram));
        if !self.is_frozen.load(Relaxed) {
            histogram.timeline.read_memory();
        }
        histogram
    }

    fn empty_ring(&self, (ring, track): &(Arc<Ring>, TrackId), histogram: &mut Histogram) {
        let is_frozen = self.is_frozen.load(Relaxed);
        ring.drain(|batch, addresses| {
            _ = (!is_frozen).then(|| histogram.add(track, batch, addresses))
        });
    }

    /// Adds samples that were taken outside a signal handler, and so need no ring.
    fn add(&self, track: &TrackId, batch: Batch, addresses: &[usize]) {
        if batch.samples > 0 && !self.is_frozen.load(Relaxed) {
            lock(&self.histogram).add(track, batch, addresses);
        }
    }

    /// Returns the samples of `store` since it was last tapped, and keeps its next ones apart too if it `stays_tapped`.
    pub fn tap(&self, store: StoreKey, stays_tapped: bool) -> RawSamples {
        let taps = &mut self.drain().taps;
        if stays_tapped { taps.insert(store, RawSamples::default()) } else { taps.remove(&store) }
            .unwrap_or_default()
    }

    /// Adds the `samples` of a span, of whose name only those that are `kept` have their own.
    pub fn add_span(&self, name: &str, span: SingleSpan, samples: RawSamples, kept: &[SingleSpan]) {
        let mut histogram = lock(&self.histogram);
        let parts = histogram.spans.entry(name.to_owned()).or_default();
        parts.entry(None).or_default().add_all(&samples);
        parts.insert(Some(span), samples);
        parts.retain(|span, _| span.is_none_or(|span| kept.contains(&span)));
    }

    /// Returns a ring for the calling thread, which no other is feeding.
    fn free_ring(&self) -> Arc<Ring> {
        let (mut histogram, mut rings) = (lock(&self.histogram), lock(&self.rings));
        let free = rings.iter_mut().position(|(ring, _)| Arc::get_mut(ring).is_some());
        let ring = match free.map(|position| rings.swap_remove(position)) {
            Some(used) => {
                self.empty_ring(&used, &mut histogram);
                used.0
            }
            None => Arc::new(Ring::new()),
        };
        rings.push((ring.clone(), TrackId::of_this_thread()));
        ring
    }

    fn count_loss(&self) {
        self.unsampled.fetch_add(1, Relaxed);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
