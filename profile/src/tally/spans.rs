//! The spans of a tally.

use super::Tally;
use crate::spans::{Named, Part, Spans};
use crate::{Counts, Error, SingleSpan, SpanKind, SpanSummary};
use rayon::prelude::*;

impl Tally {
    /// Counts a span that has ended. Returns the name under which it is kept, and the span with its number.
    /// Give both to [`Self::add_span_counts`], in the tally of each binary that it ran.
    pub fn add_span<'a>(
        &mut self,
        name: &'a str,
        kind: SpanKind,
        span: SingleSpan,
    ) -> (&'a str, SingleSpan) {
        let name = self.spans.admitted(name);
        (name, self.spans.entry(name, kind).summary.add(span))
    }

    /// Adds what this binary counted in a span, and returns the spans of that name which keep their own counts.
    pub fn add_span_counts(
        &mut self,
        name: &str,
        kind: SpanKind,
        span: SingleSpan,
        counts: &Self,
    ) -> &[SingleSpan] {
        self.add_span_sum(name, kind, counts);
        self.offer_span(name, kind, span, counts)
    }

    /// Counts a span that has not ended.
    pub fn add_unfinished_span(&mut self, name: &str, kind: SpanKind) {
        self.add_span_summary(name, &SpanSummary { unfinished: 1, ..SpanSummary::new(kind) });
    }

    pub(crate) fn add_span_summary(&mut self, name: &str, summary: &SpanSummary) {
        self.spans.entry(self.spans.admitted(name), summary.kind).summary.accumulate(summary);
    }

    pub(crate) fn add_span_sum(&mut self, name: &str, kind: SpanKind, counts: &Self) {
        let parts = &mut self.spans.entry(self.spans.admitted(name), kind).parts;
        parts.entry(None).and_modify(|sum| sum.add(counts)).or_insert_with(|| counts.clone());
    }

    pub(crate) fn offer_span(
        &mut self,
        name: &str,
        kind: SpanKind,
        span: SingleSpan,
        counts: &Self,
    ) -> &[SingleSpan] {
        let named = self.spans.entry(self.spans.admitted(name), kind);
        named.summary.offer(&[span]);
        if named.summary.kept.contains(&span) {
            named.parts.insert(Some(span), counts.clone());
            named.prune();
        }
        &named.summary.kept
    }

    pub(super) fn solve_spans(&self) -> Result<Spans<Part>, Error> {
        let solved = self.spans.0.par_iter().map(|(name, Named { summary, parts })| {
            let parts = parts.iter().map(|(&span, counts)| Ok((span, Part::of(&counts.solve()?))));
            Ok((
                name.clone(),
                Named { summary: summary.clone(), parts: parts.collect::<Result<_, Error>>()? },
            ))
        });
        solved.collect::<Result<_, Error>>().map(Spans)
    }
}
