//! What is known about a module's tables before it runs.

use std::collections::BTreeMap;
use wasm_tally_module::CoreModule;
use wasm_tally_module::internal::lone_operator;
use wasmparser::{Element, ElementItems, ElementKind, ExternalKind, Operator, Result, TableInit};

/// Returns the table that `operator` changes.
pub(crate) fn written_table(operator: &Operator<'_>) -> Option<u32> {
    match *operator {
        Operator::TableSet { table }
        | Operator::TableGrow { table }
        | Operator::TableFill { table }
        | Operator::TableInit { table, .. }
        | Operator::TableCopy { dst_table: table, .. } => Some(table),
        _ => None,
    }
}

/// Tells whether a table is neither imported nor exported.
pub(crate) fn is_private(module: &CoreModule<'_>, table: u32) -> bool {
    let mut exports = module.exports.iter().filter(|export| export.kind == ExternalKind::Table);
    table >= module.imported_table_count() && exports.all(|export| export.index != table)
}

/// Returns the function that the module's segments put in each slot, if they are constant.
pub(crate) fn initial_slots(
    module: &CoreModule<'_>,
    table: u32,
) -> Result<Option<BTreeMap<u32, u32>>> {
    let defined = table.checked_sub(module.imported_table_count());
    let is_prefilled = defined.is_some_and(|position| {
        !matches!(module.tables[position as usize].init, TableInit::RefNull)
    });
    if is_prefilled || module.table_types[table as usize].table64 {
        return Ok(None);
    }
    let mut slots = BTreeMap::new();
    for element in &module.elements {
        let ElementKind::Active { table_index, offset_expr } = &element.kind else { continue };
        if table_index.unwrap_or(0) != table {
            continue;
        }
        let Some(Operator::I32Const { value }) = lone_operator(offset_expr) else {
            return Ok(None);
        };
        for (position, item) in (0..).zip(items(element)?) {
            let slot = value.cast_unsigned().wrapping_add(position);
            match item {
                Some(Operator::RefFunc { function_index }) => slots.insert(slot, function_index),
                Some(Operator::RefNull { .. }) => slots.remove(&slot),
                _ => return Ok(None),
            };
        }
    }
    Ok(Some(slots))
}

/// Returns the operator of each item of a segment, where it has only one.
fn items<'a>(element: &Element<'a>) -> Result<Vec<Option<Operator<'a>>>> {
    match element.items.clone() {
        ElementItems::Functions(functions) => functions
            .into_iter()
            .map(|function| Ok(Some(Operator::RefFunc { function_index: function? })))
            .collect(),
        ElementItems::Expressions(_, expressions) => {
            expressions.into_iter().map(|item| Ok(lone_operator(&item?))).collect()
        }
    }
}
