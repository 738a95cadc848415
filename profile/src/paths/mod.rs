//! The calling-context tree: what each path of calls from an entry point did.

mod stored;

use crate::{Counts, FrameId, Metric, PathMetric, StackFrame, StackId, StackTable, total};
use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};
use std::sync::OnceLock;

/// Call paths with their counts.
pub type PathTable = StackTable<StackFrame, PathCounts>;

/// What one call path has for itself, without its callees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PathCounts {
    pub(crate) cells: [u64; 14],
    /// Whether deeper recursive calls of its function are counted with it.
    pub is_folded: bool,
}

/// Every call path of a profile, with its counts.
#[derive(Clone, Debug)]
pub struct CallPaths {
    /// The metrics that were collected. The others are zero on every path.
    pub(crate) metrics: BTreeSet<Metric>,
    table: PathTable,
    /// What [`Self::iter`] goes through, if that is any different.
    by_function: OnceLock<Option<PathTable>>,
}

/// One path from an entry point.
#[derive(Clone, Copy)]
pub struct CallPath<'a> {
    paths: &'a CallPaths,
    table: &'a PathTable,
    stack: StackId,
}

impl PathCounts {
    /// Returns its count of `metric`, which is zero if that was not collected.
    pub fn get(&self, metric: Metric) -> u64 {
        total(metric.parts().iter().filter_map(|part| Some(self.cells[part.cell()?])))
    }
}

impl Index<Metric> for PathCounts {
    type Output = u64;
    fn index(&self, metric: Metric) -> &u64 {
        &self.cells[metric.cell().expect("paths count it")]
    }
}

impl IndexMut<Metric> for PathCounts {
    fn index_mut(&mut self, metric: Metric) -> &mut u64 {
        &mut self.cells[metric.cell().expect("paths count it")]
    }
}

impl Counts for PathCounts {
    fn accumulate(&mut self, other: &Self) {
        self.cells.accumulate(&other.cells);
        self.is_folded |= other.is_folded;
    }
    fn scale(&mut self, weight: u64) {
        let sums = Metric::on_paths().filter(|metric| !metric.is_of_one_instance());
        sums.for_each(|metric| self[metric].scale(weight));
    }
}

impl PathTable {
    /// Adds the paths of other instances or runs. Of a metric [of one instance](Metric::is_of_one_instance), only
    /// the amounts of the table that has more are kept.
    pub(crate) fn add_paths(&mut self, other: &Self) {
        let mut beaten = Vec::new();
        for metric in Metric::on_paths().filter(|metric| metric.is_of_one_instance()) {
            // The paths themselves decide a tie, so that the order makes no difference.
            let rank = |table: &Self| {
                let owners = table.iter().filter(|(_, node)| node.own[metric] > 0);
                let owners =
                    BTreeSet::from_iter(owners.map(|(stack, node)| {
                        (node.own[metric], Vec::from_iter(table.frames(stack)))
                    }));
                (total(owners.iter().map(|each| each.0)), owners)
            };
            if rank(self) >= rank(other) {
                beaten.push(metric);
            } else {
                self.amounts_mut().for_each(|(_, counts)| counts[metric] = 0);
            }
        }
        self.absorb(other, |node| {
            let mut own = node.own;
            beaten.iter().for_each(|&metric| own[metric] = 0);
            (node.frame, own)
        });
    }
}

impl PartialEq for CallPaths {
    fn eq(&self, other: &Self) -> bool {
        (&self.metrics, &self.table) == (&other.metrics, &other.table)
    }
}

impl CallPaths {
    pub(crate) fn new(mut table: PathTable, metrics: BTreeSet<Metric>) -> Self {
        for absent in Metric::on_paths().filter(|metric| !metrics.contains(metric)) {
            table.amounts_mut().for_each(|(_, counts)| counts[absent] = 0);
        }
        let table = table.sorted(|counts| counts.cells.iter().any(|&count| count > 0));
        Self { metrics, table, by_function: OnceLock::new() }
    }

    /// Returns the paths as they were counted. They differ by their call sites too, and an allocator
    /// still has what [is of its caller](Metric::is_of_caller).
    pub fn table(&self) -> &PathTable {
        &self.table
    }

    /// Returns the paths of functions depth first, so each after the one that it continues.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = CallPath<'_>> + DoubleEndedIterator {
        let by_function = self.by_function.get_or_init(|| {
            let has_sites = self.table.nodes().any(|node| node.frame.site.is_some());
            (has_sites || self.has(Metric::Allocations)).then(|| self.charged_to_callers())
        });
        let table = by_function.as_ref().unwrap_or(&self.table);
        table.iter().map(move |(stack, _)| CallPath { paths: self, table, stack })
    }

    /// Probes count an allocation in the allocator's own record, and an object in that of its type.
    /// It is the caller that allocates, unless that is the host.
    fn charged_to_callers(&self) -> PathTable {
        let mut table = PathTable::default();
        self.table.inherit(|_, node, caller: Option<&StackId>| {
            let (stack, mut own) = (table.child(caller.copied(), node.frame.id.into()), node.own);
            if let Some(&caller) = caller.filter(|_| node.frame.id != FrameId::Cut) {
                for metric in Metric::on_paths().filter(|metric| metric.is_of_caller()) {
                    table[caller].own[metric].accumulate(&std::mem::take(&mut own[metric]));
                }
            }
            table.add(Some(stack), &own);
            stack
        });
        table.sorted(|counts| counts.cells.iter().any(|&count| count > 0))
    }

    /// Tells whether `metric` was collected.
    pub fn has(&self, metric: Metric) -> bool {
        self.metrics.contains(&metric.parts()[0])
    }

    /// Returns the sum over all paths, if `metric` was collected. Calls of a script's functions are not in it.
    pub fn total(&self, metric: Metric) -> Option<u64> {
        let of_wasm =
            self.table.nodes().filter(|node| !matches!(node.frame.id, FrameId::External(_)));
        self.has(metric).then(|| total(of_wasm.map(|node| node.own.get(metric))))
    }

    /// Returns the part of [`Self::total`] that is on [cut](FrameId::Cut) paths.
    pub fn cut(&self, metric: Metric) -> Option<u64> {
        let cuts = self.table.nodes().filter(|node| node.frame.id == FrameId::Cut);
        self.has(metric).then(|| total(cuts.map(|node| node.own.get(metric))))
    }
}

impl Counts for CallPaths {
    /// Keeps the metrics that both have.
    fn accumulate(&mut self, other: &Self) {
        self.table.add_paths(&other.table);
        *self = Self::new(std::mem::take(&mut self.table), &self.metrics & &other.metrics);
    }
    fn scale(&mut self, weight: u64) {
        self.table.scale(weight);
        self.by_function.take();
    }
}

impl<'a> CallPath<'a> {
    /// Returns the path that it continues, unless it begins at the host.
    pub fn parent(self) -> Option<Self> {
        Some(Self { stack: self.table[self.stack].parent?, ..self })
    }

    /// Returns what it adds to its parent.
    pub fn step(self) -> FrameId {
        self.table[self.stack].frame.id
    }

    /// Returns all its steps, innermost first.
    pub fn steps(self) -> impl Iterator<Item = FrameId> + 'a {
        self.table.frames(self.stack).map(|frame| frame.id)
    }

    /// Returns its own count, without its callees', if `metric` was collected.
    pub fn count(self, metric: PathMetric) -> Option<u64> {
        self.paths.has(metric).then(|| self.table[self.stack].own.get(metric))
    }

    /// Tells whether deeper recursive calls of its function are counted with it.
    pub fn is_folded(self) -> bool {
        self.table[self.stack].own.is_folded
    }
}

impl std::fmt::Debug for CallPath<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.steps()).finish()
    }
}
