//! Findings about copying and allocating.

use super::{Evidence, Finding, Gauge, Phrase, Share};
use crate::Report;
use crate::analysis::libraries::{is_allocator_name, is_copier_name};
use crate::numbers::{grouped, percent};
use std::collections::HashMap;
use wasm_tally_profile::{ByteOperation, FrameId, StackId, add_up, total};

const LEAST_SHARE: f64 = 0.1;
/// A caller is named if it causes this much of that.
const NOTABLE_CALLER: f64 = 0.25;
/// Without samples, bulk operations are taken to dominate if they move this much for each
/// instruction. A processor copies about ten bytes in the time of one.
const BYTES_PER_INSTRUCTION: u64 = 10;
const LEAST_BYTES: u64 = 10_000_000;
const FEWER_COPIES: &str = "Borrow or reuse the data instead.";

/// The cost of some functions with their callees.
struct Burden {
    share: Share,
    /// The one that was called for the most of it.
    function: FrameId,
    /// The function of the program's own that causes the most, with its part.
    cause: Option<(FrameId, u64)>,
}

impl Burden {
    /// Returns that of the functions which pass `is_subject`, unless it is small.
    fn of(
        report: &Report<'_>,
        gauge: &Gauge<'_>,
        is_subject: impl Fn(FrameId) -> bool,
    ) -> Option<Self> {
        let mut known = HashMap::new();
        // For each stack, the outermost subject on it.
        let tree = gauge.tree;
        let entered = tree.inherit(|stack, node, outer: Option<&Option<StackId>>| {
            let id = node.frame.id;
            outer
                .copied()
                .flatten()
                .or_else(|| known.entry(id).or_insert_with(|| is_subject(id)).then_some(stack))
        });
        let costs =
            add_up(tree.iter().filter_map(|(stack, node)| Some((entered[stack]?, node.own))));
        let share = gauge.share(total(costs.values().copied())).at_least(LEAST_SHARE)?;
        let largest = |amounts: &mut dyn Iterator<Item = (FrameId, u64)>| {
            add_up(amounts).into_iter().max_by_key(|each| each.1)
        };
        let cause_of = |node: StackId| {
            tree.frames(node)
                .skip(1)
                .map(|frame| frame.id)
                .find(|&each| !report.frames.is_library(each))
        };
        let cause =
            largest(&mut costs.iter().filter_map(|(&node, &cost)| Some((cause_of(node)?, cost))));
        Some(Self {
            share,
            function: largest(&mut costs.iter().map(|(&node, &cost)| (tree[node].frame.id, cost)))?
                .0,
            cause: cause.filter(|&(_, part)| {
                !gauge.is_estimated && part as f64 >= share.part as f64 * NOTABLE_CALLER
            }),
        })
    }

    /// Ends the `sentence` with the cause.
    fn into_finding(
        self,
        kind: &'static str,
        mut sentence: Vec<Phrase>,
        advice: &'static str,
    ) -> Finding {
        if let Some((cause, part)) = self.cause {
            sentence.extend([
                ", and ".into(),
                Phrase::Function(cause),
                format!(" causes {} of that", percent(part, self.share.part)).into(),
            ]);
        }
        sentence.push(".".into());
        Finding {
            kind,
            share: self.share,
            sentence,
            advice,
            evidence: Evidence::Callers(self.function, self.share.of),
        }
    }
}

pub(super) fn allocator(report: &Report<'_>, gauge: &Gauge<'_>) -> Option<Finding> {
    let heap = report.profile.heap();
    let watched: Vec<_> = heap
        .into_iter()
        .flat_map(|heap| heap.allocators().chain(heap.deallocators()))
        .map(FrameId::Function)
        .collect();
    let burden = Burden::of(report, gauge, |each| {
        watched.contains(&each) || is_allocator_name(&report.frames.short_name(each))
    })?;
    let sentence = vec![
        "Memory management is costly, mostly through ".into(),
        Phrase::Function(burden.function),
    ];
    let advice = match heap {
        Some(_) => "Reuse buffers, or reserve their size at once.",
        None => "Record with --allocations to see who allocates.",
    };
    Some(burden.into_finding("allocation", sentence, advice))
}

/// Finds `memcpy` and its like, where they copy in a loop.
pub(super) fn copying_loops(report: &Report<'_>, gauge: &Gauge<'_>) -> Option<Finding> {
    let burden = Burden::of(report, gauge, |each| is_copier_name(&report.frames.short_name(each)))?;
    let sentence = vec![
        "Copying and filling are costly, mostly through ".into(),
        Phrase::Function(burden.function),
    ];
    Some(burden.into_finding("copying", sentence, FEWER_COPIES))
}

/// Finds `memory.copy` and its like, each of which counts as only one instruction.
pub(super) fn bulk_operations(report: &Report<'_>) -> Option<Finding> {
    let profile = report.profile;
    let bytes = profile
        .bytes()
        .map(|bytes| bytes.copied.saturating_add(bytes.filled))
        .filter(|&bytes| bytes >= LEAST_BYTES)?;
    let opening = format!("Bulk operations copy or fill {} MB", grouped(bytes / 1_000_000));
    if let Some(time) = Gauge::of_time(report).filter(|_| report.javascript().is_none()) {
        // The engine's time may be that of its collector, if the bytes are too few to explain it.
        let burden = Burden::of(report, &time, |each| each == FrameId::Runtime)
            .filter(|burden| bytes >= burden.share.part / 10)?;
        return Some(burden.into_finding("copying", vec![opening.into()], FEWER_COPIES));
    }
    let per_instruction =
        bytes.checked_div(profile.instructions()?).filter(|&each| each >= BYTES_PER_INSTRUCTION)?;
    let sites = profile.methods().flat_map(|method| {
        method.byte_sites().unwrap_or_default().iter().map(move |site| (method, site))
    });
    let (method, site) = sites
        .filter(|(_, site)| site.operation != ByteOperation::Grown)
        .max_by_key(|(_, site)| site.bytes)?;
    let function = FrameId::Function(method.id());
    Some(Finding {
        kind: "copying",
        share: Share { part: site.bytes, whole: bytes, of: "bytes moved" },
        sentence: vec![
            format!(
                "{opening}, or {} bytes for each instruction, and the largest is in ",
                grouped(per_instruction)
            )
            .into(),
            Phrase::Function(function),
            ".".into(),
        ],
        advice: FEWER_COPIES,
        evidence: Evidence::Code(function, Some(site.offset)),
    })
}
