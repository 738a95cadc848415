//! Turns a histogram of machine addresses into a profile's samples.

use super::histogram::{Depth, Histogram, Leaf, RawSamples, Return, SCRIPT};
use super::sites;
use crate::Profiler;
use crate::address_map::Compiled;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use wasm_tally_module::{Callee, FlowGraph};
use wasm_tally_profile::{
    Activity, Amount, CompiledFunction, FrameId, FunctionIndex, ImageId, Metric, NativeOffset,
    Plan, Profile, SampledStacks, Samples, Spot, StackFrame, TimedSample, Timeline,
};

/// Adds them to `profile`, which has the counts, and to its spans. `metrics` has each metric's name and period.
pub(super) fn resolve(
    histogram: &Histogram,
    profiler: &Profiler,
    profile: &mut Profile,
    metrics: &[Option<(Metric, u64)>],
) {
    let (plan, code) = (&profiler.0.plan, &profiler.0.code);
    let image = ImageId((code.text().len() as u64) << 32 | u64::from(crc32fast::hash(code.text())));
    let positions: BTreeSet<u32> = histogram
        .parts()
        .flat_map(|part| part.stacks.counts.keys())
        .filter_map(|stack| Some(stack.last()?.0))
        .collect();
    let sampled: Vec<_> =
        positions.iter().map(|&position| histogram.functions[position as usize].clone()).collect();
    let functions = sampled.iter().zip(code.spans(plan, &sampled)).map(|(compiled, spans)| {
        let Compiled { module, function, ref text, .. } = *compiled;
        let (start, code) = (NativeOffset(text.start as u32), code.text()[text.clone()].to_vec());
        Sampled::new(plan, CompiledFunction { module, function, start, code, spans })
    });
    let functions: HashMap<u32, Sampled> = positions.into_iter().zip(functions).collect();

    let (mut sites, scripts) = (sites::find(histogram, profiler), &histogram.scripts);
    sites.extend(sites::find_lines(histogram, profile));
    let scripts = Vec::from_iter(scripts.iter().map(|&hash| {
        profile.find_script_frame(hash, None).map_or(FrameId::Cut, |(frame, _)| frame)
    }));
    let frame = |caller: Option<(u32, Return)>, (position, _): (u32, Return)| {
        let id = match histogram.functions.get(position as usize) {
            Some(&Compiled { module, function, .. }) => (module, function).into(),
            None => scripts[(position & !SCRIPT) as usize],
        };
        StackFrame { id, site: caller.and_then(|caller| sites.get(&caller)).copied() }
    };
    let mut spots = HashMap::new();
    let mut spot = |innermost: Option<u32>, leaf: &Leaf| {
        *spots.entry((innermost, *leaf)).or_insert_with(|| Spot {
            activity: innermost
                .map_or(Activity::Host, |position| functions[&position].activity(leaf, profile)),
            address: innermost.map(|_| (image, NativeOffset(leaf.address as u32))),
        })
    };
    let timeline = histogram.timeline.recorded.as_ref().map(|raw| {
        let mut timeline = Timeline::default();
        timeline.absorb(raw, frame, |&TimedSample { stack, spot: leaf, .. }| {
            let innermost = stack.map(|stack| raw.stacks()[stack].frame.0);
            let (spot, metric) = spot(innermost, &leaf).key(metrics[leaf.metric]?.0);
            Some((spot, Some(metric)))
        });
        timeline
    });
    let mut add =
        |stacks: &mut SampledStacks, stack: &[(u32, Return)], leaves: &HashMap<Leaf, u64>| {
            let callers = [None].into_iter().chain(stack.iter().copied().map(Some));
            let frames = callers.zip(stack).map(|(caller, &callee)| frame(caller, callee));
            for (leaf, &count) in leaves {
                let Some((metric, period)) = metrics[leaf.metric] else { continue };
                let spot = spot(stack.last().map(|innermost| innermost.0), leaf);
                stacks.add(frames.clone(), spot, metric, Amount::new(count, period));
            }
        };
    let mut resolve = |raw: &RawSamples| {
        let [by_site, by_function] = [&raw.sited, &raw.stacks].map(|raw| {
            let mut stacks =
                SampledStacks { shortening: raw.shortening, ..SampledStacks::default() };
            raw.counts.iter().for_each(|(stack, leaves)| add(&mut stacks, stack, leaves));
            stacks
        });
        Samples::new(metrics.iter().flatten().map(|each| each.0), by_site, Some(by_function))
    };
    let parts = histogram.spans.iter().flat_map(|(name, parts)| {
        parts.iter().map(move |(&span, raw)| ((name.clone(), span), raw))
    });
    let mut parts = BTreeMap::from_iter(parts.map(|(span, raw)| (span, resolve(raw))));
    let (mut samples, none) = (resolve(&histogram.all), resolve(&RawSamples::default()));
    profile.add_span_samples(|name, span| {
        parts.remove(&(name.to_owned(), span)).or_else(|| Some(none.clone()))
    });
    functions.into_values().for_each(|function| {
        samples.add_function(image, std::env::consts::ARCH, function.compiled)
    });
    profile.add_samples(samples);
    timeline.inspect(|timeline| profile.add_timeline(timeline));
}

/// A function that is innermost in some sample.
struct Sampled {
    compiled: CompiledFunction,
    graph: FlowGraph,
    first_defined: FunctionIndex,
}

impl Sampled {
    fn new(plan: &Plan, compiled: CompiledFunction) -> Self {
        let module = plan.module(compiled.module);
        let graph = module
            .and_then(|module| module.function(compiled.function)?.graph().ok())
            .unwrap_or_default();
        Self {
            compiled,
            graph,
            first_defined: FunctionIndex(module.map_or(0, |module| module.imports.len() as u32)),
        }
    }

    fn activity(&self, leaf: &Leaf, profile: &Profile) -> Activity {
        let span = self.compiled.find_span(NativeOffset(leaf.address as u32));
        if leaf.depth == Depth::InHelper || span.is_some_and(|span| span.is_probe) {
            return Activity::Probe;
        }
        if leaf.depth == Depth::Inside {
            return Activity::Code;
        }
        let block = span
            .and_then(|span| span.offset)
            .and_then(|offset| self.graph.blocks.iter().find(|block| block.last == offset));
        let Some((offset, callee)) =
            block.and_then(|block| Some((block.last, block.terminator.callee()?)))
        else {
            return Activity::Runtime;
        };
        let reached: Vec<FunctionIndex> = match callee {
            Callee::Direct(function) => vec![function],
            _ => {
                let site = profile
                    .method(self.compiled.module, self.compiled.function)
                    .and_then(|method| method.call_site(offset));
                site.filter(|site| site.not_recorded() == 0)
                    .iter()
                    .flat_map(|site| site.targets())
                    .map(|target| target.function)
                    .collect()
            }
        };
        match reached
            .into_iter()
            .filter(|&function| function < self.first_defined)
            .collect::<Vec<_>>()[..]
        {
            [import] => Activity::Import(import),
            _ => Activity::Host,
        }
    }
}
