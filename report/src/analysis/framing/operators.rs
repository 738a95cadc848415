//! The operators that belong to a function of the source.

use super::Frames;
use super::chain::Chain;
use crate::analysis::SourceLine;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Offset, SampledStacks};

/// Operators in a row that have the same chain: each with whether it is counted, and its own line.
pub(super) struct Run {
    chain: Option<Rc<Chain>>,
    operators: Vec<(Offset, bool, Option<SourceLine>)>,
}

impl Frames<'_> {
    /// Returns the operators of `method` that lie in `subject`, each with whether it is counted, its line,
    /// and which inlined copy of that it is in.
    pub fn operators_within(
        &self,
        method: &MethodProfile,
        subject: FrameId,
    ) -> Vec<(Offset, bool, Option<SourceLine>, u64)> {
        // A large function is searched again for each function that was inlined into it.
        let known = self.known.borrow().runs.get(&method.id()).cloned();
        let runs = known.unwrap_or_else(|| self.runs_of(method).into());
        self.known.borrow_mut().runs.insert(method.id(), runs.clone());
        let is_within = |run: &&Run| {
            !subject.is_inlined()
                || run.chain.iter().any(|chain| chain.frame_ids().any(|each| each == subject))
        };
        let mut operators = Vec::new();
        for Run { chain, operators: run } in runs.iter().filter(is_within) {
            operators.extend(run.iter().map(|&(offset, is_counted, line)| match chain {
                Some(chain) => (offset, is_counted, chain.innermost(line).line, chain.scope),
                None => (offset, is_counted, None, 0),
            }));
        }
        operators
    }

    /// Tells whether any of the frames of an operator is one of `subjects`.
    pub fn is_within(&self, function: FunctionId, offset: Offset, subjects: &[FrameId]) -> bool {
        let is_inside =
            |(chain, _): (Rc<Chain>, _)| chain.frame_ids().any(|each| subjects.contains(&each));
        subjects.contains(&FrameId::Function(function))
            || self.chain_at(function, offset).is_some_and(is_inside)
    }

    /// Returns each function that was inlined into any that ran, and those.
    pub fn hosts_of_inlined(&self) -> BTreeMap<FrameId, Vec<FunctionId>> {
        let mut hosts = BTreeMap::<_, Vec<_>>::new();
        let sampled: HashSet<_> = self
            .sampled()
            .into_iter()
            .flat_map(SampledStacks::rows)
            .filter_map(|row| row.frame.function())
            .collect();
        let ran =
            self.profile.methods().filter(|method| method.ran() || sampled.contains(&method.id()));
        for method in ran.filter(|_| self.shows_inlined()) {
            let runs = self.runs_of(method);
            for inlined in
                runs.iter().flat_map(|run| &run.chain).flat_map(|chain| chain.frame_ids().skip(1))
            {
                let hosts = hosts.entry(inlined).or_default();
                hosts.extend((hosts.last() != Some(&method.id())).then_some(method.id()));
            }
        }
        hosts
    }

    fn runs_of(&self, method: &MethodProfile) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        for (offset, is_counted) in
            self.source.into_iter().flat_map(|original| original.operators(method))
        {
            let (chain, line) = self.chain_at(method.id(), offset).unzip();
            let operator = (offset, is_counted, line.flatten());
            match runs.last_mut() {
                Some(run)
                    if run.chain.as_ref().map(Rc::as_ptr) == chain.as_ref().map(Rc::as_ptr) =>
                {
                    run.operators.push(operator)
                }
                _ => runs.push(Run { chain, operators: vec![operator] }),
            }
        }
        runs
    }
}
