//! The timeline with the frames that a reader sees, in nanoseconds from the start of each run.

mod events;
mod gauges;
mod stages;

pub(crate) use events::{BRIDGED_GAP, Event, EventKind, adjoin};

use super::{CallTree, Detail, Frames, IdMap, TreeBuilder};
use crate::Report;
use crate::numbers::{percent, short_duration};
use std::ops::Range;
use wasm_tally_profile::{
    Activity, FrameId, MAX_TRACKS, Metric, SampleRow, StackId, TimedSample, Timeline, Track,
    TrackId, total,
};

/// What a thread did during a sample. `js/page/timeline/data.mjs` has the same order.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Doing {
    Computing,
    Waiting,
    Probes,
    /// With no wasm on its stack. No total has this or the next.
    JavaScript,
    Engine,
}

/// What samples have in common.
pub(crate) struct Place {
    pub doing: Doing,
    pub row: Option<SampleRow>,
}

pub(crate) struct ShownTimeline<'a> {
    stored: &'a Timeline,
    pub extent: Range<u64>,
    pub tracks: Vec<ShownTrack<'a>>,
    pub places: Vec<Place>,
    /// The stacks of functions, and that of each place.
    pub tree: CallTree,
    pub stacks: Vec<Option<StackId>>,
}

pub(crate) struct ShownTrack<'a> {
    id: &'a TrackId,
    stored: &'a Track,
    pub name: String,
    /// Its run's position, from 0.
    pub run: usize,
    /// Each with the position of its place.
    pub samples: Vec<(Range<u64>, usize)>,
}

impl Doing {
    fn of(sample: &TimedSample) -> Self {
        match sample.spot {
            (_, Some(Metric::Waiting)) => Self::Waiting,
            (_, Some(Metric::Probes)) => Self::Probes,
            (_, Some(_)) => Self::Computing,
            (spot, None) if spot.activity == Activity::Runtime => Self::Engine,
            (_, None) => Self::JavaScript,
        }
    }

    pub fn metric(self) -> Option<Metric> {
        match self {
            Self::Computing => Some(Metric::Time),
            Self::Waiting => Some(Metric::Waiting),
            Self::Probes => Some(Metric::Probes),
            Self::JavaScript | Self::Engine => None,
        }
    }

    /// Returns the innermost frame that an export adds for it.
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Computing | Self::Probes => None,
            Self::Waiting => Some("(waiting)"),
            Self::JavaScript => Some("(JavaScript)"),
            Self::Engine => Some("(engine)"),
        }
    }
}

impl<'a> ShownTimeline<'a> {
    pub fn new(frames: &Frames<'a>) -> Option<Self> {
        let stored = frames.profile.timeline()?;
        let (mut places, mut positions) = (Vec::new(), IdMap::default());
        let mut place = |sample: &TimedSample| {
            *positions.entry((sample.stack, sample.spot)).or_insert_with(|| {
                places.push(Place { doing: Doing::of(sample), row: stored.row(sample) });
                places.len() - 1
            })
        };
        let ids = Vec::from_iter(stored.tracks().map(|each| each.0));
        let track = |(id, stored): (&'a TrackId, &'a Track)| {
            let samples =
                stored.samples.iter().map(|each| (id.in_run(each.time.clone()), place(each)));
            let (run, name) = name_among(id, &ids);
            ShownTrack { id, stored, name, run, samples: samples.collect() }
        };
        let mut tracks = Vec::from_iter(stored.tracks().map(track));
        tracks.sort_by_cached_key(|each| {
            (each.run, each.stored.times().map(|time| time.start).min())
        });
        let (tree, stacks) = Default::default();
        let mut shown = Self { stored, extent: stored.extent()?, tracks, places, tree, stacks };
        (shown.tree, shown.stacks) = shown.framed(frames, Detail::Functions);
        Some(shown)
    }

    /// Returns the stacks in other `frames`, and that of each place.
    pub fn framed(&self, frames: &Frames<'_>, detail: Detail) -> (CallTree, Vec<Option<StackId>>) {
        let mut builder = TreeBuilder::new(frames, detail);
        let rows = Vec::from_iter(self.places.iter().filter_map(|place| place.row));
        let (mut placed, mut tree) =
            (builder.place(self.stored.stacks(), &rows).into_iter(), builder.tree);
        let stack = |place: &Place| match place.row {
            Some(_) => placed.next().flatten(),
            None => place.doing.metric().map(|_| tree.child(None, FrameId::Host.into())),
        };
        let stacks = self.places.iter().map(stack).collect();
        (tree, stacks)
    }

    /// Returns its nanoseconds of `metric`.
    fn whole(&self, metric: Metric) -> u64 {
        let samples = self.tracks.iter().flat_map(|track| &track.samples);
        let own = samples.filter(|(_, place)| self.places[*place].doing.metric() == Some(metric));
        total(own.map(|(time, _)| time.end - time.start))
    }
}

/// Returns the position of a track's run, and a name that no other of `all` has.
fn name_among(id: &TrackId, all: &[&TrackId]) -> (usize, String) {
    let runs = Vec::from_iter(all.chunk_by(|a, b| a.origin == b.origin));
    let run = runs.partition_point(|run| run[0].origin < id.origin);
    let namesakes = Vec::from_iter(runs[run].iter().filter(|other| other.name == id.name));
    let mut name = id.name.clone();
    if namesakes.len() > 1 {
        name = format!("{name} {}", namesakes.partition_point(|other| other.number <= id.number));
    }
    (run, if runs.len() > 1 { format!("run {}: {name}", run + 1) } else { name })
}

impl Report<'_> {
    /// Tells whether the timeline lacks much of the time, as after a merge with an old profile or with weights.
    pub(crate) fn is_timeline_partial(&self) -> bool {
        let (shown, all) =
            (self.timeline().map_or(0, |all| all.whole(Metric::Time)), self.whole(Metric::Time));
        shown < all - all / 10
    }

    /// Returns the title for an export of the timeline, which has no place for remarks.
    pub(crate) fn timeline_title(&self) -> String {
        let is_thinned = self.timeline().is_some_and(|ShownTimeline { stored, .. }| {
            stored.sample_step().or(stored.mark_step()).is_some() || stored.lacks_tracks()
        });
        self.title() + if is_thinned { " (the timeline is thinned)" } else { "" }
    }

    /// Returns the [remarks](Self::timeline_remarks), unless the [warnings](Self::warnings) have them, as for a stretch.
    pub fn whole_timeline_remarks(&self) -> Vec<String> {
        if self.profile.stretch().is_some() { Vec::new() } else { self.timeline_remarks() }
    }

    /// Says what the timeline leaves out.
    pub fn timeline_remarks(&self) -> Vec<String> {
        let Some(shown @ ShownTimeline { stored, .. }) = self.timeline() else { return Vec::new() };
        let samples = stored.sample_step().map(|step| {
            format!(
                "the timeline is thinned to one sample in {}; the totals of whole runs have all",
                short_duration(step)
            )
        });
        let marks = stored.mark_step().map(|step| {
            format!(
                "the timeline shows only the longest span that began in each {}",
                short_duration(step)
            )
        });
        let tracks = stored
            .lacks_tracks()
            .then(|| format!("the timeline has only {MAX_TRACKS} of the threads"));
        let part = self.is_timeline_partial().then(|| {
            let share = percent(shown.whole(Metric::Time), self.whole(Metric::Time));
            format!("the timeline has only {share} of the sampled time")
        });
        [samples, marks, tracks, part].into_iter().flatten().collect()
    }
}
