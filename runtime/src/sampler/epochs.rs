//! Samples time through wasmtime's epochs, which every system has.
//!
//! A thread asks for a sample, and the guest answers with a backtrace at its next function entry or loop
//! header. A request that is still open when the next is due has found the guest in the host.

use super::Collector;
use super::ring::Batch;
use super::sampling::TIME;
use crate::Profiler;
use crate::registry::StoreKey;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use wasm_tally_profile::{Frame, TrackId, timeline_now};
use wasmtime::{FrameInfo, Store, UpdateDeadline, WasmBacktrace};

/// Samples `store`, whose engine must have epoch interruption, until the result is dropped.
pub(super) fn start<T: 'static>(
    store: &mut Store<T>,
    profiler: &Profiler,
    collector: &Arc<Collector>,
    interval: Duration,
) -> Sender<()> {
    // The intervals that the open request stands for, since a sleep may last for several.
    let request = Arc::new(AtomicU64::new(0));
    let (addresses, asked, answers) = (Addresses::of(profiler), request.clone(), collector.clone());
    let (key, track) = (StoreKey::of(store), TrackId::of_this_thread());
    let batch = move |samples: u64| Batch {
        store: key,
        metric: TIME,
        samples: samples as usize,
        end: timeline_now(),
    };
    let own_track = track.clone();
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |store| {
        let samples = asked.swap(0, Relaxed);
        let backtrace = WasmBacktrace::force_capture(&store);
        // A function that is only being entered has had none of the time.
        let frames = backtrace.frames();
        let skipped = usize::from(frames.first().is_some_and(|frame| addresses.is_at_entry(frame)));
        // The histogram takes all but the first for return addresses, which lie after their calls.
        let frames = frames[skipped..].iter().enumerate();
        let stack: Vec<_> = frames
            .map(|(depth, frame)| addresses.find(frame).unwrap_or(0) + depth.min(1))
            .chain(super::guest_stack::words())
            .collect();
        answers.add(&own_track, batch(samples), &stack);
        Ok(UpdateDeadline::Continue(1))
    });

    let (engine, collector, (stop, stopped)) =
        (store.engine().clone(), collector.clone(), mpsc::channel());
    std::thread::spawn(move || {
        let (start, mut past) = (Instant::now(), 0);
        while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            let now = start.elapsed().div_duration_f64(interval) as u64;
            collector.add(&track, batch(request.swap(now - past, Relaxed)), &[]);
            engine.increment_epoch();
            past = now;
        }
    });
    stop
}

/// Leads from a backtrace's frames, which have only offsets in the file, back to machine code.
struct Addresses {
    profiler: Profiler,
    /// Each offset in the file with the first of its code, in order.
    by_offset: Vec<(u32, u32)>,
}

impl Addresses {
    fn of(profiler: &Profiler) -> Self {
        let entries = profiler.0.code.address_map();
        let mut by_offset: Vec<_> =
            entries.filter_map(|(text, offset)| Some((offset?, text as u32))).collect();
        by_offset.sort_unstable();
        by_offset.dedup_by_key(|entry| entry.0);
        Self { profiler: profiler.clone(), by_offset }
    }

    fn is_at_entry(&self, frame: &FrameInfo) -> bool {
        let is_before_code = |own: Frame| {
            let code =
                self.profiler.0.plan.body(own.module, own.function)?.get_operators_reader().ok()?;
            Some((own.offset?.0 as usize) < code.original_position())
        };
        self.profiler.0.traps.own_frame(frame).and_then(is_before_code).unwrap_or(false)
    }

    fn find(&self, frame: &FrameInfo) -> Option<usize> {
        let code = &self.profiler.0.code;
        let offset = frame.module_offset().filter(|_| code.contains(frame.module()))?;
        let found = self.by_offset.binary_search_by_key(&(offset as u32), |entry| entry.0).ok()?;
        Some(code.text().as_ptr().addr() + self.by_offset[found].1 as usize)
    }
}
