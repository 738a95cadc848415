//! The code by which one function finds its record, and adds to it.

use super::boundary::{Boundary, Manner};
use super::buckets::Buckets;
use super::links::LinkHelpers;
use super::marks::Marks;
use super::tree::{IS_ALLOCATOR, IS_OPEN};
use crate::emit::{Cells, Incrementer, PathFrame};
use crate::probes::contract::{Function, FunctionProbe, Module, Writer};
use wasm_encoder::{BlockType::Empty, InstructionSink};
use wasm_tally_module::{Callee, Edge, EdgeKind, Offset, Terminator};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::paths::{Field, INVITED, Key, Paths, Step, Weights};

pub(super) struct Frame<'a> {
    pub module: &'a Module<'a>,
    pub function: &'a Function<'a>,
    pub boundary: &'a Boundary,
    pub marks: &'a Marks,
    /// That of the latest call.
    pub mark: u32,
    pub part: &'a Placed<Paths>,
    pub weights: Weights<'a>,
    /// The global that holds the running path.
    pub path: u32,
    pub variables: PathFrame,
    pub links: Option<LinkHelpers>,
    /// The local for its link, if another instance can be its caller.
    pub link: Option<u32>,
}

impl FunctionProbe for Frame<'_> {
    /// Nothing is counted here, so a stack overflow in the helper is a call that never began.
    fn at_entry(&mut self, writer: &mut Writer<'_>, at: usize) {
        let PathFrame { records, record, caller, .. } = self.variables;
        writer.editor.insert(at, |code| {
            code.global_get(self.path);
            if self.boundary.is_invited_in_vain(self.function.index) {
                code.i32_const(!INVITED.cast_signed()).i32_and();
            }
            code.local_set(caller);
        });
        if let Some((links, link)) = self.links.zip(self.link) {
            writer.editor.insert(at, |code| {
                _ = code.local_get(caller).i32_const(INVITED.cast_signed()).i32_and().i32_eqz()
            });
            writer.editor.insert_hinted_if(at, false);
            writer.editor.insert(at, |code| {
                code.call(links.join).local_set(link).global_get(self.path).local_set(caller).end();
            });
        }
        if let Cells::Memory { memory } = records.0 {
            let key = Key { caller: 0, step: Step::Function(self.function.index) };
            writer.editor.insert(at, |code| {
                Buckets::new(self.part, records.0).push_first(code, memory, caller, key.step);
                code.local_set(record);
                code.local_get(caller)
                    .i64_extend_i32_u()
                    .i64_const(key.encode().cast_signed())
                    .i64_or();
                records.get(code, record, Field::Key as u32).i64_eq();
            });
            writer.editor.insert_hinted_if(at, true);
            writer.editor.insert(at, |code| {
                records.get_low(code, record, Field::Target as u32).local_set(record).else_();
                self.call_helper(code);
                code.end();
            });
        } else {
            writer.editor.insert(at, |code| self.call_helper(code));
        }
        writer.editor.insert(at, |code| self.become_current(code));
    }

    fn at_block(&mut self, writer: &mut Writer<'_>, at: usize, block: usize, runs: i64) {
        if self.weights.of(block) != 0 {
            writer.editor.insert(at, |code| {
                self.add(code, Field::Instructions, runs * self.weights.of(block))
            });
        }
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, number: usize, passes: i64) {
        let (graph, edge) = (self.function.graph, self.function.graph.edges[number]);
        self.add(code, Field::Instructions, passes * self.weights.of(graph.edge_arc(number)));
        if let (Some(links), EdgeKind::Catch { .. }) = (self.links, edge.kind)
            && self.manner() != Manner::Leaf
        {
            code.call(links.reclaim);
        }
        match edge.kind {
            EdgeKind::Entry => self.add(code, Field::Calls, 1),
            _ if self.manner() == Manner::Open && self.returns_by(edge) => {
                if passes > 0 {
                    self.leave(code)
                } else {
                    self.stay(code)
                }
            }
            EdgeKind::Catch { .. } => self.become_current(code),
            _ => {}
        }
    }

    fn before_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee, is_tail: bool) {
        let invites = match self.boundary.of_callee(callee) {
            Manner::Open => true,
            // While a task waits there, the next call from the host is that of another task.
            Manner::Import => !self.module.is_concurrent,
            Manner::Leaf | Manner::Inner => false,
        };
        self.mark = self.marks.bits_of(Offset::at(at));
        let flags = self.mark | if invites { INVITED } else { 0 };
        if flags != 0 && !is_tail {
            writer.editor.insert(at, |code| {
                code.local_get(self.variables.record)
                    .i32_const(flags.cast_signed())
                    .i32_or()
                    .global_set(self.path);
            });
        }
    }

    fn after_call(&mut self, writer: &mut Writer<'_>, at: usize, callee: Callee) {
        if self.boundary.of_callee(callee) != Manner::Leaf || self.mark != 0 {
            writer.editor.insert(at, |code| self.become_current(code));
        }
    }
}

impl Frame<'_> {
    fn manner(&self) -> Manner {
        self.boundary.of(self.function.index)
    }

    fn call_helper(&self, code: &mut InstructionSink<'_>) {
        let PathFrame { record, caller, per_call, .. } = self.variables;
        let mut step = Step::Function(self.function.index).code().cast_signed();
        if self.manner() == Manner::Open {
            step |= IS_OPEN;
        }
        if self.module.allocators.role_of(self.function.index).is_some() {
            step |= IS_ALLOCATOR;
        }
        code.local_get(caller).i32_const(step).i32_const(per_call);
        code.call(self.part.enter().0).local_set(record);
    }

    fn leave(&self, code: &mut InstructionSink<'_>) {
        code.local_get(self.variables.caller).global_set(self.path);
        self.if_linked(code, |code, links, link| _ = code.local_get(link).call(links.leave));
    }

    /// Takes back [`Self::leave`].
    fn stay(&self, code: &mut InstructionSink<'_>) {
        self.if_linked(code, |code, links, _| _ = code.call(links.reclaim));
        self.become_current(code);
    }

    fn if_linked(
        &self,
        code: &mut InstructionSink<'_>,
        then: impl FnOnce(&mut InstructionSink<'_>, LinkHelpers, u32),
    ) {
        if let Some((links, link)) = self.links.zip(self.link) {
            code.local_get(link).i32_wrap_i64().if_(Empty);
            then(code, links, link);
            code.end();
        }
    }

    fn become_current(&self, code: &mut InstructionSink<'_>) {
        if self.manner() != Manner::Leaf {
            code.local_get(self.variables.record).global_set(self.path);
        }
    }

    fn add(&self, code: &mut InstructionSink<'_>, field: Field, amount: i64) {
        if amount != 0 {
            self.variables.add(code, field, |code| _ = code.i64_const(amount));
        }
    }

    /// Tells whether `edge` leaves the function other than by a throw or a trap.
    fn returns_by(&self, edge: Edge) -> bool {
        const RETURN: u8 = 0x0f;
        const END: u8 = 0x0b;
        let block = edge.from.map(|block| self.function.graph.blocks[block as usize]);
        let aborts = block.is_some_and(|block| {
            block.terminator == Terminator::Leave
                && !matches!(self.module.core.file[block.last.as_usize()], RETURN | END)
        });
        edge.to.is_none() && !aborts
    }
}
