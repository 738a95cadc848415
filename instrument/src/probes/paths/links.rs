//! The helpers by which a call path goes on from another instance. See `docs/design.md`.
//!
//! A *link* is an `i64`: the number of the calling instance in the high half, and its path in the low.

use super::tree::Makers;
use crate::emit::{Additions, Records};
use wasm_encoder::{BlockType::Empty, Function, InstructionSink, ValType};
use wasm_tally_plan::Placed;
use wasm_tally_plan::exports::{JOIN_LINK, LEAVE_LINK};
use wasm_tally_plan::parts::paths::{Header, INVITED, Paths, Step};
use wasmparser::FuncType;
use wasmparser::ValType::{F64, I32, I64};

#[derive(Clone, Copy)]
pub(super) struct LinkHelpers {
    /// `() -> link`. Unless that is zero, the path global now invites to a record that stands for the caller.
    pub join: u32,
    /// `(link)` gives the caller its path back.
    pub leave: u32,
    /// `()` tells the host that this instance runs again, after others were unwound.
    pub reclaim: u32,
}

/// What the helpers are made from.
pub(super) struct Linker<'a> {
    pub table: u32,
    /// The global that holds the running path.
    pub path: u32,
    pub records: Records,
    pub part: &'a Placed<Paths>,
    pub makers: Makers,
}

impl Linker<'_> {
    pub fn append(&self, additions: &mut Additions<'_>) -> LinkHelpers {
        let join_type = additions.signature(&FuncType::new([], [F64]));
        let leave_type = additions.signature(&FuncType::new([I32, I32], []));
        LinkHelpers {
            join: additions.function(&[], &[I64], &self.join(join_type)),
            leave: additions.function(&[I64], &[], &self.leave(leave_type)),
            reclaim: additions.function(&[], &[], &self.reclaim(join_type)),
        }
    }

    fn join(&self, hook_type: u32) -> Function {
        let [link, caller, step, record] = [0, 1, 2, 3];
        let (Makers { find, make, cut }, paths) = (self.makers, self.part.header(Header::Paths));
        let mut body = Function::new([(1, ValType::I64), (3, ValType::I32)]);
        let code = &mut body.instructions();
        self.push_is_alone(code.i64_const(0)).br_if(0);
        code.i32_const(JOIN_LINK.cast_signed()).call_indirect(self.table, hook_type);
        code.i64_trunc_f64_u()
            .local_tee(link)
            .i32_wrap_i64()
            .local_tee(caller)
            .i32_eqz()
            .br_if(0)
            .drop();
        push_instance(code, link)
            .i32_const(Step::Foreign(0).code().cast_signed())
            .i32_add()
            .local_set(step);

        code.local_get(caller).local_get(step).call(find).local_tee(record).i32_eqz().if_(Empty);
        self.records.0.get(code, paths);
        code.i64_const(self.part.limit.into()).i64_lt_u().if_(Empty);
        self.records.0.add(code, paths, 1);
        code.local_get(caller).local_get(step).i32_const(0).call(make).local_set(record).else_();
        code.i32_const(0).i32_const(0).call(cut).local_set(record).end().end();
        code.local_get(record).i32_const(INVITED.cast_signed()).i32_or().global_set(self.path);
        code.local_get(link).end();
        body
    }

    fn leave(&self, hook_type: u32) -> Function {
        let mut body = Function::new([]);
        let code = &mut body.instructions();
        code.i32_const(0).global_set(self.path);
        push_instance(code, 0).local_get(0).i32_wrap_i64();
        code.i32_const(LEAVE_LINK.cast_signed()).call_indirect(self.table, hook_type).end();
        body
    }

    fn reclaim(&self, hook_type: u32) -> Function {
        let mut body = Function::new([]);
        let code = &mut body.instructions();
        self.push_is_alone(code).br_if(0);
        code.i32_const(JOIN_LINK.cast_signed()).call_indirect(self.table, hook_type).drop().end();
        body
    }

    /// Pushes whether the host has installed no hooks.
    fn push_is_alone<'c, 's>(
        &self,
        code: &'c mut InstructionSink<'s>,
    ) -> &'c mut InstructionSink<'s> {
        code.i32_const(JOIN_LINK.cast_signed()).table_get(self.table).ref_is_null()
    }
}

fn push_instance<'c, 's>(
    code: &'c mut InstructionSink<'s>,
    link: u32,
) -> &'c mut InstructionSink<'s> {
    code.local_get(link).i64_const(32).i64_shr_u().i32_wrap_i64()
}
