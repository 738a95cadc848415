//! Spans: named stretches of a run. Each name has a summary, the sum of its counts, and those of its worst spans.

mod distribution;
mod part;
mod select;
mod stored;
mod summary;

pub use distribution::Distribution;
pub(crate) use part::Part;
pub(crate) use stored::OldRequests;
pub use summary::{SingleSpan, SpanKind, SpanSummary};

use crate::Counts;
use std::collections::BTreeMap;

/// The most names that one run keeps apart.
pub const MAX_SPAN_NAMES: usize = 10_000;
/// What stands for all further ones.
const OTHER: &str = "(other spans)";

/// The spans of one binary by name, with counts `P`: raw in a tally, and solved in a profile.
///
/// A span may run several binaries. Each has its own counts of it, and only one counts it in its summary, so summaries add up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Spans<P>(pub BTreeMap<String, Named<P>>);

/// The spans of one name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Named<P> {
    pub summary: SpanSummary,
    /// The counts of each span that is kept and, under `None`, those of all.
    pub parts: BTreeMap<Option<SingleSpan>, P>,
}

impl<P> Default for Spans<P> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<P> Spans<P> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the name under which spans of this one are kept.
    pub fn admitted<'a>(&self, name: &'a str) -> &'a str {
        if self.0.len() < MAX_SPAN_NAMES || self.0.contains_key(name) { name } else { OTHER }
    }

    pub fn entry(&mut self, name: &str, kind: SpanKind) -> &mut Named<P> {
        if !self.0.contains_key(name) {
            let named = Named { summary: SpanSummary::new(kind), parts: BTreeMap::new() };
            self.0.insert(name.to_owned(), named);
        }
        self.0.get_mut(name).expect("it has been added")
    }
}

impl<P> Named<P> {
    /// Drops the counts of the spans that are no longer among the worst.
    pub fn prune(&mut self) {
        self.parts.retain(|span, _| span.is_none_or(|span| self.summary.kept.contains(&span)));
    }
}

impl Spans<Part> {
    /// Adds the spans of another binary in the same runs.
    pub fn unite(&mut self, other: &Self) {
        self.add(other, |_| true);
    }

    /// `is_new` tells whether a part that both have is of other work in `other`.
    fn add(&mut self, other: &Self, is_new: impl Fn(Option<SingleSpan>) -> bool) {
        for (name, more) in &other.0 {
            let named = self.entry(name, more.summary.kind);
            named.summary.accumulate(&more.summary);
            for (&span, part) in &more.parts {
                let sum = named.parts.entry(span);
                sum.and_modify(|sum| _ = is_new(span).then(|| sum.accumulate(part)))
                    .or_insert_with(|| part.clone());
            }
            named.prune();
        }
    }

    pub fn parts_mut(&mut self) -> impl Iterator<Item = &mut Part> {
        self.0.values_mut().flat_map(|named| named.parts.values_mut())
    }
}

impl Counts for Spans<Part> {
    fn accumulate(&mut self, other: &Self) {
        self.add(other, |span| span.is_none());
    }

    fn scale(&mut self, weight: u64) {
        for named in self.0.values_mut() {
            named.summary.scale(weight);
            named.parts.get_mut(&None).into_iter().for_each(|sum| sum.scale(weight));
        }
    }
}
