//! Turns a histogram of machine addresses into a profile's samples.

use super::histogram::{Depth, Histogram, Leaf};
use super::sites;
use crate::Profiler;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_module::{Callee, FlowGraph};
use wasm_tally_profile::{
    Activity, Amount, CompiledFunction, FunctionIndex, ImageId, NativeOffset, Plan, Profile,
    Samples, Spot,
};

/// `profile` has the counts, and `metrics` each metric's name and period.
pub(super) fn resolve(
    histogram: &Histogram,
    profiler: &Profiler,
    profile: &Profile,
    metrics: &[Option<(String, u64)>],
) -> Samples {
    let (plan, code) = (&profiler.0.plan, &profiler.0.code);
    let image = ImageId((code.text().len() as u64) << 32 | u64::from(crc32fast::hash(code.text())));
    let positions: BTreeSet<u32> =
        histogram.stacks.counts.keys().filter_map(|stack| stack.last().copied()).collect();
    let sampled: Vec<_> =
        positions.iter().map(|&position| histogram.functions[position as usize].clone()).collect();
    let functions = sampled.iter().zip(code.spans(plan, &sampled)).map(|(compiled, spans)| {
        let (id, start) =
            ((compiled.module, compiled.function), NativeOffset(compiled.text.start as u32));
        Sampled::new(
            plan,
            CompiledFunction::new(id, start, code.text()[compiled.text.clone()].to_vec(), spans),
        )
    });
    let functions: HashMap<u32, Sampled> = positions.into_iter().zip(functions).collect();

    let mut samples = Samples::new(metrics.iter().flatten().map(|(name, _)| name.clone()));
    samples.record_shortening(histogram.stacks.shortening);
    let id = |position: u32| {
        let compiled = &histogram.functions[position as usize];
        (compiled.module, compiled.function)
    };
    let describe = |innermost: Option<u32>, leaf: &Leaf, count: u64| {
        let spot = match innermost {
            Some(position) => Spot::new(
                functions[&position].activity(leaf, profile),
                Some((image, NativeOffset(leaf.address as u32))),
            ),
            None => Spot::new(Activity::Host, None),
        };
        metrics[leaf.metric]
            .as_ref()
            .map(|(name, period)| (spot, name, Amount::new(count, *period)))
    };
    for (stack, leaves) in &histogram.stacks.counts {
        let ids: Vec<_> = stack.iter().copied().map(id).collect();
        let rows =
            leaves.iter().filter_map(|(leaf, &count)| describe(stack.last().copied(), leaf, count));
        rows.for_each(|(spot, metric, amount)| samples.add(&ids, spot, metric, amount));
    }
    let sites = sites::find(histogram, profiler);
    for (stack, leaves) in &histogram.sited.counts {
        let frames: (Vec<_>, Vec<_>) =
            stack.iter().map(|frame| (id(frame.0), sites.get(frame).copied())).unzip();
        let rows = leaves
            .iter()
            .filter_map(|(leaf, &count)| describe(stack.last().map(|frame| frame.0), leaf, count));
        for (spot, metric, amount) in rows {
            samples.add_sited(frames.clone(), spot, metric, amount, histogram.sited.shortening);
        }
    }
    functions.into_values().for_each(|function| {
        samples.add_function(image, std::env::consts::ARCH, function.compiled)
    });
    samples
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
