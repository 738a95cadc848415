//! Turns one function's raw counters into its profile. Each kind has a file here.

mod backedges;
mod bytes;
mod edges;
mod entries;
mod flow;
mod function;
pub(crate) mod paths;
mod resumptions;
mod sums;
mod values;

pub(crate) use sums::{ADD, ModuleSums, SUBTRACT, Stop};

use crate::model::MethodCounts;
use crate::{Error, FunctionIndex, Kind, Kinds, MethodProfile};
use function::Function;
use wasm_tally_plan::ModulePlan;

/// Returns the profile of the `position`-th defined function, and whether its counts agree.
pub(crate) fn method(
    module: &ModulePlan,
    sums: &ModuleSums,
    position: usize,
) -> Result<(MethodProfile, bool), Error> {
    let (plan, index) =
        (&module.functions[position], FunctionIndex((module.imports.len() + position) as u32));
    let (mut counts, mut is_balanced) = (None, true);
    if let Some(mut function) = Function::if_it_ran(module, sums, position, index)? {
        counts = Some(Box::new(MethodCounts {
            entries: function.solve(Kind::Entry, entries::solve)?,
            loops: function.solve(Kind::Backedge, backedges::solve)?,
            sites: function.solve(Kind::Value, values::solve)?,
            bytes: function.solve(Kind::Bytes, bytes::solve)?,
            resumptions: resumptions::solve(&mut function),
            // Last, because it takes the graph.
            flow: function.solve(Kind::Edge, edges::solve)?,
        }));
        is_balanced = function.is_balanced;
    }
    let method = MethodProfile {
        module: module.position.0,
        index,
        kinds: if plan.left_alone.is_some() { Kinds::NONE } else { module.kinds },
        name: plan.name.clone(),
        body: plan.body,
        checksum: plan.checksum,
        left_alone: plan.left_alone.clone(),
        counts,
    };
    Ok((method, is_balanced))
}
