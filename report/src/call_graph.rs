//! Who called whom, and exactly how often.

use crate::go::is_resumer;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_profile::{
    CallPath, CallPaths, FunctionId, MethodProfile, PathMetric, PathStep, Profile,
};

/// Direct calls come from the edge counts, and indirect ones from the value counts.
#[derive(Clone, Default)]
pub(crate) struct CallGraph {
    callers: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
    callees: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
}

impl CallGraph {
    /// Has the calls that the program made. See [`leave_out_resumptions`].
    pub fn new(profile: &Profile) -> Self {
        let mut calls = wasm_calls(profile);
        if profile.resumptions() > Some(0) {
            leave_out_resumptions(profile, &mut calls);
        }
        Self::of(calls)
    }

    /// Has every call instruction that ran.
    pub fn of_wasm(profile: &Profile) -> Self {
        Self::of(wasm_calls(profile))
    }

    fn of(calls: Calls) -> Self {
        let mut calls: Vec<_> = calls.into_iter().filter(|&(_, count)| count > 0).collect();
        calls.sort_by_key(|&(_, count)| Reverse(count));
        let mut graph = Self::default();
        for ((caller, callee), count) in calls {
            graph.callers.entry(callee).or_default().push((caller, count));
            graph.callees.entry(caller).or_default().push((callee, count));
        }
        graph
    }

    /// Returns a function's callers, the most frequent first.
    pub fn callers(&self, function: FunctionId) -> &[(FunctionId, u64)] {
        self.callers.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Returns a function's callees, the most frequent first.
    pub fn callees(&self, function: FunctionId) -> &[(FunctionId, u64)] {
        self.callees.get(&function).map_or(&[], Vec::as_slice)
    }

    /// Returns the imports that are the fewest calls away from `function`, and how many calls that is.
    pub fn nearest_imports(
        &self,
        profile: &Profile,
        function: FunctionId,
        within: usize,
    ) -> Option<(usize, Vec<FunctionId>)> {
        let (mut level, mut seen) = (vec![function], HashSet::from([function]));
        (1..=within).find_map(|distance| {
            let callees = level.iter().flat_map(|&caller| self.callees(caller));
            level =
                callees.map(|&(callee, _)| callee).filter(|&callee| seen.insert(callee)).collect();
            let is_import = |&(module, index): &FunctionId| profile.method(module, index).is_none();
            let imports: Vec<_> = level.iter().copied().filter(is_import).collect();
            (!imports.is_empty()).then_some((distance, imports))
        })
    }
}

/// By caller and callee.
type Calls = BTreeMap<(FunctionId, FunctionId), u64>;

fn wasm_calls(profile: &Profile) -> Calls {
    let mut calls = Calls::new();
    for method in profile.methods().filter(|method| method.ran()) {
        for (_, callee, count) in method.callees() {
            let sum = calls.entry((method.id(), (method.module(), callee))).or_default();
            *sum = sum.saturating_add(count);
        }
    }
    calls
}

/// Returns the calls between the functions that are neighbours on some path.
pub(crate) fn calls_on_paths(paths: &CallPaths) -> Calls {
    let mut calls = Calls::new();
    for path in paths.iter() {
        if let (Some(PathStep::Function(caller)), PathStep::Function(callee)) =
            (path.parent().map(CallPath::step), path.step())
        {
            let sum = calls.entry((caller, callee)).or_default();
            *sum = sum.saturating_add(path.count(PathMetric::Calls).unwrap_or(0));
        }
    }
    calls
}

/// Go resumes functions from a loop of its own. Asyncify does so from their callers, and then only call
/// paths say from which. Without those, callers that were resumed themselves share it in proportion.
fn leave_out_resumptions(profile: &Profile, calls: &mut Calls) {
    let method = |(module, index): FunctionId| profile.method(module, index);
    let resumptions = |function| method(function).and_then(MethodProfile::resumptions).unwrap_or(0);
    let is_go = profile.methods().any(is_resumer);
    let uncut = profile.paths().filter(|paths| paths.cut(PathMetric::Calls) == Some(0));
    let on_paths = uncut.map(calls_on_paths).unwrap_or_default();
    let mut by_callee = BTreeMap::<_, Vec<_>>::new();
    for (&pair @ (caller, callee), count) in calls {
        let most = match is_go {
            true => {
                if method(caller).is_some_and(is_resumer) {
                    *count
                } else {
                    0
                }
            }
            false => resumptions(caller)
                .min(count.saturating_sub(on_paths.get(&pair).copied().unwrap_or(0))),
        };
        by_callee.entry(callee).or_default().push((count, most));
    }
    for (callee, mut callers) in by_callee {
        let all = callers.iter().fold(0, |sum, caller| caller.1.saturating_add(sum));
        let (mut left, mut room) = (u128::from(resumptions(callee).min(all)), u128::from(all));
        for (count, most) in callers.iter_mut().filter(|caller| caller.1 > 0) {
            let share = (left * u128::from(*most)).checked_div(room).unwrap_or(0).min(left);
            (left, room) = (left - share, room.saturating_sub((*most).into()));
            **count = count.saturating_sub(share as u64);
        }
    }
}
