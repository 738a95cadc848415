//! The exports through which a host reaches the counters. See `docs/instrumented-modules.md`.

use crate::Exports;
use crate::emit::{Additions, Cells};
use wasm_encoder::{ConstExpr, ExportKind, Function, InstructionSink};
use wasm_tally_module::CoreModule;
use wasm_tally_plan::exports;
use wasmparser::ValType::{self, I32, I64};

pub(super) fn append(
    additions: &mut Additions<'_>,
    module: &CoreModule<'_>,
    style: Exports,
    cells: Cells,
    (id, length): (u64, u32),
) {
    let (id, length) = (id.cast_signed(), length.cast_signed());
    if let Cells::Globals { read, .. } = cells {
        additions.export(exports::READ, ExportKind::Func, read);
    }
    match style {
        Exports::Objects => export_objects(additions, cells, id, length),
        Exports::Functions => export_functions(additions, cells, id, length),
    }
    if let Some(start) = module.start {
        additions.export(exports::START, ExportKind::Func, start.0);
    }
}

fn export_objects(additions: &mut Additions<'_>, cells: Cells, id: i64, length: i32) {
    if let Cells::Memory { memory } = cells {
        additions.export(exports::MEMORY, ExportKind::Memory, memory);
    }
    if let Some(hooks) = additions.hooks() {
        additions.export(exports::HOOKS, ExportKind::Table, hooks);
    }
    if let Some(links) = additions.links {
        additions.export(exports::LINKS, ExportKind::Table, links);
    }
    if let Some(clock) = additions.clock {
        additions.export(exports::CLOCK, ExportKind::Table, clock);
    }
    if let Some(pending) = additions.pending {
        additions.export(exports::PENDING, ExportKind::Global, pending);
    }
    if let Some(tree) = additions.path_tree {
        additions.export(exports::PATH, ExportKind::Global, tree.current);
    }
    if let Some(span) = additions.span {
        additions.export(exports::SPAN, ExportKind::Global, span);
    }
    let id = additions.global(wasm_encoder::ValType::I64, false, &ConstExpr::i64_const(id));
    additions.export(exports::ID, ExportKind::Global, id);
    let length = additions.global(wasm_encoder::ValType::I32, false, &ConstExpr::i32_const(length));
    additions.export(exports::CELLS, ExportKind::Global, length);
}

fn export_functions(additions: &mut Additions<'_>, cells: Cells, id: i64, length: i32) {
    let tables = [
        (exports::SET_HOOK, additions.hooks()),
        (exports::SET_LINK, additions.links),
        (exports::SET_CLOCK, additions.clock),
    ];
    let (pending, path) = (additions.pending, additions.path_tree.map(|tree| tree.current));
    let span = additions.span;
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
    if let Cells::Memory { .. } = cells {
        export(exports::READ, &[I32], &[I64], &|code| cells.load(code, 0, 0));
    }
    for (name, table) in tables {
        let Some(hooks) = table else { continue };
        export(name, &[I32, ValType::FUNCREF], &[], &|code| {
            code.local_get(0).local_get(1).table_set(hooks);
        });
    }
    if let Some(pending) = pending {
        export(exports::CLEAR_PENDING, &[], &[], &|code| {
            code.i64_const(0).global_set(pending);
        });
    }
    if let Some(path) = path {
        export(exports::SWAP_PATH, &[I32], &[I32], &|code| {
            code.global_get(path).local_get(0).global_set(path);
        });
    }
    if let Some(span) = span {
        export(exports::SET_SPAN, &[I32], &[], &|code| _ = code.local_get(0).global_set(span));
    }
    export(exports::IDENTIFY, &[], &[I64], &|code| _ = code.i64_const(id));
    export(exports::LENGTH, &[], &[I32], &|code| _ = code.i32_const(length));
}
