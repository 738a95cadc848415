//! Makes spans of the calls that a guest reports. See [`exports::SPAN`].

use super::open::{Ended, Metered, State, StoreSpans};
use crate::Profiler;
use std::sync::Arc;
use wasm_tally_plan::parts::spans::{SpanMark, SpanMarks};
use wasm_tally_profile::{SpanKind, exports};
use wasmtime::{AsContextMut, Error, ThrownException, Trap, WasmBacktrace};

/// A call of a marked function.
pub(super) struct Call {
    mark: u32,
    /// Its span, if it is the outermost of its name.
    span: Option<u64>,
}

impl StoreSpans {
    /// Takes an `event` that the instance with this `number` has given to its hook.
    pub fn report(
        &self,
        mut store: impl AsContextMut,
        profiler: &Profiler,
        number: usize,
        event: u32,
        what: u32,
    ) {
        let mut state = self.state();
        let ended = match event {
            exports::SPAN_BEGINS => {
                state.begin_call(&mut store, profiler, number, what);
                Vec::new()
            }
            exports::SPAN_ENDS => {
                // Calls that are suspended in turns end in any order.
                let calls = &mut state.instances[number].calls;
                let call = calls
                    .iter()
                    .rposition(|call| call.mark == what)
                    .map(|position| calls.remove(position));
                state.end(&mut store, call.and_then(|call| call.span).as_slice(), false)
            }
            _ => state.end_calls(&mut store, number, what as usize, true),
        };
        state.instances[number].tell(store);
        drop(state);
        ended.into_iter().for_each(|span| drop(span.enter()));
    }

    /// Ends the calls in instances of `profiler` that `error` has cut short.
    pub fn unwind(&self, mut store: impl AsContextMut, profiler: &Profiler, error: &Error) {
        let (mut state, mut ended) = (self.state(), Vec::new());
        for number in 0..state.instances.len() {
            let instance = &state.instances[number];
            if instance.calls.is_empty() || instance.profiler.as_ptr() != Arc::as_ptr(&profiler.0) {
                continue;
            }
            // An exit is no failure.
            let (left, has_failed) = (
                instance.surviving_calls(&mut store, profiler, error),
                error.is::<Trap>() || error.is::<ThrownException>(),
            );
            ended.extend(state.end_calls(&mut store, number, left, has_failed));
            state.instances[number].tell(&mut store);
        }
        drop(state);
        ended.into_iter().for_each(|span| drop(span.enter()));
    }
}

impl State {
    fn begin_call(
        &mut self,
        store: impl AsContextMut,
        profiler: &Profiler,
        number: usize,
        mark: u32,
    ) {
        let module = profiler.0.plan.module(self.instances[number].counters.module);
        let Some(SpanMark { name, is_test, .. }) =
            module.and_then(|module| module.parts.get::<SpanMarks>()?.marks.get(mark as usize))
        else {
            return;
        };
        let kind = if *is_test { SpanKind::Test } else { SpanKind::Call };
        let span = self.begin(store, profiler, name, kind);
        self.instances[number].calls.push(Call { mark, span });
    }

    /// Ends all calls of an instance but the `left` outermost.
    fn end_calls(
        &mut self,
        store: impl AsContextMut,
        number: usize,
        left: usize,
        has_failed: bool,
    ) -> Vec<Ended> {
        let calls = &mut self.instances[number].calls;
        let spans =
            Vec::from_iter(calls.drain(left.min(calls.len())..).filter_map(|call| call.span));
        self.end(store, &spans, has_failed)
    }
}

impl Metered {
    fn tell(&self, store: impl AsContextMut) {
        let innermost = self.calls.last().map_or(0, |call| {
            (call.mark + 1) | if call.span.is_some() { exports::SPAN_IS_OUTERMOST } else { 0 }
        });
        self.counters
            .set_span(store, (self.calls.len() as u32) << exports::SPAN_DEPTH_SHIFT | innermost);
    }

    /// Returns how many of its calls are still on the stack, as they are if a host function has caught `error`.
    fn surviving_calls(
        &self,
        store: impl AsContextMut,
        profiler: &Profiler,
        error: &Error,
    ) -> usize {
        let (now, marks) = (
            WasmBacktrace::force_capture(&store),
            self.counters.module_plan().parts.get::<SpanMarks>(),
        );
        let frames_of = |backtrace: &WasmBacktrace, mark: u32| {
            let functions = marks.map_or(&[][..], |all| &all.marks[mark as usize].functions);
            let frames =
                backtrace.frames().iter().filter_map(|frame| profiler.0.traps.own_frame(frame));
            frames
                .filter(|frame| {
                    frame.module == self.counters.module && functions.contains(&frame.function)
                })
                .count()
        };
        let is_whole =
            now.frames().len() < store.as_context().engine().get_wasm_backtrace_max_frames().max(1);
        let has_survived = |&position: &usize| {
            let mark = self.calls[position].mark;
            if now.frames().is_empty() {
                return false;
            }
            match error.downcast_ref::<WasmBacktrace>() {
                Some(then) if !is_whole => frames_of(then, mark) <= frames_of(&now, mark),
                _ => {
                    self.calls[..=position].iter().filter(|call| call.mark == mark).count()
                        <= frames_of(&now, mark)
                }
            }
        };
        (0..self.calls.len()).rfind(has_survived).map_or(0, |position| position + 1)
    }
}
