//! Calls the host where a phase or a span starts or stops: before any counter of a function, or after all of them.
//!
//! For the second, the body is wrapped in a block that takes the place of the function's own label.

mod phase;
mod span;

use super::contract::{Function, FunctionProbe, Module, Probe, Watched, Writer, place};
use crate::emit::{Additions, Cells, Incrementer, Locals};
use crate::error::Error;
use crate::marks::PhaseEnd;
use phase::Phase;
use span::{SpanFrame, Spans};
use std::collections::HashMap;
use wasm_encoder::{BlockType, InstructionSink};
use wasm_tally_module::{Callee, EdgeKind, FunctionIndex, Terminator};
use wasm_tally_plan::parts::spans::SpanMarks;
use wasm_tally_plan::{Layout, Parts, Placed};
use wasmparser::FuncType;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let wrappers =
        HashMap::from_iter(module.marks.functions().into_iter().map(|function| (function, 0)));
    (!wrappers.is_empty()).then(|| {
        Box::new(MarkProbe {
            module,
            wrappers,
            phase: Phase::new(module),
            spans: Spans::new(module),
            part: None,
        }) as _
    })
}

struct MarkProbe<'a> {
    module: &'a Module<'a>,
    /// The type of the block around each marked function.
    wrappers: HashMap<FunctionIndex, u32>,
    phase: Phase<'a>,
    spans: Option<Spans<'a>>,
    part: Option<Placed<SpanMarks>>,
}

/// Which way out of a function an edge is, if it needs a probe of its own.
#[derive(PartialEq)]
enum Exit {
    Return,
    TailCall,
}

impl MarkProbe<'_> {
    fn exit_by(&self, function: &Function<'_>, edge: usize) -> Option<Exit> {
        let block = function.graph.blocks[function.graph.edges[edge].from? as usize];
        match block.terminator {
            _ if !self.wrappers.contains_key(&function.index) => None,
            Terminator::TailCall(_) => Some(Exit::TailCall),
            _ => function.is_return(self.module, edge).then_some(Exit::Return),
        }
    }
}

fn is_catch(function: &Function<'_>, edge: usize) -> bool {
    matches!(function.graph.edges[edge].kind, EdgeKind::Catch { .. })
}

impl Probe for MarkProbe<'_> {
    fn survey(&self, function: &Function<'_>, _: &[Watched<'_>]) {
        self.spans.iter().for_each(|spans| spans.survey(function));
    }

    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        self.exit_by(function, edge).is_some() || self.spans.is_some() && is_catch(function, edge)
    }

    /// The spans that an exception cut short end before the catch is counted.
    fn leads_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        is_catch(function, edge)
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let marks =
            self.spans.as_ref().map(|_| SpanMarks { marks: self.module.marks.spans.clone() });
        self.part = marks.map(|marks| place(marks, layout)).transpose()?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, _: Cells) {
        self.phase.append(additions);
        self.spans.iter_mut().for_each(|spans| spans.append(additions));
        for function in self.module.marks.functions() {
            let core = self.module.core;
            let signature = core
                .signature(core.function_types[function.as_usize()])
                .expect("the module is valid");
            let wrapper = FuncType::new([], signature.results().iter().copied());
            self.wrappers.insert(function, additions.signature(&wrapper));
        }
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let span = self.spans.as_ref().and_then(|spans| spans.begin(function, locals));
        let wrapper = self.wrappers.get(&function.index).copied();
        Ok((wrapper.is_some() || span.is_some())
            .then(|| Box::new(Marked { probe: self, function, wrapper, span }) as _))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        self.part.into_iter().for_each(|part| parts.push(part));
    }
}

/// A span lies within a phase that has its ends in the same places.
struct Marked<'a> {
    probe: &'a MarkProbe<'a>,
    function: &'a Function<'a>,
    wrapper: Option<u32>,
    span: Option<SpanFrame<'a>>,
}

impl Marked<'_> {
    fn leave(&self, code: &mut InstructionSink<'_>) {
        self.span.iter().for_each(|span| span.leave(code));
        self.pass(code, true);
    }

    /// The stop comes first, so that where both are in one place, the phase lasts until the next pass.
    fn pass(&self, code: &mut InstructionSink<'_>, is_at_return: bool) {
        for end in [PhaseEnd::Stop, PhaseEnd::Start] {
            self.probe.phase.write(code, self.function.index, end, is_at_return);
        }
    }
}

impl FunctionProbe for Marked<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        writer.editor.insert(at, |code| {
            self.pass(code, false);
            self.span.iter().for_each(|span| span.enter(code));
            self.wrapper.map(|ty| code.block(BlockType::FunctionType(ty)));
        });
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, edge: usize, _: i64) {
        match self.probe.exit_by(self.function, edge) {
            Some(Exit::Return) => self.leave(code),
            // It is the last that a function does, so a phase takes it for its return.
            Some(Exit::TailCall) => self.pass(code, true),
            None => self.span.iter().for_each(|span| span.catch(code)),
        }
    }

    fn before_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee, is_tail: bool) {
        if let Some(span) = self.span.as_ref().filter(|span| span.has_code_before(callee, is_tail))
        {
            writer.editor.insert(at, |code| span.before_call(code, callee, is_tail));
        }
    }

    fn at_end(&mut self, writer: &mut Writer<'_>, at: usize) {
        if self.wrapper.is_some() {
            writer.editor.insert(at, |code| self.leave(code.end()));
        }
    }
}
