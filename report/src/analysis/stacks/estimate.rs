//! Spreads each function's own amount over the stacks that may have led to it.
//!
//! As in gprof, every call of a function is taken to cost the same. A function's own total stays
//! exact; only its division among its callers is an estimate.

use super::acyclic::{Acyclic, Calls};
use super::divide::apportion;
use crate::analysis::CallGraph;
use std::collections::HashMap;
use wasm_tally_profile::{FrameId, FunctionId, Metric, Profile, StackFrame, StackId, StackTable};

/// A stack with less of the whole is left out, since their number can grow exponentially. Its
/// amount goes to the same functions' other stacks.
const SMALLEST_SHARE: f64 = 1.0 / 20_000.0;

pub(crate) fn estimate(
    profile: &Profile,
    graph: &CallGraph,
    metric: Metric,
) -> StackTable<StackFrame, u64> {
    let (mut ids, mut own, mut from_host) = (Vec::<FunctionId>::new(), Vec::new(), Vec::new());
    for method in profile.methods().filter(|method| method.ran()) {
        let Some(amount) = metric.of(method) else { continue };
        let entry = method.edges().and_then(|edges| edges.edges().next());
        let entries = entry.map(|(_, count)| count).or(method.entries()).unwrap_or(0);
        let entries = entries.saturating_sub(method.resumptions().unwrap_or(0));
        let callers = graph.callers(method.id()).iter();
        from_host.push(callers.fold(entries, |rest, &(_, count)| rest.saturating_sub(count)));
        ids.push(method.id());
        own.push(amount);
    }
    let position: HashMap<_, _> = ids.iter().copied().zip(0..).collect();
    let callees_of = |&id: &FunctionId| {
        let callees = graph.callees(id).iter();
        callees.filter_map(|(callee, count)| Some((*position.get(callee)?, *count))).collect()
    };
    let calls: Calls = ids.iter().map(callees_of).collect();

    let mut stacks = StackTable::default();
    let mut places = vec![Vec::new(); ids.len()];
    unfold(&Acyclic::new(calls, &from_host), &from_host, &own, |function, parent, share| {
        let node = stacks.child(parent, FrameId::Function(ids[function]).into());
        places[function].push((node, share));
        node
    });
    for (places, amount) in places.iter().zip(own) {
        let shares: Vec<f64> = places.iter().map(|&(_, share)| share).collect();
        for (&(node, _), part) in places.iter().zip(apportion(amount, &shares)) {
            stacks[node].own = part;
        }
    }
    stacks
}

/// Calls `add` for each stack, with its function, what `add` returned for its caller, and its
/// share of the function's calls. Every function with an amount gets at least the stack of its main callers.
fn unfold(
    graph: &Acyclic,
    from_host: &[u64],
    own: &[u64],
    mut add: impl FnMut(usize, Option<StackId>, f64) -> StackId,
) {
    let is_root = |function: usize| graph.main_caller[function].is_none();
    // After a reset, a function may have run without having been entered.
    let from_host = |function: usize| from_host[function].max(is_root(function).into()) as f64;
    let mut entered: Vec<f64> = (0..own.len()).map(from_host).collect();
    graph.calls.iter().flatten().for_each(|&(callee, count)| entered[callee] += count as f64);

    let mut total: Vec<f64> = own.iter().map(|&count| count as f64).collect();
    let smallest = (total.iter().sum::<f64>() * SMALLEST_SHARE).max(f64::MIN_POSITIVE);
    for &caller in graph.order.iter().rev() {
        for &(callee, count) in &graph.calls[caller] {
            total[caller] += total[callee] * count as f64 / entered[callee];
        }
    }

    let root =
        |function| (function, None, from_host(function) / entered[function], is_root(function));
    let mut pending: Vec<_> = (0..own.len()).map(root).collect();
    while let Some((function, parent, share, is_main)) = pending.pop() {
        if (is_main && total[function] > 0.0) || share * total[function] >= smallest {
            let node = add(function, parent, share);
            pending.extend(graph.calls[function].iter().map(|&(callee, count)| {
                let is_main = is_main && graph.main_caller[callee] == Some(function);
                (callee, Some(node), share * count as f64 / entered[callee], is_main)
            }));
        }
    }
}
