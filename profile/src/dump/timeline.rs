//! The marks and the readings of memory in a recording's dump. `js/runtime/timeline.mjs` writes them.

use super::Dump;
use super::spans::Label;
use crate::timeline::from_microseconds;
use crate::{Gauge, Level, Mark, MarkKind, Plan, Timeline, TrackId, code_file_name};
use serde::Deserialize;

/// Its start and its end, in microseconds since 1970.
#[derive(Deserialize)]
pub(super) struct DumpedMark(f64, f64, MarkKind, Label);

/// Its time, the size of the memory, and the live bytes.
#[derive(Deserialize)]
pub(super) struct DumpedLevel(f64, Option<u64>, Option<u64>);

impl Dump {
    /// Returns its thread's marks, and the readings of the module of `own`. `plans` has all that were recorded.
    pub fn timeline(&self, own: &Plan, plans: &[Plan]) -> Timeline {
        let (mut timeline, track) = (Timeline::default(), TrackId::of_javascript(&self.thread));
        timeline.coarsen_marks(self.mark_step.saturating_mul(1000));
        for &DumpedMark(start, end, kind, ref label) in &self.marks {
            let name = label.read(plans).map(|label| label.0).unwrap_or_default();
            let name = match kind {
                MarkKind::Span | MarkKind::FailedSpan | MarkKind::Trap => name,
                // The rest of a URL may be secret.
                _ => code_file_name(&name).unwrap_or_default().to_owned(),
            };
            let [start, end] = [start, end].map(from_microseconds);
            timeline.add_mark(&track, Mark { start, end, kind, name });
        }
        for (id, levels) in &self.levels {
            let module = u64::from_str_radix(id, 16).ok().and_then(|id| own.find_module(id));
            for &DumpedLevel(time, memory, live) in levels.iter().filter(|_| module.is_some()) {
                let time = from_microseconds(time);
                for (gauge, bytes) in [(Gauge::Memory(module), memory), (Gauge::Live(module), live)]
                {
                    bytes
                        .inspect(|&bytes| timeline.add_level(&track, gauge, Level { time, bytes }));
                }
            }
        }
        timeline
    }
}
