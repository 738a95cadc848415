//! Watches the stack in linear memory. It needs no call paths, and has no code where a function returns.

mod helpers;

use super::contract::{Function, FunctionProbe, Module, Probe, Writer, place};
use crate::emit::{Additions, Cells, Locals, Records};
use crate::error::Error;
use helpers::{Helpers, Slots};
use wasm_encoder::ValType;
use wasm_tally_module::linear_stack::{LinearStack, Move};
use wasm_tally_module::{FunctionIndex, Offset};
use wasm_tally_plan::parts::stack::Stack;
use wasm_tally_plan::{Kind, Layout, Parts, Placed, Storage};

/// Frames further apart than this many of the smallest may share a slot, and the outer one is then lost.
const SLOTS_IN_MEMORY: u32 = 8192;
const SLOTS_IN_GLOBALS: u32 = 1024;

pub(super) fn probe<'a>(module: &'a Module<'a>) -> Option<Box<dyn Probe + 'a>> {
    let stack =
        module.options.kinds.contains(Kind::Stack).then(|| LinearStack::of(module.core))??;
    let storage = module.storage;
    Some(Box::new(StackProbe { stack, storage, part: Placed::default(), helpers: None }))
}

struct StackProbe {
    stack: LinearStack,
    storage: Storage,
    part: Placed<Stack>,
    helpers: Option<Helpers>,
}

impl Probe for StackProbe {
    fn lay_out(&mut self, layout: &mut Layout) -> Result<(), Error> {
        let LinearStack { top, size, is_shared, .. } = self.stack;
        let slots =
            if self.storage == Storage::Globals { SLOTS_IN_GLOBALS } else { SLOTS_IN_MEMORY };
        self.part = place(Stack { top, size, is_shared, slots }, layout)?;
        Ok(())
    }

    fn append(&mut self, additions: &mut Additions<'_>, cells: Cells) {
        self.helpers = Some(Helpers::append(additions, Records(cells), &self.stack, &self.part));
    }

    fn begin<'a>(
        &'a self,
        function: &'a Function<'a>,
        locals: &mut Locals,
    ) -> Result<Option<Box<dyn FunctionProbe + 'a>>, Error> {
        let (moves, helpers) =
            (&self.stack.moves[function.position], self.helpers.expect("they have been appended"));
        let is_inline = self.storage == Storage::Memory && !self.stack.is_wide;
        let has_frames = moves.iter().any(|(_, each)| each.size().is_some());
        let scratch = (is_inline && has_frames).then(|| [(); 2].map(|()| locals.add(ValType::I32)));
        let (pointer, function) = (self.stack.pointer, function.index);
        Ok((!moves.is_empty())
            .then(|| Box::new(Moves { moves, function, pointer, helpers, scratch }) as _))
    }

    fn finish(self: Box<Self>, parts: &mut Parts) {
        parts.push(self.part);
    }
}

/// The moves of one function that are still to come.
struct Moves<'a> {
    moves: &'a [(Offset, Move)],
    function: FunctionIndex,
    pointer: u32,
    helpers: Helpers,
    /// The locals for a frame's address and its slot, if frames are written inline.
    scratch: Option<[u32; 2]>,
}

impl FunctionProbe for Moves<'_> {
    fn next_stop(&self) -> Option<usize> {
        Some(self.moves.first()?.0.as_usize())
    }

    fn at_stop(&mut self, writer: &mut Writer<'_>) {
        let Some(&(at, next)) = self.moves.split_off_first() else { return };
        let (at, function, helpers) = (at.as_usize(), self.function.0.cast_signed(), self.helpers);
        match (next, self.scratch) {
            (Move::Frame(size), Some(scratch)) => self.write_frame(writer, at, size, scratch),
            (Move::Frame(size), None) => writer.editor.insert(at, |code| {
                code.i64_const(size.into()).i32_const(function).call(helpers.push);
            }),
            (Move::Resize | Move::Jump, _) => writer.editor.insert(at, |code| {
                let helper = if next == Move::Jump { helpers.jump } else { helpers.resize };
                code.i32_const(function).call(helper);
            }),
        }
    }
}

impl Moves<'_> {
    /// Does what the helper `push` does.
    fn write_frame(
        &self,
        writer: &mut Writer<'_>,
        at: usize,
        size: u32,
        [address, slot]: [u32; 2],
    ) {
        let Helpers { slots: Slots { records, first_cell, shift, mask }, lowest, deepen, .. } =
            self.helpers;
        let (function, wide_size) = (self.function.0, i64::from(size));
        writer.editor.insert(at, |code| {
            code.global_get(self.pointer)
                .i32_const(size.cast_signed())
                .i32_sub()
                .local_tee(address);
            if shift > 0 {
                code.i32_const(shift.cast_signed()).i32_shl();
            }
            code.i32_const(mask.cast_signed()).i32_and().local_set(slot);
            let frame = i64::from(function) << 32 | wide_size;
            records.set(code, slot, first_cell, |code| _ = code.i64_const(frame));
            records.set_low(code, slot, first_cell + 1, |code| _ = code.local_get(address));
            code.global_get(self.pointer).i64_extend_i32_u().i64_const(wide_size).i64_sub();
            code.global_get(lowest).i64_lt_s();
        });
        writer.editor.insert_hinted_if(at, false);
        writer.editor.insert(at, |code| {
            code.i64_const(wide_size).i32_const(function.cast_signed()).call(deepen).end();
        });
    }
}
