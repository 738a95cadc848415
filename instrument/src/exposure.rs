//! Which functions can be reached by reference, and whether references can cross the module's boundary.

use std::collections::BTreeSet;
use wasm_tally_module::CoreModule;
use wasmparser::types::{EntityType, Types};
use wasmparser::{
    AbstractHeapType, CompositeInnerType, ConstExpr, ElementItems, HeapType, Operator, Result,
    TableInit, ValType,
};

/// How readily a reference to a foreign function can reach a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exposure {
    /// It cannot.
    #[default]
    Closed,
    /// Only inside an object that another instance made.
    ThroughObjects,
    /// Through an import, an export or a shared table.
    Open,
}

/// Returns the functions that segments and initialisers mention. Code may only take a reference
/// to one of these, or to an export.
pub(crate) fn referenced_functions(module: &CoreModule<'_>) -> Result<BTreeSet<u32>> {
    let mut functions = BTreeSet::new();
    let mut expressions: Vec<_> =
        module.globals.iter().map(|global| global.init_expr.clone()).collect();
    for table in &module.tables {
        if let TableInit::Expr(expression) = &table.init {
            expressions.push(expression.clone());
        }
    }
    for element in &module.elements {
        match element.items.clone() {
            ElementItems::Functions(items) => {
                functions.extend(items.into_iter().collect::<Result<Vec<_>>>()?)
            }
            ElementItems::Expressions(_, items) => {
                expressions.extend(items.into_iter().collect::<Result<Vec<_>>>()?)
            }
        }
    }
    for operator in expressions.iter().flat_map(ConstExpr::get_operators_reader) {
        if let Operator::RefFunc { function_index } = operator? {
            functions.insert(function_index);
        }
    }
    Ok(functions)
}

/// Judges the exposure by the types of the imports and exports.
pub(crate) fn boundary_exposure(module: &CoreModule<'_>, types: &Types) -> Exposure {
    let has_objects = module
        .types
        .iter()
        .any(|ty| !matches!(ty.composite_type.inner, CompositeInnerType::Func(_)));
    let of_value =
        |ty: &ValType| match ty.as_reference_type().map(|reference| reference.heap_type()) {
            None => Exposure::Closed,
            // An exception can carry a function, but only by a tag that is itself on the boundary.
            Some(HeapType::Abstract { ty: AbstractHeapType::Func, .. }) => Exposure::Open,
            Some(HeapType::Concrete(index) | HeapType::Exact(index))
                if index.as_core_type_id().is_none_or(|id| {
                    matches!(types[id].composite_type.inner, CompositeInnerType::Func(_))
                }) =>
            {
                Exposure::Open
            }
            Some(_) if has_objects => Exposure::ThroughObjects,
            Some(_) => Exposure::Closed,
        };
    let of_entity = |entity| match entity {
        EntityType::Func(id) | EntityType::FuncExact(id) | EntityType::Tag(id) => {
            let signature = types[id].unwrap_func();
            signature
                .params()
                .iter()
                .chain(signature.results())
                .map(of_value)
                .max()
                .unwrap_or_default()
        }
        EntityType::Table(table) => of_value(&table.element_type.into()),
        EntityType::Global(global) => of_value(&global.content_type),
        EntityType::Memory(_) => Exposure::Closed,
    };
    let types = types.as_ref();
    let imports = module.imports.iter().filter_map(|import| types.entity_type_from_import(import));
    let exports = module.exports.iter().filter_map(|export| types.entity_type_from_export(export));
    imports.chain(exports).map(of_entity).max().unwrap_or_default()
}
