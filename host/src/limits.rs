//! What a store may hold. It also tells the timeline how large the guest's memories are.

use wasm_tally_runtime::Feed;
use wasmtime::{
    DEFAULT_INSTANCE_LIMIT, DEFAULT_MEMORY_LIMIT, DEFAULT_TABLE_LIMIT, ResourceLimiter,
};

#[derive(Default)]
pub(crate) struct Limits {
    /// Set it once the profilers have prepared the store. They make it a heap of objects, which wasmtime
    /// reports as it does a memory.
    pub feed: Option<Feed>,
    /// What the feed has been told of this store.
    bytes: i64,
    /// The part of that which is lost if the latest growth fails.
    latest: i64,
}

impl Limits {
    fn note(&mut self, change: i64) {
        if let Some(feed) = self.feed.as_ref().filter(|_| change != 0) {
            self.bytes += change;
            feed.note_memory(change);
        }
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // The counters' memory is known by its fixed size.
        let is_fixed = current == 0 && maximum == Some(desired);
        let is_shown = !is_fixed && maximum.is_none_or(|maximum| desired <= maximum);
        self.latest = i64::try_from(desired - current).ok().filter(|_| is_shown).unwrap_or(0);
        self.note(self.latest);
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        let latest = std::mem::take(&mut self.latest);
        self.note(-latest);
        Ok(())
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true)
    }

    // Probes add a memory and two tables to each instance, which must not use up the guest's allowance.
    fn memories(&self) -> usize {
        DEFAULT_MEMORY_LIMIT + DEFAULT_INSTANCE_LIMIT
    }

    fn tables(&self) -> usize {
        DEFAULT_TABLE_LIMIT + 2 * DEFAULT_INSTANCE_LIMIT
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        self.note(-self.bytes);
    }
}
