//! Who called whom, and exactly how often.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_profile::{FunctionId, FunctionIndex, MethodProfile, Offset, Profile};

/// Direct calls come from the edge counts, and indirect ones from the value counts.
#[derive(Clone, Default)]
pub(crate) struct CallGraph {
    callers: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
    callees: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
}

impl CallGraph {
    pub fn new(profile: &Profile) -> Self {
        let mut calls = BTreeMap::<(FunctionId, FunctionId), u64>::new();
        for method in profile.methods().filter(|method| method.ran()) {
            for (_, callee, count) in calls_from(method) {
                let sum = calls.entry((method.id(), (method.module(), callee))).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        let mut calls: Vec<_> = calls.into_iter().collect();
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

/// Returns each site of `method` with each function that it called, and how often.
pub(crate) fn calls_from(
    method: &MethodProfile,
) -> impl Iterator<Item = (Offset, FunctionIndex, u64)> {
    let calls = method.edges().into_iter().flat_map(|edges| edges.calls());
    let direct = calls.filter_map(|call| Some((call.offset, call.callee?, call.count)));
    let indirect = method.call_sites().unwrap_or_default().iter().flat_map(|site| {
        site.targets().iter().map(|target| (site.offset(), target.function, target.count))
    });
    direct.chain(indirect).filter(|&(.., count)| count > 0)
}
