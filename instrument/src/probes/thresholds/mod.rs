//! Checks that call the host at the moment that a function's entries or backedges reach a threshold.

use super::contract::{Function, FunctionProbe, Module, Probe, Writer, place};
use crate::emit::{Additions, Cells, Incrementer, Locals};
use crate::error::Error;
use wasm_encoder::{BlockType, InstructionSink};
use wasm_tally_module::Terminator;
use wasm_tally_plan::exports::HOT_HOOK;
use wasm_tally_plan::parts::thresholds::Thresholds;
use wasm_tally_plan::{Layout, Parts, Placed};
use wasmparser::FuncType;
use wasmparser::ValType::I32;

/// A function's two cells, numbered as the hook is told of them.
const ENTRIES: u32 = 0;
const BACKEDGES: u32 = 1;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let thresholds = Thresholds {
        limits: module.options.thresholds?,
        functions: module.core.bodies.len() as u32,
    };
    Some(Box::new(ThresholdProbe { thresholds, part: None, announce: 0 }))
}

struct ThresholdProbe {
    thresholds: Thresholds,
    part: Option<Placed<Thresholds>>,
    announce: u32,
}

impl Probe for ThresholdProbe {
    fn is_on_edge(&self, function: &Function<'_>, edge: usize) -> bool {
        let from = function.graph.edges[edge].from;
        from.is_some_and(|block| {
            function.graph.blocks[block as usize].terminator == Terminator::Loop
        })
    }

    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        self.part = Some(place(self.thresholds.clone(), layout)?);
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, _: Cells) {
        self.announce = append_announce(additions);
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        _: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let first_cell = self.part.as_ref().map(|part| part.entry_cell(function.position));
        Ok(first_cell.map(|first_cell| Box::new(Checks { probe: self, function, first_cell }) as _))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        self.part.into_iter().for_each(|part| parts.push(part));
    }
}

struct Checks<'a> {
    probe: &'a ThresholdProbe,
    function: &'a Function<'a>,
    first_cell: u32,
}

impl FunctionProbe for Checks<'_> {
    fn at_block(&mut self, writer: &mut Writer<'_>, at: usize, block: usize, _: i64) {
        let (limits, blocks) = (self.probe.thresholds.limits, &self.function.graph.blocks);
        let (counter, limit) =
            match block.checked_sub(1).map(|previous| blocks[previous].terminator) {
                None => (ENTRIES, limits.entries),
                Some(Terminator::Loop) => (BACKEDGES, limits.backedges),
                Some(_) => return,
            };
        let (cells, cell) = (writer.incrementer.cells, self.first_cell + counter);
        writer.editor.insert(at, |code| {
            cells.add(code, cell, 1);
            cells.get(code, cell);
            code.i64_const(limit.get().try_into().unwrap_or(i64::MAX)).i64_ge_s();
        });
        writer.editor.insert_hinted_if(at, false);
        writer.editor.insert(at, |code| {
            code.i32_const(self.function.index.0.cast_signed())
                .i32_const(counter.cast_signed())
                .call(self.probe.announce);
            // Once a host has been told, the cell turns negative for good.
            cells.add(code.if_(BlockType::Empty), cell, i64::MIN);
            code.end().end();
        });
    }

    /// A header's run is a backedge unless the loop was just entered.
    fn on_edge(&self, code: &mut InstructionSink<'_>, adder: Incrementer, _: usize, passes: i64) {
        adder.add(code, self.first_cell + BACKEDGES, -passes);
    }
}

/// Adds `announce(function, counter)`, which calls the host's hook and tells if there was one.
pub(super) fn append_announce(additions: &mut Additions<'_>) -> u32 {
    let hooks = additions.add_hooks([]);
    let hook_type = additions.signature(&FuncType::new([I32, I32], []));
    let mut body = wasm_encoder::Function::new([]);
    let mut code = body.instructions();
    code.i32_const(0)
        .i32_const(HOT_HOOK.cast_signed())
        .table_get(hooks)
        .ref_is_null()
        .br_if(0)
        .drop();
    code.local_get(0)
        .local_get(1)
        .i32_const(HOT_HOOK.cast_signed())
        .call_indirect(hooks, hook_type);
    code.i32_const(1).end();
    additions.function(&[I32, I32], &[I32], &body)
}
