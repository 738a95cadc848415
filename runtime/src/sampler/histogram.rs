//! Counts raw samples by their stack of functions and their innermost address.

use super::Sampling;
use super::guest_stack::{self, OWN_FRAMES};
use super::ring::Batch;
use super::stacks::{RawFrame, Stacks};
use super::timeline::RawTimeline;
use crate::Profiler;
use crate::address_map::{Compiled, compiled_functions};
use crate::registry::StoreKey;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_module::FlowGraph;
use wasm_tally_plan::ModulePlan;
use wasm_tally_plan::parts::go_stack::GoStack;
use wasm_tally_profile::{FunctionId, ModuleIndex, Shortening, SingleSpan, TrackId};

/// But for its timeline, which is bounded, its size depends on the distinct stacks and not on the samples.
pub(super) struct Histogram {
    pub functions: Vec<Compiled>,
    load_address: usize,
    /// The position in `functions` of each function of a Go module.
    go_functions: HashMap<FunctionId, u32>,
    /// The functions that resume Go's frames.
    resumers: HashSet<u32>,
    /// The functions that run a script's bytecode.
    evals: HashSet<u32>,
    /// The hashes of scripts' functions. A frame has a position here, plus [`SCRIPT`].
    pub scripts: Vec<u64>,
    script_positions: HashMap<u64, u32>,
    /// The modules that only pass calls on, through which a component reaches most of its imports.
    forwarders: HashSet<ModuleIndex>,
    pub all: RawSamples,
    pub timeline: RawTimeline,
    /// For each store with an open span, those of its samples that it has yet to take.
    pub taps: HashMap<StoreKey, RawSamples>,
    /// Those of the spans that have ended, by name and, unless they are of all, by span.
    pub spans: HashMap<String, BTreeMap<Option<SingleSpan>, RawSamples>>,
}

/// In a frame's position, the bit that makes it one of a script's function.
pub(super) const SCRIPT: u32 = 1 << 31;

impl RawFrame for (u32, Return) {
    fn is_of_script(self) -> bool {
        self.0 & SCRIPT != 0
    }
}

/// Samples whose addresses have yet to be resolved.
#[derive(Default)]
pub(crate) struct RawSamples {
    /// A frame is a position among the functions, with no return address.
    pub(super) stacks: Stacks<(u32, Return), Leaf>,
    /// The same with return addresses, of which a recursion has exponentially many sequences.
    pub(super) sited: Stacks<(u32, Return), Leaf>,
}

impl RawSamples {
    pub fn is_empty(&self) -> bool {
        self.stacks.counts.is_empty()
    }

    pub fn add_all(&mut self, other: &Self) {
        self.stacks.add_all(&other.stacks);
        self.sited.add_all(&other.sited);
    }

    fn add(&mut self, stack: &[(u32, Return)], leaf: Leaf, samples: u64) {
        self.stacks.add(
            stack.iter().map(|frame| (frame.0, Return::Nowhere)).collect(),
            leaf,
            samples,
        );
        self.sited.add(stack.to_vec(), leaf, samples);
    }
}

/// Where a frame goes on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Return {
    /// It is the innermost, or that is not kept.
    Nowhere,
    /// After the call at this offset in the machine code.
    Native(u32),
    /// At this program counter of Go's.
    Go(u64),
    /// At this offset in a script's bytecode.
    Script(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Leaf {
    pub metric: usize,
    /// An offset in the machine code of the stack's innermost function; 0 if it has none.
    pub address: usize,
    pub depth: Depth,
}

/// How the thread stood to the innermost function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Depth {
    Inside,
    /// In a helper that it had called.
    InHelper,
    /// In other code that it had called.
    Beyond,
}

impl Histogram {
    pub fn new(profiler: &Profiler, sampling: &Sampling) -> Self {
        let (plan, code) = (&profiler.0.plan, &profiler.0.code);
        let functions = compiled_functions(plan, code);
        let (mut go_functions, mut resumers) = (HashMap::new(), HashSet::new());
        let mut evals = HashSet::new();
        for (position, compiled) in (0..).zip(&functions) {
            let scripts = plan.module(compiled.module).and_then(ModulePlan::followed_scripts);
            evals
                .extend(scripts.filter(|(_, all)| all.eval == compiled.function).map(|_| position));
            if let Some(go) =
                plan.module(compiled.module).and_then(|module| module.parts.get::<GoStack>())
            {
                go_functions.insert((compiled.module, compiled.function), position);
                resumers.extend(go.resumers.contains(&compiled.function).then_some(position));
            }
        }
        let modules =
            plan.modules().filter(|module| module.position.1 > 1 && only_forwards(module));
        let forwarders = modules.map(|module| module.position.0).collect();
        Self {
            functions,
            go_functions,
            resumers,
            evals,
            scripts: Vec::new(),
            script_positions: HashMap::new(),
            load_address: code.text().as_ptr().addr(),
            all: RawSamples::default(),
            timeline: RawTimeline::new(sampling),
            taps: HashMap::new(),
            spans: HashMap::new(),
            forwarders,
        }
    }

    /// Returns all that has been added, and begins again.
    pub fn take(&mut self) -> Self {
        Self {
            functions: self.functions.clone(),
            load_address: self.load_address,
            go_functions: self.go_functions.clone(),
            resumers: self.resumers.clone(),
            evals: self.evals.clone(),
            scripts: self.scripts.clone(),
            script_positions: HashMap::new(),
            forwarders: self.forwarders.clone(),
            all: std::mem::take(&mut self.all),
            timeline: self.timeline.take(),
            taps: HashMap::new(),
            spans: std::mem::take(&mut self.spans),
        }
    }

    pub fn clear(&mut self) {
        (self.all, self.spans) = Default::default();
        self.timeline.take();
        self.taps.values_mut().for_each(|samples| *samples = RawSamples::default());
    }

    /// Returns the samples of the whole and of each span.
    pub fn parts(&self) -> impl Iterator<Item = &RawSamples> {
        self.spans.values().flat_map(BTreeMap::values).chain([&self.all])
    }

    /// Returns each frame of the stacks that have return addresses.
    pub fn sited_frames(&self) -> impl Iterator<Item = (u32, Return)> {
        self.parts().flat_map(|part| part.sited.counts.keys()).flatten().copied()
    }

    /// Adds samples with these addresses: the program counter, then return addresses, and then any
    /// of the guest's own frames, after [`OWN_FRAMES`].
    pub fn add(&mut self, track: &TrackId, batch: Batch, words: &[usize]) {
        let mut parts = words.splitn(2, |&word| word == OWN_FRAMES);
        let (addresses, own_frames) = (parts.next().unwrap_or_default(), parts.next());
        let mut go_frames = own_frames;
        let mut leaf = Leaf { metric: batch.metric, address: 0, depth: Depth::Inside };
        let mut stack = Vec::new();
        for (frame, &address) in addresses.iter().enumerate() {
            // A return address belongs to the call before it.
            let offset = address.wrapping_sub(self.load_address).wrapping_sub(frame.min(1));
            match self.find_function(offset) {
                // Its caller's call says which import this is.
                Some(position)
                    if stack.is_empty()
                        && leaf.depth == Depth::Beyond
                        && self.forwarders.contains(&self.functions[position].module) => {}
                Some(position) if !self.functions[position].is_helper => {
                    let position = position as u32;
                    if stack.is_empty() {
                        leaf.address = offset;
                    }
                    // They are the callers of what the innermost resumer has resumed.
                    if let Some(frames) = go_frames.take_if(|_| self.resumers.contains(&position))
                        && !stack.is_empty()
                    {
                        stack.extend(
                            frames.iter().filter_map(|&word| self.go_frame(position, word)),
                        );
                    }
                    stack.push((
                        position,
                        if stack.is_empty() {
                            Return::Nowhere
                        } else {
                            Return::Native(offset as u32)
                        },
                    ));
                }
                _ if !stack.is_empty() => {}
                Some(_) => leaf.depth = Depth::InHelper,
                None => leaf.depth = Depth::Beyond,
            }
        }
        if let Some(words) = own_frames.filter(|_| !self.evals.is_empty()) {
            stack = self.with_script_frames(&stack, words);
            if guest_stack::is_truncated(words) {
                for stacks in [&mut self.all.stacks, &mut self.all.sited] {
                    stacks.shortening = Some(Shortening::OuterFramesDropped);
                }
            }
        }
        stack.reverse();
        self.taps
            .get_mut(&batch.store)
            .into_iter()
            .chain([&mut self.all])
            .for_each(|all| all.add(&stack, leaf, batch.samples as u64));
        self.timeline.add_samples(track, batch, &stack, leaf);
    }

    /// Puts the frames of a script outside the call of the interpreter that runs them. Both are innermost first.
    fn with_script_frames(
        &mut self,
        stack: &[(u32, Return)],
        words: &[usize],
    ) -> Vec<(u32, Return)> {
        let (mut calls, mut merged) = (guest_stack::script_frames(words), Vec::new());
        let evals = stack.iter().filter(|frame| self.evals.contains(&frame.0)).count();
        // On its way in or out, a call has no entries.
        let is_between = calls.clone().count() + 1 == evals;
        for (depth, &frame) in stack.iter().enumerate() {
            merged.push(frame);
            if self.evals.contains(&frame.0) && !(depth == 0 && is_between) {
                for &[hash, offset] in calls.next().unwrap_or_default() {
                    let position = *self.script_positions.entry(hash as u64).or_insert_with(|| {
                        self.scripts.push(hash as u64);
                        self.scripts.len() as u32 - 1
                    });
                    merged.push((SCRIPT | position, Return::Script(offset as u32)));
                }
            }
        }
        merged
    }

    fn go_frame(&self, resumer: u32, word: usize) -> Option<(u32, Return)> {
        let (function, counter) = guest_stack::decode(word);
        let position =
            self.go_functions.get(&(self.functions[resumer as usize].module, function))?;
        Some((*position, Return::Go(counter)))
    }

    fn find_function(&self, offset: usize) -> Option<usize> {
        let position = self.functions.partition_point(|function| function.text.end <= offset);
        self.functions.get(position)?.text.contains(&offset).then_some(position)
    }
}

/// Tells whether all that each function of `module` does is one indirect call.
fn only_forwards(module: &ModulePlan) -> bool {
    let forwards = |graph: FlowGraph| {
        graph.blocks.len() <= 2
            && graph
                .blocks
                .first()
                .is_some_and(|block| block.terminator.indirect_callee().is_some())
    };
    module.imports.is_empty()
        && module.functions.iter().all(|function| function.graph().is_ok_and(forwards))
}
