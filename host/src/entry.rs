//! What a module and a component have in common once they are linked.

use crate::error::{HostError, one_line};
use crate::phase::Phase;
use crate::state::State;
use wasm_tally_runtime::{PhaseEnd, Profiler};
use wasmtime::{StoreContextMut, ThrownException, Trap, WasmBacktrace};

pub(crate) type Context<'a> = StoreContextMut<'a, State>;

/// Instantiates the guest, calls it, and returns its results as text. The outer error means that
/// none of its code ran.
pub(crate) type Entry = Box<
    dyn FnOnce(Watch<'_>, &mut Context<'_>) -> Result<wasmtime::Result<Vec<String>>, HostError>
        + Send,
>;

/// What watches a guest.
#[derive(Clone, Copy)]
pub(crate) struct Watch<'a> {
    pub profiler: &'a Profiler,
    pub phase: &'a Phase,
}

impl Watch<'_> {
    pub fn start_counting(self, store: &mut Context<'_>) {
        self.phase.pass(PhaseEnd::Start, &mut (self.profiler, store));
    }
}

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
