//! Takes recursion out of a call graph, and keeps the calls that matter most.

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

/// Numbers the strongly connected components, callers' first (Kosaraju).
fn components(calls: &Calls) -> Vec<Option<usize>> {
    let (mut finished, mut next_callee) = (Vec::new(), vec![None; calls.len()]);
    let mut callers = vec![Vec::new(); calls.len()];
    for root in 0..calls.len() {
        let mut path = Vec::from_iter(next_callee[root].is_none().then_some(root));
        while let Some(&function) = path.last() {
            let next = next_callee[function].get_or_insert(0);
            *next += 1;
            match calls[function].get(*next - 1) {
                Some(&(callee, _)) => {
                    callers[callee].push(function);
                    path.extend(next_callee[callee].is_none().then_some(callee));
                }
                None => finished.extend(path.pop()),
            }
        }
    }
    let mut component = vec![None; calls.len()];
    for (number, &root) in finished.iter().rev().enumerate() {
        let mut pending = vec![root];
        while let Some(function) = pending.pop() {
            if component[function].is_none() {
                component[function] = Some(number);
                pending.extend(&callers[function]);
            }
        }
    }
    component
}
