//! Spans: named stretches of a store's work, each with its exact counts and its samples.

mod calls;
mod open;

pub(crate) use open::StoreSpans;

use crate::registry::StoreKey;
use crate::{Profiler, StoreCounts, StoreOrContext};
use std::sync::Arc;
use wasm_tally_profile::SpanKind;
use wasmtime::{AsContext, AsContextMut, Result, StoreContextMut};

/// A span that has begun. If it is dropped, it stays open for as long as its store lives.
#[must_use = "call `end`"]
pub struct OpenSpan {
    profiler: Profiler,
    /// `None` within a span of the same name, or for a context of a store that the profiler does not know.
    open: Option<(Arc<StoreSpans>, u64)>,
    store: StoreKey,
    is_before_instances: bool,
}

impl Profiler {
    /// Does what [`Self::call`] does, and makes that a span of this `name`.
    ///
    /// # Errors
    ///
    /// Only that of `call`.
    pub fn span<S: StoreOrContext, R>(
        &self,
        store: &mut S,
        name: &str,
        call: impl FnOnce(StoreContextMut<'_, S::Data>) -> Result<R>,
    ) -> Result<R> {
        let span = self.begin_span(store, name, SpanKind::Marked);
        let result = self.call(&mut *store, call);
        span.end(store, result.is_err());
        result
    }

    /// Begins a span, between calls into `store` or inside a host call. It has what all counted instances of the store do.
    pub fn begin_span(
        &self,
        store: &mut impl StoreOrContext,
        name: &str,
        kind: SpanKind,
    ) -> OpenSpan {
        store.as_store().into_iter().for_each(|store| self.prepare_store(store));
        let (spans, key) = (self.spans_of(store), StoreKey::of(store));
        let is_before_instances = spans.as_ref().is_some_and(|spans| spans.has_no_instance());
        let open =
            spans.and_then(|spans| Some((spans.clone(), spans.begin(store, self, name, kind)?)));
        OpenSpan { profiler: self.clone(), open, store: key, is_before_instances }
    }

    pub(crate) fn spans_of(&self, store: &impl AsContext) -> Option<Arc<StoreSpans>> {
        Some(self.0.registry().stores.get(&StoreKey::of(store))?.shared.spans.clone())
    }
}

impl OpenSpan {
    /// Ends it, once any error has been [observed](Profiler::observe), and returns what its profiler's instances counted.
    /// One that began before the store had an instance also [flushes](Profiler::flush) that.
    ///
    /// # Panics
    ///
    /// Panics if `store` is not the one that it began in.
    pub fn end(self, mut store: impl AsContextMut, has_failed: bool) -> Option<StoreCounts> {
        assert_eq!(
            StoreKey::of(&store),
            self.store,
            "a span must end in the store that it began in"
        );
        let (spans, id) = self.open?;
        // A server's instances are then read once, and not twice.
        if self.is_before_instances && self.profiler.flush(&mut store).is_ok() {
            let readings = self.profiler.0.registry().readings_at_rest(self.store);
            spans.offer_readings(readings);
        }
        spans.end(store, id, has_failed)
    }
}
