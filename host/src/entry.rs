//! What a module and a component have in common once they are linked.

use crate::error::{HostError, one_line};
use wasm_tally_runtime::Profiler;
use wasmtime::{StoreContextMut, ThrownException, Trap, WasmBacktrace};
use wasmtime_wasi::p1::WasiP1Ctx;

pub(crate) type Context<'a> = StoreContextMut<'a, WasiP1Ctx>;

/// Instantiates the guest, calls it, and returns its results as text. The outer error means that
/// none of its code ran.
pub(crate) type Entry = Box<
    dyn FnOnce(&Profiler, &mut Context<'_>) -> Result<wasmtime::Result<Vec<String>>, HostError>
        + Send,
>;

/// Tells the host's failure to instantiate from a trap or an exit of the guest.
pub(crate) fn started<I>(instance: wasmtime::Result<I>) -> Result<wasmtime::Result<I>, HostError> {
    match instance {
        Err(error)
            if !(error.is::<WasmBacktrace>()
                || error.is::<Trap>()
                || error.is::<ThrownException>()) =>
        {
            Err(HostError::Instantiate(one_line(&error)))
        }
        instance => Ok(instance),
    }
}
