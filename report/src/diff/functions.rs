//! Compares functions that have the same name.

use super::change::{Change, Changes};
use super::lines::{self, LineChange, Lines};
use crate::Report;
use crate::analysis::{Frames, Matching, SourceLine};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use wasm_tally_profile::{Counts, Metric};

#[derive(Clone, Serialize)]
pub(super) struct Function {
    pub name: String,
    #[serde(flatten)]
    pub changes: Changes,
    /// Whether all its copies are inlined, in each profile that has it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inlined: bool,
    /// Those whose instructions changed, the largest change first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineChange>,
}

/// All the functions of one name, in the old profile and in the new.
#[derive(Default)]
struct Namesakes {
    amounts: BTreeMap<Metric, [u64; 2]>,
    is_called: bool,
    lines: [Lines; 2],
    sources: [HashMap<(String, u32), SourceLine>; 2],
}

/// Compares the `metrics` of those that ran in either profile, the largest change in `measure` first.
pub(super) fn compare(
    both: [&Report<'_>; 2],
    matching: &Matching<'_>,
    metrics: &[Metric],
    measure: Metric,
    has_lines: bool,
) -> Vec<Function> {
    let mut all = BTreeMap::<String, Namesakes>::new();
    for (side, report) in both.into_iter().enumerate() {
        let frames = if has_lines {
            &report.frames
        } else {
            &Frames::new(report.profile, None, report.frames.framing)
        };
        let mut ids = report.frame_ids();
        if !report.frames.is_plain() {
            ids.retain(|&id| !id.is_inlined() || report.timing().has(id));
            ids.extend(report.breakdown().frame_ids());
        }
        let names: BTreeMap<_, _> =
            ids.into_iter().map(|id| (id, matching.name(side, frames, id))).collect();
        for (&id, name) in &names {
            let namesakes = all.entry(name.clone()).or_default();
            namesakes.is_called |= !id.is_inlined();
            for &metric in metrics {
                namesakes.amounts.entry(metric).or_default()[side]
                    .accumulate(&report.own(metric, id).unwrap_or(0));
            }
        }
        let Some(original) = frames.source else { continue };
        for (line, parts) in report.breakdown().lines() {
            for (id, part) in parts.iter().filter(|(_, part)| part.get(Metric::Instructions) > 0) {
                let Some(namesakes) = names.get(id).and_then(|name| all.get_mut(name)) else {
                    continue;
                };
                let key = (original.file_name(line), line.number);
                namesakes.sources[side].insert(key.clone(), line);
                namesakes.lines[side]
                    .entry(key)
                    .or_default()
                    .accumulate(&part.get(Metric::Instructions));
            }
        }
    }
    let compare = |(name, each): (String, Namesakes)| {
        let mut lines = lines::compare(&each.lines[0], &each.lines[1]);
        for line in &mut lines {
            line.source = each.sources[usize::from(line.change.new > 0)]
                .get(&(line.file.clone(), line.line))
                .copied();
        }
        let changes =
            Changes(each.amounts.into_iter().map(|(metric, both)| (metric, both.into())).collect());
        Function { name, changes, inlined: !each.is_called, lines }
    };
    let mut functions: Vec<_> = all.into_iter().map(compare).collect();
    functions.sort_by_key(|function| Reverse(function.changes.of(measure).map(Change::step)));
    functions
}
