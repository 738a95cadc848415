//! The helpers that note a frame, and that list the frames at a new peak.
//!
//! A slot has a frame as a list does, and then the low half of its address, plus 1 once it has been listed.

use crate::emit::Term::{Address, Cell, Constant, Field, Global, Local};
use crate::emit::{Additions, Helper, Records, Term};
use wasm_encoder::{ConstExpr, Function, ValType};
use wasm_tally_module::linear_stack::LinearStack;
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::stack::{
    FRAME_CELLS, LIST_CELLS, LIST_HEADER_CELLS, LISTED_FRAMES, ListHeader, Stack,
};
use wasmparser::ValType::{I32, I64};

/// The bytes of a slot, which is also how C aligns its frames.
const SLOT_SIZE_LOG2: u32 = 4;
const LOW_HALF: Term = Constant(0xffff_ffff);
/// The parameters of `push` and of `deepen`.
const SIZE: Term = Local(0);
const FUNCTION: u32 = 1;

#[derive(Clone, Copy)]
pub(super) struct Helpers {
    pub slots: Slots,
    /// The `i64` global below which a frame makes a new peak.
    pub lowest: u32,
    /// `(size: i64, function)` notes a frame below the stack pointer.
    pub push: u32,
    /// `(size: i64, function)` makes that frame, which has its slot, the new peak.
    pub deepen: u32,
    /// `(new pointer, function) -> new pointer`, for a move within the stack.
    pub resize: u32,
    /// The same for any move.
    pub jump: u32,
}

/// An address is shifted left and masked to give the offset of its slot.
#[derive(Clone, Copy)]
pub(super) struct Slots {
    pub records: Records,
    pub first_cell: u32,
    pub shift: u32,
    pub mask: u32,
}

struct Writer<'a> {
    stack: &'a LinearStack,
    part: &'a Placed<Stack>,
    slots: Slots,
    lowest: Term,
    /// Where the stack that is in use begins, or 0 before the first frame.
    top: Term,
}

impl Helpers {
    pub fn append(
        additions: &mut Additions<'_>,
        records: Records,
        stack: &LinearStack,
        part: &Placed<Stack>,
    ) -> Self {
        let sizes = stack.moves.iter().flatten().filter_map(|(_, each)| each.size());
        let alignment = sizes.map(u32::trailing_zeros).fold(SLOT_SIZE_LOG2, u32::min);
        let slots = Slots {
            records,
            first_cell: part.first_slot(),
            shift: SLOT_SIZE_LOG2 - alignment,
            mask: (part.slots - 1) << SLOT_SIZE_LOG2,
        };
        let lowest = additions.global(ValType::I64, true, &ConstExpr::i64_const(i64::MAX));
        let top = Global(additions.variable(ValType::I64));
        let writer = Writer { stack, part, slots, lowest: Global(lowest), top };
        let pointer = if stack.is_wide { I64 } else { I32 };
        let deepen = additions.function(&[I64, I32], &[], &writer.deepen());
        let push = additions.function(&[I64, I32], &[], &writer.push(deepen));
        let resize = additions.function(&[pointer, I32], &[pointer], &writer.resize(push));
        let jump = additions.function(&[pointer, I32], &[pointer], &writer.jump(resize));
        Self { slots, lowest, push, deepen, resize, jump }
    }
}

impl Writer<'_> {
    fn push(&self, deepen: u32) -> Function {
        let (slot, address) = (2, Local(3));
        Helper::body(self.slots.records, [1, 1], |h| {
            h.push([SIZE, Constant(1)]).i64_sub().i64_const(i32::MAX.into()).i64_ge_u().br_if(0);
            self.read_pointer(h, address);
            h.subtract(address, SIZE);
            self.find_slot(h, slot, address);
            Self::describe_frame(h, Field(slot, self.slots.first_cell));
            h.compute(Field(slot, self.slots.first_cell + 1), [address, LOW_HALF], |code| {
                code.i64_and();
            });
            h.push([address, self.lowest]).i64_lt_s();
            h.then(|h| _ = h.push([SIZE]).local_get(FUNCTION).call(deepen));
        })
    }

    fn resize(&self, push: u32) -> Function {
        Helper::body(self.slots.records, [0, 0], |h| {
            h.code.global_get(self.stack.pointer).local_get(0);
            match self.stack.is_wide {
                true => h.code.i64_sub(),
                false => h.code.i32_sub().i64_extend_i32_s(),
            };
            h.code.local_get(FUNCTION).call(push).local_get(0);
        })
    }

    /// On another stack, depths count from where the pointer was put.
    fn jump(&self, resize: u32) -> Function {
        let (new, top) = (Local(2), Local(3));
        Helper::body(self.slots.records, [0, 2], |h| {
            h.compute(new, [], |code| {
                code.local_get(0);
                (!self.stack.is_wide).then(|| code.i64_extend_i32_u());
            });
            self.find_top(h, top, new);
            h.push([new, self.lowest]).i64_ge_s();
            h.push([new, self.top]).i64_le_s().i32_and();
            h.push([top, self.top]).i64_eq().i32_or();
            // Before the first frame, the module is on its own stack.
            h.push([top, new]).i64_ne();
            h.push([self.top]).i64_eqz().i32_and().i32_or();
            h.then(|h| _ = h.code.local_get(0).local_get(FUNCTION).call(resize).return_());
            h.set(self.top, top);
            h.compute(self.lowest, [top, self.peak(ListHeader::Depth)], |code| _ = code.i64_sub());
            h.code.local_get(0);
        })
    }

    fn deepen(&self) -> Function {
        let (slot, address) = (2, Local(4));
        Helper::body(self.slots.records, [2, 5], |h| {
            self.read_pointer(h, address);
            h.push([self.top]).i64_eqz();
            h.then(|h| self.find_top(h, self.top, address));
            h.subtract(address, SIZE);
            h.set(self.lowest, address);
            self.list_frames(h, address);
            let depth = self.peak(ListHeader::Depth);
            h.compute(depth, [self.top, address], |code| _ = code.i64_sub());
            h.set(self.peak(ListHeader::Top), self.top);
            Self::describe_frame(h, self.peak(ListHeader::Innermost));

            let Some(own_top) = self.stack.top else { return };
            h.push([self.top, Constant(own_top.cast_signed())]).i64_ne().br_if(0);
            h.push([address, Constant(self.stack.limit.cast_signed())]).i64_ge_s().br_if(0);
            h.push([Cell(self.part.overflow() + ListHeader::Depth as u32)]).i64_eqz();
            h.then(|h| {
                h.set(address, Constant(LIST_CELLS.into()));
                h.repeat(|h| {
                    h.subtract(address, Constant(1));
                    h.locate(slot, address, 1);
                    h.set(Field(slot, self.part.overflow()), Field(slot, self.part.peak()));
                    h.push([address]).i64_eqz().br_if(1);
                });
            });
        })
    }

    /// Brings the list up to date with the frames from `innermost` outwards. It goes only as far as the
    /// first that is listed already, so each frame is visited twice in all.
    fn list_frames(&self, h: &mut Helper<'_>, innermost: Term) {
        let (slot, entry) = (2, 3);
        let (address, found, length, position) = (Local(5), Local(6), Local(7), Local(8));
        let (frame, first) = (self.slots.first_cell, self.part.peak() + LIST_HEADER_CELLS);
        let (tag, depth) = (Field(slot, frame + 1), Field(entry, first + 1));
        let step_outwards = |h: &mut Helper<'_>| {
            let operands = [address, Field(slot, frame), LOW_HALF];
            h.compute(address, operands, |code| _ = code.i64_and().i64_add());
        };
        h.set(address, innermost);
        h.repeat(|h| {
            h.push([address, self.top]).i64_ge_s().br_if(1);
            self.find_slot(h, slot, address);
            h.push([tag, address]).i64_xor().i32_wrap_i64().br_if(1);
            h.push([Field(slot, frame)]).i32_wrap_i64().i32_eqz().br_if(1);
            step_outwards(h);
            h.add(found, Constant(1));
            // The next frame may be another module's, whose slot has an earlier one of this module.
            self.stack.is_shared.then(|| h.code.br(1));
        });

        h.push([tag, address]).i64_xor().i32_wrap_i64().i32_const(1).i32_eq();
        h.push([self.top, self.peak(ListHeader::Top)]).i64_eq().i32_and();
        h.then(|h| h.set(length, self.peak(ListHeader::Length)));
        h.repeat(|h| {
            h.push([length]).i64_eqz().br_if(1);
            h.compute(position, [length, Constant(1)], |code| _ = code.i64_sub());
            h.locate(entry, position, FRAME_CELLS);
            h.push([depth, self.top, address]).i64_sub().i64_le_s().br_if(1);
            h.set(length, position);
        });

        let room = Constant(LISTED_FRAMES.into());
        h.compute(position, [length, found], |code| _ = code.i64_add());
        h.compute(self.peak(ListHeader::Length), [position, room, position, room], |code| {
            code.i64_lt_u().select();
        });
        h.set(address, innermost);
        h.repeat(|h| {
            h.push([position, length]).i64_eq().br_if(1);
            h.subtract(position, Constant(1));
            self.find_slot(h, slot, address);
            h.compute(tag, [tag, Constant(1)], |code| _ = code.i64_or());
            h.push([position, room]).i64_lt_u();
            h.then(|h| {
                h.locate(entry, position, FRAME_CELLS);
                h.set(Field(entry, first), Field(slot, frame));
                h.compute(depth, [self.top, address], |code| _ = code.i64_sub());
            });
            step_outwards(h);
        });
    }

    /// Sets `top` to that of the module's own stack if `address` is on it, and otherwise to `address`.
    fn find_top(&self, h: &mut Helper<'_>, top: Term, address: Term) {
        let own = self.stack.top.unwrap_or(0);
        let (room, own) = ((own - self.stack.limit).cast_signed(), Constant(own.cast_signed()));
        h.compute(top, [own, address, own, address], |code| {
            code.i64_sub().i64_const(room).i64_lt_u().select();
        });
    }

    fn read_pointer(&self, h: &mut Helper<'_>, into: Term) {
        h.compute(into, [], |code| {
            code.global_get(self.stack.pointer);
            (!self.stack.is_wide).then(|| code.i64_extend_i32_u());
        });
    }

    fn find_slot(&self, h: &mut Helper<'_>, slot: u32, address: Term) {
        h.compute(Address(slot), [address, Constant(self.slots.shift.into())], |code| {
            code.i64_shl().i64_const(self.slots.mask.into()).i64_and();
        });
    }

    fn describe_frame(h: &mut Helper<'_>, into: Term) {
        h.compute(into, [SIZE, Address(FUNCTION), Constant(32)], |code| {
            _ = code.i64_shl().i64_or()
        });
    }

    fn peak(&self, cell: ListHeader) -> Term {
        Cell(self.part.peak() + cell as u32)
    }
}
