//! What a profile offers of its spans.

use super::{Named, Part, SingleSpan, SpanKind, SpanSummary, Spans};
use crate::{Counts, FunctionId, MethodProfile, Profile, Samples};
use std::time::Duration;

impl Profile {
    /// Returns each name that spans had, in order, with their summary.
    pub fn spans(&self) -> impl Iterator<Item = (&str, &SpanSummary)> {
        let all = self.0.spans.0.iter().map(|(name, named)| (&**name, &named.summary));
        // The others are summed up in the profile of another binary.
        all.filter(|(_, summary)| summary.count > 0 || summary.unfinished > 0)
    }

    /// Returns the summary of all requests together, if a server had any.
    pub fn requests(&self) -> Option<SpanSummary> {
        let mut routes =
            self.spans().map(|each| each.1).filter(|each| each.kind == SpanKind::Request);
        let mut sum = routes.next()?.clone();
        routes.for_each(|route| sum.accumulate(route));
        Some(sum)
    }

    /// Returns the profile of all spans of this `name`, or of the `single` one among those that are
    /// [kept](SpanSummary::kept). If there is no such span, nothing ran in it.
    pub fn of_span(&self, name: &str, single: Option<SingleSpan>) -> Self {
        let named = self.0.spans.0.get(name);
        let mut profile = named
            .and_then(|named| named.parts.get(&single))
            .unwrap_or(&Part::default())
            .restore(self);
        profile.add_phase(match single {
            None => format!("in the spans of `{name}`"),
            Some(SingleSpan { number, duration: None, .. }) => {
                format!("in span {number} of `{name}`")
            }
            Some(SingleSpan { number, duration: Some(time), .. }) => {
                format!(
                    "in span {number} of `{name}`, which took {:.1?}",
                    Duration::from_nanos(time)
                )
            }
        });
        profile.0.spans.0.extend(
            named.filter(|_| single.is_none()).map(|named| (name.to_owned(), named.clone())),
        );
        profile
    }

    /// Returns each name that spans had, with the functions that ran in them and are `wanted`. That is quicker
    /// than [`Self::of_span`].
    pub fn methods_by_span(
        &self,
        is_wanted: impl Fn(FunctionId) -> bool,
    ) -> impl Iterator<Item = (&str, Vec<MethodProfile>)> {
        let sums = self
            .0
            .spans
            .0
            .iter()
            .filter_map(|(name, named)| Some((&**name, named.parts.get(&None)?)));
        sums.map(move |(name, part)| (name, part.methods(self, &is_wanted).collect()))
    }

    /// Adds to each span's part of the samples what `find` returns, given its name and, unless it is all of that
    /// name, the single span.
    #[doc(hidden)]
    pub fn add_span_samples(
        &mut self,
        mut find: impl FnMut(&str, Option<SingleSpan>) -> Option<Samples>,
    ) {
        for (name, named) in &mut self.0.spans.0 {
            for (&single, part) in &mut named.parts {
                find(name, single).into_iter().for_each(|samples| part.add_samples(samples));
            }
        }
    }

    /// Adds the spans of `other`, in which the same binary ran without counters.
    pub fn add_uncounted_spans(&mut self, other: &Self) {
        self.0.externals.extend(other.0.externals.clone());
        for (name, summary) in other.spans() {
            let named = self.0.spans.entry(name, summary.kind);
            let uncounted =
                SpanSummary { uncounted: summary.count, kept: Vec::new(), ..summary.clone() };
            named.summary.accumulate(&uncounted);
            named.parts.entry(None).or_default();
        }
    }

    /// Counts so many spans that never ended as having failed, with no counts.
    pub fn fail_spans(&mut self, name: &str, kind: SpanKind, count: u64) {
        let failed = SpanSummary { count, failed: count, ..SpanSummary::new(kind) };
        self.0.spans.entry(name, kind).summary.accumulate(&failed);
    }

    /// Forgets when spans began and how long they took, so that equal work gives equal files.
    pub fn forget_span_times(&mut self) {
        let timeless = |span| SingleSpan { started: 0, duration: None, ..span };
        for named in self.0.spans.0.values_mut() {
            let kept =
                Vec::from_iter(std::mem::take(&mut named.summary.kept).into_iter().map(timeless));
            named.summary.offer(&kept);
            named.summary.duration = None;
            let parts = std::mem::take(&mut named.parts).into_iter();
            named.parts = parts.map(|(span, part)| (span.map(timeless), part)).collect();
            named.prune();
        }
    }

    pub(crate) fn has_span(&self, name: &str, single: Option<SingleSpan>) -> bool {
        self.0.spans.0.get(name).is_some_and(|named| named.parts.contains_key(&single))
    }

    /// Puts `name` before the names of its spans.
    pub(crate) fn prefix_spans(&mut self, name: &str) {
        let spans = std::mem::take(&mut self.0.spans.0).into_iter();
        self.0.spans.0 = spans.map(|(own, named)| (format!("{name}: {own}"), named)).collect();
    }

    /// Records that all of it is of one `span`.
    pub fn become_single_span(&mut self, name: &str, kind: SpanKind, span: SingleSpan) {
        let mut summary = SpanSummary::new(kind);
        summary.add(span);
        self.become_span(name, summary);
    }

    /// Makes all of it the counts of the spans of one name.
    pub(crate) fn become_span(&mut self, name: &str, summary: SpanSummary) {
        let named = Named { summary, parts: [(None, Part::of(self))].into() };
        self.0.spans = Spans([(name.to_owned(), named)].into());
    }
}
