//! Whether an indirect call's target, once confirmed, may be remembered for its slot.

use crate::Profiler;
use std::sync::atomic::Ordering::Relaxed;
use wasm_tally_module::{Binary, CoreModule};
use wasm_tally_profile::Plan;
use wasmparser::Operator;

impl Profiler {
    /// Promises that neither the host nor another instance replaces a function of this module in a
    /// table, or puts one of its own into this module's objects.
    ///
    /// Calls through an imported or exported table then cost far less in the instances that are made
    /// afterwards, since the host confirms each target only once. If the promise is broken, a call that
    /// reached foreign code may be recorded as having reached the function that this called back.
    pub fn assume_fixed_tables(&self) {
        self.0.has_fixed_tables.store(true, Relaxed);
    }
}

/// No host can reach the tables of a component, so only its own modules could change them.
pub(crate) fn are_certain(plan: &Plan) -> bool {
    let component =
        wasmparser::Parser::is_component(plan.wasm()).then(|| Binary::parse(plan.wasm()));
    matches!(component, Some(Ok(binary)) if !binary.modules.iter().any(may_replace_targets))
}

fn may_replace_targets(module: &CoreModule<'_>) -> bool {
    let replaces = |operator| {
        use Operator::{CallRef, ReturnCallRef, TableCopy, TableFill, TableInit, TableSet};
        match operator {
            TableSet { table }
            | TableFill { table }
            | TableInit { table, .. }
            | TableCopy { dst_table: table, .. } => {
                !module.table_types[table as usize].element_type.is_extern_ref()
            }
            CallRef { .. } | ReturnCallRef { .. } => true,
            _ => false,
        }
    };
    (0..module.bodies.len()).flat_map(|position| module.operators(position)).any(replaces)
}
