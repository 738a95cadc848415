//! Recognises the work of Binaryen's Asyncify pass by its shape, since its names may be minified.

use wasm_tally_module::CoreModule;
use wasmparser::{ExternalKind, Operator, TypeRef};

pub(super) const UNWINDING: i32 = 1;
/// The state while a stack is being entered again.
pub(super) const REWINDING: i32 = 2;

/// Returns the global that holds Asyncify's state, if the module has been through that pass.
pub(super) fn find_state(module: &CoreModule<'_>) -> Option<u32> {
    // A side module shares the state of the main one.
    let imported = module.imports.iter().filter_map(|import| match import.ty {
        TypeRef::Global(global) => Some((import.name, global.content_type)),
        _ => None,
    });
    if let Some(global) =
        { imported }.position(|global| global == ("__asyncify_state", wasmparser::ValType::I32))
    {
        return Some(global as u32);
    }
    let exported = module.exports.iter().filter(|export| export.kind == ExternalKind::Func);
    let starts: Vec<_> = exported.filter_map(|export| read_start(module, export.index)).collect();
    let unwinding = starts.iter().filter(|(state, _)| *state == UNWINDING);
    { unwinding }
        .find(|(_, globals)| starts.contains(&(REWINDING, *globals)))
        .map(|(_, [state, _])| *state)
}

/// Reads `asyncify_start_unwind` or `asyncify_start_rewind`: the state that it sets, and the globals
/// for that and for its argument. It goes on to check the buffer that the argument points to.
fn read_start(module: &CoreModule<'_>, function: u32) -> Option<(i32, [u32; 2])> {
    let body = module.body(function.checked_sub(module.imported_function_count())? as usize);
    let operators: Vec<_> =
        body.get_operators_reader().ok()?.into_iter().map_while(Result::ok).take(6).collect();
    match operators[..] {
        [
            Operator::I32Const { value },
            Operator::GlobalSet { global_index: state },
            Operator::LocalGet { local_index: 0 },
            Operator::GlobalSet { global_index: data },
            _,
            Operator::I32Load { .. } | Operator::I64Load { .. },
        ] => Some((value, [state, data])),
        _ => None,
    }
}

/// Tells whether the `position`-th defined function looks at the state.
pub(super) fn reads(module: &CoreModule<'_>, position: usize, state: u32) -> bool {
    let mut operators =
        module.body(position).get_operators_reader().into_iter().flatten().map_while(Result::ok);
    operators.any(|operator| operator == Operator::GlobalGet { global_index: state })
}
