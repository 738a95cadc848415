//! Adds profiles up. Every step is commutative and associative, so their order does not matter.

use super::{CallSite, MethodProfile, Profile};
use crate::{Counts, Error, Kind, Kinds, Metric};
use std::num::NonZeroU64;

impl Profile {
    /// Adds the counts of `other`. They stop at `u64::MAX`. A kind beyond [`Kinds::ON_FLOW_GRAPH`] is kept
    /// only if both have it, so that profiles from before it existed still merge.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if `other` is of another file or differs in the kinds of
    /// [`Kinds::ON_FLOW_GRAPH`].
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        if !self.is_of_same_build(other) {
            return Err(Error::Unmergeable(
                "it is of another module, or another build of it".to_owned(),
            ));
        }
        if self.kinds().intersection(Kinds::ON_FLOW_GRAPH)
            != other.kinds().intersection(Kinds::ON_FLOW_GRAPH)
        {
            return Err(Error::Unmergeable(format!(
                "it counts {}, not {}",
                other.kinds(),
                self.kinds()
            )));
        }
        let has_same_shape = |(a, b): (&MethodProfile, &MethodProfile)| {
            (a.module, a.index) == (b.module, b.index)
                && a.counts.as_ref().zip(b.counts.as_ref()).is_none_or(|(a, b)| a.has_shape_of(b))
        };
        if self.methods().count() != other.methods().count()
            || !self.methods().zip(other.methods()).all(has_same_shape)
        {
            return Err(Error::Unmergeable("its functions differ".to_owned()));
        }

        self.methods_mut().zip(other.methods()).for_each(|(sum, method)| sum.accumulate(method));
        for (sum, module) in self.0.modules.iter_mut().zip(&other.0.modules) {
            keep_one(&mut sum.name, &module.name);
        }
        self.keep_only(other.kinds());
        self.0.paths.iter_mut().zip(other.paths()).for_each(|(sum, paths)| sum.accumulate(paths));
        if self.heap().zip(other.heap()).is_some_and(|(a, b)| !a.allocators().eq(b.allocators())) {
            self.mark_inexact(
                Kind::Allocations.into(),
                "the runs that were merged watched different allocators",
            );
        }
        self.0.heap.iter_mut().zip(other.heap()).for_each(|(sum, heap)| sum.accumulate(heap));
        self.0.stack = self
            .0
            .stack
            .take()
            .max(other.0.stack.clone())
            .filter(|_| self.kinds().contains(Kind::Stack));
        self.merge_remarks(other);
        self.0.samples.accumulate(&other.0.samples);
        other.timeline().inspect(|more| self.add_timeline(more));
        self.0.crossings.accumulate(&other.0.crossings);
        self.0.spans.accumulate(&other.0.spans);
        self.0.runs.accumulate(&other.0.runs);
        self.0.interpreters.extend(other.0.interpreters.clone());

        keep_one(&mut self.0.source.path, &other.source().path);
        self.mark_saturation();
        Ok(())
    }

    /// Tells whether both are of the very same binaries.
    pub fn is_of_same_build(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|each| each.binaries().map(|(source, _)| &source.sha256));
        own.eq(others)
    }

    /// Adds what `other` says of its runs as a whole, which does not depend on its functions.
    pub(crate) fn merge_remarks(&mut self, other: &Self) {
        other.caveats().iter().for_each(|caveat| self.mark_inexact(caveat.kinds, &caveat.reason));
        self.0.externals.extend(other.0.externals.clone());
        self.0.scripts.extend(other.0.scripts.clone());
        self.0.calls_other_modules |= other.calls_other_modules();
        let called = self.0.called_binaries.as_ref().zip(other.0.called_binaries.as_ref());
        self.0.called_binaries = called.map(|(own, others)| own | others);
        self.0.phases.extend(other.0.phases.clone());
    }

    /// Multiplies every count by `weight`. They stop at `u64::MAX`.
    pub fn scale(&mut self, weight: NonZeroU64) {
        for counts in self.methods_mut().filter_map(|method| method.counts.as_mut()) {
            counts.scale(weight.get());
        }
        self.0.samples.scale(weight.get());
        self.0.paths.scale(weight.get());
        self.0.heap.scale(weight.get());
        self.0.spans.scale(weight.get());
        self.0.crossings.scale(weight.get());
        self.0.runs.scale(weight.get());
        self.mark_saturation();
    }

    pub(crate) fn keep_only(&mut self, kinds: Kinds) {
        self.0.kinds = self.kinds().intersection(kinds);
        let kinds = self.kinds();
        self.0.paths.take_if(|_| !kinds.contains(Kind::Paths));
        self.0.heap.take_if(|_| !kinds.contains(Kind::Allocations));
        self.0.stack.take_if(|_| !kinds.contains(Kind::Stack));
        for method in self.methods_mut() {
            method.kinds = method.kinds.intersection(kinds);
            method.counts.iter_mut().for_each(|counts| counts.keep_only(kinds));
        }
        for caveat in std::mem::take(&mut self.0.caveats) {
            self.mark_inexact(caveat.kinds, caveat.reason);
        }
    }

    fn mark_saturation(&mut self) {
        let sites = self
            .methods()
            .flat_map(|method| method.call_sites().unwrap_or_default())
            .map(CallSite::count);
        const REASON: &str = "some have reached the largest that 64 bits hold";
        let totals = [self.entries(), self.backedges(), self.instructions()].into_iter().flatten();
        if { sites.chain(totals) }.any(|count| count == u64::MAX) {
            self.mark_inexact(Kinds::ON_FLOW_GRAPH, REASON);
        }
        if self.bytes().is_some_and(|bytes| bytes.total() == u64::MAX) {
            self.mark_inexact(Kind::Bytes.into(), REASON);
        }
        if [Metric::Allocations, Metric::Allocated]
            .map(|metric| self.total(metric))
            .contains(&Some(u64::MAX))
        {
            self.mark_inexact(Kind::Allocations.into(), REASON);
        }
    }

    fn methods_mut(&mut self) -> impl Iterator<Item = &mut MethodProfile> {
        self.0.modules.iter_mut().flat_map(|module| &mut module.functions)
    }
}

/// Settles on one of two texts, whichever came first.
fn keep_one(kept: &mut Option<String>, other: &Option<String>) {
    if *other > *kept {
        kept.clone_from(other);
    }
}

impl MethodProfile {
    fn accumulate(&mut self, other: &Self) {
        keep_one(&mut self.name, &other.name);
        keep_one(&mut self.left_alone, &other.left_alone);
        match (&mut self.counts, &other.counts) {
            _ if self.left_alone.is_some() => (self.kinds, self.counts) = (Kinds::NONE, None),
            (Some(sum), Some(counts)) => sum.accumulate(counts),
            (None, counts) => self.counts.clone_from(counts),
            (Some(_), None) => {}
        }
    }
}
