//! What the helpers for scripts are written with: the values of a layout, and the words of the region.

use crate::emit::CELL_SIZE_LOG2;
use std::ops::{Deref, DerefMut};
use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, ValType};
use wasm_tally_module::scripts::{Layout, Operation, Value};
use wasm_tally_plan::Placed;
use wasm_tally_plan::parts::scripts::{Entry, Header, Scripts};

const GUEST: MemArg = MemArg { offset: 0, align: 0, memory_index: 0 };

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub layout: &'a Layout,
    pub part: &'a Placed<Scripts>,
    /// That of the cells.
    pub memory: u32,
}

/// Returns the address of a cell.
pub(super) fn address_of(cell: u32) -> u32 {
    cell << CELL_SIZE_LOG2
}

impl Context<'_> {
    /// Addresses the word `offset` bytes after the address on the stack.
    pub fn word(self, offset: u32) -> MemArg {
        MemArg { offset: offset.into(), align: 2, memory_index: self.memory }
    }

    pub fn entry(self, word: Entry) -> MemArg {
        self.word(word as u32)
    }

    /// Addresses the low half of a cell of the header, from 0.
    pub fn header(self, cell: Header) -> MemArg {
        self.word(address_of(self.part.header(cell)))
    }

    /// Returns a helper whose own parameters and locals are so many `i32`s, with an `i64` after them.
    pub fn helper(
        self,
        [parameters, locals]: [u32; 2],
        write: impl FnOnce(&mut Code<'_>),
    ) -> Function {
        let mut body =
            Function::new([(locals, ValType::I32), (1, ValType::I64), (4, ValType::I32)]);
        let [frame, object, limit, scratch] = [1, 2, 3, 4].map(|next| parameters + locals + next);
        let mut code =
            Code { sink: body.instructions(), context: self, frame, object, limit, scratch };
        write(&mut code);
        code.end();
        body
    }
}

/// The code of a helper.
pub(super) struct Code<'a> {
    sink: InstructionSink<'a>,
    context: Context<'a>,
    /// The locals of [`Value::Frame`] and [`Value::Code`]. [`Value::Argument`] is the first parameter.
    pub frame: u32,
    pub object: u32,
    /// The local with the last address at which the guest has a word.
    pub limit: u32,
    scratch: u32,
}

impl<'a> Deref for Code<'a> {
    type Target = InstructionSink<'a>;

    fn deref(&self) -> &Self::Target {
        &self.sink
    }
}

impl DerefMut for Code<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.sink
    }
}

impl Code<'_> {
    /// It comes before any value. The interpreter has used its memory by then, so that has a page.
    pub fn find_limit(&mut self) {
        self.sink
            .memory_size(0)
            .i32_const(16)
            .i32_shl()
            .i32_const(4)
            .i32_sub()
            .local_set(self.limit);
    }

    /// Sets the local `object` to the code of the `frame`.
    pub fn find_object(&mut self) {
        let (layout, object) = (self.context.layout, self.object);
        self.push(&layout.code).local_set(object);
    }

    pub fn push(&mut self, value: &Value) -> &mut Self {
        match value {
            &Value::Constant(number) => self.sink.i32_const(number),
            Value::Argument => self.sink.local_get(0),
            Value::Frame => self.sink.local_get(self.frame),
            Value::Code => self.sink.local_get(self.object),
            &Value::Found(search) => {
                let found = self.found(search);
                self.sink.i32_const(0).i32_load(found)
            }
            Value::Byte(address) => self.push_in_bounds(address).i32_load8_u(GUEST),
            Value::Word(address) => self.push_in_bounds(address).i32_load(GUEST),
            Value::Of(operation, operands) => {
                let code = &mut self.push(&operands[0]).push(&operands[1]).sink;
                match operation {
                    Operation::Add => code.i32_add(),
                    Operation::Multiply => code.i32_mul(),
                    Operation::And => code.i32_and(),
                    Operation::Or => code.i32_or(),
                    Operation::ShiftRight => code.i32_shr_u(),
                    Operation::Equal => code.i32_eq(),
                    Operation::Below => code.i32_lt_u(),
                }
            }
            Value::Choice(values) => {
                self.push(&values[0]).if_(BlockType::Result(ValType::I32));
                self.push(&values[1]).else_();
                self.push(&values[2]).end()
            }
        };
        self
    }

    /// Addresses the result of a search, from 0.
    pub fn found(&self, search: u32) -> MemArg {
        self.context.word(address_of(self.context.part.header(Header::Found) + search))
    }

    /// Replaces the number on the stack by the lesser of it and what `bound` pushes.
    pub fn at_most(&mut self, bound: impl Fn(&mut InstructionSink<'_>)) -> &mut Self {
        bound(self.sink.local_tee(self.scratch));
        bound(self.sink.local_get(self.scratch));
        self.sink.i32_lt_u().select();
        self
    }

    /// Adds one to a cell of the header.
    pub fn count(&mut self, cell: Header) -> &mut Self {
        let cell = self.context.header(cell);
        self.sink.i32_const(0).i32_const(0).i64_load(cell).i64_const(1).i64_add().i64_store(cell);
        self
    }

    fn push_in_bounds(&mut self, address: &Value) -> &mut Self {
        let limit = self.limit;
        self.push(address).at_most(|code| _ = code.local_get(limit))
    }
}
