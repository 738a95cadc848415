//! What each thread did, in order of time: its samples, marks such as spans, and the size of its memory.
//!
//! Times are in nanoseconds since 1970. All of it is bounded, so it may be thinned; the totals are in [`Samples`](crate::Samples).

mod levels;
mod marks;
mod stored;
mod stretch;
mod thinning;
mod track;

pub use levels::{Gauge, Level};
pub use marks::{Mark, MarkKind};
pub(crate) use track::from_microseconds;
pub use track::{TimedSample, Track, TrackId, timeline_now};

use crate::{Amount, Metric, SampleRow, Spot, StackFrame, StackId, StackTable};
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;
use thinning::Steps;

/// The most threads that it keeps, over all runs.
pub const MAX_TRACKS: usize = 128;

/// Where a sample fell, and what it counts as. One with no metric found no wasm on its thread's stack, and is in no total.
pub type TimedSpot = (Spot, Option<Metric>);

/// The tracks of any number of runs. Their samples have frames `F` and spots `S`, which are raw while a sampler runs.
#[derive(Clone, Debug)]
pub struct Timeline<F = StackFrame, S = TimedSpot> {
    stacks: StackTable<F, u64>,
    tracks: BTreeMap<TrackId, Track<S>>,
    steps: Steps,
    lacks_tracks: bool,
}

impl<F, S> Default for Timeline<F, S> {
    fn default() -> Self {
        let (stacks, tracks, steps) = Default::default();
        Self { stacks, tracks, steps, lacks_tracks: false }
    }
}

impl<F: Copy + Ord + Hash, S: Copy> Timeline<F, S> {
    /// Returns the stacks that the samples refer to. Their amounts are zero.
    pub fn stacks(&self) -> &StackTable<F, u64> {
        &self.stacks
    }

    /// Returns the tracks, run by run.
    pub fn tracks(&self) -> impl Iterator<Item = (&TrackId, &Track<S>)> {
        self.tracks.iter()
    }

    /// Tells whether there were more than [`MAX_TRACKS`].
    pub fn lacks_tracks(&self) -> bool {
        self.lacks_tracks
    }

    /// Returns the first and the last moment of any track, each from the start of its run.
    pub fn extent(&self) -> Option<Range<u64>> {
        let times = self.tracks().flat_map(|(id, track)| track.times().map(|time| id.in_run(time)));
        times.reduce(|all, time| all.start.min(time.start)..all.end.max(time.end))
    }

    /// Adds a sample that stands for this `time`, with its `frames` outermost first. A track takes them in order.
    pub fn add_sample(
        &mut self,
        track: &TrackId,
        time: Range<u64>,
        frames: impl IntoIterator<Item = F>,
        spot: S,
    ) {
        let Some(time) = self.steps.thin(time).filter(|_| self.admit(track)) else { return };
        let stack = self.stacks.extend(None, frames);
        let samples = &mut self.track(track).samples;
        samples.push(TimedSample { time, stack, spot });
        if samples.len().is_multiple_of(thinning::CHECK_EVERY) {
            self.bound_samples();
        }
    }

    /// Adds a span, a trap or a step of start-up.
    pub fn add_mark(&mut self, track: &TrackId, mark: Mark) {
        if self.admit(track) {
            self.track(track).marks.push(mark);
            if self.mark_count() > 2 * thinning::MAX_MARKS {
                self.bound_marks();
            }
        }
    }

    /// Adds a reading of a `gauge`, which is taken to change evenly between two.
    pub fn add_level(&mut self, track: &TrackId, gauge: Gauge, level: Level) {
        if self.admit(track) {
            levels::add(self.track(track).levels.entry(gauge).or_default(), level);
        }
    }

    /// Adds all of `other`, with the frames that `frame` gives for a caller and its callee, and with the samples for which
    /// `spot` gives one. What is here already is not added again.
    pub fn absorb<G: Copy, T>(
        &mut self,
        other: &Timeline<G, T>,
        frame: impl Fn(Option<G>, G) -> F,
        mut spot: impl FnMut(&TimedSample<T>) -> Option<S>,
    ) {
        self.lacks_tracks |= other.lacks_tracks;
        self.coarsen(other.steps);
        let mut copies = vec![None; other.stacks.iter().len()];
        for (id, more) in &other.tracks {
            if !self.admit(id) {
                continue;
            }
            let mut samples = Vec::new();
            for sample in &more.samples {
                let is_new = |time: &Range<u64>| !self.tracks[id].has_sample_at(time.start);
                let time = self.steps.thin(sample.time.clone()).filter(is_new);
                if let Some((time, spot)) = time.zip(spot(sample)) {
                    let stack = self.copy_stack(&other.stacks, sample.stack, &mut copies, &frame);
                    samples.push(TimedSample { time, stack, spot });
                }
            }
            self.track(id).append(samples, more);
        }
        self.bound_samples();
        self.bound_marks();
    }

    /// Adds all of `other`. What is here already is not added again.
    pub fn merge(&mut self, other: &Self) {
        self.absorb(other, |_, frame| frame, |sample| Some(sample.spot));
    }

    /// Returns the same with only the stacks that are in use, in the order of their first samples.
    fn compacted(&self) -> Self {
        let (mut stacks, mut copies) = (Self::default(), vec![None; self.stacks.iter().len()]);
        let mut tracks = self.tracks.clone();
        for sample in tracks.values_mut().flat_map(|track| &mut track.samples) {
            sample.stack = stacks.copy_stack(&self.stacks, sample.stack, &mut copies, |_, own| own);
        }
        Self { stacks: stacks.stacks, tracks, ..*self }
    }

    /// `copies` has where each stack of `other` has gone so far.
    fn copy_stack<G: Copy>(
        &mut self,
        other: &StackTable<G, u64>,
        stack: Option<StackId>,
        copies: &mut [Option<StackId>],
        frame: impl Fn(Option<G>, G) -> F,
    ) -> Option<StackId> {
        let new = Vec::from_iter(
            other.ancestors(stack?).take_while(|&each| copies[each.0 as usize].is_none()),
        );
        for each in new.into_iter().rev() {
            let caller = other[each].parent;
            let frame = frame(caller.map(|caller| other[caller].frame), other[each].frame);
            copies[each.0 as usize] =
                Some(self.stacks.child(caller.and_then(|caller| copies[caller.0 as usize]), frame));
        }
        copies[stack?.0 as usize]
    }

    /// Makes room for a track, unless all that are kept come before it.
    fn admit(&mut self, id: &TrackId) -> bool {
        if !self.tracks.contains_key(id) {
            self.tracks.insert(id.clone(), Track::default());
            if self.tracks.len() > MAX_TRACKS {
                self.lacks_tracks = true;
                return self.tracks.pop_last().is_some_and(|(last, _)| last != *id);
            }
        }
        true
    }

    fn track(&mut self, id: &TrackId) -> &mut Track<S> {
        self.tracks.get_mut(id).expect("it was admitted")
    }
}

impl Timeline {
    /// Returns one of its samples as the totals have it, unless it found no wasm on the stack.
    pub fn row(&self, sample: &TimedSample) -> Option<SampleRow> {
        let (stack, (spot, metric)) = (sample.stack?, sample.spot);
        let (frame, amount) = (self.stacks[stack].frame.id, Amount::new(1, sample.length()));
        Some(SampleRow { stack, frame, spot, metric: metric?, amount })
    }

    /// Makes all tracks those of one run, which began at `origin`, or else with the first of them.
    pub(crate) fn set_origin(&mut self, origin: Option<u64>) {
        let first = self.tracks.values().flat_map(Track::times).map(|time| time.start).min();
        let origin = origin.or(first).unwrap_or(0);
        let tracks = std::mem::take(&mut self.tracks).into_iter();
        self.tracks = tracks.map(|(id, track)| (TrackId { origin, ..id }, track)).collect();
    }

    /// Gives each gauge the module that `renumber` returns for its own.
    pub(crate) fn renumber_gauges(&mut self, renumber: impl Fn(Gauge) -> Gauge) {
        for Track { levels, .. } in self.tracks.values_mut() {
            let old = std::mem::take(levels).into_iter();
            levels.extend(old.map(|(gauge, all)| (renumber(gauge), all)));
        }
    }
}
