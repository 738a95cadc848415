//! Turns one function's raw counters into its profile.

use super::ModuleTally;
use super::stops::Stop;
use crate::model::{MethodCounts, total};
use crate::plan::{FunctionPlan, Layout, ModulePlan};
use crate::{
    CallSite, EdgeProfile, Error, FunctionIndex, Kind, Kinds, Loop, MethodProfile, Offset, Target,
    solver,
};
use wasm_tally_module::{Callee, EdgeKind, FlowGraph};

/// Returns the function's profile, and whether its counts agree with each other.
pub(super) fn solve(
    module: &ModulePlan,
    tally: &ModuleTally,
    (index, function, first_counter, first_site): (FunctionIndex, &FunctionPlan, u32, u32),
) -> Result<(MethodProfile, bool), Error> {
    let counters = &tally.cells[(Layout::FIRST_COUNTER + first_counter) as usize..]
        [..function.counters as usize];
    let stops = tally.stops.get(&index).into_iter().flatten();
    let stops: Vec<_> = stops
        .filter(|(_, count)| **count != 0)
        .map(|(&stop, &count)| (stop, signed(count)))
        .collect();

    // Without edges, a stop alone says nothing: no count follows from it.
    let ran = counters.iter().any(|&count| count != 0)
        || (module.kinds.contains(Kind::Edge) && !stops.is_empty());
    let mut is_balanced = true;
    let mut counts = None;
    if ran && function.left_alone.is_none() {
        let (graph, counter_map) = function.graph()?;
        let arcs = counter_map
            .iter()
            .map(|counter| counter.map(|counter| signed(counters[counter as usize])))
            .collect();
        let mut run = Run { module, tally, graph, arcs, stops, first_site, is_balanced };
        counts = Some(Box::new(run.counts(function.sites)?));
        is_balanced = run.is_balanced;
    }
    let method = MethodProfile {
        module: module.position.0,
        index,
        kinds: Kinds::NONE,
        name: function.name.clone(),
        body: function.body,
        checksum: function.checksum,
        left_alone: function.left_alone.clone(),
        counts,
    };
    Ok((method, is_balanced))
}

fn signed(count: u64) -> i128 {
    count.cast_signed().into()
}

fn clamped(count: i128) -> u64 {
    count.clamp(0, u64::MAX.into()) as u64
}

/// A function that ran, on its way to a profile.
struct Run<'a> {
    module: &'a ModulePlan,
    tally: &'a ModuleTally,
    graph: FlowGraph,
    arcs: Vec<Option<i128>>,
    stops: Vec<(Stop, i128)>,
    first_site: u32,
    is_balanced: bool,
}

impl Run<'_> {
    fn counts(&mut self, site_count: u32) -> Result<MethodCounts, Error> {
        let kinds = self.module.kinds;
        if kinds.contains(Kind::Edge) {
            let leaks = self.stops.iter().filter_map(|&(stop, count)| match stop {
                Stop::Cut(cut) => Some((cut.block as usize, count)),
                Stop::FailedCall { .. } => None,
            });
            solver::solve(&self.graph, &mut self.arcs, leaks);
        }
        Ok(MethodCounts {
            entries: kinds.contains(Kind::Entry).then(|| self.count(0)).transpose()?,
            loops: kinds.contains(Kind::Backedge).then(|| self.loops()).transpose()?,
            sites: kinds.contains(Kind::Value).then(|| self.sites(site_count)).transpose()?,
            flow: kinds.contains(Kind::Edge).then(|| self.flow()).transpose()?,
        })
    }

    fn arc(&self, arc: usize) -> Result<i128, Error> {
        self.arcs[arc]
            .ok_or_else(|| Error::DamagedPlan("a function has too few counters".to_owned()))
    }

    fn count(&mut self, arc: usize) -> Result<u64, Error> {
        Ok(self.checked(self.arc(arc)?))
    }

    /// Counters that were read while they moved can solve to less than nothing.
    fn checked(&mut self, count: i128) -> u64 {
        self.is_balanced &= count >= 0;
        clamped(count)
    }

    fn loops(&mut self) -> Result<Vec<Loop>, Error> {
        let loops: Vec<_> = self.graph.loops().collect();
        let solve = |(fall_in, header): (usize, usize)| {
            let entries = self.arc(self.graph.edge_arc(fall_in))?;
            let before = self.graph.edges[fall_in].from.expect("a loop is entered from a block");
            let offset = self.graph.blocks[before as usize].last;
            Ok(Loop {
                offset,
                entries: self.checked(entries),
                backedges: self.checked(self.arc(header)? - entries),
            })
        };
        loops.into_iter().map(solve).collect()
    }

    fn flow(&mut self) -> Result<EdgeProfile, Error> {
        let block_counts = (0..self.graph.blocks.len())
            .map(|block| self.count(block))
            .collect::<Result<_, _>>()?;
        let edges = 0..self.graph.edges.len();
        let edge_count = |edge| match (self.graph.edge_arc(edge), self.graph.edges[edge].kind) {
            // A call that began before a reset and returned after it unwinds minus once.
            (arc, EdgeKind::Unwind) => self.arc(arc).map(clamped),
            (arc, _) => self.count(arc),
        };
        let edge_counts = edges.map(edge_count).collect::<Result<_, _>>()?;
        let cuts = self.stops.iter().filter_map(|&(stop, count)| match stop {
            Stop::Cut(cut) if count > 0 => Some((cut, clamped(count))),
            _ => None,
        });
        Ok(EdgeProfile {
            cuts: cuts.collect(),
            graph: std::mem::take(&mut self.graph),
            block_counts,
            edge_counts,
        })
    }

    fn sites(&mut self, site_count: u32) -> Result<Vec<CallSite>, Error> {
        let blocks = self.graph.blocks.iter().enumerate();
        let calls: Vec<_> = blocks
            .filter_map(|(number, block)| {
                Some((number, block.last, block.terminator.indirect_callee()?))
            })
            .collect();
        (self.first_site..self.first_site + site_count)
            .zip(calls)
            .map(|(site, call)| self.site(site, call))
            .collect()
    }

    fn site(
        &mut self,
        site: u32,
        (block, offset, callee): (usize, Offset, Callee),
    ) -> Result<CallSite, Error> {
        let targets = &self.module.targets;
        let mut rows: Vec<_> = (self.tally.rows.range((site, 0)..=(site, u32::MAX)))
            .filter_map(|(&(_, key), &count)| {
                Some(Target {
                    function: targets.resolve(callee, key)?,
                    count: clamped(signed(count)),
                })
            })
            .collect();

        let (mut executed, mut trapped) = (self.arc(block)?, 0);
        for &(stop, count) in &self.stops {
            match stop {
                Stop::Cut(cut) if cut.block as usize == block => executed -= count,
                Stop::FailedCall { offset: failed, overflowed } if failed == offset => {
                    trapped += count;
                    // A slot is recorded before the call, so before its callee can overflow.
                    if let Some(function) =
                        overflowed.filter(|_| targets.fixed_table(callee).is_some())
                    {
                        retract(&mut rows, function, clamped(count));
                    }
                }
                _ => {}
            }
        }
        let recorded = total(rows.iter().map(|row| row.count));
        let not_recorded = self.checked(executed - trapped - i128::from(recorded));
        Ok(CallSite::new(offset, rows, not_recorded, clamped(trapped)))
    }
}

fn retract(rows: &mut [Target], function: FunctionIndex, mut count: u64) {
    for row in rows.iter_mut().filter(|row| row.function == function) {
        let taken = count.min(row.count);
        row.count -= taken;
        count -= taken;
    }
}
