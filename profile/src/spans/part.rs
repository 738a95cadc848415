//! The counts of some spans, without the names, flow graphs and machine code that the whole profile has.

use crate::model::{Cut, MethodCounts, ModuleProfile, StoredProfile};
use crate::{
    CallPaths, Caveat, Counts, EdgeProfile, FunctionId, Kinds, MethodProfile, Metric, Offset,
    PathTable, Profile, Samples, add_up,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const UNFIT: &str = "some of a span's counts are of code that this profile has no counts of";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The functions that ran.
    pub methods: BTreeMap<FunctionId, PartCounts>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<CallPaths>,
    /// The most bytes that one of the spans added.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub peak: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Samples>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub caveats: BTreeSet<Caveat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PartCounts {
    /// All but the edge profile.
    counts: MethodCounts,
    /// Each block and then each edge that ran, by its position among those, with its count.
    arcs: Vec<(u32, u64)>,
    /// Block, from, skipped and count.
    cuts: Vec<(u32, Offset, u32, u64)>,
}

impl PartCounts {
    fn new(mut counts: MethodCounts) -> Self {
        let flow = counts.flow.take().unwrap_or(EdgeProfile::EMPTY);
        let arcs = (0..).zip(flow.block_counts.into_iter().chain(flow.edge_counts));
        let cuts = flow.cuts.iter().map(|&(cut, count)| (cut.block, cut.from, cut.skipped, count));
        Self { counts, arcs: arcs.filter(|arc| arc.1 > 0).collect(), cuts: cuts.collect() }
    }

    /// Returns the profile of the function that `whole` is of, unless they do not fit.
    fn restore(&self, whole: &MethodProfile) -> Option<MethodProfile> {
        let (known, mut counts) = (whole.counts.as_ref()?, self.counts.clone());
        if let Some(EdgeProfile { graph, .. }) = &known.flow {
            let mut block_counts = vec![0; graph.arc_count()];
            for &(arc, count) in &self.arcs {
                *block_counts.get_mut(arc as usize)? = count;
            }
            let edge_counts = block_counts.split_off(graph.blocks.len());
            let cut = |&(block, from, skipped, count)| (Cut { block, from, skipped }, count);
            let cuts = add_up(self.cuts.iter().map(cut)).into_iter().collect();
            counts.flow =
                Some(EdgeProfile { graph: graph.clone(), block_counts, edge_counts, cuts });
        }
        counts.keep_only(known.kinds());
        (counts.kinds() == known.kinds() && counts.has_shape_of(known))
            .then(|| MethodProfile { counts: Some(Box::new(counts)), ..whole.without_counts() })
    }
}

impl Counts for PartCounts {
    fn accumulate(&mut self, other: &Self) {
        self.counts.accumulate(&other.counts);
        self.arcs = add_up(self.arcs.iter().chain(&other.arcs).copied()).into_iter().collect();
        self.cuts.extend(&other.cuts);
        self.cuts.sort_unstable();
    }

    fn scale(&mut self, weight: u64) {
        self.counts.scale(weight);
        self.arcs.iter_mut().for_each(|arc| arc.1.scale(weight));
        self.cuts.iter_mut().for_each(|cut| cut.3.scale(weight));
    }
}

impl Part {
    pub fn of(profile: &Profile) -> Self {
        let counts =
            |method: &MethodProfile| Some((method.id(), PartCounts::new(*method.counts.clone()?)));
        let mut part = Self {
            methods: profile.methods().filter_map(counts).collect(),
            paths: profile.paths().cloned(),
            peak: profile.total(Metric::Peak),
            samples: None,
            caveats: profile.caveats().iter().cloned().collect(),
        };
        profile.samples().inspect(|&samples| part.add_samples(samples.clone()));
        part
    }

    pub fn add_samples(&mut self, mut samples: Samples) {
        samples.images.clear();
        self.samples.accumulate(&Some(samples));
    }

    /// Returns the functions that ran and are `wanted`.
    pub fn methods<'a>(
        &'a self,
        whole: &'a Profile,
        is_wanted: impl Fn(FunctionId) -> bool,
    ) -> impl Iterator<Item = MethodProfile> {
        self.methods
            .iter()
            .filter(move |each| is_wanted(*each.0))
            .filter_map(|(id, counts)| counts.restore(whole.method(id.0, id.1)?))
    }

    /// Returns it as a profile of its own, with no spans.
    pub fn restore(&self, whole: &Profile) -> Profile {
        let mut ran =
            BTreeMap::from_iter(self.methods(whole, |_| true).map(|method| (method.id(), method)));
        let fits = ran.len() == self.methods.len();
        let mut method = |whole: &MethodProfile| {
            ran.remove(&whole.id()).unwrap_or_else(|| whole.without_counts())
        };
        let modules = whole.0.modules.iter().map(|module| ModuleProfile {
            name: module.name.clone(),
            imports: module.imports.clone(),
            functions: module.functions.iter().map(&mut method).collect(),
        });
        let heap = whole.heap().map(|heap| heap.of_span(self.peak));
        let is_known = |&metric: &Metric| {
            metric != Metric::Rising && heap.as_ref().is_none_or(|heap| heap.allows(metric))
        };
        let paths = whole.paths().map(|all| {
            let table =
                self.paths.as_ref().map_or_else(PathTable::default, |own| own.table().clone());
            CallPaths::new(table, all.metrics.iter().copied().filter(is_known).collect())
        });
        let samples = self.samples.clone().zip(whole.samples());
        let mut profile = Profile(StoredProfile {
            source: whole.source().clone(),
            kinds: whole.kinds(),
            caveats: whole.caveats().to_vec(),
            modules: modules.collect(),
            further_sources: whole.0.further_sources.clone(),
            externals: whole.0.externals.clone(),
            interpreters: whole.0.interpreters.clone(),
            samples: samples.map(|(own, all)| Samples { images: all.images.clone(), ..own }),
            paths,
            heap,
            stack: whole.stack().cloned(),
            phases: whole.0.phases.clone(),
            calls_other_modules: whole.calls_other_modules(),
            called_binaries: whole.0.called_binaries.clone(),
            runs: whole.0.runs.clone(),
            ..StoredProfile::default()
        });
        self.caveats.iter().for_each(|caveat| profile.mark_inexact(caveat.kinds, &caveat.reason));
        (!fits).then(|| profile.mark_inexact(Kinds::AVAILABLE, UNFIT));
        profile
    }
}

impl Counts for Part {
    fn accumulate(&mut self, other: &Self) {
        self.methods.accumulate(&other.methods);
        self.paths.accumulate(&other.paths);
        self.peak = self.peak.max(other.peak);
        self.samples.accumulate(&other.samples);
        self.caveats.extend(other.caveats.iter().cloned());
    }

    fn scale(&mut self, weight: u64) {
        self.methods.scale(weight);
        self.paths.scale(weight);
        self.samples.scale(weight);
    }
}
