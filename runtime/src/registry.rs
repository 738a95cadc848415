//! Tracks the live stores, and sums the counts of dropped ones.

use crate::instance::{Counters, load};

use crate::Kinds;
use crate::store_entry::{Attached, StoreEntry};
use crate::traps_and_caveats::TrapsAndCaveats;
use std::collections::HashMap;
use std::sync::Arc;
use wasm_tally_profile::Reading;
use wasm_tally_profile::{Caveat, LinkedInstances, ModuleIndex, Plan, Tally, Trap};
use wasmtime::{AsContext, AsContextMut};

/// Tells stores apart by where their data lives, which is fixed for as long as they do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct StoreKey(pub usize);

impl StoreKey {
    pub fn of(store: &impl AsContext) -> Self {
        Self(std::ptr::from_ref(store.as_context().data()).addr())
    }
}

pub(crate) struct StoreRegistry {
    /// The spans that have ended and all that dropped stores counted, less all that came before the last reset.
    pub dropped: Tally,
    pub stores: HashMap<StoreKey, StoreEntry>,
}

/// What one store counted between two readings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Delta {
    pub readings: Vec<Arc<Reading>>,
    /// The earlier ones, which are taken off.
    pub baseline: Vec<Arc<Reading>>,
    pub irregular: TrapsAndCaveats,
    pub linked: LinkedInstances,
}

impl StoreRegistry {
    pub fn new(plan: &Plan) -> Self {
        Self { dropped: Tally::new(plan), stores: HashMap::new() }
    }

    /// Returns the instances of `store`, which is at rest, so that they can be read without the lock. Those of
    /// other profilers come last.
    pub fn begin_flush(
        &mut self,
        mut store: impl AsContextMut,
        is_abandoned: bool,
    ) -> Vec<(u32, Counters)> {
        let Some(entry) = self.stores.get_mut(&StoreKey::of(&store)) else { return Vec::new() };
        if is_abandoned {
            entry.clear_calls(&mut store);
        }
        let own =
            entry.instances.iter().map(|instance| (instance.number, instance.counters.clone()));
        own.chain(entry.others()).collect()
    }

    /// Takes a reading of each instance that [`Self::begin_flush`] returned.
    pub fn end_flush(&mut self, store: StoreKey, readings: Vec<(u32, Arc<Reading>)>) {
        let (Some(entry), mut readings) = (self.stores.get_mut(&store), readings.into_iter())
        else {
            return;
        };
        for instance in &mut entry.instances {
            instance.at_rest = readings.next().map(|each| each.1);
        }
        entry.others_at_rest = readings.collect();
    }

    /// Returns what `store`, which has just been read, has counted since this was last called.
    pub fn take_delta(&mut self, store: StoreKey) -> Delta {
        let Some(entry) = self.stores.get_mut(&store) else { return Delta::default() };
        let (linked, mut irregular) =
            (entry.linked(&entry.read_live(false)), std::mem::take(&mut entry.irregular));
        self.dropped.among(&linked, |tally| irregular.apply(tally));
        irregular.unknown_traps.extend(entry.unreported_trap());
        let readings: Vec<_> =
            entry.instances.iter().filter_map(|instance| instance.at_rest.clone()).collect();
        let baseline = std::mem::replace(&mut entry.last_delta, readings.clone());
        Delta { readings, baseline, irregular, linked }
    }

    /// Returns the last reading of each instance in `store`, by its number.
    pub fn readings_at_rest(&self, store: StoreKey) -> HashMap<u32, Arc<Reading>> {
        let instances = self.stores.get(&store).into_iter().flat_map(|entry| &entry.instances);
        instances
            .filter_map(|instance| Some((instance.number, instance.at_rest.clone()?)))
            .collect()
    }

    /// Returns all that has been counted. `flushed` is a store that has just been read, and may be in a `pause`.
    pub fn total(&self, flushed: Option<StoreKey>, pause: Option<&Trap>) -> Tally {
        let mut tally = self.dropped.clone();
        for (&store, entry) in &self.stores {
            let is_flushed = Some(store) == flushed;
            read_store(entry, is_flushed, &mut tally, Tally::add_reading, |tally| {
                entry.report_irregular(tally);
                entry.report_unfinished(tally);
                pause.filter(|_| is_flushed).inspect(|pause| tally.add_trap(pause));
            });
        }
        tally
    }

    /// Returns one counter's total, without waiting for any guest.
    pub fn peek(&self, module: ModuleIndex, cell: u32) -> u64 {
        self.dropped.cell(module, cell).wrapping_add(self.peek_live(module, cell))
    }

    /// Returns its sum over the instances that are alive.
    pub fn peek_live(&self, module: ModuleIndex, cell: u32) -> u64 {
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
        values.fold(0, u64::wrapping_add)
    }

    /// Forgets all that has been counted. The cells stay as they are, since they may be in use.
    pub fn reset(&mut self, plan: &Plan, flushed: Option<StoreKey>) {
        self.dropped = Tally::new(plan);
        for (&store, entry) in &mut self.stores {
            read_store(
                entry,
                Some(store) == flushed,
                &mut self.dropped,
                Tally::subtract_reading,
                |_| {},
            );
            entry.faults.forget();
            entry.irregular = TrapsAndCaveats::default();
        }
    }

    /// Takes in the counts of a store that is being dropped.
    pub fn remove_store(&mut self, store: StoreKey, is_flushed: bool) {
        let Some(entry) = self.stores.remove(&store) else { return };
        let live = entry.read_live(true);
        self.dropped.among(&entry.linked(&live), |tally| {
            entry.report_irregular(tally);
            entry.report_unfinished(tally);
            for (instance, live) in entry.instances.iter().zip(&live) {
                live.as_ref()
                    .or(instance.at_rest.as_ref())
                    .inspect(|reading| tally.add_reading(reading));
                if live.is_none() && !is_flushed {
                    tally.mark_inexact(
                        Kinds::AVAILABLE,
                        "a store was dropped without a flush, and its latest counts are lost",
                    );
                }
            }
        });
    }
}

/// Gives each reading of a live store to `apply`, and `then` adds whatever else is on its call paths.
fn read_store(
    entry: &StoreEntry,
    is_flushed: bool,
    tally: &mut Tally,
    apply: fn(&mut Tally, &Reading),
    then: impl FnOnce(&mut Tally),
) {
    let live = entry.read_live(!is_flushed);
    tally.among(&entry.linked(&live), |tally| {
        for (Attached { at_rest, .. }, live) in entry.instances.iter().zip(&live) {
            match live {
                None if is_flushed => {}
                None => tally.mark_inexact(
                    Kinds::AVAILABLE,
                    "an instance in another store could only be read as of its last flush",
                ),
                Some(_) if live == at_rest => {}
                Some(_) => tally.mark_inexact(Kinds::AVAILABLE, Caveat::READ_LIVE),
            }
            live.as_ref().or(at_rest.as_ref()).inspect(|reading| apply(tally, reading));
        }
        then(tally);
    });
}
