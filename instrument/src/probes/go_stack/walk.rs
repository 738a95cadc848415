//! The helpers that read the callers of a resumed frame off Go's stack.
//!
//! The word below the stack pointer says where the goroutine goes on. Each frame has a fixed size,
//! and its return address lies just above it.

use super::lookup;
use crate::emit::{Additions, CELL_SIZE_LOG2, Cells, Records};
use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};
use wasm_tally_module::go::{FIRST_SLOT, GoFrame, GoProgram, STACK_POINTER};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasmparser::ValType::{I32, I64};

/// What stands for a frame's size: it has no caller, or it is no frame.
const OUTERMOST: i32 = -1;
const END: i32 = -2;

const ADDRESS_MASK: i64 = (1 << GoStack::ADDRESS_BITS) - 1;
const FRAME_BYTES: i32 = (GoStack::FRAME_SIZE as i32) << CELL_SIZE_LOG2;
/// The cells of a frame.
const PLACE: u32 = 0;
const POINTERS: u32 = 1;

/// Adds the helpers, and returns `resume`.
pub(super) fn append(
    additions: &mut Additions<'_>,
    cells: Cells,
    go: &GoProgram,
    part: &Placed<GoStack>,
) -> u32 {
    let size = |(_, frame)| match frame {
        GoFrame::Sized(bytes) => bytes.cast_signed(),
        GoFrame::Outermost => OUTERMOST,
        GoFrame::End => END,
    };
    let sizes: Vec<i32> = go.frames().map(size).collect();
    // These are all the same, unless an optimiser has reordered the functions.
    let shifts: Vec<i32> = (FIRST_SLOT..)
        .zip(go.frames())
        .map(|(slot, (function, _))| function.0.wrapping_sub(slot).cast_signed())
        .collect();
    let walker = Walker {
        records: Records(cells),
        part,
        enter: additions.path_tree.map(|tree| tree.enter),
        read: additions.function(&[I32], &[I64], &read_address()),
        size_of: additions.function(&[I32], &[I32], &lookup::function(FIRST_SLOT, &sizes, END)),
        shift_of: additions.function(&[I32], &[I32], &lookup::function(FIRST_SLOT, &shifts, 0)),
    };
    let walk = additions.function(&[I32, I64], &[], &walker.walk());
    additions.function(&[I32], &[I32], &walker.resume(walk))
}

/// `read(pointer) -> the return address there`, or 0 if that is outside the guest's memory.
fn read_address() -> Function {
    let mut body = Function::new([]);
    let code = &mut body.instructions();
    code.local_get(0).i64_extend_i32_u().i64_const(7).i64_add().i64_const(16).i64_shr_u();
    code.memory_size(0).i64_extend_i32_u().i64_lt_u().if_(BlockType::Result(ValType::I64));
    code.local_get(0)
        .i64_load(MemArg { offset: 0, align: 0, memory_index: 0 })
        .i64_const(ADDRESS_MASK)
        .i64_and();
    code.else_().i64_const(0).end().end();
    body
}

struct Walker<'a> {
    records: Records,
    part: &'a Placed<GoStack>,
    /// The helper that continues a call path, if paths are counted.
    enter: Option<u32>,
    read: u32,
    size_of: u32,
    /// The helper that gives a function's index, less its slot.
    shift_of: u32,
}

impl Walker<'_> {
    /// `resume(path of the resumer) -> path of the caller`. After a return, the frame is the next
    /// of those that are known, so the stack is walked only after a switch of goroutines.
    fn resume(&self, walk: u32) -> Function {
        let [base, frame, address] = [0, 1, 2];
        let (records, mut body) =
            (self.records, Function::new([(1, ValType::I32), (1, ValType::I64)]));
        let (code, [next, _]) = (&mut body.instructions(), self.part.bounds());
        code.global_get(STACK_POINTER).i32_const(8).i32_sub().call(self.read).local_set(address);
        code.block(BlockType::Empty);
        self.if_any_is_left(code, frame);
        records
            .get(code, frame, PLACE)
            .i64_const(ADDRESS_MASK)
            .i64_and()
            .local_get(address)
            .i64_eq();
        records
            .get_low(code, frame, POINTERS)
            .global_get(STACK_POINTER)
            .i32_eq()
            .i32_and()
            .if_(BlockType::Empty);
        records.0.add(code, next, FRAME_BYTES.into());
        code.br(2).end().end();
        code.local_get(base).local_get(address).call(walk).end();

        self.if_any_is_left(code, frame);
        records.get_high(code, frame, POINTERS).return_().end();
        code.local_get(base).end();
        body
    }

    /// Opens an `if`, in which the local `frame` has the innermost caller.
    fn if_any_is_left(&self, code: &mut InstructionSink<'_>, frame: u32) {
        let (cells, [next, end]) = (self.records.0, self.part.bounds());
        cells.get(code, next);
        cells.get(code.i32_wrap_i64().local_tee(frame), end);
        code.i32_wrap_i64().i32_lt_u().if_(BlockType::Empty);
    }

    /// `walk(path of the resumer, address at which the goroutine goes on)`
    fn walk(&self) -> Function {
        let [path, address, pointer, size, slot, frame] = [0, 1, 2, 3, 4, 5];
        let (records, mut body) = (self.records, Function::new([(4, ValType::I32)]));
        let (code, [next, end]) = (&mut body.instructions(), self.part.bounds());
        let [first, limit] = [self.part.frames().start, self.part.frames().end]
            .map(|cell| cell.cast_signed() << CELL_SIZE_LOG2);
        let find_size = |code: &mut InstructionSink<'_>| {
            code.local_get(address)
                .i64_const(16)
                .i64_shr_u()
                .i32_wrap_i64()
                .local_tee(slot)
                .call(self.size_of)
                .local_tee(size);
        };
        // A sampler may look at any moment, and must not see half a stack.
        records.0.set(code, end, |code| _ = code.i64_const(0));
        records.0.set(code, next, |code| _ = code.i64_const(first.into()));
        code.i32_const(first).local_set(frame).global_get(STACK_POINTER).local_set(pointer);
        // A function that goes on from its start has no frame yet.
        find_size(code);
        code.i32_const(0).local_get(address).i32_wrap_i64().i32_const(0xffff).i32_and();
        code.local_get(size).i32_const(0).i32_lt_s().i32_or().select().local_set(size);

        code.block(BlockType::Empty).loop_(BlockType::Empty);
        code.local_get(size).i32_const(0).i32_lt_s().br_if(1);
        code.local_get(pointer)
            .local_get(size)
            .i32_add()
            .local_tee(pointer)
            .call(self.read)
            .local_set(address);
        code.local_get(pointer).i32_const(8).i32_add().local_set(pointer);
        find_size(code);
        code.i32_const(END).i32_eq().br_if(1);
        records.set(code, frame, PLACE, |code| {
            code.local_get(slot).local_get(slot).call(self.shift_of).i32_add().i64_extend_i32_u();
            code.i64_const(GoStack::ADDRESS_BITS.into()).i64_shl().local_get(address).i64_or();
        });
        records.link(code, frame, POINTERS, pointer);
        code.local_get(frame).i32_const(FRAME_BYTES).i32_add().local_tee(frame);
        code.i32_const(limit).i32_ne().br_if(0).end();
        records.0.add(code, self.part.too_deep(), 1);
        code.end();
        records.0.set(code, end, |code| _ = code.local_get(frame).i64_extend_i32_u());

        if let Some(enter) = self.enter {
            code.loop_(BlockType::Empty).local_get(frame).i32_const(first).i32_eq().br_if(1);
            code.local_get(frame).i32_const(FRAME_BYTES).i32_sub().local_set(frame).local_get(path);
            records
                .get(code, frame, PLACE)
                .i64_const(GoStack::ADDRESS_BITS.into())
                .i64_shr_u()
                .i32_wrap_i64();
            code.i32_const(0).call(enter).local_set(path);
            records.add(code, frame, POINTERS, |code| {
                _ = code.local_get(path).i64_extend_i32_u().i64_const(32).i64_shl()
            });
            code.br(0).end();
        }
        code.end();
        body
    }
}
