//! The calling-context tree: what each path of calls from an entry point did.

mod heap;
mod metric;
mod stored;
mod tree;

pub use heap::Heap;
pub use metric::PathMetric;
pub use tree::PathStep;
pub(crate) use tree::{Node, Tree};

use crate::Offset;
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// Every call path of a profile, with its counts.
#[derive(Clone, Debug)]
pub struct CallPaths {
    /// The metrics that were collected. The others are zero in every node.
    metrics: BTreeSet<PathMetric>,
    /// The paths as they were counted.
    nodes: Vec<Node>,
    /// The same by function alone, and with allocations charged to callers, if that is any different.
    by_function: OnceLock<Option<Vec<Node>>>,
}

impl PartialEq for CallPaths {
    fn eq(&self, other: &Self) -> bool {
        (&self.metrics, &self.nodes) == (&other.metrics, &other.nodes)
    }
}

impl Eq for CallPaths {}

/// One path from an entry point.
#[derive(Clone, Copy)]
pub struct CallPath<'a> {
    paths: &'a CallPaths,
    nodes: &'a [Node],
    position: usize,
}

impl CallPaths {
    pub(crate) fn new(mut tree: Tree, metrics: BTreeSet<PathMetric>) -> Self {
        for absent in PathMetric::ALL.into_iter().filter(|metric| !metrics.contains(metric)) {
            tree.nodes.iter_mut().for_each(|node| node.amounts[absent as usize] = 0);
        }
        Self { metrics, nodes: tree.into_sorted(), by_function: OnceLock::new() }
    }

    /// Returns the paths depth first, so each after the one that it continues.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = CallPath<'_>> + DoubleEndedIterator {
        let by_function = self.by_function.get_or_init(|| {
            let differs = self.has(PathMetric::Allocations)
                || self.nodes.iter().any(|node| node.site.is_some());
            differs.then(|| {
                let mut tree = Tree::default();
                tree.merge(self.nodes.iter().map(|&node| Node { site: None, ..node }));
                tree.charge_callers();
                tree.into_sorted()
            })
        });
        self.paths_of(by_function.as_ref().unwrap_or(&self.nodes))
    }

    /// Returns the paths as they were counted. They differ by their [sites](CallPath::site) too, and
    /// the callee still has what [is of the caller](PathMetric::is_of_caller).
    #[doc(hidden)]
    pub fn iter_by_site(
        &self,
    ) -> impl ExactSizeIterator<Item = CallPath<'_>> + DoubleEndedIterator {
        self.paths_of(&self.nodes)
    }

    fn paths_of<'a>(
        &'a self,
        nodes: &'a [Node],
    ) -> impl ExactSizeIterator<Item = CallPath<'a>> + DoubleEndedIterator {
        (0..nodes.len()).map(move |position| CallPath { paths: self, nodes, position })
    }

    /// Tells whether `metric` was collected.
    pub fn has(&self, metric: PathMetric) -> bool {
        self.metrics.contains(&metric)
    }

    /// Returns the sum over all paths, if `metric` was collected.
    pub fn total(&self, metric: PathMetric) -> Option<u64> {
        self.sum(metric, |_| true)
    }

    /// Returns the part of [`Self::total`] that is on [cut](PathStep::Cut) paths.
    pub fn cut(&self, metric: PathMetric) -> Option<u64> {
        self.sum(metric, |node| node.step == PathStep::Cut)
    }

    fn sum(&self, metric: PathMetric, filter: fn(&&Node) -> bool) -> Option<u64> {
        let amounts = self.nodes.iter().filter(filter).map(|node| node.amounts[metric as usize]);
        self.has(metric).then(|| amounts.fold(0, u64::saturating_add))
    }

    /// Keeps the metrics that both have.
    pub(crate) fn merge(&mut self, other: &Self) {
        let mut tree = Tree::default();
        [&self.nodes, &other.nodes].into_iter().for_each(|nodes| tree.merge(nodes.iter().copied()));
        *self = Self::new(tree, &self.metrics & &other.metrics);
    }

    pub(crate) fn scale(&mut self, weight: u64) {
        let amounts = self.nodes.iter_mut().flat_map(|node| &mut node.amounts);
        amounts.for_each(|amount| *amount = amount.saturating_mul(weight));
        self.by_function.take();
    }
}

impl<'a> CallPath<'a> {
    /// Returns its position in [`CallPaths::iter`].
    pub fn position(self) -> usize {
        self.position
    }

    /// Returns the path that it continues, unless it begins at the host.
    pub fn parent(self) -> Option<Self> {
        Some(Self { position: self.node().parent? as usize, ..self })
    }

    /// Returns what it adds to its parent.
    pub fn step(self) -> PathStep {
        self.node().step
    }

    /// Returns a call in its parent that it may have come by, if that takes telling.
    #[doc(hidden)]
    pub fn site(self) -> Option<Offset> {
        self.node().site
    }

    /// Returns all its steps, innermost first.
    pub fn steps(self) -> impl Iterator<Item = PathStep> + 'a {
        std::iter::successors(Some(self), |path| path.parent()).map(Self::step)
    }

    /// Returns its own count, without its callees', if `metric` was collected.
    pub fn count(self, metric: PathMetric) -> Option<u64> {
        self.paths.has(metric).then(|| self.node().amounts[metric as usize])
    }

    /// Tells whether deeper recursive calls of its function are counted with it.
    pub fn is_folded(self) -> bool {
        self.node().is_folded
    }

    fn node(self) -> &'a Node {
        &self.nodes[self.position]
    }
}

impl std::fmt::Debug for CallPath<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.steps()).finish()
    }
}
