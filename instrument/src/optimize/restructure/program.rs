//! A module that is being changed, with the counts of its instructions.
//!
//! Every instruction keeps the offset that it had in the original, by which its counts are found.
//! A sequence that is new or a copy has a share: the part of those counts that is its own.

use super::walk;
use crate::optimize::facts::{Fact, Spot, Spots, spot_positions};
use crate::optimize::job::{Job, code_size};
use std::collections::{HashMap, HashSet};
use walrus::ir::{IfElse, Instr, InstrLocId, InstrSeqId};
use walrus::{FunctionId, LocalFunction, Module};
use wasm_tally_module::{CoreModule, Offset};

/// Small modules would otherwise have no room for anything.
const LEAST_BUDGETED_SIZE: usize = 20_000;
/// Engines allow more than twice this, which leaves room for sizes that are estimates.
const MAX_BODY_SIZE: usize = 3_000_000;
const MAX_LOCALS: usize = 49_000;

/// A module that is being changed.
pub(super) struct Program<'a> {
    pub job: &'a Job<'a>,
    pub module: Module,
    /// By index.
    pub ids: Vec<FunctionId>,
    /// The functions that have a body.
    pub bodies: HashMap<FunctionId, Body>,
    /// Those sequences whose share is not the whole.
    pub shares: HashMap<InstrSeqId, f64>,
    /// The outermost sequence of each inlined copy.
    pub copies: HashSet<InstrSeqId>,
    /// What is left for the fallback of each promoted call.
    pub fallbacks: HashMap<Offset, Fact>,
    /// The bytes by which the code may still grow.
    pub budget: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Body {
    /// Its place among the defined functions.
    pub position: usize,
    pub size: usize,
    pub locals: usize,
}

/// Where a call is. No sequence holds two calls with one origin.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub function: FunctionId,
    pub sequence: InstrSeqId,
    pub origin: InstrLocId,
}

impl<'a> Program<'a> {
    pub fn new(job: &'a Job<'a>, module: Module, ids: Vec<FunctionId>) -> wasmparser::Result<Self> {
        let mut bodies = HashMap::new();
        for (position, &id) in
            ids[job.module.imported_function_count() as usize..].iter().enumerate()
        {
            let mut locals = module.funcs.get(id).kind.unwrap_local().args.len();
            for group in job.module.body(position).get_locals_reader()? {
                locals += group?.0 as usize;
            }
            bodies.insert(id, Body { position, size: job.module.bodies[position].len(), locals });
        }
        let size = code_size(std::slice::from_ref(job.module)).max(LEAST_BUDGETED_SIZE);
        let budget = (size as f64 * job.options.max_growth / 100.0) as usize;
        Ok(Self {
            job,
            module,
            ids,
            bodies,
            shares: HashMap::new(),
            copies: HashSet::new(),
            fallbacks: HashMap::new(),
            budget,
        })
    }

    pub fn code(&self, function: FunctionId) -> &LocalFunction {
        self.module.funcs.get(function).kind.unwrap_local()
    }

    pub fn code_mut(&mut self, function: FunctionId) -> &mut LocalFunction {
        self.module.funcs.get_mut(function).kind.unwrap_local_mut()
    }

    pub fn defined(&self) -> &[FunctionId] {
        &self.ids[self.job.module.imported_function_count() as usize..]
    }

    pub fn share(&self, sequence: InstrSeqId) -> f64 {
        self.shares.get(&sequence).copied().unwrap_or(1.0)
    }

    pub fn fact(&self, origin: InstrLocId) -> Option<&'a Fact> {
        self.job.facts.at.get(&offset_of(origin)?)
    }

    /// Returns the times that a call ran.
    pub fn count(&self, site: Site) -> f64 {
        match self.fact(site.origin) {
            Some(Fact::Runs { count, .. }) => count * self.share(site.sequence),
            _ => 0.0,
        }
    }

    pub fn runs_of_jump(&self, origin: InstrLocId) -> f64 {
        offset_of(origin).and_then(|at| self.job.facts.jumps.get(&at)).copied().unwrap_or(0.0)
    }

    /// Returns the calls in `sequence` of `function`, and in those within it.
    pub fn sites(
        &self,
        function: FunctionId,
        sequence: InstrSeqId,
    ) -> impl Iterator<Item = (Site, &Instr)> {
        let calls = walk::instructions(self.code(function), sequence)
            .filter(|step| walk::is_call(step.instruction));
        calls.map(move |step| {
            (Site { function, sequence: step.sequence, origin: step.origin }, step.instruction)
        })
    }

    /// Returns the calls of all functions that ran.
    pub fn live_sites(&self) -> impl Iterator<Item = (Site, &Instr)> {
        let ran = self
            .defined()
            .iter()
            .zip(&self.job.facts.work)
            .filter(|(_, work)| work.instructions > 0.0);
        ran.flat_map(|(&function, _)| self.sites(function, self.code(function).entry_block()))
    }

    /// Takes room for more code and locals in `function`, or says why there is none.
    pub fn grow(
        &mut self,
        function: FunctionId,
        size: usize,
        locals: usize,
    ) -> Result<(), &'static str> {
        let body = self.bodies.get_mut(&function).expect("only defined functions grow");
        if body.size + size > MAX_BODY_SIZE || body.locals + locals > MAX_LOCALS {
            return Err("the caller is near a limit of the engines");
        }
        self.budget =
            self.budget.checked_sub(size).ok_or("the size budget is spent (see --max-growth)")?;
        (body.size, body.locals) = (body.size + size, body.locals + locals);
        Ok(())
    }

    /// Puts `code` in the place of a call.
    pub fn replace(&mut self, site: Site, code: Vec<Instr>) {
        let sequence = self.code_mut(site.function).block_mut(site.sequence);
        let is_the_call = |(instruction, origin): &(Instr, _)| {
            *origin == site.origin && walk::is_call(instruction)
        };
        let position = sequence.iter().position(is_the_call).expect("each call is replaced once");
        sequence.splice(
            position..=position,
            code.into_iter().map(|instruction| (instruction, site.origin)),
        );
    }

    /// Returns each function's instructions that can take a hint, for [`place_spots`].
    pub fn spots(&self) -> Vec<Spots> {
        let of_function = |&function: &FunctionId| {
            let code = self.code(function);
            let steps = walk::instructions(code, code.entry_block()).filter(|step| {
                matches!(step.instruction, Instr::IfElse(_) | Instr::BrIf(_) | Instr::Loop(_))
                    || walk::is_call(step.instruction)
            });
            steps.map(|step| self.spot(&step)).collect()
        };
        self.defined().iter().map(of_function).collect()
    }

    fn spot(&self, step: &walk::Step<'_>) -> Spot {
        let (origin, share) = (offset_of(step.origin), self.share(step.sequence));
        let fallback = origin.and_then(|origin| self.fallbacks.get(&origin));
        let fact = self.fact(step.origin).map(|fact| match (fact, step.instruction) {
            (&Fact::Branch { taken, not_taken, is_gateway }, _) => {
                // A copy's rare way, such as the exit of its loop, may be the only one to the caller's rest.
                let may_return =
                    self.shares.contains_key(&step.sequence) && taken.min(not_taken) > 0.0;
                Fact::Branch {
                    taken: taken * share,
                    not_taken: not_taken * share,
                    is_gateway: is_gateway || may_return,
                }
            }
            (Fact::Runs { count, .. }, &Instr::IfElse(IfElse { consequent, alternative })) => {
                Fact::Branch {
                    taken: count * self.share(consequent),
                    not_taken: count * self.share(alternative),
                    is_gateway: false,
                }
            }
            (Fact::Runs { count, .. }, Instr::Call(_) | Instr::ReturnCall(_)) => {
                Fact::Runs { count: count * share, targets: Vec::new() }
            }
            (Fact::Runs { count, .. }, _) => fallback.unwrap_or(fact).scaled_to(count * share),
        });
        Spot { position: 0, origin: origin.filter(|_| fallback.is_none()), fact }
    }
}

/// Gives the `spots` their positions in the `written` module, which has them in the same order.
pub(super) fn place_spots(spots: &mut [Spots], written: &CoreModule<'_>) -> wasmparser::Result<()> {
    for (number, spots) in spots.iter_mut().enumerate() {
        let positions = spot_positions(&written.body(number))?;
        spots.iter_mut().zip(positions).for_each(|(spot, position)| spot.position = position);
    }
    Ok(())
}

impl Fact {
    fn scaled_to(&self, runs: f64) -> Self {
        let Self::Runs { count, targets } = self else { return self.clone() };
        let targets = targets.iter().map(|&(function, calls)| (function, calls * runs / count));
        Self::Runs { count: runs, targets: targets.collect() }
    }
}

pub(super) fn offset_of(origin: InstrLocId) -> Option<Offset> {
    (!origin.is_default()).then(|| Offset(origin.data()))
}
