//! The functions that instrumenting adds, for work that is too long to do inline.

mod arrive;
mod globals;
mod record;

pub(super) use arrive::{Confirmation, Note, arrive};
pub(super) use globals::global_accessors;
pub(super) use record::record;

use super::additions::Additions;
use super::cells::Cells;
use wasm_encoder::Function;
use wasm_tally_profile::exports::HOT_HOOK;
use wasmparser::FuncType;
use wasmparser::ValType::{I32, I64};

/// Adds `announce(function, counter)`, which calls the host's hook and tells if there was one.
pub(super) fn announce(additions: &mut Additions<'_>, hooks: u32) -> u32 {
    let hook_type = additions.signature(&FuncType::new([I32, I32], []));
    let mut body = Function::new([]);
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

/// Adds the helper that [`Incrementer`](super::cells::Incrementer) calls.
pub(super) fn adder(additions: &mut Additions<'_>, cells: Cells) -> u32 {
    let mut body = Function::new([]);
    let code = &mut body.instructions();
    if let Cells::Globals { .. } = cells {
        code.local_get(0).local_get(1).i64_add().end();
        return additions.function(&[I64, I64], &[I64], &body);
    }
    cells.store(code, 0, 0, |code| {
        cells.load(code, 0, 0);
        code.local_get(1).i64_add();
    });
    code.end();
    additions.function(&[I32, I64], &[], &body)
}
