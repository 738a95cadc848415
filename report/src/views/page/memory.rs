//! The heap and the stack of a page. `js/page/profile/memory.mjs` has the types.

use super::parts::printable;
use super::rows::Rows;
use crate::Report;
use crate::analysis::{typical_sizes, why_missing};
use crate::views::object;
use serde::Serialize;
use wasm_tally_profile::{Kind, Metric, StackDepth};

/// The rows of each list.
const LISTED: usize = 50;

pub(super) fn describe(report: &Report<'_>, rows: &Rows) -> Option<impl Serialize> {
    let profile = Some(report.profile)
        .filter(|each| each.heap().is_some() || each.kinds().contains(Kind::Stack))?;
    let missing = [Metric::Live, Metric::Peak].into_iter().find(|&metric| !report.has(metric));
    let remarks =
        missing.filter(|_| profile.heap().is_some()).map(|metric| why_missing(profile, metric));
    let path = |names: &[String]| printable(&names.join(" > "));

    let shown = report.heap_history();
    let points = shown.iter().flat_map(|shown| {
        shown.history.points.iter().map(|point| {
            let holders = shown
                .holders(point)
                .into_iter()
                .filter_map(|(id, bytes)| Some((rows.position(id)?, bytes)));
            object! {
                allocations: point.allocations,
                live: point.live,
                most: point.most,
                memory: point.memory,
                holders: Vec::from_iter(holders),
            }
        })
    });
    let growths = shown.iter().flat_map(|shown| shown.growth_by_path(report)).take(LISTED);
    let growths = growths.map(|(names, [bytes, times])| (bytes, times, path(&names)));
    let sizes = report.block_counts().into_iter().take(LISTED).filter_map(|(id, counts)| {
        Some(object! { row: rows.position(id)?, typical: typical_sizes(&counts), #[serde(flatten)] counts: counts })
    });
    let callers = report.leaking_callers().into_iter().take(LISTED);
    let frames = |depth: &StackDepth| {
        let row = |function: Option<_>| rows.position(function?);
        Vec::from_iter(
            depth
                .frames
                .iter()
                .map(|run| (run.bytes, run.count, row(run.function.map(Into::into)))),
        )
    };
    let stack = profile.stack().map(|stack| {
        object! {
            size: stack.size,
            peak: stack.peak.bytes,
            frames: frames(&stack.peak),
            overflow: stack.overflow.as_ref().map(frames),
        }
    });
    Some(object! {
        why_unknown: remarks.map(|why| printable(&why)),
        parts: report.memory_parts(),
        points: Vec::from_iter(points),
        growths: Vec::from_iter(growths),
        sizes: Vec::from_iter(sizes),
        callers: Vec::from_iter(callers.map(|(names, live, is_estimated)| (live, is_estimated, path(&names)))),
        stack: stack,
        stack_note: report.describe_stack(),
    })
}
