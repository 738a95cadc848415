//! What the JSON report says of the program as a whole.

use super::{costs, object};
use crate::Report;
use crate::analysis::{Unused, body_size};
use serde::Serialize;
use std::collections::BTreeMap;
use wasm_tally_profile::{CallPath, CallPaths, FrameId, Metric, ModuleIndex, Profile, total};

pub(super) fn modules(profile: &Profile) -> Vec<impl Serialize> {
    let modules = profile.binaries().flat_map(|(source, own)| {
        (own.start.0..own.end.0).map(ModuleIndex).map(move |module| {
            object! {
                module: module,
                name: profile.module_name(module),
                source: source,
            }
        })
    });
    modules.collect()
}

pub(super) fn totals(report: &Report<'_>) -> impl Serialize {
    let profile = report.profile;
    object! {
        entries: profile.entries(),
        resumptions: profile.resumptions(),
        backedges: profile.backedges(),
        inclusive_instructions: profile.paths().and(profile.instructions()),
        #[serde(flatten)]
        counted: costs::counted(|metric| profile.total(metric)),
        #[serde(flatten)]
        sampled: costs::sampled(profile, |metric| report.timing().sum(metric, |_| true)),
        code_bytes: total(profile.methods().map(body_size)),
        unused_bytes: Unused::of(profile).map(|unused| unused.bytes),
    }
}

pub(super) fn paths(paths: &CallPaths) -> impl Serialize {
    let count = |test: fn(&CallPath<'_>) -> bool| paths.iter().filter(test).count();
    object! {
        count: count(|path| path.step().function().is_some()),
        folded: count(|path| path.is_folded()),
        cut: object! {
            paths: count(|path| path.step() == FrameId::Cut),
            calls: paths.cut(Metric::Calls),
            instructions: paths.cut(Metric::Instructions),
        },
    }
}

pub(super) fn crossings(report: &Report<'_>) -> Option<Vec<impl Serialize>> {
    let all = report.crossings()?;
    let rows = report.layout.cut(&all).iter().map(|each| {
        object! {
            module: each.function.0,
            index: each.function.1,
            name: report.frames.name(each.function.into()),
            import: each.is_import,
            calls: each.calls,
        }
    });
    Some(rows.collect())
}

pub(super) fn javascript(report: &Report<'_>) -> Option<impl Serialize> {
    let (sides, all) = (report.javascript()?.sides(), report.javascript_callers());
    let callers = report.layout.cut(&all).iter().map(|&((ref frames, (module, index)), time)| {
        object! {
            frames: frames.clone(),
            module: module,
            index: index,
            name: report.profile.name(module, index),
            time: time,
        }
    });
    Some(object! { time: BTreeMap::from_iter(sides), callers: Vec::from_iter(callers) })
}

pub(super) fn timeline(report: &Report<'_>) -> Option<impl Serialize> {
    const MOMENTS: usize = 100;
    let timeline = report.timeline()?;
    let shown = report.layout.top.unwrap_or(MOMENTS);
    let moments = report.moments(shown);
    let moment_count = moments.len();
    let moments = moments.into_iter().take(shown).map(|(track, event)| {
        object! { track: track, kind: event.kind, name: event.name, start: event.time.start, end: event.time.end }
    });
    let extent = report
        .profile
        .stretch()
        .map_or(timeline.extent.clone(), |times| times.start..times.end.min(timeline.extent.end));
    Some(object! {
        start: extent.start,
        end: extent.end,
        is_stretch: report.profile.stretch().is_some(),
        remarks: report.timeline_remarks(),
        tracks: Vec::from_iter(timeline.tracks.iter().map(|track| track.name.clone())),
        moments: Vec::from_iter(moments),
        moment_count: moment_count,
    })
}
