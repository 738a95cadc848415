//! Puts a thread's samples on the timeline.

use super::{Places, Thread, V8Samples};
use crate::timeline::from_microseconds;
use crate::{Activity, Side, Spot, TimedSpot, Timeline, TrackId};

impl V8Samples {
    pub(super) fn add_to_timeline(&mut self, thread: &Thread<'_>, places: &Places) {
        let (track, origin) = match &thread.profile.wasm_tally {
            Some(clock) => (TrackId::of_javascript(&clock.thread), clock.origin),
            None => (TrackId::of_javascript(&format!("thread:{}", self.threads)), 0.0),
        };
        // A page's samples come in parts, which may be in any order.
        let mut part = Timeline::default();
        for (time, node) in thread.profile.timeline() {
            let Some((frames, spot)) = places.get(&node) else { continue };
            let end = from_microseconds(origin + time).max(thread.period);
            part.add_sample(&track, end - thread.period..end, frames.iter().copied(), *spot);
        }
        self.timeline.merge(&part);
    }
}

/// Returns the spot of a sample that has no recorded wasm on its stack, unless it is of our own work.
pub(super) fn outside_wasm(side: Side) -> Option<TimedSpot> {
    let activity = match side {
        Side::Profiler => return None,
        Side::Engine => Activity::Runtime,
        _ => Activity::Host,
    };
    Some((Spot { activity, address: None }, None))
}
