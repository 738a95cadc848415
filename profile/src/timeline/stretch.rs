//! What a profile offers of its timeline.

use super::track::since_1970;
use super::{Level, TimedSample, Timeline};
use crate::{Amount, Counts, FrameId, Kinds, Metric, Profile, SampledStacks, Samples};
use std::ops::Range;
use std::time::SystemTime;

impl Profile {
    /// Returns what its threads did when, unless time was not sampled or an earlier release made it.
    pub fn timeline(&self) -> Option<&Timeline> {
        self.0.timeline.as_ref()
    }

    /// Adds to its timeline.
    pub fn add_timeline(&mut self, more: &Timeline) {
        self.0.timeline.get_or_insert_default().merge(more);
    }

    /// Has all of its timeline be of one run, which began then.
    #[doc(hidden)]
    pub fn start_timeline_at(&mut self, start: Option<SystemTime>) {
        self.0.timeline.iter_mut().for_each(|all| all.set_origin(start.map(since_1970)));
    }

    /// Returns the `times` that it was [limited to](Self::keep_stretch).
    pub fn stretch(&self) -> Option<Range<u64>> {
        self.0.stretch.clone()
    }

    /// Limits it to the samples whose middles lie in these `times`, in nanoseconds from the start of each run. Counts
    /// have no times, so none stays.
    pub fn keep_stretch(&mut self, times: Range<u64>) {
        let mut timeline = self.0.timeline.take().unwrap_or_default();
        timeline.crop(&times);
        let mut samples = Samples::new([Metric::Time, Metric::Waiting], timeline.add_up(), None);
        if let Some(whole) = self.samples() {
            samples.images.clone_from(&whole.images);
            samples.javascript = whole.javascript().map(|_| Default::default());
            samples.operators =
                samples.rows().map(|row| (row.spot, self.find_operator(&row))).collect();
        }
        self.keep_only(Kinds::NONE);
        let stored = &mut self.0;
        (stored.spans, stored.crossings, stored.phases) = Default::default();
        (stored.samples, stored.timeline, stored.stretch) =
            (Some(samples), Some(timeline), Some(times));
    }
}

impl Timeline {
    fn crop(&mut self, times: &Range<u64>) {
        for (id, track) in &mut self.tracks {
            let [from, to] = [times.start, times.end].map(|time| id.origin.saturating_add(time));
            let middle = |sample: &TimedSample| sample.time.start + sample.length() / 2;
            track.samples.retain(|sample| (from..to).contains(&middle(sample)));
            track.marks.retain_mut(|mark| {
                (mark.start, mark.end) = (mark.start.max(from), mark.end.min(to));
                mark.start <= mark.end
            });
            for levels in track.levels.values_mut() {
                let ends = [from, to].map(|time| level_at(levels, time));
                levels.retain(|level| from < level.time && level.time < to);
                levels.extend(ends.into_iter().flatten());
                levels.sort();
            }
            track.levels.retain(|_, levels| !levels.is_empty());
        }
        self.tracks.retain(|_, track| track.times().next().is_some());
    }

    fn add_up(&self) -> SampledStacks {
        let mut sums = SampledStacks::default();
        let copies = sums.table.absorb(&self.stacks, |node| (node.frame, Default::default()));
        let host = sums.table.child(None, FrameId::Host.into());
        for sample in self.tracks.values().flat_map(|track| &track.samples) {
            let (spot, Some(metric)) = sample.spot else { continue };
            let own = &mut sums.table[sample.stack.map_or(host, |stack| copies[stack])].own;
            own.entry((spot, metric)).or_default().accumulate(&Amount::new(1, sample.length()));
        }
        sums
    }
}

/// Returns a reading between two of `levels`, if that `time` is.
fn level_at(levels: &[Level], time: u64) -> Option<Level> {
    let next = levels.partition_point(|level| level.time < time);
    let (before, after) = (levels.get(next.checked_sub(1)?)?, levels.get(next)?);
    let share = (time - before.time) as f64 / (after.time - before.time) as f64;
    let bytes = before.bytes as f64 + share * (after.bytes as f64 - before.bytes as f64);
    Some(Level { time, bytes: bytes as u64 })
}
