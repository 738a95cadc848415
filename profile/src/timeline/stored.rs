//! A timeline as a profile file holds it. See `docs/profile-format.md`.

use super::thinning::Steps;
use super::{Gauge, Level, Mark, TimedSample, Timeline, Track, TrackId};
use crate::{Metric, Spot, StackFrame, StackId, StackTable};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize)]
struct StoredTimeline {
    stacks: StackTable<StackFrame, u64>,
    /// The distinct stacks, spots and metrics of the samples.
    places: Vec<(Option<StackId>, Spot, Option<String>)>,
    tracks: BTreeMap<TrackId, StoredTrack>,
    steps: Steps,
    lacks_tracks: bool,
}

/// Its samples are in columns, which compress better than rows.
#[derive(Serialize, Deserialize)]
struct StoredTrack {
    /// From the start of the sample before.
    gaps: Vec<u64>,
    lengths: Vec<u64>,
    places: Vec<usize>,
    marks: Vec<Mark>,
    levels: BTreeMap<Gauge, Vec<Level>>,
}

impl Serialize for Timeline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { stacks, tracks, steps, lacks_tracks } = self.compacted();
        let (mut places, mut positions) = (Vec::new(), BTreeMap::new());
        let mut place = |&TimedSample { stack, spot: (spot, metric), .. }: &TimedSample| {
            *positions.entry((stack, spot, metric)).or_insert_with(|| {
                places.push((stack, spot, metric.as_ref().map(Metric::to_string)));
                places.len() - 1
            })
        };
        let store = |(id, Track { samples, marks, levels }): (TrackId, Track)| {
            let starts = samples.iter().map(|sample| sample.time.start);
            let earlier = [0].into_iter().chain(starts.clone());
            let gaps = starts.zip(earlier).map(|(start, last)| start.wrapping_sub(last)).collect();
            let lengths = samples.iter().map(TimedSample::length).collect();
            let places = samples.iter().map(&mut place).collect();
            (id, StoredTrack { gaps, lengths, places, marks, levels })
        };
        let tracks = tracks.into_iter().map(store).collect();
        StoredTimeline { stacks, places, tracks, steps, lacks_tracks }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Timeline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = read(StoredTimeline::deserialize(deserializer)?);
        // Merging puts it in order and within the limits, whatever the file held.
        let mut timeline = Self::default();
        timeline.merge(&stored.ok_or_else(|| D::Error::custom("the timeline is malformed"))?);
        Ok(timeline)
    }
}

fn read(stored: StoredTimeline) -> Option<Timeline> {
    let StoredTimeline { stacks, places, tracks, steps, lacks_tracks } = stored;
    let places = places.into_iter().map(|(stack, spot, metric)| {
        let metric =
            metric.and_then(|name| name.parse().ok()).filter(|metric: &Metric| metric.is_sampled());
        stack
            .is_none_or(|stack| (stack.0 as usize) < stacks.iter().len())
            .then_some((stack, (spot, metric)))
    });
    let places: Vec<_> = places.collect::<Option<_>>()?;
    let read_track = |(id, track): (TrackId, StoredTrack)| {
        let mut start = 0_u64;
        let sample = |((gap, length), place): ((u64, u64), usize)| {
            let &(stack, spot) = places.get(place)?;
            start = start.wrapping_add(gap);
            Some(TimedSample { time: start..start.checked_add(length)?, stack, spot })
        };
        let samples = track.gaps.into_iter().zip(track.lengths).zip(track.places).map(sample);
        let samples = samples.collect::<Option<_>>()?;
        Some((id, Track { samples, marks: track.marks, levels: track.levels }))
    };
    let tracks = tracks.into_iter().map(read_track).collect::<Option<_>>()?;
    Some(Timeline { stacks, tracks, steps, lacks_tracks })
}
