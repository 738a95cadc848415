//! Turns one function's raw counters into its profile. Each kind has a file here.

mod backedges;
mod bytes;
mod edges;
mod entries;
mod flow;
mod function;
mod meter;
pub(crate) mod paths;
mod reading;
mod resumptions;
mod stack;
mod sums;
mod values;

pub use meter::Meter;
pub use reading::Reading;
pub(crate) use sums::{ADD, ModuleSums, Order, SUBTRACT, Stop};

use crate::model::MethodCounts;
use crate::{Counts, EdgeProfile, Error, FunctionIndex, Kind, Kinds, MethodProfile};
use function::Function;
use rayon::prelude::*;
use sums::Spread;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::shortcuts::Shortcuts;

/// Returns the profile of each defined function, and whether its counts agree.
pub(crate) fn methods(
    module: &ModulePlan,
    sums: &ModuleSums,
) -> Result<Vec<(MethodProfile, bool)>, Error> {
    let (count, none) = (module.functions.len(), Shortcuts::default());
    let sums = &sums.spread(module);
    let shortcuts = module.parts.get::<Shortcuts>().map_or(&none, |part| part);
    let are_derived = shortcuts.are_derived(count).into_par_iter().enumerate();
    let counted = are_derived.map(|(position, is_derived)| {
        (!is_derived).then(|| method(module, sums, position, 0)).transpose()
    });
    let mut solved: Vec<_> = counted.collect::<Result<_, _>>()?;

    let mut calls = vec![0_u64; count];
    let add_calls = |calls: &mut [u64], caller: &MethodProfile| {
        for call in caller.edges().into_iter().flat_map(EdgeProfile::calls) {
            if let Some(position) = call.callee.and_then(|callee| module.position_of(callee)) {
                calls[position].accumulate(&call.count);
            }
        }
    };
    solved.iter().flatten().for_each(|(caller, _)| add_calls(&mut calls, caller));
    for position in shortcuts.derived.iter().map(|&position| position as usize) {
        let unentered =
            sums.rest.unentered.get(&FunctionIndex((module.imports.len() + position) as u32));
        let entries = calls[position].saturating_sub(unentered.copied().unwrap_or(0));
        add_calls(&mut calls, &solved[position].insert(method(module, sums, position, entries)?).0);
    }
    Ok(solved.into_iter().flatten().collect())
}

fn method(
    module: &ModulePlan,
    sums: &Spread<'_>,
    position: usize,
    derived_entries: u64,
) -> Result<(MethodProfile, bool), Error> {
    let (plan, index) =
        (&module.functions[position], FunctionIndex((module.imports.len() + position) as u32));
    let (mut counts, mut is_balanced) = (None, true);
    if let Some(mut function) = Function::if_it_ran(module, sums, position, index, derived_entries)?
    {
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
