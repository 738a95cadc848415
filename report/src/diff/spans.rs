//! The spans of both profiles, paired by name.

use super::change::Change;
use serde::Serialize;
use std::collections::BTreeMap;
use wasm_tally_profile::{Metric, Profile};

/// The spans of one name. A side that lacks them has zeros.
#[derive(Clone, Copy, Serialize)]
pub(super) struct SpanChange<'a> {
    pub name: &'a str,
    pub count: Change,
    /// The mean of each span, rounded.
    pub instructions: Change,
}

impl SpanChange<'_> {
    /// Returns how many there were, and then the figures of each one's instructions.
    pub fn cells(&self) -> [String; 5] {
        let [before, now, ..] = self.count.cells(Metric::Entries);
        let [old, new, step, share] = self.instructions.cells(Metric::Instructions);
        [if before == now { now } else { format!("{before} -> {now}") }, old, new, step, share]
    }
}

/// Returns them with the largest relative change first, and new ones last. There is none without instructions.
pub(super) fn compare(profiles: [&Profile; 2]) -> Vec<SpanChange<'_>> {
    let mut all = BTreeMap::<_, [[u64; 2]; 2]>::new();
    for (side, profile) in profiles.into_iter().enumerate() {
        for (name, summary) in profile.spans() {
            if let Some(instructions) = &summary.instructions {
                let [counts, means] = all.entry(name).or_default();
                (counts[side], means[side]) = (summary.count, instructions.mean().round() as u64);
            }
        }
    }
    let row = |(name, [count, mean]): (_, [[u64; 2]; 2])| SpanChange {
        name,
        count: count.into(),
        instructions: mean.into(),
    };
    let mut rows = Vec::from_iter(all.into_iter().map(row));
    let size = |row: &SpanChange<'_>| match row.count.old {
        0 => -1.0,
        _ => row.instructions.step() as f64 / row.instructions.old.max(1) as f64,
    };
    rows.sort_by(|a, b| size(b).total_cmp(&size(a)));
    rows
}
