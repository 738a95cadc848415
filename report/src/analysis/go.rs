//! Tells a Go program's own loops and branches from those of Go's calling convention.

use super::original::Original;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use wasm_tally_module::go::{Dispatch, RESUMERS, convention_branches};
use wasm_tally_module::{Block, Edge, EdgeKind};
use wasm_tally_profile::Counts;
use wasm_tally_profile::{EdgeProfile, Loop, MethodProfile, ModuleIndex, Offset, Profile};

/// Tells whether `method` is the loop that resumes goroutines. What it calls, it mostly resumes.
pub(crate) fn is_resumer(method: &MethodProfile) -> bool {
    method.symbol().is_some_and(|symbol| RESUMERS.contains(&symbol))
}

/// Knows which modules are Go's. For the others, it gives what their wasm has.
#[derive(Clone)]
pub(crate) struct GoCode<'a> {
    original: Option<&'a Original<'a>>,
    go_modules: HashSet<ModuleIndex>,
}

impl<'a> GoCode<'a> {
    pub fn new(profile: &Profile, original: Option<&'a Original<'a>>) -> Self {
        Self {
            original,
            go_modules: profile
                .methods()
                .filter(|method| is_resumer(method))
                .map(MethodProfile::module)
                .collect(),
        }
    }

    pub fn is_present(&self) -> bool {
        !self.go_modules.is_empty()
    }

    pub fn has(&self, method: &MethodProfile) -> bool {
        self.go_modules.contains(&method.module())
    }

    /// Returns a function's loops, if they are known. Go's take the original and the edge counts.
    pub fn loops<'m>(&self, method: &'m MethodProfile) -> Option<Cow<'m, [Loop]>> {
        let loops = method.loops()?;
        if loops.is_empty() || !self.has(method) {
            return Some(loops.into());
        }
        if is_resumer(method) {
            return Some(Cow::default());
        }
        let Some(dispatch) = Dispatch::of(&self.original?.body(method)?) else {
            return Some(loops.into());
        };
        Some(recover(&dispatch, method.edges()?).into())
    }

    /// Returns the branches among a function's `blocks` that are not the program's.
    pub fn conventions<'b>(
        &self,
        method: &MethodProfile,
        blocks: impl Iterator<Item = &'b Block>,
    ) -> HashSet<Offset> {
        if self.has(method) { convention_branches(blocks) } else { HashSet::new() }
    }

    /// Does the same for a function that ran.
    pub fn conventions_of(&self, method: &MethodProfile) -> HashSet<Offset> {
        self.conventions(
            method,
            method.edges().into_iter().flat_map(EdgeProfile::blocks).map(|(block, _)| block),
        )
    }

    pub fn backedges(&self, method: &MethodProfile) -> Option<u64> {
        Some(self.loops(method)?.iter().fold(0, |sum, each| each.backedges.saturating_add(sum)))
    }

    /// Returns the backedges of all functions, if all are known.
    pub fn total_backedges(&self, profile: &Profile) -> Option<u64> {
        if !self.is_present() {
            return profile.backedges();
        }
        let mut ran = profile.methods().filter(|method| method.ran());
        profile
            .backedges()
            .and(ran.try_fold(0, |sum, method| Some(self.backedges(method)?.saturating_add(sum))))
    }
}

/// Leads each jump to where it goes on, and takes the edges that close a cycle for backedges.
fn recover(dispatch: &Dispatch, edges: &EdgeProfile) -> Vec<Loop> {
    let blocks: Vec<_> = edges.blocks().collect();
    let end_of = |block: u32| blocks[block as usize].0.last;
    let case = |(edge, _): (&Edge, u64)| match edge.kind {
        EdgeKind::Case { label } if end_of(edge.from?) == dispatch.table => {
            Some((label, edge.to? as usize))
        }
        _ => None,
    };
    let cases: HashMap<_, _> = edges.edges().filter_map(case).collect();
    let jumps: HashMap<_, _> =
        dispatch.jumps.iter().filter_map(|(at, label)| Some((*at, *cases.get(label)?))).collect();
    // Each has the block that it leads to, and its count.
    let mut ways = vec![Vec::new(); blocks.len()];
    for (edge, count) in edges.edges() {
        let Some((from, to)) = edge.from.zip(edge.to) else { continue };
        ways[from as usize].push((jumps.get(&end_of(from)).copied().unwrap_or(to as usize), count));
    }

    let (mut backedges, mut path) =
        (BTreeMap::<usize, u64>::new(), Vec::from_iter(cases.get(&dispatch.label_of(0)).copied()));
    // For each block that has been reached, whether it is still on the path.
    let mut is_open: HashMap<_, _> = path.iter().map(|&block| (block, true)).collect();
    while let Some(&block) = path.last() {
        let Some((next, count)) = ways[block].pop() else {
            is_open.insert(block, false);
            path.pop();
            continue;
        };
        match is_open.get(&next) {
            None => {
                is_open.insert(next, true);
                path.push(next);
            }
            Some(true) => backedges.entry(next).or_default().accumulate(&count),
            Some(false) => {}
        }
    }
    let each_loop = |(header, backedges): (usize, u64)| {
        let (block, runs) = blocks[header];
        Loop { offset: block.start, entries: runs.saturating_sub(backedges), backedges }
    };
    backedges.into_iter().map(each_loop).collect()
}
