//! Attaches stores, and the counters of their instances, to the profiler.

use crate::Profiler;
use crate::instance::{Counters, install_clock, same_hook};
use crate::internals::{drop_before_memories, drop_before_memories_async};
use crate::method_map::Subscribers;
use crate::profiler::Shared;
use crate::registry::StoreKey;
use crate::sampler::guest_stack;
use crate::store_entry::{Attached, StoreEntry};
use crate::thresholds::hot_hook;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use wasm_tally_profile::exports;
use wasmtime::{Func, Instance, Result, Store, StoreContextMut, format_err};

impl Profiler {
    pub(crate) fn attach<T: 'static>(
        &self,
        store: &mut StoreContextMut<'_, T>,
        instance: Instance,
    ) -> Result<()> {
        let Some(counters) = Counters::of(&mut *store, instance, &self.0.plan) else {
            return Ok(());
        };
        counters.install(store, exports::SAME_HOOK, |store| {
            same_hook(store, self.0.has_fixed_tables.load(Relaxed))
        })?;
        install_clock(&mut *store, instance)?;
        self.0.traps.learn(instance.module(&*store), counters.module);

        guest_stack::offer(&counters, store);

        let mut registry = self.0.registry();
        let entry = registry
            .stores
            .get_mut(&StoreKey::of(store))
            .ok_or_else(|| format_err!("pass the store to `Profiler::prepare_store` first"))?;
        let counters = if entry.is_watched {
            // SAFETY: such a store leaves the registry before its memories are freed, and without a store in hand, only the registry reads counters.
            #[expect(unsafe_code)]
            unsafe {
                counters.watched(store)
            }
        } else {
            counters
        };
        let number = entry.shared.links.add(store, instance, counters.clone())?;
        let (profiler, spans) = (Arc::downgrade(&self.0), entry.shared.spans.clone());
        spans.add_instance(self, counters.clone());
        counters.install(store, exports::HOT_HOOK, |store| {
            hot_hook(store, profiler, counters.module, (spans, number as usize))
        })?;
        entry.instances.push(Attached { number, counters, at_rest: None });
        self.0.statuses.update(StoreKey::of(store), |status| status.is_flushed = false);
        Ok(())
    }

    /// Watches `store` for traps, and arranges for its counts to be added up when it is dropped.
    /// It need only be called before [`Self::instantiate`] if that gets just a context of the store.
    pub fn prepare_store<T: 'static>(&self, store: &mut Store<T>) {
        if let Some(guard) = self.guard_if_new(store) {
            let is_watched = drop_before_memories(store, guard);
            self.add_store(store, is_watched);
        }
    }

    pub(crate) async fn prepare_store_async<T: Send + 'static>(&self, store: &mut Store<T>) {
        if let Some(guard) = self.guard_if_new(store) {
            let is_watched = drop_before_memories_async(store, guard).await;
            self.add_store(store, is_watched);
        }
    }

    fn guard_if_new<T: 'static>(&self, store: &Store<T>) -> Option<RemoveOnDrop> {
        let is_known = self.0.registry().stores.contains_key(&StoreKey::of(store));
        (!is_known).then(|| self.guard(store))
    }

    fn guard<T: 'static>(&self, store: &Store<T>) -> RemoveOnDrop {
        RemoveOnDrop {
            profiler: Arc::downgrade(&self.0),
            store: StoreKey::of(store),
            _subscribers: self.0.subscribers.clone(),
        }
    }

    fn add_store<T: 'static>(&self, store: &mut Store<T>, is_watched: bool) {
        let entry = StoreEntry::new(store, self, is_watched);
        self.0.registry().stores.insert(StoreKey::of(store), entry);
        self.0.statuses.insert(StoreKey::of(store));
        if !is_watched {
            // A store keeps its host functions until it is dropped.
            let guard = self.guard(store);
            Func::wrap(store, move || _ = &guard);
        }
    }
}

struct RemoveOnDrop {
    profiler: Weak<Shared>,
    store: StoreKey,
    /// The code is loaded for as long as a store can run it.
    _subscribers: Arc<Subscribers>,
}

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        if let Some(profiler) = self.profiler.upgrade() {
            let is_flushed = profiler.statuses.remove(self.store).is_flushed;
            profiler.registry().remove_store(self.store, is_flushed);
        }
    }
}
