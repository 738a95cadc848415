//! What is known about each operator of a function.

use crate::analysis::GoCode;
use crate::numbers::{counted, decimal, grouped, percent};
use std::collections::{BTreeMap, HashSet};
use wasm_tally_profile::{
    Activity, CallSite, Loop, MethodProfile, Metric, Offset, Profile, SampleRow,
};

const TARGETS_SHOWN: usize = 3;

pub(super) struct Margin<'a> {
    pub profile: &'a Profile,
    pub method: &'a MethodProfile,
    pub metrics: &'a [Metric],
    /// For each metric, the amount in the operator's own code. Probes are left out.
    amounts: BTreeMap<Offset, Vec<u64>>,
    notes: BTreeMap<Offset, Vec<String>>,
    /// Each branch's runs that were taken, and all.
    branches: BTreeMap<Offset, (u64, u64)>,
    /// The branches that the source does not have.
    conventions: HashSet<Offset>,
}

impl<'a> Margin<'a> {
    pub fn new(
        profile: &'a Profile,
        method: &'a MethodProfile,
        metrics: &'a [Metric],
        rows: &[SampleRow],
        go: &GoCode<'_>,
    ) -> Self {
        let mut margin = Self {
            profile,
            method,
            metrics,
            amounts: BTreeMap::new(),
            notes: BTreeMap::new(),
            branches: BTreeMap::new(),
            conventions: go.conventions_of(method),
        };
        margin.add_samples(rows);
        margin.add_notes(&go.loops(method).unwrap_or_default());
        margin
    }

    /// Returns the times that the operator ran, if edges were counted.
    pub fn count(&self, offset: Offset) -> Option<u64> {
        Some(self.method.edges()?.count_at(offset))
    }

    /// Returns where the code after the locals declaration begins, if that is known.
    pub fn first_operator(&self) -> Offset {
        let first_block = self.method.edges().and_then(|edges| edges.blocks().next());
        first_block.map_or(self.method.body().start, |(block, _)| block.start)
    }

    pub fn amounts(&self, offset: Offset) -> &[u64] {
        self.amounts.get(&offset).map_or(&[], Vec::as_slice)
    }

    pub fn notes(&self, offset: Offset) -> Vec<String> {
        self.notes_with(offset, |taken, all| format!("taken {}", percent(taken, all)))
    }

    /// Compilers often test the opposite of the source's condition, so no direction is named.
    pub fn source_notes(&self, offset: Offset) -> Vec<String> {
        if self.conventions.contains(&offset) {
            return Vec::new();
        }
        self.notes_with(offset, |taken, all| {
            format!("{} one way", percent(taken.max(all - taken), all))
        })
    }

    fn notes_with(&self, offset: Offset, branch: impl Fn(u64, u64) -> String) -> Vec<String> {
        let bias = self.branches.get(&offset).map(|&(taken, all)| branch(taken, all));
        bias.into_iter().chain(self.notes.get(&offset).into_iter().flatten().cloned()).collect()
    }

    fn add_samples(&mut self, rows: &[SampleRow]) {
        for row in rows.iter().filter(|row| row.spot.activity == Activity::Code) {
            let Some(metric) = self.metrics.iter().position(|&metric| metric == row.metric) else {
                continue;
            };
            let Some(offset) = self.profile.find_operator(row) else { continue };
            // The locals declaration is not listed.
            let offset = offset.max(self.first_operator());
            let amounts = self.amounts.entry(offset).or_insert_with(|| vec![0; self.metrics.len()]);
            amounts[metric] = amounts[metric].saturating_add(row.amount.value);
        }
    }

    fn add_notes(&mut self, loops: &[Loop]) {
        let mut notes = Vec::new();
        for site in
            self.method.byte_sites().unwrap_or_default().iter().filter(|site| site.bytes > 0)
        {
            notes.push((
                site.offset,
                format!("{} {}", counted(site.bytes, "byte", "bytes"), site.operation.name()),
            ));
        }
        for each in loops {
            notes.extend(
                each.mean_trip_count()
                    .map(|trips| (each.offset, format!("{} trips on average", decimal(trips)))),
            );
        }
        for site in
            self.method.call_sites().unwrap_or_default().iter().filter(|site| site.count() > 0)
        {
            notes.push((site.offset(), self.describe_targets(site)));
        }
        if let Some(edges) = self.method.edges() {
            let branches = edges.branches().filter(|branch| branch.count() > 0);
            self.branches
                .extend(branches.map(|branch| (branch.offset, (branch.taken, branch.count()))));
            for switch in edges.switches().filter(|switch| switch.count() > 0) {
                let mut arms: Vec<_> = switch
                    .arms
                    .iter()
                    .filter(|arm| arm.count > 0)
                    .map(|arm| (format!("label {}", arm.label), arm.count))
                    .collect();
                arms.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
                notes.push((switch.offset, shares(arms, switch.count())));
            }
            let unreturned = edges.calls().filter(|call| call.did_not_return > 0);
            notes.extend(unreturned.map(|call| {
                (call.offset, format!("{} did not return", grouped(call.did_not_return)))
            }));
            let handlers = edges.handlers().filter(|handler| handler.caught > 0);
            notes.extend(handlers.map(|handler| {
                (
                    handler.offset,
                    format!("clause {} caught {}", handler.clause, grouped(handler.caught)),
                )
            }));
        }
        notes
            .into_iter()
            .for_each(|(offset, note)| self.notes.entry(offset).or_default().push(note));
    }

    fn describe_targets(&self, site: &CallSite) -> String {
        let targets = site
            .targets()
            .iter()
            .map(|target| (self.profile.name(self.method.module(), target.function), target.count));
        let unknown =
            (site.not_recorded() > 0).then(|| ("(not recorded)".to_owned(), site.not_recorded()));
        format!("calls {}", shares(targets.chain(unknown).collect(), site.count()))
    }
}

fn shares(parts: Vec<(String, u64)>, whole: u64) -> String {
    let listed = parts
        .iter()
        .take(TARGETS_SHOWN)
        .map(|(name, count)| format!("{name} {}", percent(*count, whole)));
    let more = parts.len().checked_sub(TARGETS_SHOWN + 1).map(|rest| format!("{} more", rest + 1));
    listed.chain(more).collect::<Vec<_>>().join(", ")
}
