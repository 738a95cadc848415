//! Samples whichever threads run a store, for as long as they do.

#![expect(unsafe_code)]

use super::guest_stack::{self, GuestStack};
use super::{Collector, Sampling, epochs, os};
use crate::internals::{PROBE_MODULE, StoreContext};
use crate::registry::StoreKey;
use crate::{Error, Profiler};
use std::cell::RefCell;
use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, OnceLock, Weak};
use wasmtime::{AsContextMut, Instance, Module, Store, StoreContextMut};

/// What a thread needs to sample itself. Clones feed the same [`Sampler`](super::Sampler).
#[derive(Clone)]
pub struct Feed(Arc<Shared>);

struct Shared {
    profiler: Profiler,
    sampling: Sampling,
    collector: Arc<Collector>,
    code: Code,
    probe: OnceLock<Result<Module, String>>,
}

/// What a walk of the stack needs to know of the guest's code.
#[derive(Clone)]
pub(crate) struct Code {
    /// The machine code of all wasm that may be on the stack.
    pub texts: Vec<Range<usize>>,
    /// The least size of a fiber's stack.
    pub fiber_size: usize,
}

thread_local! {
    /// It stays between the polls of a future, since a timer is slow to make.
    static THREAD: RefCell<Option<SampledThread>> = const { RefCell::new(None) };
}

struct SampledThread {
    feed: Weak<Shared>,
    source: os::Source,
    is_in_store: bool,
}

/// A store that is being sampled, on one thread at a time.
struct Sampled {
    context: StoreContext,
    stack: GuestStack,
}

/// Has this thread sampled in a store, until it is dropped.
struct SamplingGuard<'a> {
    store: &'a mut Sampled,
    /// What to go back to.
    outer: (Option<StoreContext>, GuestStack),
}

impl Feed {
    pub(super) fn new(
        profiler: &Profiler,
        sampling: &Sampling,
        others: &[Module],
        collector: Arc<Collector>,
    ) -> Self {
        let texts = [profiler.0.code.text()].into_iter().chain(others.iter().map(Module::text));
        let texts =
            texts.map(|text| text.as_ptr().addr()..text.as_ptr().addr() + text.len()).collect();
        let code = Code { texts, fiber_size: profiler.0.code.engine().get_async_stack_size() };
        let (profiler, sampling) = (profiler.clone(), sampling.clone());
        Self(Arc::new(Shared { profiler, sampling, collector, code, probe: OnceLock::new() }))
    }

    /// Samples this thread while `work` makes calls into `store`, and
    /// [prepares](Profiler::prepare_store) that. It takes over the signals SIGPROF, SIGIO and
    /// SIGRTMIN, for the rest of the process.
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
    pub fn sample<T: 'static, R>(
        &self,
        store: &mut Store<T>,
        work: impl FnOnce(StoreContextMut<'_, T>) -> R,
    ) -> Result<R, Error> {
        let Shared { profiler, sampling, collector, .. } = &*self.0;
        if let Some(interval) = sampling.interval().filter(|_| sampling.uses_epochs) {
            profiler.prepare_store(store);
            let _ticking = epochs::start(store, profiler, collector, interval);
            // SAFETY: it is replaced here, while the store is still borrowed.
            let _outer = guest_stack::Restoring(unsafe { GuestStack::new(store).install() });
            self.offer_instances(store);
            return Ok(work(store.as_context_mut()));
        }
        let context = match self.known_context(store) {
            Some(context) => context,
            None => {
                let probe = Instance::new(&mut *store, self.probe()?, &[]);
                self.learn_context(store, probe)?
            }
        };
        let mut sampled = Sampled { context, stack: GuestStack::new(store) };
        // SAFETY: the guard ends here, while the store is still borrowed.
        let guard = unsafe { self.enter(&mut sampled) }?;
        self.offer_instances(store);
        let result = work(store.as_context_mut());
        drop(guard);
        // What the thread does next is not to be interrupted.
        THREAD.with_borrow_mut(|thread| thread.take_if(|thread| !thread.is_in_store));
        Ok(result)
    }

    /// Does what [`Self::sample`] does for asynchronous calls, on whichever thread polls them, and
    /// follows the guest onto its fibers. The time that `work` spends suspended is not sampled.
    ///
    /// # Errors
    ///
    /// As for [`Self::sample`].
    pub async fn sample_async<T: Send + 'static, R>(
        &self,
        store: &mut Store<T>,
        work: impl AsyncFnOnce(StoreContextMut<'_, T>) -> R,
    ) -> Result<R, Error> {
        self.0.profiler.prepare_store_async(store).await;
        let context = match self.known_context(store) {
            Some(context) => context,
            None => {
                let probe = Instance::new_async(&mut *store, self.probe()?, &[]).await;
                self.learn_context(store, probe)?
            }
        };
        let mut sampled = Sampled { context, stack: GuestStack::new(store) };
        {
            // SAFETY: each guard ends within one poll, while the store is borrowed.
            let _guard = unsafe { self.enter(&mut sampled) }?;
            self.offer_instances(store);
        }
        let mut work = pin!(work(store.as_context_mut()));
        let polls = std::future::poll_fn(|waker| {
            // SAFETY: as above.
            let guard = unsafe { self.enter(&mut sampled) };
            // The work has begun, so it goes on even where a further thread cannot be sampled.
            guard.is_err().then(|| self.0.collector.count_loss());
            work.as_mut().poll(waker)
        });
        Ok(polls.await)
    }

    /// # Safety
    ///
    /// The result must be dropped before the store is, or is used by another thread.
    unsafe fn enter<'a>(&self, store: &'a mut Sampled) -> Result<SamplingGuard<'a>, Error> {
        THREAD.with_borrow_mut(|slot| {
            let is_foreign =
                |thread: &mut SampledThread| thread.feed.as_ptr() != Arc::as_ptr(&self.0);
            if slot.as_mut().is_some_and(|thread| thread.is_in_store && is_foreign(thread)) {
                return Err(Error::Sample("this thread is being sampled already".to_owned()));
            }
            drop(slot.take_if(is_foreign));
            let thread = match slot {
                Some(thread) => thread,
                None => {
                    let Shared { sampling, collector, code, .. } = &*self.0;
                    let source = os::Source::start(sampling, collector.free_ring(), code.clone())
                        .map_err(Error::Sample)?;
                    slot.insert(SampledThread {
                        feed: Arc::downgrade(&self.0),
                        source,
                        is_in_store: false,
                    })
                }
            };
            thread.is_in_store = true;
            // SAFETY: dropping the guard replaces both.
            let outer =
                unsafe { (thread.source.set_store(Some(store.context)), store.stack.install()) };
            Ok(SamplingGuard { store, outer })
        })
    }

    pub(super) fn collector(&self) -> &Collector {
        &self.0.collector
    }

    fn probe(&self) -> Result<&Module, Error> {
        let compile = || Module::from_binary(self.0.profiler.0.code.engine(), PROBE_MODULE);
        let probe = self.0.probe.get_or_init(|| compile().map_err(|error| error.to_string()));
        probe.as_ref().map_err(|why| Error::Sample(why.clone()))
    }

    fn known_context<T: 'static>(&self, store: &mut Store<T>) -> Option<StoreContext> {
        self.0.profiler.prepare_store(store);
        self.0.profiler.0.registry().stores.get(&StoreKey::of(store))?.context
    }

    fn learn_context<T: 'static>(
        &self,
        store: &mut Store<T>,
        probe: wasmtime::Result<Instance>,
    ) -> Result<StoreContext, Error> {
        let context =
            StoreContext::of(&mut *store, probe.map_err(|error| Error::Sample(error.to_string()))?);
        if let Some(entry) = self.0.profiler.0.registry().stores.get_mut(&StoreKey::of(store)) {
            entry.context = Some(context);
        }
        Ok(context)
    }

    fn offer_instances<T: 'static>(&self, store: &Store<T>) {
        if let Some(entry) = self.0.profiler.0.registry().stores.get(&StoreKey::of(store)) {
            entry
                .instances
                .iter()
                .for_each(|instance| guest_stack::offer(&instance.counters, store));
        }
    }
}

impl Drop for SamplingGuard<'_> {
    fn drop(&mut self) {
        let (context, stack) = self.outer;
        THREAD.with_borrow_mut(|thread| {
            let thread = thread.as_mut().expect("it is kept while it is in a store");
            thread.is_in_store = context.is_some();
            // SAFETY: they are nothing, or those of a guard that encloses this one.
            unsafe {
                thread.source.set_store(context);
                self.store.stack = stack.install();
            }
        });
    }
}
