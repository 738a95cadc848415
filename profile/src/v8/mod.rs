//! Turns V8's samples into a module's.

mod file;
mod limits;
mod roles;
mod trace;

pub use file::CpuProfile;
pub use roles::module_tag;

use crate::samples::add_count;
use crate::{
    Activity, Amount, FunctionIndex, JavaScriptTime, ModuleIndex, Plan, Profile, Samples,
    Shortening, Side, Spot,
};
use file::{CallFrame, MAX_DEPTH};
use roles::{Role, Roles};
use std::collections::HashMap;
use wasm_tally_plan::ModulePlan;
use wasmparser::Operator;

/// V8 runs core modules only.
const MODULE: ModuleIndex = ModuleIndex(0);
const CALLERS_KEPT: usize = 4;

type Stack<'a> = [(Role, &'a CallFrame)];

/// The samples of one instrumented module, from any number of threads.
pub struct V8Samples {
    plan: Plan,
    roles: Roles,
    samples: Samples,
    around: JavaScriptTime,
    threads: u64,
    /// Whether each function has an atomic wait. V8 samples a thread that sleeps in one.
    can_wait: HashMap<FunctionIndex, bool>,
}

impl V8Samples {
    /// Begins with none.
    pub fn new(plan: &Plan) -> Self {
        Self {
            plan: plan.clone(),
            roles: Roles::new(plan),
            samples: Samples::new([Samples::TIME, Samples::WAITING].map(str::to_owned)),
            around: JavaScriptTime::default(),
            threads: 0,
            can_wait: HashMap::new(),
        }
    }

    /// Tells whether the module is in `profile`.
    pub fn is_in(&self, profile: &CpuProfile) -> bool {
        self.roles.of_nodes(profile).iter().any(|role| matches!(role, Role::Own(_)))
    }

    /// Adds the samples of a thread that ran the module.
    pub fn add(&mut self, profile: &CpuProfile) {
        let (roles, period) = (self.roles.of_nodes(profile), profile.period());
        self.threads += 1;
        for (stack, samples) in profile.stacks() {
            let stack: Vec<_> =
                stack.into_iter().map(|at| (roles[at], &profile.nodes[at].call_frame)).collect();
            if !is_housekeeping(&stack) {
                self.add_stack(&stack, Amount::new(samples, period));
            }
        }
    }

    /// Returns the sum. `profile` has the counts of the same run.
    pub fn finish(mut self, profile: &Profile) -> Samples {
        self.samples.javascript = Some(self.around);
        limits::apply(&mut self.samples, profile, self.threads);
        self.samples
    }

    fn add_stack(&mut self, stack: &Stack<'_>, amount: Amount) {
        let plan = self.plan.clone();
        let Some(module) = plan.module(MODULE) else { return };
        let functions: Vec<_> = (stack.iter().enumerate())
            .filter_map(|(depth, (role, _))| match *role {
                Role::Own(function) => module.function(function).map(|_| (depth, function)),
                _ => None,
            })
            .collect();
        let side = self.side_of(stack);
        side.inspect(|&side| add_count(&mut self.around.sides, side, amount.value));
        let (Some(&(first, entry)), Some(&(last, _))) = (functions.first(), functions.last())
        else {
            return;
        };
        let activity = match (&stack[last + 1..], side) {
            ([], _) => Activity::Code,
            (callees, Some(Side::Wasm | Side::Profiler))
                if callees.iter().all(|each| each.0 != Role::Other(Side::JavaScript)) =>
            {
                Activity::Probe
            }
            (callees, _) => find_import(module, callees).map_or(Activity::Host, Activity::Import),
        };
        let path: Vec<_> = functions.iter().map(|&(_, function)| (MODULE, function)).collect();
        let metric = if side.is_some() { Samples::TIME } else { Samples::WAITING };
        self.samples.add(&path, Spot::new(activity, None), metric, amount);
        if stack.len() > MAX_DEPTH {
            self.samples.record_shortening(Some(Shortening::OuterFramesDropped));
        } else if side.is_some() {
            let key = (callers(&stack[..first]), (MODULE, entry));
            add_count(&mut self.around.callers, key, amount.value);
        }
    }

    /// Returns `None` for a thread that is not computing.
    fn side_of(&mut self, stack: &Stack<'_>) -> Option<Side> {
        match stack.last()?.0 {
            Role::Idle => None,
            Role::Own(function) => (!self.can_wait(function)).then_some(Side::Wasm),
            Role::Other(side) => Some(side),
        }
    }

    fn can_wait(&mut self, function: FunctionIndex) -> bool {
        use Operator::{MemoryAtomicWait32, MemoryAtomicWait64};
        *self.can_wait.entry(function).or_insert_with(|| {
            let body = self.plan.body(MODULE, function);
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
fn find_import(module: &ModulePlan, callees: &Stack<'_>) -> Option<FunctionIndex> {
    fn bare(name: &str) -> &str {
        name.rsplit(['.', ':', '#']).next().unwrap_or(name).trim_start_matches('_')
    }
    let (_, called) = callees.iter().find(|(role, _)| *role == Role::Other(Side::JavaScript))?;
    let name = Some(bare(&called.function_name)).filter(|name| !name.is_empty())?;
    let mut namesakes = (0..).zip(&module.imports).filter(|(_, import)| bare(import) == name);
    namesakes.next().filter(|_| namesakes.next().is_none()).map(|(index, _)| FunctionIndex(index))
}

/// Returns the last frames of the program's own, as `name (file:line)`.
fn callers(stack: &Stack<'_>) -> Vec<String> {
    let own = stack.iter().rev().filter(|(role, frame)| {
        *role == Role::Other(Side::JavaScript)
            && !frame.url.is_empty()
            && !frame.url.starts_with("node:")
    });
    let describe = |(_, frame): &(Role, &CallFrame)| {
        let file = code_file_name(&frame.url).unwrap_or("page");
        let name =
            if frame.function_name.is_empty() { "(anonymous)" } else { &frame.function_name };
        format!("{name} ({file}:{})", frame.line_number.saturating_add(1))
    };
    let mut frames: Vec<_> = own.take(CALLERS_KEPT).map(describe).collect();
    frames.reverse();
    frames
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
