//! What a profile says about each branch, loop and call of one core module.

use super::gateways::gateways;
use crate::matching::methods_of;
use std::collections::HashMap;
use wasm_tally_module::{CoreModule, Terminator};
use wasm_tally_profile::{FunctionIndex, MethodProfile, ModuleIndex, Offset, SavedProfile};
use wasmparser::{FunctionBody, Operator};

/// Counts are fractions, since a copy of some code takes a share of its runs.
#[derive(Clone, Debug)]
pub(super) enum Fact {
    Branch {
        taken: f64,
        not_taken: f64,
        /// Whether its rarer way may lead to hot code.
        is_gateway: bool,
    },
    /// A loop or a call. An indirect call has its targets, the most frequent first.
    Runs { count: f64, targets: Vec<(FunctionIndex, f64)> },
}

/// A defined function's work; zero if it has no profile.
#[derive(Clone, Copy, Default)]
pub(super) struct Work {
    pub entries: f64,
    pub instructions: f64,
}

pub(super) struct Facts {
    /// By offset in the original file, for the functions that ran.
    pub at: HashMap<Offset, Fact>,
    /// The runs of each `br` that ran, in functions that have a `br_table`.
    pub jumps: HashMap<Offset, f64>,
    /// By position among the defined functions.
    pub work: Vec<Work>,
    /// The instructions of the whole profile.
    pub total: f64,
}

/// An instruction that can take a hint.
pub(super) struct Spot {
    /// Its offset from the start of its body.
    pub position: u32,
    /// The original instruction that it is a copy of, unless it is new.
    pub origin: Option<Offset>,
    pub fact: Option<Fact>,
}

pub(super) type Spots = Vec<Spot>;

impl Facts {
    pub fn new(
        saved: &SavedProfile,
        module: &CoreModule<'_>,
        index: ModuleIndex,
        total: u64,
    ) -> Self {
        let mut facts = Self {
            at: HashMap::new(),
            jumps: HashMap::new(),
            work: Vec::new(),
            total: total as f64,
        };
        for method in methods_of(saved, module, index) {
            let work = method.and_then(|method| facts.add(method, module));
            facts.work.push(work.unwrap_or_default());
        }
        facts
    }

    fn add(&mut self, method: &MethodProfile, module: &CoreModule<'_>) -> Option<Work> {
        let edges = method.edges()?;
        let gateways =
            gateways(edges, |count, runs| is_rare(count as f64, runs as f64), self.total);
        for branch in edges.branches() {
            let (taken, not_taken) = (branch.taken as f64, branch.not_taken as f64);
            self.at.insert(
                branch.offset,
                Fact::Branch { taken, not_taken, is_gateway: gateways.contains(&branch.offset) },
            );
        }
        for each in method.loops().unwrap_or_default() {
            self.at.insert(
                each.offset,
                Fact::Runs { count: each.iterations() as f64, targets: Vec::new() },
            );
        }
        for call in edges.calls() {
            let site = method.call_site(call.offset);
            let targets = site.iter().flat_map(|site| site.targets());
            let known =
                targets.filter(|target| target.function.as_usize() < module.function_types.len());
            let targets = known.map(|target| (target.function, target.count as f64)).collect();
            let count = site.map_or(0, |site| site.count()).max(call.count) as f64;
            self.at.insert(call.offset, Fact::Runs { count, targets });
        }
        if edges.switches().next().is_some() {
            let jumps = edges
                .blocks()
                .filter(|(block, runs)| block.terminator == Terminator::Jump && *runs > 0);
            self.jumps.extend(jumps.map(|(block, runs)| (block.last, runs as f64)));
        }
        let entries = edges.edges().next()?.1 as f64;
        Some(Work { entries, instructions: edges.instructions() as f64 })
    }

    /// Returns the spots of each function of the original `module`.
    pub fn spots_in(&self, module: &CoreModule<'_>) -> wasmparser::Result<Vec<Spots>> {
        let of_body = |(number, range): (usize, &std::ops::Range<usize>)| {
            let spot = |position: u32| {
                let origin = Offset::at(range.start + position as usize);
                Spot { position, origin: Some(origin), fact: self.at.get(&origin).cloned() }
            };
            Ok(spot_positions(&module.body(number))?.into_iter().map(spot).collect())
        };
        module.bodies.iter().enumerate().map(of_body).collect()
    }
}

/// Tells whether a branch that had so many `runs` went one way so seldom that a hint can say so.
/// One in a hundred is not enough: on another input, such a way is often the usual one.
pub(super) fn is_rare(count: f64, runs: f64) -> bool {
    count * 1000.0 <= runs
}

/// Returns where in `body` the instructions that can take a hint are.
pub(super) fn spot_positions(body: &FunctionBody<'_>) -> wasmparser::Result<Vec<u32>> {
    use Operator::*;
    let mut positions = Vec::new();
    for operator in body.get_operators_reader()?.into_iter_with_offsets() {
        if let (
            If { .. }
            | BrIf { .. }
            | Loop { .. }
            | Call { .. }
            | CallIndirect { .. }
            | CallRef { .. }
            | ReturnCall { .. }
            | ReturnCallIndirect { .. }
            | ReturnCallRef { .. },
            offset,
        ) = operator?
        {
            positions.push((offset - body.range().start) as u32);
        }
    }
    Ok(positions)
}
