//! Spans that cost far more, or take far longer, than the others of their name.

use super::{Evidence, Finding, Phrase, Share, with_part};
use crate::Report;
use crate::analysis::{CallTree, SpanRow, span_nouns};
use crate::numbers::{grouped, percent, short_duration};
use std::cmp::Reverse;
use wasm_tally_profile::{FrameId, Metric, SingleSpan, StackId, total};

/// An outlier costs this many times the median, and at least a tenth of the worst.
const FACTOR: u64 = 5;
/// With fewer spans, or more outliers among them, there is no typical one.
const LEAST_SPANS: u64 = 8;
const MOST_OUTLIERS: f64 = 0.25;
/// Less is not worth a sentence.
const LEAST_INSTRUCTIONS: u64 = 100_000;
const LEAST_NANOSECONDS: u64 = 10_000_000;
/// How much of the difference a cause must have.
const MOST_OF_IT: f64 = 0.5;
const MOST_FOUND: usize = 2;

pub(super) fn outliers(report: &Report<'_>) -> Vec<Finding> {
    let mut rows = report.spans();
    rows.retain(|row| row.cost.count >= LEAST_SPANS);
    rows.sort_by_key(|row| {
        Reverse(row.cost.instructions.map(|each| each.worst.saturating_sub(each.median)))
    });
    let mut found =
        Vec::from_iter(rows.iter().filter_map(|row| costly(report, row)).take(MOST_FOUND));
    rows.sort_by_key(|row| {
        Reverse(row.duration.map(|each| each.worst.saturating_sub(each.median)))
    });
    found.extend(rows.iter().filter_map(|row| slow(report, row)).take(MOST_FOUND));
    found
}

fn costly(report: &Report<'_>, row: &SpanRow<'_>) -> Option<Finding> {
    let (all, spread, worst) =
        (row.summary.instructions.as_ref()?, row.cost.instructions?, row.costliest?);
    let least = spread
        .median
        .saturating_mul(FACTOR)
        .max(spread.worst / 10)
        .max(spread.median.saturating_add(LEAST_INSTRUCTIONS));
    let [count, sum] = total(
        all.values()
            .filter(|each| each.0 >= least)
            .map(|(value, count)| [count, value.saturating_mul(count)]),
    );
    let counted = row.cost.counted;
    if count == 0 || counted < LEAST_SPANS || count as f64 > counted as f64 * MOST_OUTLIERS {
        return None;
    }
    let Cause { function, share, rare_caller } = with_part(report, row, None, |all| {
        with_part(report, row, Some(worst), |worst| find_cause(all, counted, worst))
    })?;
    let times = match spread.median {
        0 => format!("{} instructions, where the median has none", grouped(sum / count)),
        median => format!(
            "{} times the median",
            grouped((sum as f64 / count as f64 / median as f64).round() as u64)
        ),
    };
    let [_, many] = span_nouns(row.kind);
    let sentence = format!(
        "{} of {} {many} of {} cost {times}; about {:.0}% of the difference is in ",
        grouped(count),
        grouped(counted),
        row.name,
        100.0 * share.min(1.0)
    );
    let mut sentence = vec![sentence.into(), Phrase::Function(function)];
    if let Some(caller) = rare_caller {
        sentence.extend(["; unlike most, the worst calls ".into(), Phrase::Function(caller)]);
    }
    sentence.push(".".into());
    Some(Finding {
        kind: "costly_span",
        share: Share {
            part: sum,
            whole: report.whole(Metric::Instructions),
            of: Metric::Instructions.name(),
        },
        sentence,
        advice: "To see the worst alone, report with --span NAME --worst.",
        evidence: Evidence::Spans,
    })
}

struct Cause {
    function: FrameId,
    share: f64,
    /// Where the function is one that every span runs, what may have made it run more.
    rare_caller: Option<FrameId>,
}

/// Finds the function that has most of what `worst` cost above the mean of so many spans.
fn find_cause(all: &Report<'_>, count: u64, worst: &Report<'_>) -> Option<Cause> {
    let metric = Metric::Instructions;
    let excess = |amount: &dyn Fn(&Report<'_>) -> u64| {
        amount(worst) as f64 - amount(all) as f64 / count as f64
    };
    let whole = Some(excess(&|report| report.whole(metric))).filter(|&whole| whole > 0.0)?;
    let inclusive = |id| {
        excess(&|report| report.inclusive_totals(metric).functions.get(&id).copied().unwrap_or(0))
            / whole
    };
    let own = |id| excess(&|report| report.own(metric, id).unwrap_or(0)) / whole;
    // Every span passes through the callers of the cause, as often as the worst does.
    let is_unusual = |id: FrameId| {
        let measure = if id.is_inlined() { metric } else { Metric::Calls };
        let amount = |report: &Report<'_>| report.own(measure, id).unwrap_or(0) as f64;
        amount(worst) > 2.0 * amount(all) / count as f64
    };
    let mut causes = heaviest_path(worst.stacks(metric));
    causes.retain(|&id| is_unusual(id) && inclusive(id) >= MOST_OF_IT);
    if let Some(&function) =
        causes.iter().find(|&&id| !worst.frames.is_library(id)).or(causes.first())
    {
        return Some(Cause { function, share: inclusive(function), rare_caller: None });
    }
    // Without paths, a callee's cost is only estimated for each caller. Its own cost and the calls are exact.
    let frames = || worst.frame_ids().into_iter();
    let function = frames().max_by(|&a, &b| own(a).total_cmp(&own(b)))?;
    let is_rare =
        |id| all.own(Metric::Calls, id).is_some_and(|calls| calls > 0 && 2 * calls < count);
    let rare_caller = frames()
        .filter(|&id| !is_rare(function) && is_rare(id) && inclusive(id) > 0.0)
        .max_by(|&a, &b| inclusive(a).total_cmp(&inclusive(b)));
    Some(Cause { function, share: own(function), rare_caller })
}

/// Only samples can tell a span that waited from one that was merely preempted.
fn slow(report: &Report<'_>, row: &SpanRow<'_>) -> Option<Finding> {
    let spread = row.duration?;
    let usual = row.cost.instructions.map(|each| each.median);
    let is_slow = |time: u64| {
        time >= spread.median.saturating_mul(FACTOR)
            && time >= spread.median.saturating_add(LEAST_NANOSECONDS)
    };
    let span = row.summary.longest().into_iter().find(|span| {
        span.duration.is_some_and(is_slow)
            && span.instructions.zip(usual).is_none_or(|(own, usual)| own / FACTOR <= usual)
    })?;
    with_part(report, row, Some(span), |alone| explain_duration(row, span, alone))
}

fn explain_duration(row: &SpanRow<'_>, span: SingleSpan, alone: &Report<'_>) -> Option<Finding> {
    let (spread, time) = (row.duration?, span.duration?);
    let explains =
        |&metric: &Metric| alone.whole(metric) as f64 >= (time - spread.median) as f64 * MOST_OF_IT;
    let metric = [Metric::Waiting, Metric::Time].into_iter().find(explains)?;

    let (path, frames) = (heaviest_path(alone.stacks(metric)), &alone.frames);
    let leaf = *path.last()?;
    let below_span =
        path.iter().position(|&id| *frames.short_name(id) == *row.name).map(|own| own + 1);
    let own_code =
        || path.iter().rposition(|&id| id.is_defined(alone.profile) && !frames.is_library(id));
    let caller = below_span
        .filter(|&below| below + 1 < path.len())
        .or_else(own_code)
        .map(|position| path[position]);
    let [one, _] = span_nouns(row.kind);
    let mut sentence = vec![
        format!(
            "{one} {} of {} took {}, where the median takes {}; it {} for {} of that in ",
            grouped(span.number),
            row.name,
            short_duration(time),
            short_duration(spread.median),
            if metric == Metric::Waiting { "waited" } else { "ran" },
            percent(alone.inclusive(metric, leaf).unwrap_or(0).min(time), time),
        )
        .into(),
        Phrase::Function(leaf),
    ];
    sentence.extend(
        caller
            .filter(|&id| id != leaf)
            .into_iter()
            .flat_map(|id| [", under ".into(), Phrase::Function(id)]),
    );
    sentence.push(".".into());
    Some(Finding {
        kind: "slow_span",
        share: Share { part: time, whole: spread.total, of: "duration" },
        sentence,
        advice: "To see the longest alone, report with --span NAME --worst=duration.",
        evidence: Evidence::Spans,
    })
}

/// Goes down from the top, each time to the callee that has the most, as long as that is more than the caller's own.
fn heaviest_path(tree: &CallTree) -> Vec<FrameId> {
    let (totals, mut heaviest) = (tree.totals(), std::collections::HashMap::<_, StackId>::new());
    for (stack, node) in tree.iter() {
        let best = heaviest.entry(node.parent).or_insert(stack);
        *best = if totals[stack] > totals[*best] { stack } else { *best };
    }
    let next = |&stack: &StackId| {
        heaviest.get(&Some(stack)).copied().filter(|&callee| totals[callee] > tree[stack].own)
    };
    std::iter::successors(heaviest.get(&None).copied(), next)
        .map(|stack| tree[stack].frame.id)
        .collect()
}
