//! Finds where a store keeps the frame by which wasm last called the host.
#![expect(unsafe_code)]

use wasmtime::{Instance, Module, Store};
use wasmtime_environ::{HostPtr, PtrSize};

/// Follows the pointers that compiled code follows, at the offsets that the compiler uses: from a
/// function reference to its instance, and from there to the store.
pub(crate) fn find_exit_frame<T: 'static>(store: &mut Store<T>) -> wasmtime::Result<*const usize> {
    const EXPORTS_ONE_FUNCTION: &[u8] = b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x03\x02\x01\0\x07\x05\x01\x01f\0\0\x0a\x04\x01\x02\0\x0b";
    let module = Module::from_binary(store.engine(), EXPORTS_ONE_FUNCTION)?;
    let function =
        Instance::new(&mut *store, &module, &[])?.get_typed_func::<(), ()>(&mut *store, "f")?;
    let reference = function.func().to_raw(store).cast::<u8>();
    // SAFETY: wasmtime-environ is of wasmtime's own version, and the store owns all three objects.
    unsafe {
        let follow = |object: *mut u8, field: u8| object.add(field.into()).cast::<*mut u8>().read();
        let store =
            follow(follow(reference, HostPtr.vm_func_ref().vmctx()), HostPtr.vmctx_store_context());
        Ok(store.add(HostPtr.vm_store_context().last_wasm_exit_trampoline_fp().into()).cast())
    }
}
