//! Chooses the calls to inline: first those that save the most for each byte that they add.

use super::program::{Program, Site};
use super::{copy, walk};
use crate::optimize::Summary;
use std::collections::{BinaryHeap, HashMap};
use walrus::FunctionId;
use walrus::ir::{Call, Instr};

/// A call is hot if it runs once in this many instructions, for each so many bytes of its callee.
/// A copy takes room in the instruction cache, so in a flat profile few of them pay.
const HOT_INTERVAL: f64 = 1_000_000.0;
const SMALL_CALLEE: f64 = 40.0;
/// A callee that runs more instructions in a call hides the cost of calling it.
const MAX_CALLEE_WORK: f64 = 200.0;
const MAX_CALLEE_SIZE: usize = 3_000;

/// The order is that of the first field: calls for each byte, as bits, which sort as the number does.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate(u64, Site, FunctionId);

struct Inliner<'a, 'p> {
    program: &'a mut Program<'p>,
    candidates: BinaryHeap<Candidate>,
    /// The part of each function's entries that now runs in copies of it.
    moved: HashMap<FunctionId, f64>,
}

pub(super) fn inline(program: &mut Program<'_>, summary: &mut Summary) {
    let mut inliner = Inliner { program, candidates: BinaryHeap::new(), moved: HashMap::new() };
    inliner.candidates = inliner.candidates_among(inliner.program.live_sites()).into();
    while let Some(Candidate(merit, site, callee)) = inliner.candidates.pop() {
        // Since it was queued, the callee may have grown, and the caller have lost entries.
        match inliner.assess(site, callee) {
            Some(candidate) if candidate.0 < merit => inliner.candidates.push(candidate),
            Some(_) => match inliner.inline(site, callee) {
                Ok(()) => summary.inlined_calls += 1,
                Err(why) => summary.leave("hot direct calls", why),
            },
            None => {}
        }
    }
}

impl Inliner<'_, '_> {
    fn candidates_among<'i>(
        &self,
        sites: impl Iterator<Item = (Site, &'i Instr)>,
    ) -> Vec<Candidate> {
        let assess = |(site, call): (Site, &Instr)| match *call {
            Instr::Call(Call { func }) => self.assess(site, func),
            _ => None,
        };
        sites.filter_map(assess).collect()
    }

    fn calls(&self, site: Site) -> f64 {
        self.program.count(site) * (1.0 - self.moved.get(&site.function).unwrap_or(&0.0)).max(0.0)
    }

    /// Returns a call as a candidate, if it is hot and its callee has a body.
    fn assess(&self, site: Site, callee: FunctionId) -> Option<Candidate> {
        let (calls, size) = (self.calls(site), self.program.bodies.get(&callee)?.size);
        let is_hot = calls * HOT_INTERVAL
            >= self.program.job.facts.total * (size as f64 / SMALL_CALLEE).max(1.0);
        is_hot.then(|| Candidate((calls / size as f64).to_bits(), site, callee))
    }

    fn inline(&mut self, site: Site, callee: FunctionId) -> Result<(), &'static str> {
        let body = self.program.bodies[&callee];
        let work = self.program.job.facts.work[body.position];
        let code = self.program.code(callee);
        if callee == site.function {
            return Err("they are recursive");
        } else if work.entries == 0.0 {
            return Err("the callee has no profile");
        } else if body.size > MAX_CALLEE_SIZE || work.instructions > MAX_CALLEE_WORK * work.entries
        {
            return Err("the callee is too large to gain from it");
        } else if walk::instructions(code, code.entry_block())
            .any(|step| walk::is_tail_call(step.instruction))
        {
            return Err("the callee makes a tail call");
        }

        let template = copy::Template::of(self.program, callee);
        self.program.grow(site.function, template.size(body.size), template.locals())?;
        *self.moved.entry(callee).or_default() += self.calls(site) / work.entries;
        let share = (self.program.count(site) / work.entries).min(1.0);
        let copy = template.put_at(self.program, site, share);
        let new = self.candidates_among(self.program.sites(site.function, copy));
        self.candidates.extend(new);
        Ok(())
    }
}
