//! The code by which one function finds its record, and adds to it.

use super::boundary::{Boundary, Manner};
use super::marks::Marks;
use super::tree::{IS_ALLOCATOR, IS_OPEN};
use crate::emit::{Cells, Incrementer, PathFrame, cell_in};
use crate::probes::contract::{Function, FunctionProbe, Module, Writer};
use wasm_encoder::{InstructionSink, MemArg};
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
        if let Cells::Memory { memory } = records.0 {
            let key = Key { caller: 0, step: Step::Function(self.function.index) };
            let bucket = MemArg { align: 2, ..cell_in(memory, self.part.first_bucket()) };
            writer.editor.insert(at, |code| {
                code.local_get(caller).i32_const(key.hash().cast_signed()).i32_add();
                code.i32_const(self.part.bucket_mask().cast_signed()).i32_and();
                code.i32_load(bucket).local_set(record);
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

    fn at_block(&mut self, writer: &mut Writer<'_>, at: usize, block: usize) {
        if self.weights.of(block) != 0 {
            writer
                .editor
                .insert(at, |code| self.add(code, Field::Instructions, self.weights.of(block)));
        }
    }

    fn on_edge(&self, code: &mut InstructionSink<'_>, _: Incrementer, number: usize, passes: i64) {
        let (graph, edge) = (self.function.graph, self.function.graph.edges[number]);
        self.add(code, Field::Instructions, passes * self.weights.of(graph.edge_arc(number)));
        match edge.kind {
            EdgeKind::Entry => self.add(code, Field::Calls, 1),
            _ if self.manner() == Manner::Open && self.returns_by(edge) => {
                let PathFrame { record, caller, .. } = self.variables;
                code.local_get(if passes > 0 { caller } else { record }).global_set(self.path);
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
