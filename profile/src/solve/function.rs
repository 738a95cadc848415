//! What the solver of each kind is given.

use super::flow;
use super::sums::{Spread, Stop};
use crate::{Error, FunctionIndex, Kind};
use wasm_tally_module::FlowGraph;
use wasm_tally_plan::parts::edges::Edges;
use wasm_tally_plan::{ModulePlan, Part, Placed};

/// A function that ran, on its way to a profile.
pub(super) struct Function<'a> {
    module: &'a ModulePlan,
    pub sums: &'a Spread<'a>,
    /// Which of the defined functions it is.
    pub position: usize,
    pub graph: FlowGraph,
    /// The count of each arc, where it was measured or can be solved for.
    arcs: Vec<Option<i128>>,
    pub stops: Vec<(Stop, i128)>,
    /// Whether its counts have agreed with each other so far.
    pub is_balanced: bool,
}

impl<'a> Function<'a> {
    /// `derived` are the entries that no counter saw.
    pub fn if_it_ran(
        module: &'a ModulePlan,
        sums: &'a Spread<'a>,
        position: usize,
        index: FunctionIndex,
        derived: u64,
    ) -> Result<Option<Self>, Error> {
        let stops =
            sums.rest.stops.get(&index).into_iter().flatten().filter(|(_, count)| **count != 0);
        let stops: Vec<_> = stops.map(|(&stop, &count)| (stop, signed(count))).collect();
        let mut counters = (module.parts.counters())
            .flat_map(|(first_cell, counters)| counters.slice(position, sums.region(first_cell)));
        // Without edges, a stop alone says nothing: no count follows from it.
        let has_edges = module.kinds.contains(Kind::Edge);
        let ran =
            derived > 0 || counters.any(|&count| count != 0) || (has_edges && !stops.is_empty());
        let plan = &module.functions[position];
        if !ran || plan.left_alone.is_some() {
            return Ok(None);
        }

        let graph = plan.graph()?;
        let mut arcs = vec![None; graph.arc_count()];
        if let Some(edges) = module.parts.get::<Edges>() {
            let counters = edges.counters.slice(position, sums.region(edges.first_cell));
            for (arc, counter) in arcs.iter_mut().zip(edges.counter_map(position, &graph)?) {
                *arc = counter.map(|counter| signed(counters[counter as usize]));
            }
        }
        if has_edges {
            if let Some(entries) = &mut arcs[graph.edge_arc(0)] {
                *entries += i128::from(derived);
            }
            let leaks = stops.iter().filter_map(|&(stop, count)| match stop {
                Stop::Cut(cut) => Some((cut.block as usize, count)),
                Stop::FailedCall { .. } => None,
            });
            flow::solve(&graph, &mut arcs, leaks);
        }
        Ok(Some(Self { module, sums, position, graph, arcs, stops, is_balanced: true }))
    }

    /// Runs the `solver` of `kind`, if that was collected.
    pub fn solve<T>(
        &mut self,
        kind: Kind,
        solver: fn(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.module.kinds.contains(kind).then(|| solver(self)).transpose()
    }

    /// Returns a part of the module's plan.
    pub fn part<P: Part>(&self) -> Result<&'a Placed<P>, Error> {
        self.module
            .parts
            .get()
            .ok_or_else(|| Error::DamagedPlan(format!("it lacks its {}", P::TAG)))
    }

    /// Returns the count of an arc, which may be negative.
    pub fn arc(&self, arc: usize) -> Result<i128, Error> {
        self.arcs[arc]
            .ok_or_else(|| Error::DamagedPlan("a function has too few counters".to_owned()))
    }

    /// Returns the count of an arc, as [`Self::checked`] gives it.
    pub fn count(&mut self, arc: usize) -> Result<u64, Error> {
        Ok(self.checked(self.arc(arc)?))
    }

    /// Counters that were read while they moved can solve to less than nothing.
    pub fn checked(&mut self, count: i128) -> u64 {
        self.is_balanced &= count >= 0;
        clamped(count)
    }
}

pub(super) fn signed(count: u64) -> i128 {
    count.cast_signed().into()
}

pub(super) fn clamped(count: i128) -> u64 {
    count.clamp(0, u64::MAX.into()) as u64
}
