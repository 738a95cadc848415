//! Calls the host where a phase starts or stops: before any counter of a function, or after all of them.
//!
//! For the second, the body is wrapped in a block that takes the place of the function's own label.

use super::contract::{Function, FunctionProbe, Module, Probe, Writer};
use super::thresholds::append_announce;
use crate::emit::{Additions, Cells, Incrementer, Locals};
use crate::error::Error;
use crate::phase::PhaseEnd;
use std::collections::HashMap;
use wasm_encoder::{BlockType, InstructionSink, ValType};
use wasm_tally_module::{FunctionIndex, Terminator};
use wasm_tally_plan::{Layout, Parts};
use wasmparser::FuncType;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let is_marked = module.phase_marks.iter().any(|((number, _), _)| *number == module.index);
    is_marked.then(|| {
        Box::new(PhaseProbe { module, announce: 0, has_started: 0, wrappers: HashMap::new() }) as _
    })
}

struct PhaseProbe<'a> {
    module: &'a Module<'a>,
    announce: u32,
    /// A global, so that the function at the start costs no more once the phase is under way.
    has_started: u32,
    /// The type of the block around each function whose returns are marked.
    wrappers: HashMap<FunctionIndex, u32>,
}

impl PhaseProbe<'_> {
    fn is_marked(&self, function: FunctionIndex, end: PhaseEnd, is_at_return: bool) -> bool {
        self.module.phase_marks.iter().any(|&(id, mark)| {
            (id, mark.end, mark.is_at_return) == ((self.module.index, function), end, is_at_return)
        })
    }

    /// The stop comes first, so that where both are in one place, the phase lasts until the next pass.
    fn write(&self, code: &mut InstructionSink<'_>, function: FunctionIndex, is_at_return: bool) {
        let announce = |code: &mut InstructionSink<'_>, end: PhaseEnd| {
            code.i32_const(function.0.cast_signed()).i32_const(end as i32).call(self.announce);
        };
        if self.is_marked(function, PhaseEnd::Stop, is_at_return) {
            announce(code, PhaseEnd::Stop);
            code.drop();
        }
        if self.is_marked(function, PhaseEnd::Start, is_at_return) {
            announce(
                code.global_get(self.has_started).i32_eqz().if_(BlockType::Empty),
                PhaseEnd::Start,
            );
            code.global_set(self.has_started).end();
        }
    }
}

impl Probe for PhaseProbe<'_> {
    /// A tail call is the last that a function does, so it counts as its return.
    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        let from =
            function.graph.edges[edge].from.map(|block| function.graph.blocks[block as usize]);
        let is_tail_call =
            from.is_some_and(|block| matches!(block.terminator, Terminator::TailCall(_)));
        (is_tail_call || function.is_return(self.module, edge))
            && [PhaseEnd::Start, PhaseEnd::Stop]
                .iter()
                .any(|&end| self.is_marked(function.index, end, true))
    }

    fn lay_out(&mut self, _: &mut Layout) -> Result<(), Error> {
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, _: Cells) {
        (self.announce, self.has_started) =
            (append_announce(additions), additions.variable(ValType::I32));
        let Module { core, index, phase_marks, .. } = *self.module;
        for &((_, function), _) in
            phase_marks.iter().filter(|(id, mark)| id.0 == index && mark.is_at_return)
        {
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
        _: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let is_marked = self
            .module
            .phase_marks
            .iter()
            .any(|(id, _)| *id == (self.module.index, function.index));
        Ok(is_marked.then(|| Box::new(Marks { probe: self, function: function.index }) as _))
    }

    fn finish(self: Box<Self>, _: &mut Parts) {}
}

struct Marks<'a> {
    probe: &'a PhaseProbe<'a>,
    function: FunctionIndex,
}

impl FunctionProbe for Marks<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        writer.editor.insert(at, |code| {
            self.probe.write(code, self.function, false);
            self.probe
                .wrappers
                .get(&self.function)
                .map(|&ty| code.block(BlockType::FunctionType(ty)));
        });
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, _: usize, _: i64) {
        self.probe.write(code, self.function, true);
    }

    fn at_end(&mut self, writer: &mut Writer<'_>, at: usize) {
        if self.probe.wrappers.contains_key(&self.function) {
            writer.editor.insert(at, |code| self.probe.write(code.end(), self.function, true));
        }
    }
}
