//! Who called whom, and exactly how often.

use super::go::is_resumer;
use petgraph::graph::DiGraph;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_profile::{CallPaths, FunctionId, MethodProfile, Metric, Profile, add_up};

/// Direct calls come from the edge counts, and indirect ones from the value counts.
#[derive(Clone, Default)]
pub(crate) struct CallGraph {
    callers: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
    callees: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
    /// The calls between neighbours on a path. A tail call makes none, and a callback makes one.
    pub on_paths: Calls,
}

impl CallGraph {
    /// Has the calls that the program made. See [`leave_out_resumptions`].
    pub fn new(profile: &Profile) -> Self {
        let (mut calls, on_paths) =
            (wasm_calls(profile), profile.paths().map(calls_on_paths).unwrap_or_default());
        if profile.resumptions() > Some(0) {
            leave_out_resumptions(profile, &on_paths, &mut calls);
        }
        add_calls_between_modules(profile, &on_paths, &mut calls);
        Self { on_paths, ..Self::of(calls) }
    }

    /// Has every call instruction that ran.
    pub fn of_wasm(profile: &Profile) -> Self {
        let (mut calls, paths) =
            (wasm_calls(profile), profile.paths().filter(|_| profile.module_count() > 1));
        add_calls_between_modules(
            profile,
            &paths.map(calls_on_paths).unwrap_or_default(),
            &mut calls,
        );
        Self::of(calls)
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
    add_up(profile.methods().flat_map(|method| {
        method.callees().map(|(_, callee, count)| ((method.id(), (method.module(), callee)), count))
    }))
}

fn calls_on_paths(paths: &CallPaths) -> Calls {
    let table = paths.table();
    add_up(table.nodes().filter_map(|node| {
        Some((
            (table[node.parent?].frame.id.function()?, node.frame.id.function()?),
            node.own[Metric::Calls],
        ))
    }))
}

/// Only paths tell of these. Each takes the place of the call of an import with the callee's name.
fn add_calls_between_modules(profile: &Profile, on_paths: &Calls, calls: &mut Calls) {
    let between =
        on_paths.iter().filter(|((caller, callee), count)| caller.0 != callee.0 && **count > 0);
    let name = |(module, index): FunctionId| profile.name(module, index);
    let named: HashSet<_> =
        between.clone().map(|(&(caller, callee), _)| (caller, name(callee))).collect();
    calls.retain(|&(caller, callee), _| {
        let is_import = !named.is_empty() && profile.method(callee.0, callee.1).is_none();
        !(is_import
            && name(callee)
                .rsplit('.')
                .next()
                .is_some_and(|own| named.contains(&(caller, own.to_owned()))))
    });
    calls.extend(between);
}

/// Go resumes functions from a loop of its own. Asyncify does so from their callers, and then only call
/// paths say from which. Without those, callers that were resumed themselves share it in proportion.
fn leave_out_resumptions(profile: &Profile, on_paths: &Calls, calls: &mut Calls) {
    let method = |(module, index): FunctionId| profile.method(module, index);
    let resumptions = |function| method(function).and_then(MethodProfile::resumptions).unwrap_or(0);
    let is_go = profile.methods().any(is_resumer);
    let is_uncut = profile.paths().is_some_and(|paths| paths.cut(Metric::Calls) == Some(0));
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
                .min(count.saturating_sub(
                    on_paths.get(&pair).filter(|_| is_uncut).copied().unwrap_or(0),
                )),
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

/// Returns the graph whose node N leads to the N-th list of `successors`.
pub(super) fn graph_of(
    successors: impl ExactSizeIterator<Item = impl Iterator<Item = usize>>,
) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    (0..successors.len()).for_each(|_| _ = graph.add_node(()));
    for (from, next) in successors.enumerate() {
        graph.extend_with_edges(next.map(|to| (from as u32, to as u32)));
    }
    graph
}
