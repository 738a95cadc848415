//! Who called whom, and exactly how often.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{FunctionId, Profile};

/// Direct calls come from the edge counts, and indirect ones from the value counts.
#[derive(Default)]
pub(crate) struct CallGraph {
    callers: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
    callees: HashMap<FunctionId, Vec<(FunctionId, u64)>>,
}

impl CallGraph {
    pub fn new(profile: &Profile) -> Self {
        let mut calls = BTreeMap::<(FunctionId, FunctionId), u64>::new();
        for method in profile.methods().filter(|method| method.ran()) {
            let direct = method
                .edges()
                .into_iter()
                .flat_map(|edges| edges.calls())
                .filter_map(|call| Some((call.callee?, call.count)));
            let targets =
                method.call_sites().unwrap_or_default().iter().flat_map(|site| site.targets());
            for (callee, count) in direct
                .chain(targets.map(|target| (target.function, target.count)))
                .filter(|&(_, count)| count > 0)
            {
                let sum = calls
                    .entry(((method.module(), method.index()), (method.module(), callee)))
                    .or_default();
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
}
