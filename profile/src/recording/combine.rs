//! Makes one profile of the profiles of several binaries.

use crate::model::{ModuleProfile, StoredProfile};
use crate::spans::{Part, Spans};
use crate::{
    CallPaths, Counts, External, ExternalId, FrameId, FunctionId, Heap, History, JavaScriptCaller,
    Kind, Kinds, Metric, ModuleIndex, PathTable, Profile, Samples, StackFrame, StackTable,
    StackUse, Timeline, add_up,
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Renumbers one binary's modules, and finds its external frames among the other binaries.
struct Renumbering<'a> {
    first_module: u32,
    externals: &'a HashMap<ExternalId, FunctionId>,
}

impl Renumbering<'_> {
    fn module(&self, module: ModuleIndex) -> ModuleIndex {
        ModuleIndex(module.0.saturating_add(self.first_module))
    }

    fn function(&self, (module, function): FunctionId) -> FunctionId {
        (self.module(module), function)
    }

    fn frame(&self, frame: StackFrame) -> StackFrame {
        let id = match frame.id {
            FrameId::Function(function) => self.function(function).into(),
            FrameId::Object(module, ty) => FrameId::Object(self.module(module), ty),
            FrameId::External(id) => {
                self.externals.get(&id).map_or(frame.id, |&found| found.into())
            }
            other => other,
        };
        StackFrame { id, ..frame }
    }

    fn heap(&self, heap: &Heap) -> Heap {
        let caller = |(caller, &live): (&JavaScriptCaller, _)| {
            let entry = caller.entry.map(|entry| self.function(entry));
            (JavaScriptCaller { entry, ..caller.clone() }, live)
        };
        Heap {
            allocators: heap.allocators().map(|each| self.function(each)).collect(),
            deallocators: heap.deallocators().map(|each| self.function(each)).collect(),
            types: heap
                .types
                .iter()
                .map(|(key, name)| ((self.module(key.0), key.1), name.clone()))
                .collect(),
            blocks: heap.blocks.with_frames(|frame| self.frame(frame)),
            history: heap.history.clone().map(|history| History {
                stacks: history.stacks.with_frames(|frame| self.frame(frame)),
                ..history
            }),
            callers: heap.callers.iter().map(caller).collect(),
            ..heap.clone()
        }
    }

    fn spans(&self, mut spans: Spans<Part>) -> Spans<Part> {
        for part in spans.parts_mut() {
            let methods = std::mem::take(&mut part.methods).into_iter();
            part.methods =
                methods.map(|(function, counts)| (self.function(function), counts)).collect();
            part.samples = part.samples.take().map(|samples| self.samples(samples));
            if let Some(paths) = &mut part.paths {
                let mut table = PathTable::default();
                table.absorb(paths.table(), |node| (self.frame(node.frame), node.own));
                // The whole says which metrics were collected, in any of its binaries.
                *paths = CallPaths::new(table, Metric::on_paths().collect());
            }
        }
        spans
    }

    /// A sample is in the profile of each binary on its stack. Only the innermost keeps it.
    fn own_stacks<V>(&self, stacks: &StackTable<StackFrame, V>) -> Vec<bool> {
        stacks.inherit(|_, node, is_own: Option<&bool>| match node.frame.id {
            FrameId::External(id) => !self.externals.contains_key(&id) && is_own != Some(&false),
            _ => true,
        })
    }

    fn add_timeline(&self, sum: &mut Timeline, mut timeline: Timeline) {
        timeline.renumber_gauges(|gauge| gauge.map_module(|module| self.module(module)));
        let is_own = self.own_stacks(timeline.stacks());
        sum.absorb(
            &timeline,
            |_, frame| self.frame(frame),
            |sample| sample.stack.is_none_or(|stack| is_own[stack]).then_some(sample.spot),
        );
    }

    fn samples(&self, mut samples: Samples) -> Samples {
        for stacks in samples.tables_mut() {
            let is_own = self.own_stacks(&stacks.table);
            let (old, mut is_own) = (std::mem::take(&mut stacks.table), is_own.into_iter());
            stacks.table.absorb(&old, |node| {
                (
                    self.frame(node.frame),
                    if is_own.next() == Some(true) { node.own.clone() } else { BTreeMap::new() },
                )
            });
        }
        for function in samples.images.values_mut().flat_map(|image| image.functions.values_mut()) {
            function.module = self.module(function.module);
        }
        if let Some(time) = &mut samples.javascript {
            for (side, repeated) in std::mem::take(&mut time.repeated) {
                time.sides.entry(side).and_modify(|own| *own = own.saturating_sub(repeated));
            }
            time.sides.retain(|_, own| *own > 0);
            let callers = time.stored_callers();
            time.callers = callers
                .map(|((frames, entry), time)| ((frames, self.function(entry)), time))
                .collect();
        }
        samples
    }
}

pub(super) fn combine(mut profiles: Vec<Profile>) -> Option<Profile> {
    if profiles.len() < 2 {
        return profiles.pop();
    }
    let kinds = profiles.iter().map(Profile::kinds).reduce(Kinds::intersection)?;
    profiles.iter_mut().for_each(|profile| profile.keep_only(kinds));
    let (mut sources, mut modules) = (Vec::new(), 0);
    for profile in &profiles {
        let binaries = profile.binaries();
        sources.extend(
            binaries.map(|(source, own)| (ModuleIndex(modules + own.start.0), source.clone())),
        );
        modules += profile.module_count() as u32;
    }
    let find = |(&id, external): (&ExternalId, &External)| {
        let (hash, (module, function)) = external.wasm.as_ref()?;
        let (first, _) = sources.iter().find(|(_, source)| source.sha256 == *hash)?;
        Some((id, (ModuleIndex(first.0.saturating_add(module.0)), *function)))
    };
    let externals =
        profiles.iter().flat_map(|profile| &profile.0.externals).filter_map(find).collect();

    let source = sources.remove(0).1;
    let mut whole = Profile(StoredProfile {
        source,
        kinds,
        further_sources: sources,
        called_binaries: Some(BTreeSet::new()),
        ..StoredProfile::default()
    });
    let (mut paths, mut metrics, mut heaps) = (PathTable::default(), BTreeSet::new(), Vec::new());
    for profile in profiles {
        let new = Renumbering { first_module: whole.module_count() as u32, externals: &externals };
        whole.merge_remarks(&profile);
        let (Profile(part), whole) = (profile, &mut whole.0);
        if let Some(own) = &part.paths {
            paths.add_paths(&own.table().with_frames(|frame| new.frame(frame)));
            metrics.extend(&own.metrics);
        }
        heaps.extend(part.heap.map(|heap| new.heap(&heap)));
        let mut stack = part.stack;
        stack
            .iter_mut()
            .flat_map(StackUse::functions_mut)
            .for_each(|each| *each = new.function(*each));
        whole.stack = whole.stack.take().max(stack);
        whole.samples.accumulate(&part.samples.map(|samples| new.samples(samples)));
        if let Some(timeline) = part.timeline {
            new.add_timeline(whole.timeline.get_or_insert_default(), timeline);
        }
        let crossings = part.crossings.map(|all| {
            add_up(all.into_iter().map(|(function, calls)| (new.function(function), calls)))
        });
        whole.crossings.accumulate(&crossings);
        whole.spans.unite(&new.spans(part.spans));
        // The binaries of one recording have the same runs.
        whole.runs.extend(part.runs);
        let renumbered = |(module, each): (ModuleIndex, _)| {
            (ModuleIndex(new.first_module.saturating_add(module.0)), each)
        };
        whole.interpreters.extend(part.interpreters.into_iter().map(renumbered));

        let (file, is_alone) = (part.source.file_name(), part.modules.len() == 1);
        for module in part.modules {
            let name = module.name.filter(|_| !is_alone).unwrap_or_else(|| file.to_owned());
            whole.modules.push(ModuleProfile { name: Some(name), ..module });
        }
    }
    whole.0.heap = combine_heaps(heaps);
    metrics.retain(|&metric| whole.heap().is_none_or(|heap| heap.allows(metric)));
    whole.0.paths = kinds.contains(Kind::Paths).then(|| CallPaths::new(paths, metrics));
    Some(Profile::from_stored(whole.0).expect("each part was valid"))
}

/// A binary without an allocator says nothing about live bytes, unless none has one.
fn combine_heaps(mut heaps: Vec<Heap>) -> Option<Heap> {
    heaps.sort_by_key(|heap| heap.allocators.is_empty());
    heaps.into_iter().reduce(|mut sum, mut heap| {
        if heap.allocators.is_empty() && !sum.allocators.is_empty() {
            (heap.peak, heap.why_no_live) = (Some(0), None);
        }
        sum.accumulate(&heap);
        sum
    })
}
