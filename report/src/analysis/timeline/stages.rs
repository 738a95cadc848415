//! Finds the moments that stand out, for a reader who has no picture.

use super::{Event, EventKind, ShownTimeline, ShownTrack};
use crate::Report;
use crate::analysis::Frames;
use std::cmp::Reverse;
use wasm_tally_profile::{External, FrameId, StackId};

/// A stage has at least so many samples, and this share of its track's.
const LEAST: (usize, f64) = (10, 0.01);
/// It has this share of the samples from its first to its last, and less than that of the stage that it lies in.
const NEARLY_ALL: f64 = 0.9;

/// The samples of one track that have a stack.
#[derive(Clone, Copy)]
struct Extent {
    first: usize,
    last: usize,
    samples: usize,
}

impl ShownTimeline<'_> {
    /// Returns the calls that fill one stretch of a `track`, and run at no other time.
    pub fn stages(&self, frames: &Frames<'_>, track: &ShownTrack<'_>) -> Vec<Event> {
        let mut extents: Vec<Option<Extent>> = vec![None; self.tree.iter().len()];
        let join = |sum: Option<Extent>, more: Extent| {
            Some(sum.map_or(more, |Extent { first, last, samples }| Extent {
                first: first.min(more.first),
                last: last.max(more.last),
                samples: samples + more.samples,
            }))
        };
        let stacks = track
            .samples
            .iter()
            .enumerate()
            .filter_map(|(at, each)| Some((at, self.stacks[each.1]?)));
        for (at, stack) in stacks {
            extents[stack] = join(extents[stack], Extent { first: at, last: at, samples: 1 });
        }
        for (stack, node) in self.tree.iter().rev() {
            if let Some((parent, own)) = node.parent.zip(extents[stack]) {
                extents[parent] = join(extents[parent], own);
            }
        }

        let (all, mut stages) = (track.samples.len(), Vec::new());
        let least = (LEAST.0 as f64).max(all as f64 * LEAST.1);
        self.tree.inherit(|stack: StackId, node, outer: Option<&(usize, usize)>| {
            // The samples of the stage that it lies in, and how many stages lie around it.
            let (around, lane) = outer.copied().unwrap_or((all, 0));
            let is_nameless = node.frame.id == FrameId::Host
                || matches!(node.frame.id, FrameId::External(id) if frames.profile.external(id).is_some_and(External::is_anonymous));
            let is_stage = |&Extent { first, last, samples }: &Extent| {
                let [samples, between] = [samples, last + 1 - first].map(|count| count as f64);
                !is_nameless && samples >= least.max(NEARLY_ALL * between) && samples < NEARLY_ALL * around as f64
            };
            let Some(Extent { first, last, samples }) = extents[stack].filter(is_stage) else {
                return (around, lane);
            };
            let time = track.samples[first].0.start..track.samples[last].0.end;
            stages.push(Event {
                time,
                kind: EventKind::Stage,
                name: frames.name_in_path(node.frame.id),
                lane,
            });
            (samples, lane + 1)
        });
        stages
    }
}

impl Report<'_> {
    /// Returns the stages and events with the positions of their tracks. It begins with those that are `shown`,
    /// which are the traps and the longest, in order of time. Of the spans or the host's calls of one name, it has only the longest.
    pub(crate) fn moments(&self, shown: usize) -> Vec<(usize, Event)> {
        let Some(timeline) = self.timeline() else { return Vec::new() };
        let mut all = Vec::new();
        for (position, track) in timeline.tracks.iter().enumerate() {
            let events = timeline.events(&self.frames, track).into_iter();
            all.extend(
                timeline
                    .stages(&self.frames, track)
                    .into_iter()
                    .chain(events)
                    .map(|each| (position, each)),
            );
        }
        let least = ((timeline.extent.end - timeline.extent.start) as f64 * LEAST.1 / 2.0) as u64;
        all.retain(|(_, event)| {
            event.length() >= least || matches!(event.kind, EventKind::Trap | EventKind::Stage)
        });
        all.sort_by_key(|(_, event)| (event.kind != EventKind::Trap, Reverse(event.length())));
        let mut seen = std::collections::HashSet::new();
        all.retain(|(_, event)| event.kind == EventKind::Stage || seen.insert(event.label()));
        let shown = shown.min(all.len());
        all[..shown].sort_by_key(|(_, event)| (event.time.start, Reverse(event.time.end)));
        all
    }
}
