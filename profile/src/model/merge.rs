//! Adds profiles up. Every step is commutative and associative, so their order does not matter.

use super::{CallSite, EdgeProfile, MethodCounts, MethodProfile, Profile, Target};
use crate::{Error, Kinds};
use std::collections::BTreeMap;
use std::num::NonZeroU64;

impl Profile {
    /// Adds the counts of `other`. They stop at `u64::MAX`.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if `other` is of another file or has other kinds.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        if self.source().sha256 != other.source().sha256 {
            return Err(Error::Unmergeable(
                "it is of another module, or another build of it".to_owned(),
            ));
        }
        if self.kinds() != other.kinds() {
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

        self.methods_mut().zip(other.methods()).for_each(|(sum, method)| sum.merge(method));
        other.caveats().iter().for_each(|caveat| self.mark_inexact(caveat.kinds, &caveat.reason));
        other.samples().inspect(|samples| self.0.samples.get_or_insert_default().merge(samples));
        other.runs().for_each(|(run, weight)| self.add_weighted_run(run.clone(), weight));
        keep_one(&mut self.0.source.path, &other.source().path);
        self.note_saturation();
        Ok(())
    }

    /// Multiplies every count by `weight`. They stop at `u64::MAX`.
    pub fn scale(&mut self, weight: NonZeroU64) {
        for counts in self.methods_mut().filter_map(|method| method.counts.as_mut()) {
            counts.scale(weight.get());
        }
        self.0.samples.iter_mut().for_each(|samples| samples.scale(weight.get()));
        self.0.runs.values_mut().for_each(|runs| *runs = runs.saturating_mul(weight.get()));
        self.note_saturation();
    }

    fn note_saturation(&mut self) {
        let sites = self
            .methods()
            .flat_map(|method| method.call_sites().unwrap_or_default())
            .map(CallSite::count);
        let totals = [self.entries(), self.backedges(), self.instructions()].into_iter().flatten();
        if { sites.chain(totals) }.any(|count| count == u64::MAX) {
            self.mark_inexact(Kinds::ALL, "some have reached the largest that 64 bits hold");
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

fn add(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

impl MethodProfile {
    fn merge(&mut self, other: &Self) {
        keep_one(&mut self.name, &other.name);
        keep_one(&mut self.left_alone, &other.left_alone);
        match (&mut self.counts, &other.counts) {
            _ if self.left_alone.is_some() => (self.kinds, self.counts) = (Kinds::NONE, None),
            (Some(sum), Some(counts)) => sum.merge(counts),
            (None, counts) => self.counts.clone_from(counts),
            (Some(_), None) => {}
        }
    }
}

impl MethodCounts {
    fn has_shape_of(&self, other: &Self) -> bool {
        let loops = |counts: &Self| {
            counts.loops.iter().flatten().map(|each| each.offset).collect::<Vec<_>>()
        };
        let sites =
            |counts: &Self| counts.sites.iter().flatten().map(CallSite::offset).collect::<Vec<_>>();
        let graphs = [self, other].map(|counts| counts.flow.as_ref().map(|flow| &flow.graph));
        loops(self) == loops(other) && sites(self) == sites(other) && graphs[0] == graphs[1]
    }

    fn merge(&mut self, other: &Self) {
        self.entries.iter_mut().zip(other.entries).for_each(|(sum, count)| add(sum, count));
        for (sum, each) in self.loops.iter_mut().flatten().zip(other.loops.iter().flatten()) {
            add(&mut sum.entries, each.entries);
            add(&mut sum.backedges, each.backedges);
        }
        for (sum, site) in self.sites.iter_mut().flatten().zip(other.sites.iter().flatten()) {
            let rows = sum.targets().iter().chain(site.targets()).copied();
            let (not_recorded, trapped) = (
                sum.not_recorded().saturating_add(site.not_recorded()),
                sum.trapped().saturating_add(site.trapped()),
            );
            *sum = CallSite::new(site.offset(), rows, not_recorded, trapped);
        }
        self.flow.iter_mut().zip(&other.flow).for_each(|(sum, flow)| sum.merge(flow));
    }

    fn scale(&mut self, weight: u64) {
        let scaled = |count: u64| count.saturating_mul(weight);
        let loops = self
            .loops
            .iter_mut()
            .flatten()
            .flat_map(|each| [&mut each.entries, &mut each.backedges]);
        let flow = self.flow.iter_mut().flat_map(|flow| {
            flow.block_counts
                .iter_mut()
                .chain(&mut flow.edge_counts)
                .chain(flow.cuts.iter_mut().map(|(_, count)| count))
        });
        self.entries.iter_mut().chain(loops).chain(flow).for_each(|count| *count = scaled(*count));
        for site in self.sites.iter_mut().flatten() {
            let rows = site
                .targets()
                .iter()
                .map(|target| Target { count: scaled(target.count), ..*target });
            *site = CallSite::new(
                site.offset(),
                rows,
                scaled(site.not_recorded()),
                scaled(site.trapped()),
            );
        }
    }
}

impl EdgeProfile {
    fn merge(&mut self, other: &Self) {
        let sums = self.block_counts.iter_mut().chain(&mut self.edge_counts);
        sums.zip(other.block_counts.iter().chain(&other.edge_counts))
            .for_each(|(sum, &count)| add(sum, count));
        let mut cuts = BTreeMap::new();
        self.cuts
            .iter()
            .chain(&other.cuts)
            .for_each(|&(cut, count)| add(cuts.entry(cut).or_default(), count));
        self.cuts = cuts.into_iter().collect();
    }
}
