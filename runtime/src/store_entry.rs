//! What one profiler knows of one store.

use crate::instance::Counters;
use crate::internals::StoreContext;
use crate::profiler::Shared;
use crate::shared_store::SharedStore;
use crate::trap::FaultLog;
use crate::traps_and_caveats::TrapsAndCaveats;
use crate::{Kind, Profiler};
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use wasm_tally_profile::{Frame, LinkedInstances, Plan, Reading, Tally, Trap};
use wasmtime::{AsContextMut, Store};

pub(crate) struct StoreEntry {
    profiler: Weak<Shared>,
    /// By rising number.
    pub instances: Vec<Attached>,
    pub shared: Arc<SharedStore>,
    pub faults: Arc<FaultLog>,
    /// Those that are not in the dropped tally yet.
    pub irregular: TrapsAndCaveats,
    /// Where wasmtime keeps what a sampler reads, once one has asked.
    pub context: Option<StoreContext>,
    /// The readings that [`StoreRegistry::take_delta`](crate::registry::StoreRegistry::take_delta) was last given.
    pub last_delta: Vec<Arc<Reading>>,
    /// The last readings of [`Self::others`] that were taken with the store in hand.
    pub others_at_rest: HashMap<u32, Arc<Reading>>,
    /// The access that was out of bounds, if that is what the latest error was.
    pub bad_access: Option<Frame>,
    /// Whether it leaves the registry before its memories are freed, so that any thread may read those.
    pub is_watched: bool,
}

pub(crate) struct Attached {
    /// Its number among the store's [links](crate::links::Links).
    pub number: u32,
    pub counters: Counters,
    /// The cells when they were last read with the store in hand, so with the guest at rest.
    pub at_rest: Option<Arc<Reading>>,
}

impl StoreEntry {
    pub fn new<T: 'static>(store: &mut Store<T>, profiler: &Profiler, is_watched: bool) -> Self {
        let faults = Arc::new(FaultLog::new(profiler.0.code.text()));
        Self {
            profiler: Arc::downgrade(&profiler.0),
            instances: Vec::new(),
            shared: SharedStore::join(store, &faults),
            faults,
            irregular: TrapsAndCaveats::default(),
            context: None,
            last_delta: Vec::new(),
            others_at_rest: HashMap::new(),
            bad_access: None,
            is_watched,
        }
    }

    /// Returns the instances of other profilers, if call paths may have come from there.
    pub fn others(&self) -> Vec<(u32, Counters)> {
        let has_paths = self.instances.iter().any(|instance| instance.counters.path.is_some());
        let is_other = |number| {
            has_paths && self.instances.binary_search_by_key(&number, |own| own.number).is_err()
        };
        self.shared
            .links
            .members(is_other)
            .into_iter()
            .map(|(number, member)| (number, member.counters))
            .collect()
    }

    /// Reads each instance without the store, if that can be done and the store `may_have_run` since its flush.
    pub fn read_live(&self, may_have_run: bool) -> Vec<Option<Arc<Reading>>> {
        let read = |instance: &Attached| {
            may_have_run.then(|| instance.counters.read_live())?.map(Arc::new)
        };
        self.instances.iter().map(read).collect()
    }

    /// Returns all instances of the store, given those of its own that were read `live`.
    pub fn linked(&self, live: &[Option<Arc<Reading>>]) -> LinkedInstances {
        let own = self.instances.iter().zip(live).filter_map(|(instance, live)| {
            let reading = live.clone().or_else(|| instance.at_rest.clone())?;
            Some((instance.number, (instance.counters.plan.clone(), reading)))
        });
        let is_live = self.is_watched && live.iter().any(Option::is_some);
        let others = self.others().into_iter().filter_map(|(number, counters)| {
            let live = is_live.then(|| counters.read_live()).flatten().map(Arc::new);
            Some((
                number,
                (counters.plan, live.or_else(|| self.others_at_rest.get(&number).cloned())?),
            ))
        });
        own.chain(others).collect()
    }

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
        self.shared.links.forget_running();
        for Attached { counters, .. } in &self.instances {
            if counters.clear_pending(&mut store).is_err() {
                let reason = "a pending call could not be cleared after a trap";
                self.irregular.caveats.insert((Kind::Value.into(), reason));
            }
            if counters.swap_path(&mut store, 0).is_err() {
                let reason = "a call path could not be cleared after a trap";
                self.irregular.caveats.insert((Kind::Paths.into(), reason));
            }
        }
    }

    pub fn report_irregular(&self, tally: &mut Tally) {
        self.irregular.apply(tally);
        self.unreported_trap().inspect(|reason| tally.add_unknown_traps(reason));
    }

    pub fn report_unfinished(&self, tally: &mut Tally) {
        let own = self.shared.spans.unfinished(&self.profiler);
        own.iter().for_each(|(name, kind)| tally.add_unfinished_span(name, *kind));
    }

    pub fn unreported_trap(&self) -> Option<&'static str> {
        self.faults.has_unclaimed().then_some("a trap was not passed to `Profiler::observe`")
    }
}
