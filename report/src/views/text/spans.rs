//! The part of the text report about spans, and about a server's requests, which are spans too.

use crate::Report;
use crate::analysis::{SpanRow, Spread};
use crate::numbers::{ABSENT, counted, grouped, percent, short_duration};
use crate::views::style;
use std::io::{self, Write};
use wasm_tally_profile::{Metric, SpanKind};

impl Report<'_> {
    pub(super) fn write_request_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(all) = self.profile.requests() else { return Ok(()) };
        let failed = if all.failed == 0 {
            String::new()
        } else {
            format!(", of which {} failed", grouped(all.failed))
        };
        writeln!(out, "  {}{failed}", counted(all.count, "request", "requests"))
    }

    pub(super) fn write_spans(&self, out: &mut dyn Write) -> io::Result<()> {
        let (routes, others): (Vec<_>, Vec<_>) =
            self.spans().into_iter().partition(|row| row.kind == SpanKind::Request);
        self.write_span_list(out, ["Routes", "requests", "route"], &routes)?;
        self.write_span_list(out, ["Spans", "count", "span"], &others)
    }

    /// Each has a row of instructions, and below it one of durations.
    fn write_span_list(
        &self,
        out: &mut dyn Write,
        [title, count, name]: [&str; 3],
        rows: &[SpanRow<'_>],
    ) -> io::Result<()> {
        let is_rounded = self
            .layout
            .cut(rows)
            .iter()
            .flat_map(|row| row.cost.instructions)
            .any(|each| each.rounded);
        let note = format!(
            "instructions{}{}",
            if rows.iter().any(|row| row.duration.is_some()) { ", and duration below" } else { "" },
            if is_rounded { "; percentiles are rounded down" } else { "" }
        );
        let has_share = rows.iter().any(|row| row.cost.counted < row.cost.count);
        let has_failures = rows.iter().any(|row| row.cost.failed > 0);
        let counts =
            [Some(count), has_share.then_some("counted"), has_failures.then_some("failed")];
        let headings =
            counts.into_iter().flatten().chain(["share", "total", "median", "99th", "worst", name]);
        let figures = |spread: Option<Spread>, show: fn(u64) -> String| {
            spread.map_or([ABSENT; 4].map(str::to_owned), |each| {
                [each.total, each.median, each.p99, each.worst].map(show)
            })
        };
        let whole = self.whole(Metric::Instructions);
        self.layout.write_list(
            out,
            [title, &note],
            headings,
            rows,
            |table, SpanRow { name, cost, duration, .. }| {
                let counts = [
                    Some(cost.count),
                    has_share.then_some(cost.counted),
                    has_failures.then_some(cost.failed),
                ];
                let share =
                    cost.instructions.map_or(ABSENT.to_owned(), |own| percent(own.total, whole));
                let first =
                    Vec::from_iter(counts.into_iter().flatten().map(grouped).chain([share]));
                let gap = vec![String::new(); first.len()];
                table.add(
                    first
                        .into_iter()
                        .chain(figures(cost.instructions, grouped))
                        .chain([(*name).to_owned()]),
                );
                if duration.is_some() {
                    table.add_styled(
                        style::ASIDE,
                        gap.into_iter()
                            .chain(figures(*duration, short_duration))
                            .chain([String::new()]),
                    );
                }
            },
        )
    }
}
