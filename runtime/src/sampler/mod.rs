//! Samples the guest's thread with a signal, which needs no help from the guest's code.
//!
//! A system's part is a `Source`: it pushes raw samples into a [`Ring`] until it is dropped. A
//! thread drains the ring into a [`Histogram`], whose addresses are resolved once, at the end.

#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing feeds the ring"))]

pub(crate) mod go_stack;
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

use crate::ledger::StoreKey;
use crate::{Error, Profiler};
use histogram::Histogram;
use ring::Ring;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;
use wasm_tally_profile::Profile;
use wasmtime::{AsContextMut, Module, Store, StoreContextMut};

pub use sampling::{Event, Sampling};

const DRAIN_INTERVAL: Duration = Duration::from_millis(50);

/// Gathers the samples of one thread, which may be another than its own.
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
/// sampler.finish(&mut profile);
/// assert!(profile.samples().is_some());
/// # Ok::<(), wasmtime::Error>(())
/// ```
pub struct Sampler {
    profiler: Profiler,
    metrics: Vec<Option<(String, u64)>>,
    stop: Sender<()>,
    thread: JoinHandle<Histogram>,
}

/// What the guest's thread needs to start sampling itself.
pub struct Feed {
    profiler: Profiler,
    sampling: Sampling,
    ring: Arc<Ring>,
    /// The machine code of all wasm that may be on the stack.
    texts: Vec<Range<usize>>,
}

impl Sampler {
    /// Whether this system can be sampled: Linux on x86-64 or AArch64.
    pub const IS_SUPPORTED: bool = os::IS_SUPPORTED;

    /// Starts a thread that stores samples. `others` are the modules without counters that the guest calls.
    pub fn start(profiler: &Profiler, sampling: &Sampling, others: &[Module]) -> (Self, Feed) {
        let texts = [profiler.0.code.text()].into_iter().chain(others.iter().map(Module::text));
        let texts =
            texts.map(|text| text.as_ptr().addr()..text.as_ptr().addr() + text.len()).collect();
        let feed = Feed {
            profiler: profiler.clone(),
            sampling: sampling.clone(),
            ring: Arc::new(Ring::new()),
            texts,
        };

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
    /// Samples this thread while `work` makes synchronous calls into `store`. It takes over the
    /// signals SIGPROF, SIGIO and SIGRTMIN, for the rest of the process.
    ///
    /// The signal handler points into the store, so `work` cannot replace that:
    ///
    /// ```compile_fail,E0308
    /// fn replace(feed: wasm_tally_runtime::Feed, store: &mut wasmtime::Store<()>) {
    ///     _ = feed.sample(store, |store| std::mem::take::<wasmtime::Store<()>>(store));
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// Fails, without calling `work`, if this system has no sampler or lacks an event.
    #[expect(unsafe_code)]
    pub fn sample<T: 'static, R>(
        self,
        store: &mut Store<T>,
        work: impl FnOnce(StoreContextMut<'_, T>) -> R,
    ) -> Result<R, Error> {
        // SAFETY: it is dropped here, while the store is still borrowed.
        let _following = unsafe { go_stack::Following::start(store) };
        if let Some(entry) = self.profiler.0.ledger().stores.get(&StoreKey::of(store)) {
            entry.instances.iter().for_each(|instance| go_stack::offer(&instance.counters, store));
        }
        // SAFETY: the source is dropped here, while the store is still borrowed.
        let _source = unsafe { os::Source::start(&self.sampling, self.ring, self.texts, store) }
            .map_err(Error::Sample)?;
        Ok(work(store.as_context_mut()))
    }
}
