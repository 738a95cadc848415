//! Runs code as a store is dropped, while its memories are still there.
//!
//! wasmtime drops a store's heap of objects, with the host's values in it, before it frees any
//! instance. It drops host functions only afterwards.

use wasmtime::{AsContextMut, ExternRef, Store};

/// Has `guard` dropped before the memories of `store` are freed, and tells whether it will be.
/// Otherwise it is dropped now: the engine has no heap of objects, or a limiter refuses one.
pub(crate) fn drop_before_memories<T>(
    store: &mut Store<T>,
    guard: impl Send + Sync + 'static,
) -> bool {
    // Outside any call and any `RootScope`, a root lasts as long as its store.
    has_room_for_heap(store) && ExternRef::new(store, guard).is_ok()
}

/// Does the same where the store's limiter may be asynchronous.
pub(crate) async fn drop_before_memories_async<T: Send>(
    store: &mut Store<T>,
    guard: impl Send + Sync + 'static,
) -> bool {
    has_room_for_heap(store) && ExternRef::new_async(store.as_context_mut(), guard).await.is_ok()
}

/// In a pool, the heap would take a slot that its owner has not planned for.
fn has_room_for_heap<T>(store: &Store<T>) -> bool {
    store.engine().get_pooling_config().is_none() && store.engine().get_wasm_features().gc_types()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::sync::mpsc::{Sender, channel};
    use wasmtime::{Engine, Instance, Module};

    /// Sends the first byte of a memory as it is dropped.
    struct Reader(usize, Sender<u8>);

    impl Drop for Reader {
        #[expect(unsafe_code)]
        fn drop(&mut self) {
            // SAFETY: that is what is tested. A memory that has been unmapped ends the test.
            _ = self.1.send(unsafe { *std::ptr::with_exposed_provenance(self.0) });
        }
    }

    #[test]
    fn a_guard_outlasts_collections_and_can_still_read_a_memory() {
        // (module (memory (export "") 1))
        const MODULE: &[u8] = b"\0asm\x01\0\0\0\x05\x03\x01\0\x01\x07\x04\x01\0\x02\0";
        let mut store = Store::new(&Engine::default(), ());
        let module = Module::from_binary(store.engine(), MODULE).unwrap();
        let instance = Instance::new(&mut store, &module, &[]).unwrap();
        let (memory, (sender, read)) = (instance.get_memory(&mut store, "").unwrap(), channel());
        let reader = Reader(memory.data_ptr(&store).expose_provenance(), sender);
        assert!(drop_before_memories(&mut store, reader));
        store.gc(None).unwrap();
        memory.data_mut(&mut store)[0] = 7;
        drop(store);
        assert_eq!(read.try_recv(), Ok(7));
    }
}
