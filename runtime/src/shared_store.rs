//! What the profilers that have instances in one store share.

use crate::links::Links;
use crate::registry::StoreKey;
use crate::spans::StoreSpans;
use crate::trap::FaultLog;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use wasmtime::Store;

static STORES: Mutex<BTreeMap<StoreKey, Weak<SharedStore>>> = Mutex::new(BTreeMap::new());

/// Only the profilers' entries for a store hold it, so it ends before another store can have its key.
pub(crate) struct SharedStore {
    key: StoreKey,
    pub links: Arc<Links>,
    pub spans: Arc<StoreSpans>,
    /// A store has one signal handler, which serves them all.
    logs: Mutex<Vec<Weak<FaultLog>>>,
}

impl SharedStore {
    /// Joins the profilers of `store`, and has its faults written to `log` too.
    pub fn join<T: 'static>(store: &mut Store<T>, log: &Arc<FaultLog>) -> Arc<Self> {
        let (key, mut stores) =
            (StoreKey::of(store), STORES.lock().unwrap_or_else(PoisonError::into_inner));
        let shared = stores.get(&key).and_then(Weak::upgrade);
        let shared = shared.unwrap_or_else(|| {
            Arc::new(Self {
                key,
                links: Arc::default(),
                spans: Arc::default(),
                logs: Mutex::default(),
            })
        });
        stores.insert(key, Arc::downgrade(&shared));
        drop(stores);

        let mut logs = shared.logs.lock().unwrap_or_else(PoisonError::into_inner);
        logs.push(Arc::downgrade(log));
        FaultLog::watch(logs.iter().filter_map(Weak::upgrade).collect(), store);
        drop(logs);
        shared
    }
}

impl Drop for SharedStore {
    fn drop(&mut self) {
        let mut stores = STORES.lock().unwrap_or_else(PoisonError::into_inner);
        if stores.get(&self.key).is_some_and(|shared| shared.strong_count() == 0) {
            stores.remove(&self.key);
        }
    }
}
