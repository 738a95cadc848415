//! The stacks, functions and lines of one metric. `js/page/profile/data.mjs` has the same types.

use super::document::Document;
use super::parts::{largest_stacks, printable, text_of};
use super::rows::Rows;
use crate::analysis::{CallTree, Detail, Frames, Inclusive, SourceLine, TreeBuilder, own_totals};
use crate::views::object;
use crate::{Original, Report};
use serde::Serialize;
use std::cmp::Reverse;
use std::io;
use wasm_tally_profile::{Metric, add_up, total};

const MAX_LINES: usize = 500;

/// Adds `metric` with the report's frames, and again with those of `folding`.
pub(super) fn add(
    document: &mut Document,
    id: &str,
    report: &Report<'_>,
    rows: &Rows,
    metric: Metric,
    folding: Option<&Frames<'_>>,
) -> io::Result<()> {
    let (functions, inclusive) = (report.stacks(metric), report.inclusive_totals(metric));
    let lines =
        report.frames.source.map(|_| report.tree(metric, Detail::Lines)).unwrap_or_default();
    let hottest = |lines: &CallTree| {
        report.frames.source.map_or(Vec::new(), |original| hottest_lines(original, rows, lines))
    };
    document.add(id, &measure(rows, functions, inclusive, hottest(&lines)))?;
    let Some(folding) = folding else { return Ok(()) };
    let fold = |tree, detail| TreeBuilder::new(folding, detail).refolded(tree, metric);
    let (functions, lines) = (fold(functions, Detail::Functions), fold(&lines, Detail::Lines));
    let mut lines = hottest(&lines);
    if metric == Metric::Time {
        lines.extend(script_lines(report, rows));
        lines.sort_by_key(|line| Reverse(line.0));
    }
    document
        .add(format!("{id}-folded"), &measure(rows, &functions, &Inclusive::new(&functions), lines))
}

fn measure(
    rows: &Rows,
    functions: &CallTree,
    inclusive: &Inclusive,
    lines: Vec<HotLine>,
) -> impl Serialize {
    let (own, totals) = (own_totals(functions), functions.totals());
    let costs = inclusive
        .functions
        .iter()
        .filter(|(_, total)| **total > 0)
        .map(|(&id, &total)| (rows.of(id), own[&id], total));
    let nodes =
        largest_stacks(functions, |stack| totals[stack]).into_iter().map(|(stack, parent)| {
            (parent, rows.of(functions[stack].frame.id), totals[stack], functions[stack].own)
        });
    object! {
        whole: functions.whole(),
        costs: Vec::from_iter(costs),
        nodes: Vec::from_iter(nodes),
        lines: lines,
    }
}

/// A line's amount, the row of the function that has most of it, its position, number and text.
type HotLine = (u64, usize, String, u32, String);

pub(super) fn describe_line(
    original: &Original<'_>,
    amount: u64,
    row: usize,
    line: SourceLine,
) -> HotLine {
    (amount, row, printable(&original.short_line(line)), line.number, text_of(original, line))
}

fn script_lines(report: &Report<'_>, rows: &Rows) -> impl Iterator<Item = HotLine> {
    report.script_lines().into_iter().take(MAX_LINES).filter_map(|line| {
        let position = format!("{}:{}", report.frames.external(line.function)?.file, line.number);
        let text = printable(&line.text.unwrap_or_default());
        Some((
            line.time.value,
            rows.position(line.function)?,
            printable(&position),
            line.number,
            text,
        ))
    })
}

fn hottest_lines(original: &Original<'_>, rows: &Rows, tree: &CallTree) -> Vec<HotLine> {
    let owners = tree.nodes().filter(|node| node.own > 0);
    let parts = Vec::from_iter(add_up(
        owners.filter_map(|node| Some(((node.frame.line?, node.frame.id), node.own))),
    ));
    let lines = parts.chunk_by(|a, b| a.0.0 == b.0.0).filter_map(|parts| {
        let &((line, owner), _) = parts.iter().max_by_key(|part| part.1)?;
        Some((total(parts.iter().map(|part| part.1)), rows.position(owner)?, line))
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort_by_key(|line| Reverse(line.0));
    let describe = |(amount, row, line)| describe_line(original, amount, row, line);
    lines.into_iter().take(MAX_LINES).map(describe).collect()
}
