//! What keeps unused code in a module: the dominators of its call graph, with all that ran as the root.

use super::references::{References, Referrer};
use super::{body_size, is_unused};
use crate::Report;
use crate::analysis::call_graph::graph_of;
use crate::numbers::counted;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::NodeIndex;
use petgraph::visit::DfsPostOrder;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_module::ModuleIndex;
use wasm_tally_profile::{FrameId, FunctionIndex, MethodProfile};

/// An unused function that no single other one keeps.
pub(crate) struct Keeper<'a> {
    pub method: &'a MethodProfile,
    /// The functions that would go with it, itself included, and their size.
    pub kept: Vec<&'a MethodProfile>,
    pub bytes: u64,
    referrers: Vec<Referrer>,
}

impl<'a> Report<'a> {
    /// Returns them, the largest first, from the `references` of each core module.
    pub(crate) fn keepers(&self, references: Vec<(ModuleIndex, References)>) -> Vec<Keeper<'a>> {
        let mut all: Vec<_> = references
            .into_iter()
            .flat_map(|(index, references)| self.keepers_in(index, references))
            .collect();
        all.sort_by_key(|keeper| (Reverse(keeper.bytes), keeper.method.id()));
        all
    }

    fn keepers_in(&self, index: ModuleIndex, references: References) -> Vec<Keeper<'a>> {
        let unused =
            self.profile.methods().filter(|each| each.module() == index && is_unused(each));
        let alone = |method| Keeper {
            method,
            bytes: body_size(method),
            kept: vec![method],
            referrers: Vec::new(),
        };
        // Node 0 is all that ran, and the host.
        let mut nodes: Vec<_> = [None].into_iter().chain(unused.map(alone).map(Some)).collect();
        let node_of: HashMap<_, _> = (0..)
            .zip(&nodes)
            .filter_map(|(node, keeper)| Some((keeper.as_ref()?.method.index(), node)))
            .collect();

        let mut successors = vec![Vec::new(); nodes.len()];
        for (referrer, target) in references {
            let Some(&to) = node_of.get(&FunctionIndex(target)) else { continue };
            let from = match referrer {
                Referrer::Code(function, _) => node_of.get(&function).copied().unwrap_or(0),
                Referrer::Export | Referrer::Table => 0,
            };
            if let Some(keeper) = nodes[to].as_mut().filter(|_| from != to) {
                keeper.referrers.push(referrer);
                successors[from].push(to);
            }
        }
        // What nothing names comes before its callees, so that it keeps them.
        let is_orphan =
            |&node: &usize| nodes[node].as_ref().is_some_and(|each| each.referrers.is_empty());
        successors[0].extend((0..nodes.len()).filter(is_orphan));

        let mut keepers = Vec::new();
        for (node, dominator) in dominators(&successors) {
            match (nodes[node].take(), &mut nodes[dominator]) {
                (Some(mut inner), Some(outer)) => {
                    outer.bytes += inner.bytes;
                    // Moving the shorter list keeps a long chain of calls from taking quadratic time.
                    if inner.kept.len() > outer.kept.len() {
                        std::mem::swap(&mut inner.kept, &mut outer.kept);
                    }
                    outer.kept.append(&mut inner.kept);
                }
                (keeper, _) => keepers.extend(keeper),
            }
        }
        keepers
    }

    /// Says what names a keeper, such as `one call, in parse at json.c:12`.
    pub(crate) fn cause_of(&self, keeper: &Keeper<'_>) -> String {
        let module = keeper.method.module();
        let (mut reasons, mut calls, mut idle) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
        for &referrer in &keeper.referrers {
            match referrer {
                Referrer::Export => _ = reasons.insert("an export".to_owned()),
                Referrer::Table => _ = reasons.insert("a table".to_owned()),
                Referrer::Code(caller, _)
                    if self.profile.method(module, caller).is_some_and(is_unused) =>
                {
                    idle.insert(caller);
                }
                Referrer::Code(caller, offset) => calls.push((caller, offset)),
            }
        }
        let mut callers: Vec<_> = calls.iter().map(|call| call.0).collect();
        callers.dedup();
        let calls = match (&calls[..], &callers[..]) {
            ([], _) => None,
            (&[(caller, offset)], _) => {
                let frame = self.frames.innermost((module, caller), offset).0;
                let line =
                    frame.line.zip(self.original).map(|(line, source)| source.short_line(line));
                let place = line.unwrap_or_else(|| format!("{:#x}", offset.0));
                Some(format!("one call, in {} at {place}", self.frames.name_in_path(frame.id)))
            }
            (_, &[caller]) => {
                let name = self.frames.name_in_path(FrameId::Function((module, caller)));
                Some(format!("{} calls in {name}", calls.len()))
            }
            _ => Some(format!("calls in {} functions that ran", callers.len())),
        };
        let idle = (!idle.is_empty())
            .then(|| counted(idle.len() as u64, "unused function", "unused functions"));
        let all: Vec<_> = calls.into_iter().chain(reasons).chain(idle).collect();
        if all.is_empty() { "nothing".to_owned() } else { all.join("; ") }
    }
}

/// Returns each node with its immediate dominator, after all that it dominates. Node 0 is the root, and
/// is taken to lead to whatever nothing else does.
fn dominators(successors: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let (mut graph, root) =
        (graph_of(successors.iter().map(|next| next.iter().copied())), NodeIndex::new(0));
    let (mut search, mut order) = (DfsPostOrder::new(&graph, root), Vec::new());
    for node in graph.node_indices() {
        if node != root && !search.discovered.contains(node.index()) {
            graph.add_edge(root, node, ());
            search.move_to(node);
        }
        order.extend(std::iter::from_fn(|| search.next(&graph)));
    }
    let tree = simple_fast(&graph, root);
    order
        .into_iter()
        .filter_map(|node| Some((node.index(), tree.immediate_dominator(node)?.index())))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_with_two_ways_in_belongs_to_where_they_part_and_a_dead_cycle_to_the_root() {
        let graph = [vec![1], vec![2, 3], vec![4], vec![4], vec![5, 2], vec![], vec![7], vec![6]];
        let mut found = dominators(&graph);
        found.sort_unstable();
        assert_eq!(found, [(1, 0), (2, 1), (3, 1), (4, 1), (5, 4), (6, 0), (7, 6)]);
    }
}
