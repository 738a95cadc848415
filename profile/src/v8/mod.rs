//! Turns V8's samples into a module's.

mod file;
mod limits;
mod roles;
mod spans;
mod timeline;
mod trace;

pub use file::CpuProfile;
pub use roles::module_tag;

use crate::{
    Activity, Amount, Counts, External, ExternalId, FrameId, FunctionIndex, JavaScriptTime, Metric,
    ModuleIndex, Plan, Profile, SampledStacks, Samples, Shortening, Side, SpanTimes, Spot,
    StackFrame, TimedSpot, Timeline, add_up,
};
use file::{CallFrame, MAX_DEPTH};
use roles::{Role, Roles, TAGGED_URL, is_wasm};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wasm_tally_plan::ModulePlan;
use wasmparser::Operator;

/// V8 runs core modules only.
const MODULE: ModuleIndex = ModuleIndex(0);

type Stack<'a> = [(Role, &'a CallFrame)];

/// The frames of each node that has samples on the timeline, and where those fell.
type Places = HashMap<u64, (Vec<StackFrame>, TimedSpot)>;

/// The samples of one instrumented module, from any number of threads.
///
/// It gets those with the module on their stack, with the frames of JavaScript and of other modules.
pub struct V8Samples {
    /// This module's position among those of the recording.
    own: usize,
    plans: Arc<[Plan]>,
    roles: Arc<[Roles]>,
    stacks: SampledStacks,
    externals: BTreeMap<ExternalId, External>,
    around: JavaScriptTime,
    threads: u64,
    /// Whether each function has an atomic wait. V8 samples a thread that sleeps in one.
    can_wait: HashMap<(usize, FunctionIndex), bool>,
    /// Those that fell into spans.
    spans: spans::SpanSamples,
    timeline: Timeline,
}

/// What is worked out once for a thread.
struct Thread<'a> {
    profile: &'a CpuProfile,
    roles: Vec<Role>,
    stacks: HashMap<u64, Vec<usize>>,
    period: u64,
    /// Whether an earlier module of the recording has taken it.
    is_known: bool,
}

impl V8Samples {
    /// Begins with none, for each of the modules that were recorded together.
    pub fn for_each(plans: &[Plan]) -> Vec<Self> {
        let (roles, plans) = (Arc::from_iter(plans.iter().map(Roles::new)), Arc::from(plans));
        (0..roles.len()).map(|own| Self::new(own, &plans, &roles)).collect()
    }

    fn new(own: usize, plans: &Arc<[Plan]>, roles: &Arc<[Roles]>) -> Self {
        Self {
            own,
            plans: plans.clone(),
            roles: roles.clone(),
            stacks: SampledStacks::default(),
            externals: BTreeMap::new(),
            around: JavaScriptTime::default(),
            threads: 0,
            can_wait: HashMap::new(),
            spans: spans::SpanSamples::default(),
            timeline: Timeline::default(),
        }
    }

    /// Adds the samples of a `thread`, and tells whether the module is in any. `is_known` says that an
    /// earlier module of the recording has taken the same thread. `spans` may be of any thread.
    pub fn add(&mut self, thread: &CpuProfile, is_known: bool, spans: &[SpanTimes]) -> bool {
        let roles = self.roles[self.own].of_nodes(thread, &self.roles);
        if !roles.iter().any(|role| matches!(role, Role::Own(_))) {
            return false;
        }
        let thread = Thread {
            profile: thread,
            roles,
            stacks: thread.stacks(),
            period: thread.period(),
            is_known,
        };
        let places = self.add_nodes(&thread, thread.profile.samples.iter().copied());
        self.add_to_timeline(&thread, &places);
        self.add_to_spans(&thread, spans);
        true
    }

    /// Adds a sample for each of the `sampled` nodes.
    fn add_nodes(&mut self, thread: &Thread<'_>, sampled: impl Iterator<Item = u64>) -> Places {
        let Thread { profile: thread, ref roles, ref stacks, period, is_known } = *thread;
        self.threads += 1;
        let (mut frames, mut places) = (HashMap::new(), Places::new());
        for (node, samples) in add_up(sampled.map(|node| (node, 1_u64))) {
            let Some(nodes) = stacks.get(&node) else { continue };
            let stack: Vec<_> =
                nodes.iter().map(|&at| (roles[at], &thread.nodes[at].call_frame)).collect();
            if is_housekeeping(&stack) {
                continue;
            }
            let (side, amount) = (self.side_of(&stack), Amount::new(samples, period));
            if let Some((side, (role, frame))) = side.zip(stack.last()) {
                self.around.sides.entry(side).or_default().accumulate(&amount.value);
                // What is tagged as a module's own, its code and its crossings, is in its own profile.
                let is_repeated = match side {
                    Side::OtherWasm if frame.url.starts_with(TAGGED_URL) => true,
                    _ => is_known && !matches!(role, Role::Own(_)) && side != Side::Crossings,
                };
                if is_repeated {
                    self.around.repeated.entry(side).or_default().accumulate(&amount.value);
                }
            }
            if stack
                .iter()
                .any(|&(role, _)| matches!(role, Role::Own(_)) && self.function(role).is_some())
            {
                let frame = |(&at, &(role, frame)): (&usize, &(Role, _))| {
                    *frames.entry(at).or_insert_with(|| self.frame_of(role, frame))
                };
                let frames: Vec<_> = nodes.iter().zip(&stack).map(frame).collect();
                places.insert(node, self.add_stack(&stack, frames, side, amount));
            } else if stack.iter().all(|&(role, _)| self.function(role).is_none()) {
                places.extend(
                    side.and_then(timeline::outside_wasm).map(|spot| (node, (Vec::new(), spot))),
                );
            }
        }
        places
    }

    /// Gives the sum to `profile`, which has the counts of the same run. Then [start its timeline](Profile::start_timeline_at).
    pub fn finish(mut self, profile: &mut Profile) {
        self.finish_spans(profile);
        let mut samples = Samples::new([Metric::Time, Metric::Waiting], self.stacks, None);
        samples.javascript = Some(self.around);
        limits::apply(&mut samples, &mut self.timeline, profile, self.threads);
        profile.set_samples(samples);
        profile.add_timeline(&self.timeline);
        profile.0.externals.extend(self.externals);
    }

    /// Returns a recorded function with the position of its plan, unless it is a helper of the probes.
    fn function(&self, role: Role) -> Option<(usize, FunctionIndex)> {
        let (at, function) = match role {
            Role::Own(function) => (self.own, function),
            Role::Recorded(at, function) => (at, function),
            _ => return None,
        };
        self.plans[at].module(MODULE)?.function(function).map(|_| (at, function))
    }

    /// Returns nothing for a frame of the engine, of Node or of wasm-tally.
    fn frame_of(&mut self, role: Role, frame: &CallFrame) -> Option<FrameId> {
        let name =
            if frame.function_name.is_empty() { External::ANONYMOUS } else { &frame.function_name };
        let (name, file) =
            (name.to_owned(), code_file_name(&frame.url).unwrap_or("page").to_owned());
        let external = match role {
            Role::Own(_) => return Some((MODULE, self.function(role)?.1).into()),
            Role::Recorded(..) => {
                let (at, function) = self.function(role)?;
                External::of(&self.plans[at], (MODULE, function))
            }
            Role::Other(Side::JavaScript)
                if !frame.url.is_empty() && !frame.url.starts_with("node:") =>
            {
                External {
                    name,
                    file,
                    line: frame.line_number.saturating_add(1).try_into().ok(),
                    wasm: None,
                    script: None,
                }
            }
            Role::Other(Side::OtherWasm) if is_wasm(frame) => External {
                name,
                file: "other wasm".to_owned(),
                line: None,
                wasm: None,
                script: None,
            },
            _ => return None,
        };
        Some(external.intern(&mut self.externals))
    }

    fn add_stack(
        &mut self,
        stack: &Stack<'_>,
        mut frames: Vec<Option<FrameId>>,
        side: Option<Side>,
        amount: Amount,
    ) -> (Vec<StackFrame>, TimedSpot) {
        let last = stack.iter().rposition(|&(role, _)| self.function(role).is_some()).unwrap_or(0);
        let (callees, is_own) = (&stack[last + 1..], matches!(stack[last].0, Role::Own(_)));
        let called = callees.iter().position(|(role, _)| *role == Role::Other(Side::JavaScript));
        let import = called
            .filter(|_| is_own)
            .zip(self.plans[self.own].module(MODULE))
            .and_then(|(called, module)| Some((called, find_import(module, callees[called].1)?)));
        if let Some((called, import)) = import {
            frames[last + 1 + called] = Some((MODULE, import).into());
        }
        let activity = match side {
            _ if callees.is_empty() || frames[last + 1..].iter().any(Option::is_some) => {
                Activity::Code
            }
            Some(Side::Wasm | Side::Profiler) if called.is_none() => Activity::Probe,
            _ => Activity::Host,
        };
        let metric = if side.is_some() { Metric::Time } else { Metric::Waiting };
        let frames = Vec::from_iter(frames.into_iter().flatten().map(StackFrame::from));
        let (spot, metric) = Spot { activity, address: None }.key(metric);
        self.stacks.add(frames.iter().copied(), spot, metric, amount);
        if stack.len() > MAX_DEPTH {
            self.stacks.shortening = Some(Shortening::OuterFramesDropped);
        }
        (frames, (spot, Some(metric)))
    }

    /// Returns `None` for a thread that is not computing.
    fn side_of(&mut self, stack: &Stack<'_>) -> Option<Side> {
        match stack.last()?.0 {
            Role::Idle => None,
            Role::Own(function) => (!self.can_wait(self.own, function)).then_some(Side::Wasm),
            Role::Recorded(at, function) => {
                (!self.can_wait(at, function)).then_some(Side::OtherWasm)
            }
            Role::Other(side) => Some(side),
        }
    }

    fn can_wait(&mut self, plan: usize, function: FunctionIndex) -> bool {
        use Operator::{MemoryAtomicWait32, MemoryAtomicWait64};
        *self.can_wait.entry((plan, function)).or_insert_with(|| {
            let body = self.plans[plan].body(MODULE, function);
            let operators = body.and_then(|body| body.get_operators_reader().ok());
            let mut operators = operators.into_iter().flatten().map_while(Result::ok);
            operators
                .any(|each| matches!(each, MemoryAtomicWait32 { .. } | MemoryAtomicWait64 { .. }))
        })
    }
}

/// Tells whether our script is setting up or saving, which is no part of the program's time.
fn is_housekeeping(stack: &Stack<'_>) -> bool {
    const METHODS: &[&str] =
        &["swapNow", "begin", "save", "saveProvisional", "#save", "stop", "write"];
    stack.iter().any(|(role, frame)| {
        *role == Role::Other(Side::Profiler) && METHODS.contains(&&*frame.function_name)
    })
}

/// V8 names the JavaScript function, which glue mostly calls as it does the import.
fn find_import(module: &ModulePlan, called: &CallFrame) -> Option<FunctionIndex> {
    fn bare(name: &str) -> &str {
        name.rsplit(['.', ':', '#']).next().unwrap_or(name).trim_start_matches('_')
    }

    let name = Some(bare(&called.function_name)).filter(|name| !name.is_empty())?;
    let mut namesakes = (0..).zip(&module.imports).filter(|(_, import)| bare(import) == name);
    namesakes.next().filter(|_| namesakes.next().is_none()).map(|(index, _)| FunctionIndex(index))
}

/// Returns the last part of a path or a URL. Of a URL, only the name of a script or a module is
/// returned, since that of a page may be a user's name or a token.
pub fn code_file_name(place: &str) -> Option<&str> {
    const CODE: &[&str] =
        &["wasm", "so", "js", "mjs", "cjs", "jsx", "ts", "mts", "tsx", "vue", "svelte"];
    let path = place.split(['?', '#']).next()?;
    let name = path.rsplit(['/', '\\']).next()?;
    let is_remote = path.contains("://") && !path.starts_with("file:");
    let is_code =
        name.rsplit_once('.').is_some_and(|(_, end)| CODE.contains(&&*end.to_lowercase()));
    (is_code || !is_remote).then_some(name)
}
