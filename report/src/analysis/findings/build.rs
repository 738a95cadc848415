//! Findings about how the module was built.

use super::{Evidence, Finding, Gauge, Phrase, Share};
use crate::Report;
use crate::analysis::Unused;
use crate::numbers::grouped;
use std::cmp::Reverse;
use wasm_tally_profile::{FrameId, total};
use wasmparser::{FunctionBody, Operator};

const LEAST_UNOPTIMISED: f64 = 0.3;
/// Only so many of the hottest functions are read.
const INSPECTED: usize = 200;
const LEAST_UNNAMED: f64 = 0.5;
const LEAST_UNUSED: f64 = 0.5;
const LEAST_UNUSED_BYTES: u64 = 100_000;

pub(super) fn unoptimised(report: &Report<'_>) -> Option<Finding> {
    let original = report.original?;
    let mut hot: Vec<_> =
        report.profile.methods().filter(|method| method.ran() && !report.go.has(method)).collect();
    hot.sort_by_cached_key(|method| Reverse(method.instructions()));
    hot.truncate(INSPECTED);
    hot.retain(|method| original.body(method).is_some_and(|body| is_unoptimised(&body)));
    let part = hot.iter().filter_map(|method| method.instructions()).fold(0, u64::saturating_add);
    let share = Share { part, whole: report.profile.instructions()?, of: "instructions" };
    let example = FrameId::Function(hot.first()?.id());
    Some(Finding {
        kind: "unoptimized",
        share: share.at_least(LEAST_UNOPTIMISED)?,
        sentence: vec![
            "The build is not optimised: ".into(),
            Phrase::Function(example),
            " and others keep their variables in memory.".into(),
        ],
        advice: "Profile a build made with -O2 or --release, whose hot spots will differ.",
        evidence: Evidence::Code(example, None),
    })
}

/// Without optimisation, LLVM gives a function a frame on the stack in memory, and never uses
/// `local.tee`. With it, the frame's address is the first thing that gets one.
fn is_unoptimised(body: &FunctionBody<'_>) -> bool {
    const PROLOGUE: usize = 8;
    let operators = body.get_operators_reader().into_iter().flatten().map_while(Result::ok);
    let (mut has_frame, mut has_store) = (false, false);
    for (position, operator) in operators.enumerate() {
        match operator {
            Operator::GlobalGet { .. } => {}
            _ if position == 0 => return false,
            Operator::LocalTee { .. } => return false,
            Operator::I32Sub | Operator::I64Sub if position < PROLOGUE => has_frame = true,
            Operator::I32Store { .. } | Operator::I64Store { .. } | Operator::F64Store { .. } => {
                has_store = true
            }
            _ => {}
        }
    }
    has_frame && has_store
}

pub(super) fn unnamed(report: &Report<'_>, gauge: &Gauge<'_>) -> Option<Finding> {
    // Whoever wrote the script did not build its interpreter.
    let is_unnamed = |id: FrameId| {
        id.method(report.profile).is_some_and(|method| method.symbol().is_none())
            && !report.frames.is_of_interpreter(id)
    };
    let nodes = gauge.tree.nodes().filter(|node| is_unnamed(node.frame.id));
    Some(Finding {
        kind: "no_names",
        share: gauge.share(total(nodes.map(|node| node.own))).at_least(LEAST_UNNAMED)?,
        sentence: vec!["The functions that do the work have no names.".into()],
        advice: "Build with names (-g, or strip = false), or pass --symbols.",
        evidence: Evidence::Functions(gauge.metric.name()),
    })
}

pub(super) fn unused_code(report: &Report<'_>) -> Option<Finding> {
    // What was not counted may have run the rest.
    let is_whole = crate::analysis::parts_counted(report.profile).next().is_none();
    // A script's author cannot cut the interpreter.
    let is_own = report.profile.script_functions().next().is_none();
    let unused = Unused::of(report.profile)
        .filter(|unused| is_whole && is_own && unused.bytes >= LEAST_UNUSED_BYTES)?;
    let (count, size) = (grouped(unused.functions.len() as u64), grouped(unused.bytes / 1000));
    Some(Finding {
        kind: "unused_code",
        share: Share { part: unused.bytes, whole: unused.code_bytes, of: "code" }
            .at_least(LEAST_UNUSED)?,
        sentence: vec![
            format!(
                "{size} kB of code, in {count} of {} functions, never ran.",
                grouped(report.profile.methods().count() as u64)
            )
            .into(),
        ],
        advice: "If this run is typical, it could be left out or loaded later.",
        evidence: Evidence::Unused,
    })
}
