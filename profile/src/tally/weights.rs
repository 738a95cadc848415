//! Gives the instructions of one instance without solving its flow graphs.

use super::stops::{self, Effect, Found};
use super::{Frame, Reading, Trap};
use crate::solve::Stop;
use crate::{Error, FunctionIndex, Kind, ModuleIndex, Plan};
use rayon::prelude::*;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::parts::paths::Weights;
use wasm_tally_plan::parts::shortcuts::Shortcuts;

/// How many instructions a count of each counter stands for. A weight may be negative.
#[derive(Debug)]
pub struct InstructionWeights {
    plan: Plan,
    modules: Vec<ModuleWeights>,
}

#[derive(Debug, Default)]
struct ModuleWeights {
    /// The first cell of the edge counters.
    first_cell: u32,
    counters: Vec<i64>,
    /// For each defined function whose entries are derived, their weight, which its calls stand for.
    entries: Vec<i64>,
}

impl InstructionWeights {
    /// Weighs every counter of `plan`, unless that does not count edges.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn new(plan: &Plan) -> Result<Option<Self>, Error> {
        if !plan.kinds().contains(Kind::Edge) {
            return Ok(None);
        }
        let modules = plan.modules().map(ModuleWeights::new).collect::<Result<_, _>>()?;
        Ok(Some(Self { plan: plan.clone(), modules }))
    }

    /// Returns the instructions of an instance, but for what [`Self::of_trap`] adds. The sum wraps.
    pub fn of_reading(&self, reading: &Reading) -> u64 {
        let ModuleWeights { first_cell: first, counters: weights, .. } =
            &self.modules[reading.module.as_usize()];
        let counts = reading.within(*first..first + weights.len() as u32);
        counts.iter().fold(0, |sum, &(cell, count)| {
            sum.wrapping_add(count.wrapping_mul(weights[(cell - first) as usize].cast_unsigned()))
        })
    }

    /// Returns the weight of each edge counter of a module, in the order of their cells.
    pub fn of_counters(&self, module: ModuleIndex) -> &[i64] {
        &self.modules[module.as_usize()].counters
    }

    /// Returns the instructions that the frame which trapped had run, less those that it had counted.
    pub fn of_trap(&self, trap: &Trap) -> u64 {
        let Effect { found, unentered, unwound } =
            stops::find(&self.plan, trap).unwrap_or_default();
        let of = |frame: Frame| {
            Some((self.plan.module(frame.module)?, &self.modules[frame.module.as_usize()]))
        };
        let owed = found.and_then(|found| {
            let (module, weights) = of(found.frame)?;
            owed(&self.plan, found, |_| 0, |callee| weights.of_call(module, callee))
        });
        let unentered = unentered.and_then(|frame| {
            of(frame)
                .map(|(module, weights)| weights.of_call(module, frame.function).wrapping_neg())
        });
        let unwound = unwound.into_iter().filter_map(|(frame, arc)| {
            let (module, weights) = of(frame)?;
            Some(
                weights.counters[module
                    .parts
                    .get::<Edges>()?
                    .counter_of(module.position_of(frame.function)?, arc)?],
            )
        });
        unwound.chain(owed).chain(unentered).fold(0, i64::wrapping_add).cast_unsigned()
    }
}

impl ModuleWeights {
    fn new(module: &ModulePlan) -> Result<Self, Error> {
        let Some(edges) = module.parts.get::<Edges>() else { return Ok(Self::default()) };
        // Returns the weight of its entries, and those of its counters.
        let weigh = |known: &Self, position: usize| {
            let graph = module.functions[position].graph()?;
            let counters = edges.counter_map(position, &graph)?;
            let weights = Weights::with_callees(&graph, edges.counted(position), 0, |callee| {
                known.of_call(module, callee)
            });
            let counted = (0..graph.arc_count()).filter(|&arc| counters[arc].is_some());
            Ok::<_, Error>((
                weights.of(graph.edge_arc(0)),
                Vec::from_iter(counted.map(|arc| weights.of(arc))),
            ))
        };
        let mut own = Self {
            first_cell: edges.first_cell,
            counters: Vec::new(),
            entries: vec![0; module.functions.len()],
        };
        for &position in
            module.parts.get::<Shortcuts>().iter().flat_map(|part| part.derived.iter().rev())
        {
            own.entries[position as usize] = weigh(&own, position as usize)?.0;
        }
        let functions = (0..module.functions.len())
            .into_par_iter()
            .map(|position| Ok(weigh(&own, position)?.1));
        let counters = functions.collect::<Result<Vec<_>, Error>>()?.concat();
        Ok(Self { counters, ..own })
    }

    fn of_call(&self, module: &ModulePlan, callee: FunctionIndex) -> i64 {
        module
            .position_of(callee)
            .and_then(|position| self.entries.get(position))
            .copied()
            .unwrap_or(0)
    }
}

/// Returns what a frame that was cut short had yet to add to its weighted counters. `per_call` gives
/// the instructions that each call of the `position`-th function is charged anyway, and `callee` is as for [`Weights::with_callees`].
pub(super) fn owed(
    plan: &Plan,
    found: Found,
    per_call: impl FnOnce(usize) -> i32,
    callee: impl Fn(FunctionIndex) -> i64,
) -> Option<i64> {
    let Stop::Cut(cut) = found.stop else { return Some(0) };
    let (module, block) = (plan.module(found.frame.module)?, cut.block as usize);
    let position = module.position_of(found.frame.function)?;
    let (graph, edges) = (module.functions[position].graph().ok()?, module.parts.get::<Edges>()?);
    let weights =
        Weights::with_callees(&graph, edges.counted(position), per_call(position), callee);
    let missed = weights.of(block).wrapping_mul(found.uncounted.into());
    Some(missed.wrapping_add(weights.owed_after(block)).wrapping_sub(cut.skipped.into()))
}
