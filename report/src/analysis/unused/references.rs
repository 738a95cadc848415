//! Where a module names its functions.

use wasm_tally_module::{CoreModule, FunctionIndex, Offset};
use wasm_tally_profile::ModuleIndex;
use wasmparser::{ElementItems, ExternalKind, Operator, OperatorsReader, TableInit};

/// What names a function.
#[derive(Clone, Copy)]
pub(crate) enum Referrer {
    /// A call or a `ref.func`, in this function.
    Code(FunctionIndex, Offset),
    Export,
    /// A table or a global, through which any indirect call may reach it.
    Table,
}

/// Every reference in a core module, with the function that it names.
pub(crate) type References = Vec<(Referrer, u32)>;

pub(crate) fn references(
    modules: &[(ModuleIndex, &CoreModule<'_>)],
) -> Vec<(ModuleIndex, References)> {
    modules.iter().map(|&(index, module)| (index, references_in(module))).collect()
}

fn references_in(module: &CoreModule<'_>) -> References {
    let mut found = Vec::new();
    for position in 0..module.bodies.len() {
        let function = FunctionIndex(module.imported_function_count() + position as u32);
        let named = module.body(position).get_operators_reader().into_iter().flat_map(named_in);
        found.extend(named.map(|(offset, target)| (Referrer::Code(function, offset), target)));
    }
    let exports = module.exports.iter().filter(|export| export.kind == ExternalKind::Func);
    let entries = exports.map(|export| export.index).chain(module.start.map(|start| start.0));
    found.extend(entries.map(|function| (Referrer::Export, function)));

    let mut constants: Vec<_> = module.globals.iter().map(|each| each.init_expr.clone()).collect();
    constants.extend(module.tables.iter().filter_map(|table| match &table.init {
        TableInit::Expr(constant) => Some(constant.clone()),
        TableInit::RefNull => None,
    }));
    // A declaration only allows a `ref.func`, which is found in the code.
    let segments = module
        .elements
        .iter()
        .filter(|each| !matches!(each.kind, wasmparser::ElementKind::Declared));
    for segment in segments {
        match segment.items.clone() {
            ElementItems::Functions(functions) => found.extend(
                functions.into_iter().map_while(Result::ok).map(|each| (Referrer::Table, each)),
            ),
            ElementItems::Expressions(_, items) => {
                constants.extend(items.into_iter().map_while(Result::ok))
            }
        }
    }
    let named = constants.iter().flat_map(|constant| named_in(constant.get_operators_reader()));
    found.extend(named.map(|(_, function)| (Referrer::Table, function)));
    found
}

fn named_in(operators: OperatorsReader<'_>) -> impl Iterator<Item = (Offset, u32)> {
    let operators = operators.into_iter_with_offsets().map_while(Result::ok);
    operators.filter_map(|(operator, offset)| match operator {
        Operator::Call { function_index }
        | Operator::ReturnCall { function_index }
        | Operator::RefFunc { function_index } => Some((Offset::at(offset), function_index)),
        _ => None,
    })
}
