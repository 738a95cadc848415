//! The spans that are open in one store. At each end of one, all get what was counted since the last.

use super::calls::Call;
use crate::instance::Counters;
use crate::profiler::Shared;
use crate::registry::StoreKey;
use crate::sampler::{Collector, RawSamples};
use crate::{Error, Kind, Kinds, Profiler, StoreCounts};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Instant, SystemTime};
use wasm_tally_profile::{
    LinkedInstances, Mark, MarkKind, Meter, Reading, SingleSpan, SpanKind, Trap, timeline_now,
};
use wasmtime::AsContextMut;

/// Whoever has locked this must not go on to lock a profiler's registry.
#[derive(Default)]
pub(crate) struct StoreSpans(Mutex<State>);

#[derive(Default)]
pub(super) struct State {
    /// By their numbers among the store's links.
    pub instances: Vec<Metered>,
    /// The earliest first.
    open: Vec<Open>,
    begun: u64,
    /// Those since the last reading.
    traps: Vec<(Weak<Shared>, Trap)>,
    /// Whole readings that were taken just now, by the instance's number.
    offered: HashMap<u32, Arc<Reading>>,
    /// The sampler that keeps this store's samples apart.
    tapped: Option<(Arc<Collector>, StoreKey)>,
}

pub(super) struct Metered {
    pub profiler: Weak<Shared>,
    pub counters: Counters,
    last: Last,
    /// The calls that it has reported and that have not ended, the innermost last.
    pub calls: Vec<Call>,
}

/// An instance's cells when they were last read. One that is read only once needs no meter.
enum Last {
    Zeros,
    Reading(Arc<Reading>),
    Meter(Meter),
}

struct Open {
    id: u64,
    name: String,
    kind: SpanKind,
    /// The profiler that has it in its summary, and whose sampler has its time.
    owner: Weak<Shared>,
    started: (SystemTime, Instant),
    counts: Vec<(Weak<Shared>, StoreCounts)>,
    samples: RawSamples,
}

/// A span that has yet to be added to its profilers.
pub(super) struct Ended {
    open: Open,
    at: Instant,
    has_failed: bool,
}

impl StoreSpans {
    pub fn add_instance(&self, profiler: &Profiler, counters: Counters) {
        let profiler = Arc::downgrade(&profiler.0);
        self.state().instances.push(Metered {
            profiler,
            counters,
            last: Last::Zeros,
            calls: Vec::new(),
        });
    }

    pub fn has_no_instance(&self) -> bool {
        self.state().instances.is_empty()
    }

    pub fn add_trap(&self, profiler: &Profiler, trap: &Trap) {
        let state = &mut *self.state();
        state
            .traps
            .extend((!state.open.is_empty()).then(|| (Arc::downgrade(&profiler.0), trap.clone())));
    }

    pub fn offer_readings(&self, readings: HashMap<u32, Arc<Reading>>) {
        self.state().offered = readings;
    }

    pub fn begin(
        &self,
        store: impl AsContextMut,
        owner: &Profiler,
        name: &str,
        kind: SpanKind,
    ) -> Option<u64> {
        self.state().begin(store, owner, name, kind)
    }

    pub fn end(&self, store: impl AsContextMut, id: u64, has_failed: bool) -> Option<StoreCounts> {
        let ended = self.state().end(store, &[id], has_failed).pop();
        ended?.enter()
    }

    /// Has the open spans begin again now.
    pub fn restart(&self, store: impl AsContextMut) {
        let state = &mut *self.state();
        if !state.open.is_empty() {
            state.advance(store, true);
        }
        for open in &mut state.open {
            (open.counts, open.samples) = Default::default();
            open.started = (SystemTime::now(), Instant::now());
        }
    }

    /// Returns the open spans of one profiler.
    pub fn unfinished(&self, owner: &Weak<Shared>) -> Vec<(String, SpanKind)> {
        let state = self.state();
        let own = state.open.iter().filter(|open| open.owner.ptr_eq(owner));
        own.map(|open| (open.name.clone(), open.kind)).collect()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Within a span of the same name it begins none, since that has its counts.
    pub fn begin(
        &mut self,
        store: impl AsContextMut,
        owner: &Profiler,
        name: &str,
        kind: SpanKind,
    ) -> Option<u64> {
        if self.open.iter().any(|open| open.name == name) {
            return None;
        }
        if self.open.is_empty() {
            self.tapped = owner.0.sampler().map(|sampler| (sampler, StoreKey::of(&store)));
            // The first takes long, which is not the span's time.
            _ = owner.weights();
        }
        self.advance(store, true);
        self.begun += 1;
        self.open.push(Open {
            id: self.begun,
            name: name.to_owned(),
            kind,
            owner: Arc::downgrade(&owner.0),
            counts: Vec::new(),
            samples: RawSamples::default(),
            started: (SystemTime::now(), Instant::now()),
        });
        Some(self.begun)
    }

    /// Returns them innermost first.
    pub fn end(&mut self, store: impl AsContextMut, ids: &[u64], has_failed: bool) -> Vec<Ended> {
        if ids.is_empty() {
            return Vec::new();
        }
        let at = Instant::now();
        self.advance(store, self.open.len() > ids.len());
        let ended = self.open.extract_if(.., |open| ids.contains(&open.id));
        let mut ended = Vec::from_iter(ended.map(|open| Ended { open, at, has_failed }));
        ended.reverse();
        ended
    }

    /// Gives the open spans what has happened since this was last called.
    fn advance(&mut self, mut store: impl AsContextMut, stays_tapped: bool) {
        let samples =
            self.tapped.as_ref().map(|(sampler, store)| sampler.tap(*store, stays_tapped));
        self.tapped.take_if(|_| !stays_tapped);
        let mut offered = std::mem::take(&mut self.offered);
        let read = |(number, instance): (u32, &mut Metered)| {
            let change = instance.read_change(&mut store, offered.remove(&number));
            instance.counters.clear_high(&mut store);
            change
        };
        let changes = Vec::from_iter((0..).zip(&mut self.instances).map(read));
        if self.open.is_empty() {
            return;
        }
        let mut steps = self.count(&changes);
        self.traps.clear();
        let last = self.open.len() - 1;
        for (position, open) in self.open.iter_mut().enumerate() {
            samples.iter().for_each(|samples| open.samples.add_all(samples));
            if open.counts.is_empty() && position == last {
                open.counts = std::mem::take(&mut steps);
            }
            for (profiler, step) in &steps {
                match open.counts.iter_mut().find(|each| each.0.ptr_eq(profiler)) {
                    Some((_, sum)) => sum.append(step),
                    None => open.counts.push((profiler.clone(), step.clone())),
                }
            }
        }
    }

    /// Returns the counts of each profiler, given each instance's change.
    fn count(&self, changes: &[Result<Arc<Reading>, Error>]) -> Vec<(Weak<Shared>, StoreCounts)> {
        let instances = || self.instances.iter().zip(changes);
        let with_paths = (0..)
            .zip(instances())
            .filter(|(_, (instance, _))| instance.counters.plan.kinds().contains(Kind::Paths));
        let linked: LinkedInstances = with_paths
            .filter_map(|(number, (instance, change))| {
                Some((number, (instance.counters.plan.clone(), change.as_ref().ok()?.clone())))
            })
            .collect();
        let mut all = Vec::<(Weak<Shared>, StoreCounts)>::new();
        for Metered { profiler: weak, .. } in &self.instances {
            let Some(profiler) =
                weak.upgrade().filter(|_| all.iter().all(|each| !each.0.ptr_eq(weak)))
            else {
                continue;
            };
            let own = || instances().filter(|each| each.0.profiler.ptr_eq(weak)).map(|each| each.1);
            let traps =
                self.traps.iter().filter(|each| each.0.ptr_eq(weak)).map(|each| (&each.1, 1));
            let mut counts = StoreCounts::new(
                &Profiler(profiler),
                &linked,
                own().flatten().map(|each| &**each),
                [],
                traps,
            );
            for error in own().filter_map(|change| change.as_ref().err()) {
                counts.mark_inexact(Kinds::AVAILABLE, &error.to_string());
            }
            all.push((weak.clone(), counts));
        }
        all
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.tapped.take().map(|(sampler, store)| sampler.tap(store, false));
    }
}

impl Metered {
    /// `whole` is a reading that has just been taken.
    fn read_change(
        &mut self,
        store: impl AsContextMut,
        whole: Option<Arc<Reading>>,
    ) -> Result<Arc<Reading>, Error> {
        if let Last::Reading(reading) = &self.last {
            self.last = Last::Meter(Meter::new(self.counters.module_plan(), reading));
        }
        if let Last::Meter(meter) = &mut self.last {
            return self.counters.advance(store, meter).map(Arc::new);
        }
        let whole = whole.map_or_else(|| self.counters.read(store).map(Arc::new), Ok)?;
        self.last = Last::Reading(whole.clone());
        Ok(whole)
    }
}

impl Ended {
    /// Adds it to its profilers and its sampler, and returns its owner's counts.
    pub fn enter(self) -> Option<StoreCounts> {
        let Self {
            open: Open { name, kind, owner, started, mut counts, samples, .. },
            at,
            has_failed,
        } = self;
        let (profiler, own) =
            (Profiler(owner.upgrade()?), counts.iter().position(|each| each.0.ptr_eq(&owner)));
        let own = own.map(|position| counts.remove(position).1);
        let own = own.unwrap_or_else(|| {
            StoreCounts::new(&profiler, &LinkedInstances::default(), [], [], [])
        });
        let instructions =
            counts.iter().map(|each| each.1.instructions()).chain([own.instructions()]).sum();
        let span = SingleSpan::new(
            started.0,
            at.saturating_duration_since(started.1),
            instructions,
            has_failed,
        );

        let mut registry = profiler.0.registry();
        let (name, span) = registry.dropped.add_span(&name, kind, span);
        let kept = registry.dropped.add_span_counts(name, kind, span, own.tally());
        let sampler = profiler.0.sampler();
        if let Some(sampler) = sampler.as_ref().filter(|_| !samples.is_empty()) {
            sampler.add_span(name, span, samples, kept);
        }
        drop(registry);
        if let Some(sampler) = sampler {
            let start = timeline_now() - started.1.elapsed().as_nanos() as u64;
            let mut mark = Mark::since(start, MarkKind::of_span(has_failed), name);
            mark.end = start + span.duration.unwrap_or(0);
            sampler.add_mark(mark);
        }
        for (other, counts) in
            counts.iter().filter_map(|(other, counts)| Some((other.upgrade()?, counts)))
        {
            other.registry().dropped.add_span_counts(name, kind, span, counts.tally());
        }
        Some(own)
    }
}
