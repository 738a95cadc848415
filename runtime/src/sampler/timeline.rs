//! Keeps the samples in order of time, with marks and readings of the memory beside them.

use super::histogram::{Leaf, Return};
use super::ring::Batch;
use super::sampling::FIRST_EVENT;
use super::{Collector, Feed, Sampling, lock};
use crate::Profiler;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use wasm_tally_plan::parts::allocations::Blocks;
use wasm_tally_plan::parts::paths::{Header, Paths};
use wasm_tally_profile::{
    Gauge, Level, Mark, MarkKind, ModuleIndex, Plan, Timeline, TrackId, timeline_now,
};

/// A timeline whose addresses have yet to be resolved. There is none unless time is sampled.
pub(super) struct RawTimeline {
    pub recorded: Option<Timeline<(u32, Return), Leaf>>,
    period: u64,
    /// The bytes of all memories, once the feed has been told of any.
    memory: Option<u64>,
}

impl RawTimeline {
    pub fn new(sampling: &Sampling) -> Self {
        // A signal handler must not be the first to ask.
        timeline_now();
        let period = sampling.interval().map(|interval| interval.as_nanos() as u64);
        Self {
            recorded: period.map(|_| Timeline::default()),
            period: period.unwrap_or(0),
            memory: None,
        }
    }

    /// Returns all that has been added, and begins again.
    pub fn take(&mut self) -> Self {
        let taken = Self { recorded: self.recorded.as_mut().map(std::mem::take), ..*self };
        self.read_memory();
        taken
    }

    pub fn add_samples(
        &mut self,
        track: &TrackId,
        batch: Batch,
        stack: &[(u32, Return)],
        leaf: Leaf,
    ) {
        let Some(timeline) = self.recorded.as_mut().filter(|_| batch.metric < FIRST_EVENT) else {
            return;
        };
        for later in (0..batch.samples as u64).rev() {
            let end = batch.end - later * self.period;
            timeline.add_sample(track, end - self.period..end, stack.iter().copied(), leaf);
        }
    }

    pub fn read_memory(&mut self) {
        if let Some(bytes) = self.memory {
            self.add_level(Gauge::Memory(None), bytes);
        }
    }

    fn add_level(&mut self, gauge: Gauge, bytes: u64) {
        if let Some(timeline) = &mut self.recorded {
            timeline.add_level(
                &TrackId::of_this_process(),
                gauge,
                Level { time: timeline_now(), bytes },
            );
        }
    }
}

impl Collector {
    /// Puts what the calling thread has done on the timeline.
    pub fn add_mark(&self, mark: Mark) {
        let track = TrackId::of_this_thread();
        self.change_timeline(|raw| _ = raw.recorded.as_mut().map(|all| all.add_mark(&track, mark)));
    }

    /// Reads the `cells` of [`live_cells`], without waiting for any guest.
    pub(super) fn read_live_bytes(&self, profiler: &Profiler, cells: &[(ModuleIndex, u32)]) {
        if !cells.is_empty() {
            let registry = profiler.0.registry();
            let all = cells.iter().map(|&(module, cell)| registry.peek_live(module, cell));
            let bytes = all.fold(0, u64::wrapping_add);
            drop(registry);
            self.change_timeline(|timeline| timeline.add_level(Gauge::Live(None), bytes));
        }
    }

    fn change_timeline(&self, change: impl FnOnce(&mut RawTimeline)) {
        if !self.is_frozen.load(Relaxed) {
            change(&mut lock(&self.histogram).timeline);
        }
    }
}

/// Returns the cell of the live bytes in each module that follows them.
pub(super) fn live_cells(plan: &Plan) -> Vec<(ModuleIndex, u32)> {
    let modules = plan.modules().filter(|module| module.parts.get::<Blocks>().is_some());
    modules
        .filter_map(|module| {
            Some((module.position.0, module.parts.get::<Paths>()?.header(Header::Live)))
        })
        .collect()
}

impl Feed {
    /// Tells the timeline that the guests' memories have grown by so many bytes, or have been freed. A
    /// [`ResourceLimiter`](wasmtime::ResourceLimiter) knows when.
    pub fn note_memory(&self, change: i64) {
        self.collector().change_timeline(|timeline| {
            let before = *timeline.memory.get_or_insert(0);
            timeline.read_memory();
            timeline.memory = Some(before.saturating_add_signed(change));
            timeline.read_memory();
        });
    }
}

/// Marks the time until it is dropped.
pub(crate) struct Marking(Arc<Collector>, Mark);

impl Profiler {
    /// Has the timeline of `guest` show the start-up of this module, which that one imports from. Only the first call counts.
    pub fn mark_start_up_on(&self, guest: &Self) {
        _ = self.0.importer.set(Arc::downgrade(&guest.0));
    }

    /// Begins a mark, if a sampler runs.
    pub(crate) fn begin_mark(&self, kind: MarkKind) -> Option<Marking> {
        let (sampler, name) = match self.0.importer.get() {
            Some(guest) => (guest.upgrade()?.sampler()?, self.0.plan.source().file_name()),
            None => (self.0.sampler()?, ""),
        };
        Some(Marking(sampler, Mark::since(timeline_now(), kind, name)))
    }
}

impl Drop for Marking {
    fn drop(&mut self) {
        self.1.end = timeline_now();
        self.0.add_mark(self.1.clone());
    }
}
