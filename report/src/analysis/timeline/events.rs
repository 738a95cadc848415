//! What is shown beside a track's stacks: its marks, and its long calls to the host.

use super::{ShownTimeline, ShownTrack};
use crate::analysis::Frames;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use wasm_tally_profile::{FrameId, Mark, MarkKind, total};

/// A call to the host is long from so many sampled nanoseconds and samples on.
const LONG_CALL: (u64, usize) = (10_000_000, 3);
/// A call goes on over so many nanoseconds without a sample, in which its thread or the sampler may have waited for a core.
pub(crate) const BRIDGED_GAP: u64 = 15_000_000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EventKind {
    StartUp,
    /// Our own part of start-up.
    Instrumenting,
    Span,
    FailedSpan,
    HostCall,
    Trap,
    /// See [`ShownTimeline::stages`].
    Stage,
}

pub(crate) struct Event {
    pub time: Range<u64>,
    pub kind: EventKind,
    pub name: String,
    /// Events of one track and lane do not overlap.
    pub lane: usize,
}

impl Event {
    pub fn length(&self) -> u64 {
        self.time.end.saturating_sub(self.time.start)
    }

    /// Returns its name, with its kind where that is not in it.
    pub fn label(&self) -> String {
        let name = &self.name;
        match self.kind {
            EventKind::Span => format!("span {name}"),
            EventKind::FailedSpan => format!("failed span {name}"),
            EventKind::HostCall => format!("in the host: {name}"),
            EventKind::Trap => format!("trap: {name}"),
            EventKind::StartUp | EventKind::Instrumenting | EventKind::Stage => name.clone(),
        }
    }
}

impl ShownTimeline<'_> {
    /// Returns those of a `track`, the earliest first.
    pub fn events(&self, frames: &Frames<'_>, track: &ShownTrack<'_>) -> Vec<Event> {
        let marks = track.stored.marks.iter().map(|mark| {
            let (kind, name) = describe(mark);
            Event {
                time: track.id.in_run(mark.start..mark.end.max(mark.start)),
                kind,
                name,
                lane: 0,
            }
        });
        let mut events = Vec::from_iter(marks.chain(self.host_calls(frames, track)));
        events.sort_by_key(|event| (event.time.start, Reverse(event.time.end)));
        let (mut busy, mut free) = (BinaryHeap::<Reverse<(u64, usize)>>::new(), BinaryHeap::new());
        for event in &mut events {
            while busy.peek().is_some_and(|Reverse((end, _))| *end <= event.time.start) {
                free.extend(busy.pop().map(|Reverse((_, lane))| Reverse(lane)));
            }
            event.lane = free.pop().map_or(busy.len(), |Reverse(lane)| lane);
            busy.push(Reverse((event.time.end, event.lane)));
        }
        events
    }

    /// Samples cannot tell one long call from many with next to nothing between them.
    fn host_calls(&self, frames: &Frames<'_>, track: &ShownTrack<'_>) -> Vec<Event> {
        let rows = track
            .samples
            .chunk_by(|a, b| self.stacks[a.1] == self.stacks[b.1] && adjoin(&a.0, &b.0));
        let call = |samples: &[(Range<u64>, usize)]| {
            let (time, place) = (samples[0].0.start..samples.last()?.0.end, samples[0].1);
            let callee = self.places[place].row?.running();
            // Gaps do not count, or brief calls at a steady pace would make a long one.
            let sampled = total(samples.iter().map(|(time, _)| time.end - time.start));
            let is_long = sampled >= LONG_CALL.0 && samples.len() >= LONG_CALL.1;
            let is_of_host = !callee.is_defined(frames.profile)
                && ![FrameId::Compiling, FrameId::Runtime].contains(&callee);
            (is_long && is_of_host).then(|| Event {
                time,
                kind: EventKind::HostCall,
                name: frames.name_in_path(callee),
                lane: 0,
            })
        };
        rows.filter_map(call).collect()
    }
}

/// Tells whether two samples are near enough to be of one call. So does `adjoin` in `js/page/timeline/layout.mjs`.
pub(crate) fn adjoin(first: &Range<u64>, next: &Range<u64>) -> bool {
    next.start.saturating_sub(first.end) <= BRIDGED_GAP.max(first.end - first.start)
}

fn describe(Mark { kind, name, .. }: &Mark) -> (EventKind, String) {
    let step = |verb: &str| format!("{verb} {name}").trim_end().to_owned();
    match kind {
        MarkKind::Fetching => (EventKind::StartUp, step("fetching")),
        MarkKind::Instrumenting => (EventKind::Instrumenting, step("wasm-tally instrumenting")),
        MarkKind::Compiling => (EventKind::StartUp, step("compiling")),
        MarkKind::Instantiating => (EventKind::StartUp, step("instantiating")),
        MarkKind::Starting if name.is_empty() => (EventKind::StartUp, step("start function")),
        MarkKind::Starting => (EventKind::StartUp, step("start function of")),
        MarkKind::Trap => (EventKind::Trap, name.clone()),
        MarkKind::FailedSpan => (EventKind::FailedSpan, name.clone()),
        _ => (EventKind::Span, name.clone()),
    }
}
