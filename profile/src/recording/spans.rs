//! The spans of a recording, which may have run several of its binaries.

use super::Recording;
use crate::{
    Counts, Distribution, Error, Profile, SingleSpan, SpanKind, SpanSummary, add_up, total,
};
use std::collections::BTreeMap;

impl Recording {
    /// Returns each name that spans had, with their summary.
    pub fn spans(&self) -> BTreeMap<&str, SpanSummary> {
        let mut all = BTreeMap::new();
        for (_, profile) in &self.profiles {
            all.accumulate(
                &profile.spans().map(|(name, summary)| (name, summary.clone())).collect(),
            );
        }
        all
    }

    /// Narrows it down, as [`Profile::of_span`] does.
    pub fn keep_span(&mut self, name: &str, single: Option<SingleSpan>) {
        self.profiles.iter_mut().for_each(|(_, profile)| *profile = profile.of_span(name, single));
    }

    /// Adds `other` as the spans of this `name`, one for each of its runs. If it has spans, `name` goes before theirs.
    ///
    /// # Errors
    ///
    /// As for [`Self::add`].
    pub fn add_named(&mut self, name: &str, mut other: Self) -> Result<(), Error> {
        let mut summary = other.spans().is_empty().then(|| other.summary());
        for (path, mut profile) in other.profiles.drain(..) {
            match &mut summary {
                Some(summary) => profile
                    .become_span(name, std::mem::replace(summary, SpanSummary::new(SpanKind::Run))),
                None => profile.prefix_spans(name),
            }
            self.add(&path, profile)?;
        }
        Ok(())
    }

    /// Counts are not kept by run, so each has their mean.
    fn summary(&self) -> SpanSummary {
        let profiles = || self.profiles.iter().map(|each| &each.1);
        // The binaries of one recording have the same runs.
        let runs = BTreeMap::from_iter(profiles().flat_map(Profile::runs));
        let count = total(runs.values().copied()).max(1);
        let instructions: Option<Vec<_>> = profiles().map(Profile::instructions).collect();
        let instructions = instructions.map(total).map(|sum| {
            Distribution::of_rounded(u64::BITS, [(sum / count, count)], sum, sum / count)
        });
        let durations =
            add_up(runs.iter().map(|(run, &weight)| (run.duration().as_nanos() as u64, weight)));
        let duration =
            durations.last_key_value().filter(|longest| *longest.0 > 0).map(|(&longest, _)| {
                let sum =
                    total(durations.iter().map(|(time, weight)| time.saturating_mul(*weight)));
                Distribution::of_rounded(u64::BITS, durations.clone(), sum, longest)
            });
        SpanSummary { count, instructions, duration, ..SpanSummary::new(SpanKind::Run) }
    }
}
