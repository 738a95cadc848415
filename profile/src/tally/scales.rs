//! Gives the instructions of one instance without solving its flow graphs.

use super::stops::{self, Found};
use super::{Reading, Trap};
use crate::solve::Stop;
use crate::{Error, Kind, Plan};
use rayon::prelude::*;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::paths::Weights;

/// How many instructions a count of each counter stands for. A weight may be negative.
#[derive(Debug)]
pub struct Scales {
    plan: Plan,
    /// For each module, the first cell of its edge counters, and their weights.
    modules: Vec<(u32, Vec<i64>)>,
}

impl Scales {
    /// Weighs every counter of `plan`, unless that does not count edges.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn new(plan: &Plan) -> Result<Option<Self>, Error> {
        if !plan.kinds().contains(Kind::Edge) {
            return Ok(None);
        }
        let modules = plan.modules().map(weigh_module).collect::<Result<_, _>>()?;
        Ok(Some(Self { plan: plan.clone(), modules }))
    }

    /// Returns the instructions of an instance, but for what [`Self::of_trap`] adds. The sum wraps.
    pub fn of_reading(&self, reading: &Reading) -> u64 {
        let (first, weights) = &self.modules[reading.module.as_usize()];
        let counts = reading.within(*first..first + weights.len() as u32);
        counts.iter().fold(0, |sum, &(cell, count)| {
            sum.wrapping_add(count.wrapping_mul(weights[(cell - first) as usize].cast_unsigned()))
        })
    }

    /// Returns the instructions that the frame which trapped had run, less those that it had counted.
    pub fn of_trap(&self, trap: &Trap) -> u64 {
        let found = stops::find(&self.plan, trap).ok().flatten();
        found.and_then(|found| owed(&self.plan, found, |_| 0)).unwrap_or(0).cast_unsigned()
    }
}

fn weigh_module(module: &ModulePlan) -> Result<(u32, Vec<i64>), Error> {
    let Some(edges) = module.parts.get::<Edges>() else { return Ok((0, Vec::new())) };
    let weigh_function = |position: usize| {
        let graph = module.functions[position].graph()?;
        let counters = edges.counter_map(position, &graph)?;
        let weights = Weights::new(&graph, edges.counted(position), 0);
        let counted = (0..graph.arc_count()).filter(|&arc| counters[arc].is_some());
        Ok(counted.map(|arc| weights.of(arc)).collect())
    };
    let functions: Vec<Vec<i64>> = (0..module.functions.len())
        .into_par_iter()
        .map(weigh_function)
        .collect::<Result<_, Error>>()?;
    Ok((edges.first_cell, functions.concat()))
}

/// Returns what a frame that was cut short had yet to add to its weighted counters. `per_call` gives
/// the instructions that each call of the `position`-th function is charged anyway.
pub(super) fn owed(plan: &Plan, found: Found, per_call: impl FnOnce(usize) -> i32) -> Option<i64> {
    let Stop::Cut(cut) = found.stop else { return Some(0) };
    let (module, block) = (plan.module(found.frame.module)?, cut.block as usize);
    let position = module.position_of(found.frame.function)?;
    let (graph, edges) = (module.functions[position].graph().ok()?, module.parts.get::<Edges>()?);
    let weights = Weights::new(&graph, edges.counted(position), per_call(position));
    let missed = if found.is_before_probes { weights.of(block) } else { 0 };
    Some(missed + weights.owed_after(block) - i64::from(cut.skipped))
}
