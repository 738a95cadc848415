//! The profile of a whole file.

use super::{ByteCounts, Endings, MethodProfile, Run};
use crate::scripts::{Interpreter, ScriptFunctions};
use crate::spans::{OldRequests, Part, Spans};
use crate::{
    CallPaths, Counts, External, ExternalId, FunctionId, FunctionIndex, Heap, Kind, Kinds, Metric,
    ModuleIndex, Offset, SampleRow, Samples, Source, StackUse, Timeline, add_up, total,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

/// What a module or a component did: a [`MethodProfile`] for each function that it defines.
///
/// Two profiles are equal if their counts and samples are, whatever [`Run`]s and timelines they record.
#[derive(Clone, Debug)]
pub struct Profile(pub(crate) StoredProfile);

impl PartialEq for Profile {
    fn eq(&self, Self(b): &Self) -> bool {
        let a = &self.0;
        (&a.source, a.kinds, &a.caveats, &a.modules) == (&b.source, b.kinds, &b.caveats, &b.modules)
            && (&a.samples, &a.paths, &a.heap, &a.crossings)
                == (&b.samples, &b.paths, &b.heap, &b.crossings)
            && (&a.spans, &a.phases, &a.stack) == (&b.spans, &b.phases, &b.stack)
    }
}

/// The map in a profile file. Readers pass over keys that they do not know.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StoredProfile {
    pub source: Source,
    pub kinds: Kinds,
    pub caveats: Vec<Caveat>,
    pub modules: Vec<ModuleProfile>,
    /// The binaries after the first, if it is of several, each with its first module.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_sources: Vec<(ModuleIndex, Source)>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub externals: BTreeMap<ExternalId, External>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub interpreters: BTreeMap<ModuleIndex, Interpreter>,
    /// They are only needed until the samples have been added.
    #[serde(skip)]
    pub scripts: ScriptFunctions,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<Samples>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
    #[serde(skip)]
    pub stretch: Option<Range<u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<CallPaths>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heap: Option<Heap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<StackUse>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crossings: Option<BTreeMap<FunctionId, u64>>,
    #[serde(default, skip_serializing_if = "Spans::is_empty")]
    pub spans: Spans<Part>,
    /// Reading makes spans of them.
    #[serde(default, skip_serializing)]
    pub requests: Option<OldRequests>,
    /// The parts of a run that the counts are limited to, as phrases. There are several after a merge.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub phases: BTreeSet<String>,
    /// Whether the host saw, or must assume, calls into wasm that is not of this file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub calls_other_modules: bool,
    /// The hashes of the other binaries that its call paths lead into, if they follow all calls between modules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called_binaries: Option<BTreeSet<String>>,
    /// Each with its weight.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub runs: BTreeMap<Run, u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ModuleProfile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The names of the imported functions.
    pub imports: Vec<String>,
    /// The defined functions, whose indices follow the imports'.
    pub functions: Vec<MethodProfile>,
}

/// A reason why some kinds of count are not exact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Caveat {
    /// The kinds that may be off.
    pub kinds: Kinds,
    /// Why, as a phrase for people.
    pub reason: String,
}

/// The reasons that only say that the guest was stopped before its end.
#[allow(missing_docs, reason = "each says what it is")]
impl Caveat {
    pub const READ_LIVE: &str = "an instance was read while it may have been running";
    pub const TIMED_OUT: &str = "the run timed out";
    pub const SIGNALLED: &str = "the run was stopped by a signal";
    pub const INTERRUPTED: &str = "a thread was ended while it ran wasm, so its last pass through one function may be miscounted";
    pub const ABANDONED: &str =
        "the server stopped before all its requests had ended, and their counts are missing";

    /// Tells whether it only says that the guest was stopped before its end.
    pub fn is_of_a_stopped_run(&self) -> bool {
        [Self::READ_LIVE, Self::TIMED_OUT, Self::SIGNALLED, Self::INTERRUPTED, Self::ABANDONED]
            .contains(&self.reason.as_str())
    }
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} counts are not exact: {}", self.kinds, self.reason)
    }
}

impl Profile {
    /// Checks what a file holds, and tells each method what the file says only once.
    pub(crate) fn from_stored(mut stored: StoredProfile) -> Result<Self, &'static str> {
        let has = |kind| stored.kinds.contains(kind);
        if (has(Kind::Paths), has(Kind::Allocations))
            != (stored.paths.is_some(), stored.heap.is_some())
        {
            return Err("its call paths are not of the kinds that were collected");
        }
        if stored.heap.as_ref().and_then(Heap::history).is_some_and(|history| !history.is_whole()) {
            return Err("the history of its heap refers to a path that it lacks");
        }
        for (number, module) in (0..).zip(&mut stored.modules) {
            for (index, method) in (module.imports.len() as u32..).zip(&mut module.functions) {
                method.adopt(ModuleIndex(number), FunctionIndex(index), stored.kinds)?;
            }
        }
        if let Some(old) = stored.requests.take() {
            stored.spans.unite(&old.into());
        }
        Ok(Self(stored))
    }

    /// Returns the identity of the binary that was profiled; of a [whole recording](crate::Recording::into_profile), the first.
    pub fn source(&self) -> &Source {
        &self.0.source
    }

    /// Returns each binary, with its core modules.
    pub fn binaries(&self) -> impl Iterator<Item = (&Source, Range<ModuleIndex>)> {
        let further = self.0.further_sources.iter();
        let ends =
            further.clone().map(|each| each.0).chain([ModuleIndex(self.module_count() as u32)]);
        let starts = [(ModuleIndex(0), self.source())]
            .into_iter()
            .chain(further.map(|each| (each.0, &each.1)));
        starts.zip(ends).map(|((start, source), end)| (source, start..end))
    }

    /// Returns a function that is on the stacks, and not in the binary.
    pub fn external(&self, id: ExternalId) -> Option<&External> {
        self.0.externals.get(&id)
    }

    /// Gives each [external](Self::external) function that is of one of `sources` the name of that file.
    pub fn name_other_binaries(&mut self, sources: &[Source]) {
        for External { file, wasm, .. } in self.0.externals.values_mut() {
            let is_own =
                |source: &&Source| wasm.as_ref().is_some_and(|(hash, _)| *hash == source.sha256);
            sources.iter().find(is_own).inspect(|source| source.file_name().clone_into(file));
        }
    }

    /// Records where the original file is, so that listings can find it again.
    pub fn set_source_path(&mut self, path: impl Into<String>) {
        self.0.source.path = Some(path.into());
    }

    /// Returns the kinds that were collected.
    pub fn kinds(&self) -> Kinds {
        self.0.kinds
    }

    /// Tells whether every collected count is exact.
    pub fn is_exact(&self) -> bool {
        self.0.caveats.is_empty()
    }

    /// Returns why the profile is not exact; nothing if it is.
    pub fn caveats(&self) -> &[Caveat] {
        &self.0.caveats
    }

    /// Marks those of `kinds` that were collected as not exact.
    pub fn mark_inexact(&mut self, kinds: Kinds, reason: impl Into<String>) {
        // A path's instructions are counted along with the edges.
        let kinds = if kinds.contains(Kind::Edge) { kinds.with(Kind::Paths) } else { kinds };
        let caveat = Caveat { kinds: kinds.intersection(self.kinds()), reason: reason.into() };
        if !caveat.kinds.is_empty()
            && let Err(position) = self.0.caveats.binary_search(&caveat)
        {
            self.0.caveats.insert(position, caveat);
        }
    }

    /// Records a run that the counts are of.
    pub fn add_run(&mut self, run: Run) {
        self.0.runs.entry(run).or_default().accumulate(&1);
    }

    /// Records `run` in place of the runs of the processes that it was made of.
    pub fn set_run(&mut self, run: Run) {
        self.0.runs = [(run, 1)].into();
    }

    /// Returns the recorded runs, earliest first, each with the times that it was added in.
    pub fn runs(&self) -> impl Iterator<Item = (&Run, u64)> {
        self.0.runs.iter().map(|(run, &weight)| (run, weight))
    }

    /// Returns how its runs ended, or `None` if the host recorded none.
    pub fn endings(&self) -> Option<Endings<'_>> {
        let endings = add_up(self.runs().map(|(run, weight)| (run.ending(), weight)));
        (!endings.is_empty()).then_some(Endings(endings))
    }

    /// Returns the call paths, if they were collected.
    pub fn paths(&self) -> Option<&CallPaths> {
        self.0.paths.as_ref()
    }

    /// Returns what is known of the allocators, if allocations were collected.
    pub fn heap(&self) -> Option<&Heap> {
        self.0.heap.as_ref()
    }

    /// Returns what is known of the stack in linear memory, if that was watched and there is one.
    pub fn stack(&self) -> Option<&StackUse> {
        self.0.stack.as_ref()
    }

    /// Returns how often JavaScript called each defined function, and how often wasm called each import
    /// that is JavaScript. It is `None` if no JavaScript host counted that.
    pub fn crossings(&self) -> Option<impl Iterator<Item = (FunctionId, u64)>> {
        Some(self.0.crossings.as_ref()?.iter().map(|(&function, &calls)| (function, calls)))
    }

    /// Returns the phases that the counts are limited to, each as a phrase such as "from the first
    /// entry of `main`". There is none if whole runs were counted.
    pub fn phases(&self) -> impl Iterator<Item = &str> {
        self.0.phases.iter().map(String::as_str)
    }

    /// Records a phase that the counts are limited to.
    pub fn add_phase(&mut self, phase: impl Into<String>) {
        self.0.phases.insert(phase.into());
    }

    /// Tells whether calls that leave the file may have run other wasm, which no count here includes.
    pub fn calls_other_modules(&self) -> bool {
        self.0.calls_other_modules
    }

    /// Records that they may have.
    pub fn mark_calling_other_modules(&mut self) {
        self.0.calls_other_modules = true;
    }

    /// Tells whether its call paths follow every call from one counted module into another, and it has all of those.
    pub fn has_whole_paths(&self) -> bool {
        let is_here = |hash: &String| self.binaries().any(|(source, _)| source.sha256 == *hash);
        self.0.called_binaries.as_ref().is_some_and(|called| called.iter().all(is_here))
    }

    /// Tells whether the counts show that no code ran.
    pub fn is_idle(&self) -> bool {
        (self.kinds().contains(Kind::Entry) || self.kinds().contains(Kind::Edge))
            && !self.methods().any(MethodProfile::ran)
    }

    /// Returns what a sampler saw, if one ran.
    pub fn samples(&self) -> Option<&Samples> {
        self.0.samples.as_ref()
    }

    /// Records what a sampler saw.
    pub fn set_samples(&mut self, samples: Samples) {
        self.0.samples = Some(samples);
    }

    /// Adds to the samples.
    pub fn add_samples(&mut self, samples: Samples) {
        match &mut self.0.samples {
            Some(sum) => sum.accumulate(&samples),
            None => self.set_samples(samples),
        }
    }

    /// Renames each defined function for which `symbol` knows a name.
    pub fn set_symbols(&mut self, symbol: impl Fn(ModuleIndex, FunctionIndex) -> Option<String>) {
        for method in self.0.modules.iter_mut().flat_map(|module| &mut module.functions) {
            method.name = symbol(method.module, method.index).or(method.name.take());
        }
    }

    /// Returns the number of core modules: 1, unless the file is a component.
    pub fn module_count(&self) -> usize {
        self.0.modules.len()
    }

    /// Returns what a component calls one of its core modules.
    pub fn module_name(&self, module: ModuleIndex) -> Option<&str> {
        self.0.modules.get(module.as_usize())?.name.as_deref()
    }

    /// Returns the operator that a sample is charged to. The compiler merges equal code, and keeps
    /// the offset of either, so one that did not run is passed over.
    pub fn find_operator(&self, row: &SampleRow) -> Option<Offset> {
        let edges = row.frame.method(self)?.edges();
        if let Some(&known) = self.samples()?.operators.get(&row.spot) {
            return known;
        }
        let first_operator =
            edges.and_then(|edges| edges.blocks().next()).map(|(block, _)| block.start);
        let has_run = |&offset: &Offset| {
            Some(offset) < first_operator || edges.is_none_or(|edges| edges.count_at(offset) > 0)
        };
        self.samples()?.operators_from(row.spot).find(has_run)
    }

    /// Returns every defined function, whether it ran or not, by module and index.
    pub fn methods(&self) -> impl Iterator<Item = &MethodProfile> {
        self.0.modules.iter().flat_map(|module| &module.functions)
    }

    /// Returns a defined function.
    pub fn method(&self, module: ModuleIndex, function: FunctionIndex) -> Option<&MethodProfile> {
        let module = self.0.modules.get(module.as_usize())?;
        module.functions.get(function.as_usize().checked_sub(module.imports.len())?)
    }

    /// Returns a function's name as its module spells it, for an import too.
    pub fn symbol(&self, module: ModuleIndex, function: FunctionIndex) -> Option<&str> {
        match self.0.modules.get(module.as_usize())?.imports.get(function.as_usize()) {
            Some(import) => Some(import),
            None => self.method(module, function)?.symbol(),
        }
    }

    /// Returns a function's name for people: demangled, or `func[INDEX]` if it has none.
    pub fn name(&self, module: ModuleIndex, function: FunctionIndex) -> String {
        wasm_tally_module::display_name(self.symbol(module, function), function)
    }

    /// Returns the whole of `metric`, if it was collected.
    pub fn total(&self, metric: Metric) -> Option<u64> {
        match metric.kind() {
            None => self
                .samples()
                .filter(|samples| samples.has(metric))
                .map(|samples| samples.total(metric).value),
            Some(kind) if metric.is_of_functions() => self.sum(kind, |method| metric.of(method)),
            // In a span, a path may have less than at its beginning, which it cannot show.
            Some(_) if metric == Metric::Peak => {
                self.paths()?.total(metric).and(self.heap()?.peak())
            }
            Some(_) => self.paths()?.total(metric),
        }
    }

    /// Returns the entries of all functions, if they were collected.
    pub fn entries(&self) -> Option<u64> {
        self.sum(Kind::Entry, MethodProfile::entries)
    }

    /// Returns the resumptions of all functions, if entries were collected.
    pub fn resumptions(&self) -> Option<u64> {
        self.sum(Kind::Entry, MethodProfile::resumptions)
    }

    /// Returns the backedges of all functions, if they were collected.
    pub fn backedges(&self) -> Option<u64> {
        self.sum(Kind::Backedge, MethodProfile::backedges)
    }

    /// Returns the instructions of all functions, if edges were collected.
    pub fn instructions(&self) -> Option<u64> {
        self.sum(Kind::Edge, MethodProfile::instructions)
    }

    /// Returns the bytes of all functions, if they were collected.
    pub fn bytes(&self) -> Option<ByteCounts> {
        let methods = self.0.modules.iter().flat_map(|module| &module.functions);
        let sites = methods.filter_map(MethodProfile::byte_sites).flatten();
        self.kinds().contains(Kind::Bytes).then(|| ByteCounts::of(sites))
    }

    fn sum(&self, kind: Kind, count: impl Fn(&MethodProfile) -> Option<u64>) -> Option<u64> {
        self.kinds().contains(kind).then(|| total(self.methods().filter_map(count)))
    }
}
