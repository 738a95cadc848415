//! What a module and a component have in common once they are linked.

use crate::error::{HostError, one_line};
use crate::invocations::Step;
use crate::phase::Phase;
use crate::state::State;
use wasm_tally_runtime::{PhaseEnd, Profiler, SpanKind};
use wasmtime::{StoreContextMut, ThrownException, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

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
    /// Those of the preloaded modules.
    pub providers: &'a [Profiler],
    pub phase: &'a Phase,
}

impl Watch<'_> {
    /// Takes the `steps`, with `call` for the call at a position, and corrects the counts if one fails.
    pub fn take_steps(
        self,
        store: &mut Context<'_>,
        steps: impl IntoIterator<Item = Step>,
        mut call: impl FnMut(&mut Context<'_>, usize) -> wasmtime::Result<()>,
    ) -> wasmtime::Result<()> {
        steps.into_iter().try_for_each(|step| {
            let (position, span) = match step {
                Step::StartCounting => {
                    self.phase.pass(PhaseEnd::Start, store);
                    return Ok(());
                }
                Step::Call(position) => (position, None),
                Step::Repeat(position, name) => {
                    (position, Some(self.profiler.begin_span(store, &name, SpanKind::Repetition)))
                }
            };
            let result = call(store, position);
            let result = self.observe(store, result);
            if let Some(span) = span {
                span.end(&mut *store, result.as_ref().is_err_and(|error| !error.is::<I32Exit>()));
            }
            result
        })
    }

    /// The guest comes last, since that ends its spans, which must have the providers' traps by then.
    pub fn observe<R>(
        self,
        store: &mut Context<'_>,
        result: wasmtime::Result<R>,
    ) -> wasmtime::Result<R> {
        self.providers
            .iter()
            .chain([self.profiler])
            .fold(result, |result, each| each.observe(&mut *store, result))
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
