//! The stacks, functions and lines of one metric. `page/profile/data.mjs` has the same types.

use super::document::Document;
use super::parts::{Offered, largest_nodes, printable, text_of};
use super::rows::Rows;
use crate::Report;
use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::metrics::Metric;
use crate::stacks::{CallTree, Detail, TreeBuilder, add_up};
use serde::Serialize;
use std::cmp::Reverse;
use std::io;

const MAX_LINES: usize = 500;

#[derive(Serialize)]
struct Measure {
    whole: u64,
    /// Each function's row, own amount and total, over all stacks.
    costs: Vec<(usize, u64, u64)>,
    /// The largest stacks, each with its parent, row, total and own amount.
    nodes: Vec<(Option<usize>, usize, u64, u64)>,
    lines: Vec<HotLine>,
}

/// The amount, the row of the function that has most of it, the position, the number and the text.
type HotLine = (u64, usize, String, u32, String);

pub(super) fn offer(report: &Report<'_>, metric: Metric<'_>) -> Offered {
    Offered::new(metric, metric.is_divided(&report.frames, Detail::Functions))
}

/// Adds `metric` with the report's frames, and again with those of `folding`.
pub(super) fn add(
    document: &mut Document,
    id: &str,
    report: &Report<'_>,
    rows: &Rows,
    metric: Metric<'_>,
    folding: Option<&Frames<'_>>,
) -> io::Result<()> {
    let functions = report.stacks(metric);
    let lines =
        report.frames.source.map(|_| report.tree(metric, Detail::Lines)).unwrap_or_default();
    document.add(id, &Measure::new(report, rows, &functions, &lines))?;
    let Some(folding) = folding else { return Ok(()) };
    let fold = |tree, detail| TreeBuilder::new(folding, detail).refolded(tree, metric);
    let folded = Measure::new(
        report,
        rows,
        &fold(&functions, Detail::Functions),
        &fold(&lines, Detail::Lines),
    );
    document.add(format!("{id}-folded"), &folded)
}

impl Measure {
    fn new(report: &Report<'_>, rows: &Rows, functions: &CallTree, lines: &CallTree) -> Self {
        let (own, totals) = (functions.own_totals(), functions.totals());
        let costs = functions.inclusive_totals().into_iter().filter(|&(_, total)| total > 0);
        let nodes = largest_nodes(&totals, |node| functions.nodes[node].parent).into_iter().map(
            |(position, parent)| {
                let node = &functions.nodes[position];
                (parent, rows.of(node.frame.consumer), totals[position], node.own)
            },
        );
        Self {
            whole: functions.whole(),
            costs: costs
                .map(|(function, total)| (rows.of(function), own[&function], total))
                .collect(),
            nodes: nodes.collect(),
            lines: hottest_lines(report, rows, lines),
        }
    }
}

fn hottest_lines(report: &Report<'_>, rows: &Rows, tree: &CallTree) -> Vec<HotLine> {
    let Some(original) = report.frames.source else { return Vec::new() };
    let owners = tree.nodes.iter().filter(|node| node.own > 0);
    let parts: Vec<((_, Consumer), u64)> =
        add_up(owners.filter_map(|node| Some(((node.frame.line?, node.frame.consumer), node.own))))
            .into_iter()
            .collect();
    let lines = parts.chunk_by(|a, b| a.0.0 == b.0.0).filter_map(|parts| {
        let &((line, owner), _) = parts.iter().max_by_key(|part| part.1)?;
        Some((
            parts.iter().fold(0, |sum, part| part.1.saturating_add(sum)),
            rows.position(owner)?,
            line,
        ))
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort_by_key(|line| Reverse(line.0));
    let shown = lines.into_iter().take(MAX_LINES);
    shown
        .map(|(amount, row, line)| {
            (
                amount,
                row,
                printable(&original.short_line(line)),
                line.number,
                text_of(original, line),
            )
        })
        .collect()
}
