//! What a call needs to know of its store, without the profiler's lock.

use crate::registry::StoreKey;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// So many calls can end at once, and seldom wait for each other.
const SHARDS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(crate) struct Status {
    /// Whether no call has ended since the instances were last read.
    pub is_flushed: bool,
    /// Whether a call was dropped where it waited, and its call path has not been cleared since.
    pub is_abandoned: bool,
}

pub(crate) struct StoreStatuses([Mutex<HashMap<StoreKey, Status>>; SHARDS]);

impl StoreStatuses {
    pub fn new() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }

    pub fn insert(&self, store: StoreKey) {
        self.shard(store).insert(store, Status::default());
    }

    pub fn remove(&self, store: StoreKey) -> Status {
        self.shard(store).remove(&store).unwrap_or_default()
    }

    /// Applies `change` to a store that has instances, and returns its status before that.
    pub fn update(&self, store: StoreKey, change: impl FnOnce(&mut Status)) -> Status {
        let mut shard = self.shard(store);
        let Some(status) = shard.get_mut(&store) else { return Status::default() };
        let before = *status;
        change(status);
        before
    }

    fn shard(&self, store: StoreKey) -> MutexGuard<'_, HashMap<StoreKey, Status>> {
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(store);
        self.0[hash as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}
