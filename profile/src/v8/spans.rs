//! Finds the samples that fell into spans, by their times.

use super::{Thread, V8Samples};
use crate::{Profile, SingleSpan, SpanTimes};
use std::collections::BTreeMap;

/// By name and, unless they are of all of that name, by span. They are `None` if some thread's times are not known.
#[derive(Default)]
pub(super) struct SpanSamples(BTreeMap<(String, Option<SingleSpan>), Option<V8Samples>>);

impl V8Samples {
    pub(super) fn add_to_spans(&mut self, thread: &Thread<'_>, spans: &[SpanTimes]) {
        let Some(clock) = thread.profile.wasm_tally.as_ref().filter(|_| !spans.is_empty()) else {
            return;
        };
        let timeline = thread.profile.timeline();
        let find = |time: f64| timeline.partition_point(|sample| sample.0 < time);
        for SpanTimes { name, single, times, .. } in
            spans.iter().filter(|spans| spans.thread == clock.thread)
        {
            let new = || Some(Self::new(self.own, &self.plans, &self.roles));
            let samples = self.spans.0.entry((name.clone(), *single)).or_insert_with(new);
            match samples.as_mut().zip(times.as_ref()) {
                Some((samples, times)) => {
                    let within = times.iter().flat_map(|&(from, to)| {
                        timeline.get(find(from)..find(to)).unwrap_or_default()
                    });
                    samples.add_nodes(thread, within.map(|sample| sample.1));
                }
                None => *samples = None,
            }
        }
    }

    pub(super) fn finish_spans(&mut self, profile: &mut Profile) {
        let solve = |((name, single), samples): ((String, _), Option<Self>)| {
            let mut part =
                profile.has_span(&name, single).then(|| profile.of_span(&name, single))?;
            samples?.finish(&mut part);
            Some(((name, single), part.0.samples?))
        };
        let mut found =
            BTreeMap::from_iter(std::mem::take(&mut self.spans.0).into_iter().filter_map(solve));
        profile.add_span_samples(|name, single| found.remove(&(name.to_owned(), single)));
    }
}
