//! Keeps a timeline within its limits.
//!
//! Samples are thinned by a grid over time, whose step doubles: those that cover one of its points stay, and stand for a
//! whole step. So early and late ones are treated alike, as are those of merged runs, in whichever order they come.

use super::{TimedSample, Timeline};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::hash::Hash;
use std::ops::Range;

/// The most samples over all tracks, and the most frames in the tree of their stacks.
const MAX_SAMPLES: usize = 250_000;
const MAX_FRAMES: usize = 250_000;
pub(super) const MAX_MARKS: usize = 20_000;
/// A track takes this many samples between two checks of the limits.
pub(super) const CHECK_EVERY: usize = 64;

/// In nanoseconds: 125 µs, so that later steps are whole milliseconds.
const FIRST_STEP: u64 = 125_000;
const LAST_STEP: u64 = 1 << 62;

/// The steps of the two grids, or 0 where all is kept.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Steps {
    samples: u64,
    marks: u64,
}

impl Steps {
    /// Returns what a sample of this `time` stands for, if it stays.
    pub fn thin(self, time: Range<u64>) -> Option<Range<u64>> {
        if time.end.saturating_sub(time.start) >= self.samples {
            return Some(time);
        }
        let point = time.start.checked_next_multiple_of(self.samples)?;
        time.contains(&point).then(|| point..point.saturating_add(self.samples))
    }
}

fn doubled(step: u64) -> u64 {
    (2 * step).max(FIRST_STEP)
}

impl<F: Copy + Ord + Hash, S: Copy> Timeline<F, S> {
    /// Returns the nanoseconds that each sample stands for, if they were thinned.
    pub fn sample_step(&self) -> Option<u64> {
        Some(self.steps.samples).filter(|&step| step > 0)
    }

    /// Returns the nanoseconds in which a track keeps only its longest mark of each kind, if they were thinned.
    pub fn mark_step(&self) -> Option<u64> {
        Some(self.steps.marks).filter(|&step| step > 0)
    }

    pub(super) fn mark_count(&self) -> usize {
        self.tracks.values().map(|track| track.marks.len()).sum()
    }

    /// Takes on the steps of another timeline, where those are longer.
    pub(super) fn coarsen(&mut self, other: Steps) {
        self.coarsen_marks(other.marks);
        if other.samples > self.steps.samples {
            self.thin_samples(other.samples);
        }
    }

    pub(crate) fn coarsen_marks(&mut self, step: u64) {
        self.steps.marks = self.steps.marks.max(step);
    }

    pub(super) fn bound_samples(&mut self) {
        let has_room = |all: &Self| {
            let samples: usize = all.tracks.values().map(|track| track.samples.len()).sum();
            samples <= MAX_SAMPLES && all.stacks.iter().len() <= MAX_FRAMES
        };
        while !has_room(self) && self.steps.samples < LAST_STEP {
            let lengths = self.tracks.values().flat_map(|track| &track.samples);
            let shortest = lengths.map(TimedSample::length).min().unwrap_or(0);
            let mut step = doubled(self.steps.samples);
            while step <= shortest && step < LAST_STEP {
                step = doubled(step);
            }
            self.thin_samples(step);
        }
    }

    fn thin_samples(&mut self, step: u64) {
        self.steps.samples = step;
        for track in self.tracks.values_mut() {
            track.samples.retain_mut(|sample| {
                self.steps.thin(sample.time.clone()).map(|time| sample.time = time).is_some()
            });
            track.samples.sort_by_key(|sample| sample.time.start);
        }
        *self = self.compacted();
    }

    pub(super) fn bound_marks(&mut self) {
        self.thin_marks();
        while self.mark_count() > MAX_MARKS && self.steps.marks < LAST_STEP {
            self.steps.marks = doubled(self.steps.marks);
            self.thin_marks();
        }
    }

    fn thin_marks(&mut self) {
        let Some(step) = self.mark_step() else { return };
        for marks in self.tracks.values_mut().map(|track| &mut track.marks) {
            marks.sort_by_key(|mark| {
                (mark.start / step, mark.kind, Reverse(mark.length()), mark.start)
            });
            marks.dedup_by_key(|mark| (mark.start / step, mark.kind));
            marks.sort();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gauge, Level, Mark, MarkKind, TrackId};

    const MILLISECOND: u64 = 1_000_000;

    /// Frame 1 runs for a tenth of each second, and frame 2 for the rest.
    fn sampled(track: &TrackId, milliseconds: Range<u64>) -> Timeline<u64, ()> {
        let mut timeline = Timeline::default();
        for tick in milliseconds {
            let start = tick * MILLISECOND + 17;
            timeline.add_sample(
                track,
                start..start + MILLISECOND,
                [0, 1 + u64::from(tick % 1000 >= 100)],
                (),
            );
        }
        timeline
    }

    fn contents(timeline: &Timeline<u64, ()>) -> Vec<(Range<u64>, u64)> {
        let samples = timeline.tracks().flat_map(|(_, track)| &track.samples);
        samples
            .map(|each| (each.time.clone(), timeline.stacks[each.stack.unwrap()].frame))
            .collect()
    }

    #[test]
    fn each_minute_of_a_long_run_keeps_its_time_and_its_shares() {
        let timeline = sampled(&TrackId::of_javascript("page"), 0..600_000);
        assert_eq!(timeline.sample_step(), Some(4 * MILLISECOND));
        let samples = contents(&timeline);
        assert_eq!(samples.len(), 150_000);
        for minute in samples.chunks(15_000) {
            assert_eq!(minute[14_999].0.end - minute[0].0.start, 60_000 * MILLISECOND);
            assert_eq!(minute.iter().filter(|each| each.1 == 1).count(), 1_500);
        }
    }

    #[test]
    fn periods_add_up_to_the_whole_in_any_order_and_none_counts_twice() {
        let track = TrackId::of_javascript("page");
        let parts =
            [0..300_000, 300_000..300_500, 300_500..520_000].map(|part| sampled(&track, part));
        for order in [[0, 1, 2, 1], [2, 1, 0, 0]] {
            let mut sum = Timeline::default();
            order.into_iter().for_each(|part| sum.merge(&parts[part]));
            assert!(contents(&sum) == contents(&sampled(&track, 0..520_000)));
        }
    }

    #[test]
    fn endless_distinct_stacks_marks_readings_and_threads_take_bounded_room() {
        let (mut timeline, track) = (Timeline::default(), TrackId::of_javascript(""));
        for tick in 0..100_000 {
            let (start, is_odd_one) = (tick * MILLISECOND, tick == 54_321);
            timeline.add_sample(&track, start..start + MILLISECOND, tick..tick + 20, ());
            let end = start + if is_odd_one { 900 } else { 100 };
            timeline
                .add_mark(&track, Mark { start, end, kind: MarkKind::Span, name: String::new() });
            let bytes = if is_odd_one { 1000 } else { tick % 7 };
            timeline.add_level(&track, Gauge::Live(None), Level { time: start, bytes });
            assert!(timeline.stacks.iter().len() <= MAX_FRAMES + 20 * CHECK_EVERY);
        }
        let kept = &timeline.tracks[&track];
        assert!(
            kept.marks.len() <= 2 * MAX_MARKS && kept.marks.iter().any(|mark| mark.length() == 900)
        );
        let levels = &kept.levels[&Gauge::Live(None)];
        assert!(levels.len() <= 4096 && levels.iter().any(|level| level.bytes == 1000));

        assert!(!timeline.lacks_tracks());
        for thread in 0..200 {
            timeline.add_mark(
                &TrackId::of_javascript(&format!("worker:{thread}")),
                Mark::since(0, MarkKind::Trap, ""),
            );
        }
        assert_eq!((timeline.tracks().count(), timeline.lacks_tracks()), (crate::MAX_TRACKS, true));
    }
}
