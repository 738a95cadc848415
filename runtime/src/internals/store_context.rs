//! Finds where a store keeps the frame by which wasm last called the host, and the fiber that it is on.
#![expect(unsafe_code)]

use crate::registry::StoreKey;
use std::num::NonZeroUsize;
use wasmtime::{AsContextMut, Instance};
use wasmtime_environ::{HostPtr, PtrSize};

/// A module whose instance leads to its store's context.
pub(crate) const PROBE_MODULE: &[u8] =
    b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x07\x05\x01\x01f\0\0\x0a\x04\x01\x02\0\x0b";

/// The address of wasmtime's `VMStoreContext`, which does not move while its store lives, and that store.
#[derive(Clone, Copy)]
pub(crate) struct StoreContext(NonZeroUsize, pub StoreKey);

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "nothing is sampled"))]
impl StoreContext {
    /// Follows the pointers that compiled code follows, at the offsets that the compiler uses: from a
    /// function reference to its instance, and from there to the store. `probe` is of [`PROBE_MODULE`].
    pub fn of(mut store: impl AsContextMut, probe: Instance) -> Self {
        let function = probe.get_func(&mut store, "f").expect("the module exports it");
        let reference = function.to_raw(&mut store).cast::<u8>();
        // SAFETY: wasmtime-environ is of wasmtime's own version, and the store owns all three objects.
        let context = unsafe {
            let follow =
                |object: *mut u8, field: u8| object.add(field.into()).cast::<*mut u8>().read();
            follow(follow(reference, HostPtr.vm_func_ref().vmctx()), HostPtr.vmctx_store_context())
        };
        Self(
            NonZeroUsize::new(context.expose_provenance()).expect("an instance has a store"),
            StoreKey::of(&store),
        )
    }

    /// Returns the frame of the trampoline by which wasm last called out.
    ///
    /// # Safety
    ///
    /// The store must be alive, and in use by no other thread.
    pub unsafe fn exit_frame(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.read(HostPtr.vm_store_context().last_wasm_exit_trampoline_fp().into()) }
    }

    /// Returns the lowest address of the fiber's stack, or 0 outside fibers. That is where its guard ends.
    ///
    /// # Safety
    ///
    /// As for [`Self::exit_frame`].
    pub unsafe fn fiber_stack(self) -> usize {
        let guard = usize::from(HostPtr.vm_store_context().async_guard_range());
        // SAFETY: the caller's promise.
        unsafe { self.read(guard + std::mem::offset_of!(std::ops::Range<*mut u8>, end)) }
    }

    unsafe fn read(self, offset: usize) -> usize {
        // SAFETY: it is a word of the context, which the caller keeps alive.
        unsafe { std::ptr::with_exposed_provenance::<usize>(self.0.get() + offset).read_volatile() }
    }
}
