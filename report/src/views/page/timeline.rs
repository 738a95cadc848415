//! The timeline of a page, in microseconds. `js/page/timeline/data.mjs` has the types.

use super::document::Document;
use super::measure::describe_line;
use super::parts::printable;
use super::rows::Rows;
use crate::Report;
use crate::analysis::{
    BRIDGED_GAP, CallTree, Detail, Event, Frames, IdMap, Place, ShownTimeline, ShownTrack,
    TreeBuilder,
};
use crate::views::object;
use serde::Serialize;
use std::io;
use wasm_tally_profile::{Activity, StackId};

const MOMENTS: usize = 16;

/// A tree, and the stack of each place in it.
type Placed<'a> = (&'a CallTree, &'a [Option<StackId>]);

/// Adds the timeline with the report's frames, and again with those of `folding`.
pub(super) fn add(
    document: &mut Document,
    report: &Report<'_>,
    rows: &Rows,
    folding: Option<&Frames<'_>>,
) -> io::Result<()> {
    let Some(timeline) = report.timeline() else { return Ok(()) };
    let all_moments = report.moments(MOMENTS);
    let moments = all_moments.iter().take(MOMENTS).map(|(track, each)| (*track, event(each)));
    let (hosts, offsets): (Vec<_>, Vec<_>) =
        timeline.places.iter().map(|place| operator(report, rows, place).unzip()).unzip();
    let whole = object! {
        start: timeline.extent.start / 1000,
        end: timeline.extent.end.div_ceil(1000),
        remarks: report.timeline_remarks(),
        moments: Vec::from_iter(moments),
        moment_count: all_moments.len(),
        bridged_gap: BRIDGED_GAP / 1000,
        tracks: Vec::from_iter(timeline.tracks.iter().map(|each| track(report, timeline, each))),
        doing: Vec::from_iter(timeline.places.iter().map(|place| place.doing as u8)),
        hosts: hosts,
        offsets: offsets,
    };
    document.add("timeline", &whole)?;

    let (tree, places) = match report.frames.source {
        Some(_) => timeline.framed(&report.frames, Detail::Lines),
        None => Default::default(),
    };
    let (functions, lines) = ((&timeline.tree, &timeline.stacks[..]), (&tree, &places[..]));
    document.add("timeline-stacks", &stacks(report, rows, functions, lines))?;
    let Some(folding) = folding else { return Ok(()) };
    let [functions, lines] =
        [(functions, Detail::Functions), (lines, Detail::Lines)].map(|((tree, places), detail)| {
            let mut builder = TreeBuilder::new(folding, detail);
            let moved = builder.refold(tree);
            (builder.tree, Vec::from_iter(places.iter().map(|&stack| moved[stack?])))
        });
    document.add(
        "timeline-stacks-folded",
        &stacks(report, rows, (&functions.0, &functions.1), (&lines.0, &lines.1)),
    )
}

fn track(
    report: &Report<'_>,
    timeline: &ShownTimeline<'_>,
    track: &ShownTrack<'_>,
) -> impl Serialize + use<> {
    let starts = track.samples.iter().map(|(time, _)| time.start / 1000);
    let gaps = starts.clone().zip([0].into_iter().chain(starts)).map(|(start, last)| start - last);
    let curves = track.curves(report.profile).into_iter().map(|curve| {
        let points =
            Vec::from_iter(curve.points.into_iter().map(|(time, bytes)| (time / 1000, bytes)));
        object! { name: printable(&curve.name), is_live: curve.is_live, points: points }
    });
    object! {
        name: printable(&track.name),
        gaps: Vec::from_iter(gaps),
        lengths: Vec::from_iter(track.samples.iter().map(|(time, _)| (time.end - time.start) as f64 / 1e3)),
        places: Vec::from_iter(track.samples.iter().map(|each| each.1)),
        events: Vec::from_iter(timeline.events(&report.frames, track).iter().map(event)),
        curves: Vec::from_iter(curves),
    }
}

fn event(event: &Event) -> impl Serialize + use<> {
    (
        event.time.start / 1000,
        event.time.end.div_ceil(1000),
        event.kind,
        printable(&event.label()),
        event.lane,
    )
}

/// Returns the row of a wasm function and the offset in it, as its listings have a place's time.
fn operator(report: &Report<'_>, rows: &Rows, place: &Place) -> Option<(usize, u32)> {
    let row = place.row.filter(|row| row.spot.activity == Activity::Code)?;
    let edges = row.frame.method(report.profile)?.edges();
    let first = edges.and_then(|edges| edges.blocks().next()).map(|(block, _)| block.start);
    Some((
        rows.position(row.frame)?,
        report.profile.find_operator(&row).map(|offset| first.unwrap_or(offset).max(offset))?.0,
    ))
}

fn stacks(
    report: &Report<'_>,
    rows: &Rows,
    (tree, places): Placed<'_>,
    (line_tree, line_places): Placed<'_>,
) -> impl Serialize + use<> {
    let positions = Vec::from_iter(0..tree.iter().len());
    let ups = tree
        .iter()
        .map(|(stack, node)| node.parent.map_or(0, |parent| positions[stack] - positions[parent]));
    let (mut lines, mut known) = (Vec::new(), IdMap::default());
    let line_of = |stack: &Option<StackId>| {
        let frame = line_tree[(*stack)?].frame;
        let (original, line, row) = (report.frames.source?, frame.line?, rows.position(frame.id)?);
        Some(*known.entry(line).or_insert_with(|| {
            lines.push(describe_line(original, 0, row, line));
            lines.len() - 1
        }))
    };
    let place_lines = Vec::from_iter(line_places.iter().map(line_of));
    object! {
        ups: Vec::from_iter(ups),
        rows: Vec::from_iter(tree.nodes().map(|node| rows.of(node.frame.id))),
        nodes: Vec::from_iter(places.iter().map(|stack| stack.map(|stack| positions[stack]))),
        lines: lines,
        place_lines: place_lines,
    }
}
