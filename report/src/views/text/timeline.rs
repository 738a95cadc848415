//! The parts of the text report that say what ran when.

use crate::Report;
use crate::numbers::{moment, percent, short_duration};
use std::io::{self, Write};
use wasm_tally_profile::Metric;

impl Report<'_> {
    pub(super) fn write_moments(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(timeline) = self.timeline().filter(|_| self.filter.is_none()) else {
            return Ok(());
        };
        let has_threads =
            timeline.tracks.iter().filter(|track| !track.samples.is_empty()).count() > 1;
        self.layout.write_list(
            out,
            ["Timeline", "what stands out; --from and --to show any stretch"],
            ["from", "to", "length", "what"],
            &self.moments(self.layout.top.unwrap_or(usize::MAX)),
            |table, (track, event)| {
                let thread = if has_threads {
                    format!(" ({})", timeline.tracks[*track].name)
                } else {
                    String::new()
                };
                let (from, to) = (moment(event.time.start), moment(event.time.end));
                table.add([from, to, short_duration(event.length()), event.label() + &thread]);
            },
        )
    }

    /// Names a stretch by the longest stack that has most of its computing or, if that is more, its waiting.
    pub(super) fn write_main_stack(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.profile.stretch().is_none() {
            return Ok(());
        }
        let is_waiting = self.whole(Metric::Waiting) > self.whole(Metric::Time);
        let tree = self.stacks(if is_waiting { Metric::Waiting } else { Metric::Time });
        let (totals, whole) = (tree.totals(), tree.whole());
        let innermost =
            tree.iter().rev().map(|each| each.0).find(|&stack| totals[stack] > whole / 2);
        let title = if is_waiting { "Mostly waiting in" } else { "Mostly computing in" };
        self.layout.write_list(
            out,
            [title, "sampled"],
            ["share", "path"],
            innermost.as_slice(),
            |table, &stack| {
                let mut names = Vec::from_iter(
                    tree.frames(stack).map(|frame| self.frames.name_in_path(frame.id)),
                );
                names.reverse();
                table.add_path([percent(totals[stack], whole)], names);
            },
        )
    }
}
