//! Announces hot methods: from the guest's thread at the very count, or from a background scan.

use crate::hot_method::{HotMethod, Listening};
use crate::profiler::Shared;
use crate::spans::StoreSpans;
use crate::{Error, Profiler};
use std::collections::HashSet;
use std::num::NonZeroU64;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;
use wasm_tally_instrument::PhaseEnd;
use wasm_tally_plan::HotnessCells;
use wasm_tally_plan::parts::thresholds::Thresholds;
use wasm_tally_profile::{FunctionIndex, Kind, ModuleIndex, exports};
use wasmtime::{AsContextMut, Caller, Func};

/// A background scan for hot methods. Dropping it scans once more, and stops it.
#[derive(Debug)]
#[must_use = "the scan stops when this is dropped"]
pub struct Scan {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Drop for Scan {
    fn drop(&mut self) {
        _ = self.stop.send(());
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Profiler {
    /// Calls `callback` once for each function, on the guest's thread, at the very moment that it
    /// reaches a threshold of [`Options::thresholds`](crate::Options::thresholds).
    ///
    /// Call this before the guest runs. Each instance counts towards the thresholds on its own, from its creation. For instances
    /// that live too briefly to reach them, use [`Self::scan`].
    ///
    /// # Errors
    ///
    /// Fails if the module was instrumented without thresholds.
    pub fn on_hot(
        &self,
        callback: impl Fn(HotMethod<'_>) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        if self.0.plan.modules().any(|module| module.parts.get::<Thresholds>().is_none()) {
            return Err(Error::NotPlanned(
                "thresholds; instrument the original with `Options::thresholds`",
            ));
        }
        *self.0.listener.lock() =
            Some(Listening { callback: Arc::new(callback), announced: HashSet::new() });
        Ok(())
    }

    /// Reads the counters every `interval` on a thread of its own, and calls `callback` there once
    /// for each function whose entries or backedges, over all instances, have reached a threshold.
    ///
    /// The guest checks nothing. With the pooling allocator or counters in globals, the scan sees
    /// the counts as of each store's last [`Self::flush`].
    ///
    /// # Errors
    ///
    /// Fails unless entries or backedges are counted, and either edges are not or
    /// [`Options::direct_hotness`](crate::Options::direct_hotness) is on.
    pub fn scan(
        &self,
        entries: NonZeroU64,
        backedges: NonZeroU64,
        interval: Duration,
        mut callback: impl FnMut(HotMethod<'_>) + Send + 'static,
    ) -> Result<Scan, Error> {
        let missing = Error::NotPlanned(
            "direct entry and backedge counters; instrument the original with `Options::direct_hotness`",
        );
        let mut cold = HotnessCells::of(&self.0.plan)?.ok_or(missing)?;
        let (profiler, (stop, stopped)) = (self.clone(), mpsc::channel());
        let thread = std::thread::spawn(move || {
            let mut is_last = false;
            while !is_last {
                is_last = stopped.recv_timeout(interval) != Err(RecvTimeoutError::Timeout);
                for (HotnessCells { module, function, .. }, kind, count) in
                    take_hot(&profiler, &mut cold, entries, backedges)
                {
                    let snapshot = &mut || profiler.snapshot_without_store();
                    callback(HotMethod {
                        module,
                        function,
                        kind,
                        count,
                        plan: &profiler.0.plan,
                        snapshot,
                    });
                }
            }
        });
        Ok(Scan { stop, thread: Some(thread) })
    }
}

/// Removes the functions that have become hot from `cold`, and returns them with their counts.
fn take_hot(
    profiler: &Profiler,
    cold: &mut Vec<HotnessCells>,
    entries: NonZeroU64,
    backedges: NonZeroU64,
) -> Vec<(HotnessCells, Kind, u64)> {
    let registry = profiler.0.registry();
    let mut hot = Vec::new();
    cold.retain(|cells| {
        let read = |cell| registry.peek(cells.module, cell);
        let counts = [
            (Kind::Entry, cells.entries(read), entries),
            (Kind::Backedge, cells.backedges(read), backedges),
        ];
        let reached = counts.into_iter().find(|&(_, count, threshold)| count >= threshold.get());
        hot.extend(reached.map(|(kind, count, _)| (cells.clone(), kind, count)));
        reached.is_none()
    });
    hot
}

/// Makes the hook that an instance of `module` calls when it reaches a threshold, or an end of a phase or of
/// a span. `number` is the instance's among the store's `spans`.
pub(crate) fn hot_hook<T: 'static>(
    store: impl AsContextMut<Data = T>,
    profiler: Weak<Shared>,
    module: ModuleIndex,
    (spans, number): (Arc<StoreSpans>, usize),
) -> Func {
    Func::wrap(store, move |mut caller: Caller<'_, T>, function: u32, reason: u32| {
        let (Some(profiler), function) =
            (profiler.upgrade().map(Profiler), FunctionIndex(function))
        else {
            return;
        };
        if let Some(end) = PhaseEnd::from_code(reason) {
            return profiler.pass(end, &mut caller);
        }
        if reason >= exports::SPAN_BEGINS {
            return spans.report(&mut caller, &profiler, number, reason, function.0);
        }
        let callback = profiler.0.listener.lock().as_mut().and_then(|listening| {
            listening.announced.insert((module, function)).then(|| listening.callback.clone())
        });
        let (Some(callback), Some(thresholds)) = (
            callback,
            profiler
                .0
                .plan
                .module(module)
                .and_then(|plan| Some(plan.parts.get::<Thresholds>()?.limits)),
        ) else {
            return;
        };
        let (kind, count) = if reason == 0 {
            (Kind::Entry, thresholds.entries)
        } else {
            (Kind::Backedge, thresholds.backedges)
        };
        let snapshot = &mut || profiler.snapshot(&mut caller);
        callback(HotMethod {
            module,
            function,
            kind,
            count: count.get(),
            plan: &profiler.0.plan,
            snapshot,
        });
    })
}
