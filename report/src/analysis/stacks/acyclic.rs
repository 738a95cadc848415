//! Takes recursion out of a call graph, and keeps the calls that matter most.

use crate::analysis::call_graph::graph_of;
use petgraph::algo::kosaraju_scc;
use std::collections::BinaryHeap;

/// For each function, its callees with the number of calls.
pub(super) type Calls = Vec<Vec<(usize, u64)>>;

pub(super) struct Acyclic {
    /// Every function, callers before their callees.
    pub order: Vec<usize>,
    /// The calls that are left.
    pub calls: Calls,
    /// The caller by which each function is reached from the host over the most frequent calls.
    pub main_caller: Vec<Option<usize>>,
}

impl Acyclic {
    /// `from_host` has the times that each function was entered from outside.
    pub fn new(mut calls: Calls, from_host: &[u64]) -> Self {
        let (mut order, main_caller) = visit_heaviest_first(&calls, from_host);
        // The sort is stable, so within a cycle it is the later visit's call back that is dropped.
        let component = components(&calls);
        order.sort_by_key(|&function| component[function]);
        let mut position = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &function)| position[function] = place);
        for (caller, callees) in calls.iter_mut().enumerate() {
            callees.retain(|&(callee, _)| position[caller] < position[callee]);
        }
        Self { order, calls, main_caller }
    }
}

fn visit_heaviest_first(calls: &Calls, from_host: &[u64]) -> (Vec<usize>, Vec<Option<usize>>) {
    let mut frontier: BinaryHeap<_> =
        from_host.iter().enumerate().map(|(function, &count)| (count, function, None)).collect();
    let (mut order, mut is_visited) = (Vec::new(), vec![false; calls.len()]);
    let mut main_caller = vec![None; calls.len()];
    while let Some((_, function, caller)) = frontier.pop() {
        if !std::mem::replace(&mut is_visited[function], true) {
            order.push(function);
            main_caller[function] = caller;
            let callees = calls[function].iter();
            frontier.extend(callees.map(|&(callee, count)| (count, callee, Some(function))));
        }
    }
    (order, main_caller)
}

/// Numbers the strongly connected components, callers' first.
fn components(calls: &Calls) -> Vec<usize> {
    let mut component = vec![0; calls.len()];
    let graph = graph_of(calls.iter().map(|callees| callees.iter().map(|callee| callee.0)));
    for (number, functions) in kosaraju_scc(&graph).into_iter().rev().enumerate() {
        functions.into_iter().for_each(|function| component[function.index()] = number);
    }
    component
}
