//! Writes the longer helpers, whose logic would be lost among the instructions for each storage.

use super::cells::CELL_SIZE_LOG2;
use super::records::Records;
use wasm_encoder::{BlockType::Empty, Function, InstructionSink, ValType};

/// An `i64` that a helper can read.
#[derive(Clone, Copy)]
pub(crate) enum Term {
    Constant(i64),
    /// An `i64` local.
    Local(u32),
    /// An `i32` local that holds the address of some cells.
    Address(u32),
    /// An `i64` global.
    Global(u32),
    Cell(u32),
    /// The cell so many after the address in an `i32` local.
    Field(u32, u32),
}

/// The code of a helper. Its methods take their operands as terms, and leave the stack as it was unless they say otherwise.
pub(crate) struct Helper<'a> {
    pub code: InstructionSink<'a>,
    records: Records,
}

impl<'a> Helper<'a> {
    /// Returns a body with so many further `i32` locals, and after them so many `i64` ones.
    pub fn body(
        records: Records,
        [narrow, wide]: [u32; 2],
        write: impl FnOnce(&mut Helper<'_>),
    ) -> Function {
        let mut body = Function::new([(narrow, ValType::I32), (wide, ValType::I64)]);
        let mut helper = Helper { code: body.instructions(), records };
        write(&mut helper);
        helper.code.end();
        body
    }

    /// Pushes `terms`.
    pub fn push<const N: usize>(&mut self, terms: [Term; N]) -> &mut InstructionSink<'a> {
        terms.into_iter().for_each(|term| push(self.records, &mut self.code, term));
        &mut self.code
    }

    pub fn set(&mut self, place: Term, value: Term) {
        self.compute(place, [value], |_| {});
    }

    pub fn add(&mut self, place: Term, amount: Term) {
        self.compute(place, [place, amount], |code| _ = code.i64_add());
    }

    pub fn subtract(&mut self, place: Term, amount: Term) {
        self.compute(place, [place, amount], |code| _ = code.i64_sub());
    }

    /// Sets `place` to the greater of itself and `value`.
    pub fn raise(&mut self, place: Term, value: Term) {
        self.compute(place, [place, value, place, value], |code| _ = code.i64_gt_u().select());
    }

    /// Sets `place` to what `operate` makes of the `operands`.
    pub fn compute<const N: usize>(
        &mut self,
        place: Term,
        operands: [Term; N],
        operate: impl FnOnce(&mut InstructionSink<'_>),
    ) {
        let (records, code) = (self.records, &mut self.code);
        let value = |code: &mut InstructionSink<'_>| {
            operands.into_iter().for_each(|term| push(records, code, term));
            operate(code);
        };
        match place {
            Term::Cell(cell) => records.0.set(code, cell, value),
            Term::Field(record, field) => records.set(code, record, field, value),
            Term::Local(local) => {
                value(code);
                code.local_set(local);
            }
            Term::Address(local) => {
                value(code);
                code.i32_wrap_i64().local_set(local);
            }
            Term::Global(global) => {
                value(code);
                code.global_set(global);
            }
            Term::Constant(_) => unreachable!("a constant is no place"),
        }
    }

    /// Puts into the `local` the offset of item `number` among some of `size` cells each.
    pub fn locate(&mut self, local: u32, number: Term, size: u32) {
        let bytes = Term::Constant(i64::from(size) << CELL_SIZE_LOG2);
        self.compute(Term::Address(local), [number, bytes], |code| _ = code.i64_mul());
    }

    /// Takes a condition from the stack, and does `then` if it holds.
    pub fn then(&mut self, then: impl FnOnce(&mut Self)) {
        self.code.if_(Empty);
        then(self);
        self.code.end();
    }

    /// The same, with what to do otherwise.
    pub fn then_else(&mut self, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        self.then(|helper| {
            then(helper);
            helper.code.else_();
            otherwise(helper);
        });
    }

    /// Repeats `body` until that leaves by a branch to label 1.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        self.code.block(Empty).loop_(Empty);
        body(self);
        self.code.br(0).end().end();
    }
}

fn push(records: Records, code: &mut InstructionSink<'_>, term: Term) {
    match term {
        Term::Constant(value) => _ = code.i64_const(value),
        Term::Local(local) => _ = code.local_get(local),
        Term::Address(local) => _ = code.local_get(local).i64_extend_i32_u(),
        Term::Global(global) => _ = code.global_get(global),
        Term::Cell(cell) => records.0.get(code, cell),
        Term::Field(record, field) => _ = records.get(code, record, field),
    }
}
