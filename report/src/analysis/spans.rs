//! What spans cost, as every format gives it.

use crate::Report;
use crate::numbers::counted;
use crate::views::object;
use serde::Serialize;
use std::cmp::Reverse;
use wasm_tally_profile::{Distribution, Profile, SingleSpan, SpanKind, SpanSummary};

/// Of each kind of remark, no more are made.
const MOST_REMARKS: usize = 3;

/// The spans of one name. These are fields of the JSON report, so add to them, and never change them.
#[derive(Serialize)]
pub(crate) struct SpanRow<'a> {
    pub name: &'a str,
    pub kind: SpanKind,
    #[serde(flatten)]
    pub cost: Cost,
    pub duration: Option<Spread>,
    pub shared: u64,
    pub unfinished: u64,
    pub costliest: Option<SingleSpan>,
    pub longest: Option<SingleSpan>,
    #[serde(skip)]
    pub summary: &'a SpanSummary,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Cost {
    pub count: u64,
    pub counted: u64,
    pub failed: u64,
    pub instructions: Option<Spread>,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Spread {
    pub total: u64,
    pub median: u64,
    pub p99: u64,
    pub worst: u64,
    pub rounded: bool,
}

impl Spread {
    fn of(all: &Distribution) -> Self {
        let [median, p99] = [50.0, 99.0].map(|percent| all.percentile(percent));
        Self { total: all.total(), median, p99, worst: all.worst(), rounded: all.is_rounded() }
    }
}

impl Cost {
    fn of(summary: &SpanSummary) -> Self {
        let instructions = summary.instructions.as_ref().map(Spread::of);
        Self {
            count: summary.count,
            counted: summary.counted(),
            failed: summary.failed,
            instructions,
        }
    }
}

impl<'a> Report<'a> {
    /// Returns them with the most instructions first.
    pub(crate) fn spans(&self) -> Vec<SpanRow<'a>> {
        let row = |(name, summary): (&'a str, &'a SpanSummary)| SpanRow {
            name,
            kind: summary.kind,
            cost: Cost::of(summary),
            duration: summary.duration.as_ref().map(Spread::of),
            shared: summary.shared,
            unfinished: summary.unfinished,
            costliest: summary.costliest().first().copied(),
            longest: summary.longest().first().copied(),
            summary,
        };
        let mut rows = Vec::from_iter(self.profile.spans().map(row));
        rows.sort_by_key(|row| {
            Reverse((row.cost.instructions.map(|each| each.total), row.cost.count))
        });
        rows
    }

    /// Returns a server's spans as the JSON report's `requests`.
    pub(crate) fn requests(&self) -> Option<impl Serialize> {
        let routes =
            self.spans().into_iter().filter(|row| row.kind == SpanKind::Request).map(|row| {
                let (method, route) = row.name.split_once(' ').unwrap_or(("", row.name));
                object! { method: method, route: route, #[serde(flatten)] cost: row.cost }
            });
        Some(
            object! { #[serde(flatten)] all: Cost::of(&self.profile.requests()?), routes: Vec::from_iter(routes) },
        )
    }
}

/// Returns what one of them is called, and several.
pub(crate) fn span_nouns(kind: SpanKind) -> [&'static str; 2] {
    match kind {
        SpanKind::Request => ["request", "requests"],
        SpanKind::Call | SpanKind::Repetition => ["call", "calls"],
        SpanKind::Test | SpanKind::Run => ["run", "runs"],
        _ => ["span", "spans"],
    }
}

/// Says which spans share their counts, and which never ended.
pub(crate) fn span_remarks(profile: &Profile) -> impl Iterator<Item = String> {
    let describe = |count: fn(&SpanSummary) -> u64, what: &str| {
        // A server says itself which requests it gave up on.
        let all =
            profile.spans().filter(|(_, each)| count(each) > 0 && each.kind != SpanKind::Request);
        let mut parts = Vec::from_iter(all.map(|(name, summary)| {
            let [one, many] = span_nouns(summary.kind);
            format!("{} of `{name}`", counted(count(summary), one, many))
        }));
        let more = parts.split_off(parts.len().min(MOST_REMARKS)).len() as u64;
        let others = match more {
            0 => String::new(),
            _ => format!(" and spans of {}", counted(more, "other name", "other names")),
        };
        (!parts.is_empty()).then(|| format!("{}{others} {what}", parts.join(", ")))
    };
    let shared = describe(
        |each| each.shared,
        "overlapped other asynchronous spans on their thread, or awaited them, so their counts are shared",
    );
    shared.into_iter().chain(describe(
        |each| each.unfinished,
        "had not ended, so only the whole has those counts",
    ))
}
