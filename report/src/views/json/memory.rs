//! What the JSON report says of the heap and of the stack.

use super::object;
use crate::Report;
use crate::analysis::why_missing;
use serde::Serialize;
use wasm_tally_profile::{FrameId, Metric, StackDepth};

pub(super) fn heap(report: &Report<'_>) -> Option<impl Serialize> {
    let (profile, heap) = (report.profile, report.profile.heap()?);
    let watched = |(module, index)| {
        object! {
            module: module,
            index: index,
            name: profile.name(module, index),
        }
    };
    let objects = report.objects().into_iter().filter_map(|(id, count)| {
        let FrameId::Object(module, ty) = id else { return None };
        Some(object! {
            module: module,
            #[serde(rename = "type")]
            ty: ty,
            name: heap.type_name(module, ty),
            count: count,
        })
    });
    let blocks = report.block_counts();
    let blocks = report.layout.cut(&blocks).iter().map(|&(id, counts)| {
        object! { name: report.frames.name(id), #[serde(flatten)] counts: counts }
    });
    let callers = report.leaking_callers();
    let callers = report.layout.cut(&callers).iter().cloned().map(|(path, live, estimated)| {
        object! { path: path, live: live, estimated: estimated }
    });
    let why_missing = |metric| (!report.has(metric)).then(|| why_missing(profile, metric));
    Some(object! {
        allocators: Vec::from_iter(heap.allocators().map(watched)),
        deallocators: Vec::from_iter(heap.deallocators().map(watched)),
        peak: heap.peak(),
        why_no_live: why_missing(Metric::Live),
        why_no_peak: why_missing(Metric::Peak),
        objects: report.has(Metric::Objects).then(|| Vec::from_iter(objects)),
        blocks: Some(Vec::from_iter(blocks)).filter(|all| !all.is_empty()),
        layout: heap.layout(),
        history: history(report),
        callers: Some(Vec::from_iter(callers)).filter(|all| !all.is_empty()),
    })
}

fn history(report: &Report<'_>) -> Option<impl Serialize> {
    let (shown, has_live) = (report.heap_history()?, report.has(Metric::Live));
    let points = shown.history.points.iter().map(|point| {
        let heaviest = point.heaviest.iter().map(|&(stack, live)| {
            object! { path: shown.names(report, Some(stack)), live: live }
        });
        object! {
            allocations: point.allocations,
            live: has_live.then_some(point.live),
            most: has_live.then_some(point.most),
            memory: point.memory,
            heaviest: Vec::from_iter(heaviest),
        }
    });
    let growths = shown.history.growths.iter().map(|growth| {
        object! {
            allocations: growth.allocations,
            times: growth.times,
            bytes: growth.bytes,
            memory: growth.memory,
            path: growth.stack.map(|stack| shown.names(report, Some(stack))),
        }
    });
    Some(object! { points: Vec::from_iter(points), growths: Vec::from_iter(growths) })
}

pub(super) fn stack(report: &Report<'_>) -> Option<impl Serialize> {
    let stack = report.profile.stack()?;
    let frames = |depth: &StackDepth| {
        let frames = depth.frames.iter().map(|run| {
            object! {
                module: run.function.map(|function| function.0),
                index: run.function.map(|function| function.1),
                name: run.function.map(|(module, index)| report.profile.name(module, index)),
                count: run.function.map(|_| run.count),
                bytes: run.bytes,
            }
        });
        Vec::from_iter(frames)
    };
    Some(object! {
        size: stack.size,
        peak: stack.peak.bytes,
        overflowed: stack.overflow.is_some(),
        partial: stack.is_partial,
        frames: frames(&stack.peak),
        overflow: stack.overflow.as_ref().map(frames),
    })
}
