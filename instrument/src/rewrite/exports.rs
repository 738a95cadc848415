//! The exports through which a host reaches the counters. See `docs/instrumented-modules.md`.

use super::additions::{Additions, Support};
use super::cells::Cells;
use crate::Exports;
use wasm_encoder::{ConstExpr, ExportKind, Function, InstructionSink};
use wasm_tally_module::CoreModule;
use wasm_tally_profile::exports;
use wasm_tally_profile::internal::Layout;
use wasmparser::ValType::{self, I32, I64};

pub(super) fn export(
    additions: &mut Additions<'_>,
    module: &CoreModule<'_>,
    style: Exports,
    support: &Support,
    (id, layout): (u64, &Layout),
) {
    let (id, length) = (id.cast_signed(), layout.cells().cast_signed());
    if let Cells::Globals { read, .. } = support.cells {
        additions.export(exports::READ, ExportKind::Func, read);
    }
    match style {
        Exports::Objects => export_objects(additions, support, id, length),
        Exports::Functions => export_functions(additions, support, id, length),
    }
    if let Some(start) = module.start {
        additions.export(exports::START, ExportKind::Func, start.0);
    }
}

fn export_objects(additions: &mut Additions<'_>, support: &Support, id: i64, length: i32) {
    if let Cells::Memory { memory } = support.cells {
        additions.export(exports::MEMORY, ExportKind::Memory, memory);
    }
    if let Some(hooks) = support.hooks {
        additions.export(exports::HOOKS, ExportKind::Table, hooks);
    }
    if let Some(arrival) = support.arrival {
        additions.export(exports::PENDING, ExportKind::Global, arrival.pending);
    }
    let id = additions.global(wasm_encoder::ValType::I64, false, &ConstExpr::i64_const(id));
    additions.export(exports::ID, ExportKind::Global, id);
    let length = additions.global(wasm_encoder::ValType::I32, false, &ConstExpr::i32_const(length));
    additions.export(exports::CELLS, ExportKind::Global, length);
}

fn export_functions(additions: &mut Additions<'_>, support: &Support, id: i64, length: i32) {
    let mut export = |name,
                      params: &[ValType],
                      results: &[ValType],
                      write: &dyn Fn(&mut InstructionSink<'_>)| {
        let mut body = Function::new([]);
        write(&mut body.instructions());
        body.instructions().end();
        let function = additions.function(params, results, &body);
        additions.export(name, ExportKind::Func, function);
    };
    if let Cells::Memory { .. } = support.cells {
        export(exports::READ, &[I32], &[I64], &|code| support.cells.load(code, 0, 0));
    }
    if let Some(hooks) = support.hooks {
        export(exports::SET_HOOK, &[I32, ValType::FUNCREF], &[], &|code| {
            code.local_get(0).local_get(1).table_set(hooks);
        });
    }
    if let Some(arrival) = support.arrival {
        export(exports::CLEAR_PENDING, &[], &[], &|code| {
            code.i64_const(0).global_set(arrival.pending);
        });
    }
    export(exports::IDENTIFY, &[], &[I64], &|code| _ = code.i64_const(id));
    export(exports::LENGTH, &[], &[I32], &|code| _ = code.i32_const(length));
}
