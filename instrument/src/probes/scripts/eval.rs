//! The code in the function that runs bytecode.

use super::code::Context;
use super::stack::{ENTRY_SIZE, Helpers};
use crate::emit::{Incrementer, Locals, PathFrame};
use crate::probes::contract::{Function, FunctionProbe, Module, Writer};
use crate::probes::edges;
use wasm_encoder::{InstructionSink, ValType};
use wasm_tally_module::scripts::Switch;
use wasm_tally_module::{Callee, FlowGraph, Offset};
use wasm_tally_plan::parts::paths::{Field, INVITED, Weights};
use wasm_tally_plan::parts::scripts::{Entry, Header};

pub(super) struct Eval<'a> {
    context: Context<'a>,
    helpers: Helpers,
    graph: &'a FlowGraph,
    paths: Option<(PathFrame, Weights<'a>)>,
    /// Those that are still to come.
    switches: &'a [Switch],
    positions: &'a [Offset],
    /// Locals. The function may write to its own parameter.
    argument: u32,
    base: u32,
    top: u32,
    scratch: u32,
}

impl<'a> Eval<'a> {
    pub fn new(
        (module, function): (&Module<'_>, &'a Function<'a>),
        context: Context<'a>,
        helpers: Helpers,
        is_sampled: bool,
        locals: &mut Locals,
    ) -> Self {
        let weigh = |frame: PathFrame| {
            let counted = edges::counted_arcs(module, function);
            (frame, Weights::new(function.graph, &counted, frame.per_call))
        };
        let [argument, base, top, scratch] = [(); 4].map(|()| locals.add(ValType::I32));
        Self {
            context,
            helpers,
            graph: function.graph,
            paths: locals.frame.map(weigh),
            switches: &context.layout.switches,
            positions: if is_sampled { &context.layout.positions } else { &[] },
            argument,
            base,
            top,
            scratch,
        }
    }

    /// Tells the sampler and the next call of the interpreter which entry is the innermost.
    fn publish(&self, code: &mut InstructionSink<'_>) {
        code.i32_const(0).local_get(self.top).i32_store(self.context.header(Header::Top));
    }

    fn switch(&self, code: &mut InstructionSink<'_>, switch: &Switch) {
        code.local_get(self.argument).local_get(self.top).i32_const(switch.is_call.into());
        code.call(self.helpers.switch).local_set(self.top);
        self.publish(code);
        let Some(((frame, weights), path)) = self.paths.as_ref().zip(self.helpers.path) else {
            return;
        };
        // What has run but has not been added belongs to the path so far.
        let block = self.graph.find_block(Offset::at(switch.after.start));
        let owed = block.map_or(0, |block| weights.owed_after(block));
        let add = |code: &mut InstructionSink<'_>, amount| {
            if amount != 0 {
                frame.add(code, Field::Instructions, |code| _ = code.i64_const(amount));
            }
        };
        add(code, owed);
        code.local_get(self.top).i32_load(self.context.entry(Entry::Record));
        code.local_tee(frame.record).global_set(path);
        add(code, owed.wrapping_neg());
    }
}

impl FunctionProbe for Eval<'_> {
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        writer.editor.insert(at, |code| {
            code.local_get(0).local_set(self.argument);
            match self.context.layout.stack_pointer {
                Some(global) => code.global_get(global),
                None => code.i32_const(0),
            };
            code.call(self.helpers.begin).local_tee(self.base).local_set(self.top);
            let Some((frame, _)) = self.paths else { return };
            code.local_get(self.base).local_get(frame.record);
            code.i32_store(self.context.entry(Entry::Record));
            code.local_get(self.base).local_get(frame.caller);
            if frame.is_open {
                code.i32_const(0).local_get(frame.caller).i32_const(INVITED.cast_signed());
                code.i32_and().select();
            }
            code.i32_store(self.context.entry(Entry::Path));
        });
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, _: usize, passes: i64) {
        if passes < 0 {
            return self.publish(code);
        }
        code.i32_const(0).local_get(self.base).i32_const(ENTRY_SIZE).i32_sub();
        code.i32_store(self.context.header(Header::Top));
    }

    fn after_call(&mut self, writer: &mut Writer<'_>, at: usize, _: Callee) {
        if self.context.layout.is_left_by_jumps {
            writer.editor.insert(at, |code| self.publish(code));
        }
    }

    fn next_stop(&self) -> Option<usize> {
        let switch = self.switches.first().map(|switch| switch.after.start);
        switch.into_iter().chain(self.positions.first().map(|at| at.as_usize())).min()
    }

    fn at_stop(&mut self, writer: &mut Writer<'_>) {
        let Some(at) = self.next_stop() else { return };
        if self.positions.first() == Some(&Offset::at(at)) {
            self.positions = &self.positions[1..];
            writer.editor.insert(at, |code| {
                code.local_tee(self.scratch).local_get(self.top).local_get(self.scratch);
                code.i32_store(self.context.entry(Entry::Position));
            });
        }
        if let [switch, later @ ..] = self.switches
            && switch.after.start == at
        {
            self.switches = later;
            writer.editor.insert(switch.after.end, |code| self.switch(code, switch));
        }
    }
}
