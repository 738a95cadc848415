//! Keeps the books: which stores have instances, and what those that are gone had counted.

use crate::instance::{Counters, load};
use crate::internals::StoreContext;
use crate::mishaps::Mishaps;
use crate::trap::FaultLog;
use crate::{Kind, Kinds};
use std::collections::HashMap;
use std::sync::Arc;
use wasm_tally_profile::internal::Reading;
use wasm_tally_profile::{Caveat, Frame, ModuleIndex, Plan, Tally, Trap};
use wasmtime::{AsContext, AsContextMut};

/// Tells stores apart by where their data lives, which is fixed for as long as they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct StoreKey(usize);

impl StoreKey {
    pub fn of(store: &impl AsContext) -> Self {
        Self(std::ptr::from_ref(store.as_context().data()).addr())
    }
}

pub(crate) struct Ledger {
    /// All that dropped stores counted, less all that came before the last reset.
    pub settled: Tally,
    pub stores: HashMap<StoreKey, StoreEntry>,
}

#[derive(Default)]
pub(crate) struct StoreEntry {
    pub instances: Vec<Attached>,
    pub faults: Arc<FaultLog>,
    /// Those that are not in the settled tally yet.
    pub mishaps: Mishaps,
    /// Where wasmtime keeps what a sampler reads, once one has asked.
    pub context: Option<StoreContext>,
    /// The readings that [`Ledger::hand_out`] was last given.
    handed_out: Vec<Arc<Reading>>,
    /// Whether a call has ended since the instances were last read.
    pub has_run: bool,
    /// The access that was out of bounds, if that is what the latest error was.
    pub bad_access: Option<Frame>,
    /// Whether a call was dropped where it waited, and its call path has not been cleared since.
    pub is_abandoned: bool,
    /// Whether it leaves the ledger before its memories are freed, so that any thread may read those.
    pub is_watched: bool,
}

pub(crate) struct Attached {
    pub counters: Counters,
    /// The cells when they were last read with the store in hand, so with the guest at rest.
    at_rest: Option<Arc<Reading>>,
}

impl From<Counters> for Attached {
    fn from(counters: Counters) -> Self {
        Self { counters, at_rest: None }
    }
}

impl Ledger {
    pub fn new(plan: &Plan) -> Self {
        Self { settled: Tally::new(plan), stores: HashMap::new() }
    }

    /// Returns the instances of `store`, which is at rest, so that they can be read without the lock.
    pub fn begin_flush(&mut self, mut store: impl AsContextMut) -> Vec<Counters> {
        let Some(entry) = self.stores.get_mut(&StoreKey::of(&store)) else { return Vec::new() };
        if entry.is_abandoned {
            entry.clear_calls(&mut store);
        }
        entry.instances.iter().map(|instance| instance.counters.clone()).collect()
    }

    /// Takes a reading of each instance that [`Self::begin_flush`] returned.
    pub fn end_flush(&mut self, store: StoreKey, readings: &[Arc<Reading>]) {
        let Some(entry) = self.stores.get_mut(&store) else { return };
        for (instance, reading) in entry.instances.iter_mut().zip(readings) {
            instance.at_rest = Some(reading.clone());
        }
        entry.has_run = false;
    }

    /// Returns the readings of `store` that this was last given, and its mishaps since then.
    pub fn hand_out(
        &mut self,
        store: StoreKey,
        readings: &[Arc<Reading>],
    ) -> (Vec<Arc<Reading>>, Mishaps) {
        let Some(entry) = self.stores.get_mut(&store) else { return Default::default() };
        let mut mishaps = std::mem::take(&mut entry.mishaps);
        mishaps.apply(&mut self.settled);
        mishaps.unknown_traps.extend(entry.unreported_trap());
        (std::mem::replace(&mut entry.handed_out, readings.to_vec()), mishaps)
    }

    /// Returns all that has been counted. `flushed` is a store that has just been read.
    pub fn total(&self, flushed: Option<StoreKey>) -> Tally {
        let mut tally = self.settled.clone();
        self.read_stores(flushed, &mut tally, Tally::add_reading);
        self.stores.values().for_each(|entry| entry.report_mishaps(&mut tally));
        tally
    }

    /// Returns one counter's total, without waiting for any guest.
    pub fn peek(&self, module: ModuleIndex, cell: u32) -> u64 {
        let instances = self.stores.values().flat_map(|entry| &entry.instances);
        let values = instances.filter(|instance| instance.counters.module == module).filter_map(
            |instance| {
                let live = instance
                    .counters
                    .live_cells()
                    .and_then(|cells| cells.get(cell as usize))
                    .map(load);
                live.or_else(|| Some(instance.at_rest.as_ref()?.cell(cell)))
            },
        );
        values.fold(self.settled.cell(module, cell), u64::wrapping_add)
    }

    /// Forgets all that has been counted. The cells stay as they are, since they may be in use.
    pub fn reset(&mut self, plan: &Plan, flushed: Option<StoreKey>) {
        let mut baseline = Tally::new(plan);
        self.read_stores(flushed, &mut baseline, Tally::subtract_reading);
        self.settled = baseline;
        for entry in self.stores.values_mut() {
            entry.faults.forget();
            entry.mishaps = Mishaps::default();
        }
    }

    /// Takes in the counts of a store that is being dropped.
    pub fn settle(&mut self, store: StoreKey) {
        let Some(entry) = self.stores.remove(&store) else { return };
        entry.report_mishaps(&mut self.settled);
        for instance in &entry.instances {
            let live = instance.counters.read_live();
            if let Some(reading) = live.as_ref().or(instance.at_rest.as_deref()) {
                self.settled.add_reading(reading);
            }
            if live.is_none() && entry.has_run {
                self.settled.mark_inexact(
                    Kinds::AVAILABLE,
                    "a store was dropped without a flush, and its latest counts are lost",
                );
            }
        }
    }

    fn read_stores(
        &self,
        flushed: Option<StoreKey>,
        tally: &mut Tally,
        apply: fn(&mut Tally, &Reading),
    ) {
        for (&store, entry) in &self.stores {
            for Attached { counters, at_rest } in &entry.instances {
                let is_flushed = Some(store) == flushed;
                let live = if is_flushed { None } else { counters.read_live() };
                match &live {
                    None if is_flushed => {}
                    None => tally.mark_inexact(
                        Kinds::AVAILABLE,
                        "an instance in another store could only be read as of its last flush",
                    ),
                    Some(live) if Some(live) == at_rest.as_deref() => {}
                    Some(_) => tally.mark_inexact(Kinds::AVAILABLE, Caveat::READ_LIVE),
                }
                live.as_ref().or(at_rest.as_deref()).inspect(|reading| apply(tally, reading));
            }
        }
    }
}

impl StoreEntry {
    /// Says which call path `trap` is on, if only one of the instances can have been running it.
    pub fn find_path(&self, mut store: impl AsContextMut, plan: &Plan, trap: Trap) -> Trap {
        let module = trap.frames.first().map(|frame| frame.module);
        let instances = self.instances.iter().map(|instance| &instance.counters);
        let mut placed =
            instances.filter(|counters| Some(counters.module) == module).filter_map(|counters| {
                let path = counters.swap_path(&mut store, 0).ok().filter(|&path| path != 0)?;
                counters.swap_path(&mut store, path).ok()?;
                Some(trap.clone().on_path(plan, path, |cell| counters.read_cell(&mut store, cell)))
                    .filter(Trap::has_path)
            });
        match (placed.next(), placed.next()) {
            (Some(only), None) => only,
            _ => trap,
        }
    }

    /// Forgets the calls that were under way, after one that did not return.
    pub fn clear_calls(&mut self, mut store: impl AsContextMut) {
        self.is_abandoned = false;
        for Attached { counters, .. } in &self.instances {
            if counters.clear_pending(&mut store).is_err() {
                let reason = "a pending call could not be cleared after a trap";
                self.mishaps.caveats.insert((Kind::Value.into(), reason));
            }
            if counters.swap_path(&mut store, 0).is_err() {
                let reason = "a call path could not be cleared after a trap";
                self.mishaps.caveats.insert((Kind::Paths.into(), reason));
            }
        }
    }

    fn report_mishaps(&self, tally: &mut Tally) {
        self.mishaps.apply(tally);
        self.unreported_trap().inspect(|reason| tally.add_unknown_traps(reason));
    }

    fn unreported_trap(&self) -> Option<&'static str> {
        self.faults.has_unclaimed().then_some("a trap was not passed to `Profiler::observe`")
    }
}
