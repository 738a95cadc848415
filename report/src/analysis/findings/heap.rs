//! Findings about what the memory is used for.

use super::{Evidence, Finding, Phrase, Share, with_part};
use crate::Report;
use crate::analysis::{Allocators, SpanRow, span_nouns};
use crate::numbers::{counted, decimal, grouped, percent, size};
use std::cmp::Reverse;
use wasm_tally_profile::{BlockCounts, FrameId, Metric, SpanKind};

/// A smaller peak is nobody's worry.
const LEAST_PEAK: u64 = 1_000_000;
/// A memory is far larger than its peak if it is twice that, and larger by this much.
const LEAST_EXCESS: u64 = 8_000_000;
/// Fewer allocations cost nothing, and fewer bytes of a leak may be a table that fills.
const LEAST_ALLOCATIONS: u64 = 1000;
const LEAST_LEAK: u64 = 4096;
const LEAST_MOVED: u64 = 10_000_000;
/// A function is named if it has this much of the whole.
const NOTABLE: f64 = 0.2;
const LEAST_CHAIN: u64 = 3;
const LEAST_SPANS: u64 = 8;
/// Only so many names of spans are looked at.
const MOST_NAMES: usize = 4;

pub(super) fn all(report: &Report<'_>) -> Vec<Finding> {
    let Some(allocators) = report.allocators() else { return Vec::new() };
    let blocks = report.block_counts();
    let leak = leak_in_spans(report, allocators).or_else(|| leak(report, allocators));
    let found = [
        large_memory(report, allocators),
        peak(report, allocators),
        leak,
        reuse(report, allocators, &blocks),
        reserve(report, &blocks),
    ];
    found.into_iter().flatten().collect()
}

/// Ends the `sentence` with who is behind `function`, if that only wraps an allocator.
fn with_customer(
    report: &Report<'_>,
    metric: Metric,
    function: FrameId,
    mut sentence: Vec<Phrase>,
) -> Vec<Phrase> {
    if let Some((customer, [part, whole])) = report.main_customer(metric, function) {
        sentence.extend([
            format!(" {} of that is for ", percent(part, whole)).into(),
            Phrase::Function(customer),
            ".".into(),
        ]);
    }
    sentence
}

fn peak(report: &Report<'_>, allocators: &Allocators) -> Option<Finding> {
    let whole = report.profile.total(Metric::Peak).filter(|&peak| peak >= LEAST_PEAK)?;
    let (function, bytes) = allocators.leader(Metric::Peak)?;
    Some(Finding {
        kind: "peak",
        share: Share { part: bytes.min(whole), whole, of: "the peak" }.at_least(NOTABLE)?,
        sentence: with_customer(
            report,
            Metric::Peak,
            function,
            vec![
                Phrase::Function(function),
                format!(" held {} when the most was live.", size(bytes)).into(),
            ],
        ),
        advice: "Linear memory never shrinks, so hold less of it at once.",
        evidence: Evidence::Callers(function, Metric::Peak.name()),
    })
}

fn large_memory(report: &Report<'_>, allocators: &Allocators) -> Option<Finding> {
    let heap = report.profile.heap()?;
    let (layout, peak) = (heap.layout()?, heap.peak()?);
    let excess =
        layout.memory.checked_sub(peak).filter(|&excess| excess >= peak.max(LEAST_EXCESS))?;
    let mut parts = report.memory_parts();
    parts.retain(|each| each.0 >= layout.memory / 100);
    parts.sort_by_key(|each| Reverse(each.0));
    let parts =
        Vec::from_iter(parts.iter().map(|&(bytes, name)| format!("{} {name}", size(bytes))));
    let mut sentence = vec![
        format!(
            "The memory is {}, though at most {} was live. It has {}.",
            size(layout.memory),
            size(peak),
            parts.join(", ")
        )
        .into(),
    ];
    let rest = layout.data + layout.stack.unwrap_or(0);
    let overhead = layout.overhead.unwrap_or(0);
    let advice = match layout.holes.max(layout.unused).max(rest).max(overhead).max(layout.taken) {
        most if most == layout.holes => {
            if let Some((function, bytes)) = allocators.leader(Metric::Pinned) {
                let share = format!(" pin {} of the holes.", percent(bytes, layout.pinned));
                let pinning =
                    vec![" The blocks of ".into(), Phrase::Function(function), share.into()];
                sentence.extend(with_customer(report, Metric::Pinned, function, pinning));
            }
            "Allocate the blocks that stay apart from those that go, as in an arena."
        }
        most if most == layout.unused => {
            "Unless the program uses that itself, begin with a smaller memory, or grow it in smaller steps."
        }
        most if most == layout.taken => {
            "See who grew it; if that is an allocator, name it with --allocator."
        }
        most if most == overhead => "Make fewer and larger blocks.",
        _ => "Look for large static arrays, or link with a smaller stack.",
    };
    let share = Share { part: excess, whole: layout.memory, of: "the memory" };
    Some(Finding { kind: "large_memory", share, sentence, advice, evidence: Evidence::Memory })
}

fn leak(report: &Report<'_>, allocators: &Allocators) -> Option<Finding> {
    let (function, bytes) =
        allocators.leader(Metric::Rising).filter(|each| each.1 >= LEAST_LEAK)?;
    let course = format!(" rose all through the run, to {}", size(bytes));
    Some(leak_of(
        report,
        function,
        bytes,
        course,
        Evidence::Callers(function, Metric::Rising.name()),
    ))
}

/// Finds a function that keeps a block for each span of a name. The costliest spans stand for the others.
fn leak_in_spans(report: &Report<'_>, allocators: &Allocators) -> Option<Finding> {
    // A request's instance goes with it.
    let is_repeated =
        |row: &SpanRow<'_>| row.cost.count >= LEAST_SPANS && row.kind != SpanKind::Request;
    let is_whole = report.has(Metric::Live) && !report.profile.heap()?.is_of_spans();
    let mut rows = report.spans();
    rows.retain(|row| is_whole && is_repeated(row));
    rows.iter().take(MOST_NAMES).find_map(|row| {
        let count = row.cost.count;
        let (function, bytes) = with_part(report, row, None, |all| {
            let own = all.allocators()?;
            let is_kept = |&(id, bytes): &(FrameId, u64)| {
                own.of(Metric::LiveBlocks, id) >= count - count / 10
                    && allocators.of(Metric::Live, id) >= bytes - bytes / 4
            };
            own.amounts(Metric::Live).filter(is_kept).max_by_key(|each| each.1)
        })?;
        let grows = |&span: &_| {
            with_part(report, row, Some(span), |one| one.own(Metric::Live, function) > Some(0))
        };
        let course = format!(
            " rose with each {} of {}, by {} on average",
            span_nouns(row.kind)[0],
            row.name,
            size(bytes / count)
        );
        let evidence = Evidence::Callers(function, Metric::Live.name());
        row.summary
            .costliest()
            .iter()
            .all(grows)
            .then(|| leak_of(report, function, bytes, course, evidence))
    })
}

fn leak_of(
    report: &Report<'_>,
    function: FrameId,
    bytes: u64,
    course: String,
    evidence: Evidence,
) -> Finding {
    let (whole, own) =
        (report.whole(Metric::Live), report.own(Metric::Live, function).unwrap_or(0));
    let subject = if bytes < own - own / 4 {
        "On some paths, the live bytes of "
    } else {
        "The live bytes of "
    };
    let opening = vec![subject.into(), Phrase::Function(function), course.into(), ".".into()];
    let mut sentence = with_customer(report, Metric::Live, function, opening);
    // A caller counts only if it came in by a function that leads to the leak.
    let tree = report.stacks(Metric::Live);
    let on_paths = tree.iter().filter(|(_, node)| node.frame.id == function);
    let entries =
        Vec::from_iter(on_paths.filter_map(|(stack, _)| tree.frames(stack).last()?.id.function()));
    let callers = report.profile.heap().into_iter().flat_map(|heap| heap.callers());
    let fitting = callers.filter(|each| each.0.entry.is_some_and(|entry| entries.contains(&entry)));
    if let Some((caller, ..)) =
        fitting.max_by_key(|each| each.1).filter(|each| !each.0.frames.is_empty())
    {
        sentence.push(
            format!(" JavaScript left the most of it live from {}.", caller.frames.join(" > "))
                .into(),
        );
    }
    Finding {
        kind: "leak",
        share: Share { part: bytes.min(whole), whole, of: "live bytes" },
        sentence,
        advice: "That is a leak, unless the program needs to keep them all.",
        evidence,
    }
}

fn reuse(
    report: &Report<'_>,
    allocators: &Allocators,
    blocks: &[(FrameId, BlockCounts)],
) -> Option<Finding> {
    // A block that is resized at once is temporary too, and calls for the other advice.
    let fresh = blocks.iter().map(|(id, own)| {
        (*id, allocators.of(Metric::Temporary, *id).saturating_sub(own.reallocations))
    });
    let (function, count) =
        fresh.max_by_key(|each| each.1).filter(|each| each.1 >= LEAST_ALLOCATIONS)?;
    let whole = report.whole(Metric::Allocations);
    let mean = allocators.of(Metric::Allocated, function)
        / allocators.of(Metric::Allocations, function).max(1);
    let is_called_by_host = report.profile.heap()?.allocators().any(|each| function == each.into());
    let verb = if is_called_by_host { "is called by the host for" } else { "allocates" };
    Some(Finding {
        kind: "reuse",
        share: Share { part: count, whole, of: "allocations" }.at_least(NOTABLE)?,
        sentence: with_customer(
            report,
            Metric::Temporary,
            function,
            vec![
                Phrase::Function(function),
                format!(
                    " {verb} {} blocks that are freed before any other is allocated; its mean size is {}.",
                    grouped(count),
                    size(mean)
                )
                .into(),
            ],
        ),
        advice: "Reuse one buffer, or keep it on the stack.",
        evidence: Evidence::Callers(function, Metric::Temporary.name()),
    })
}

fn reserve(report: &Report<'_>, blocks: &[(FrameId, BlockCounts)]) -> Option<Finding> {
    let [count, bytes] =
        [Metric::Allocations, Metric::Allocated].map(|metric| report.whole(metric));
    let is_long = |own: &BlockCounts| {
        own.chains > 0 && own.reallocations >= own.chains.saturating_mul(LEAST_CHAIN)
    };
    let shares = blocks.iter().filter(|each| is_long(&each.1)).flat_map(|(id, own)| {
        let by_count = (own.reallocations >= LEAST_ALLOCATIONS).then_some(Share {
            part: own.reallocations,
            whole: count,
            of: "allocations",
        });
        let by_bytes = (own.moved >= LEAST_MOVED).then_some(Share {
            part: own.moved,
            whole: bytes,
            of: "bytes allocated",
        });
        by_count.into_iter().chain(by_bytes).map(move |share| (share, *id, own))
    });
    let (share, function, own) = shares.max_by(|a, b| a.0.fraction().total_cmp(&b.0.fraction()))?;
    Some(Finding {
        kind: "reserve",
        share: share.at_least(NOTABLE)?,
        sentence: with_customer(
            report,
            Metric::Allocations,
            function,
            vec![
                Phrase::Function(function),
                format!(
                    " resizes {} {} times on average, which moves {}.",
                    counted(own.chains, "block", "blocks"),
                    decimal(own.reallocations as f64 / own.chains as f64),
                    size(own.moved)
                )
                .into(),
            ],
        ),
        advice: "Reserve the final size at once.",
        evidence: Evidence::Callers(function, Metric::Allocations.name()),
    })
}
