//! The few things in a profile that a reader can act on. Each kind has a file, with its thresholds.

mod build;
mod callers;
mod calls;
mod heap;
mod memory;
mod spans;
mod stack;

use super::SpanRow;
use super::metrics::Basis;
use super::stacks::CallTree;
use crate::Report;
use wasm_tally_profile::{FrameId, Metric, Offset, SingleSpan};

/// A shorter run has nothing worth tuning.
const ENOUGH_INSTRUCTIONS: u64 = 1_000_000;
/// Of those about cost, no more are shown.
const MOST_ABOUT_COST: usize = 4;

pub(crate) struct Finding {
    /// Its name in JSON.
    pub kind: &'static str,
    pub share: Share,
    pub sentence: Vec<Phrase>,
    pub advice: &'static str,
    pub evidence: Evidence,
}

#[derive(Clone, Copy)]
pub(crate) struct Share {
    pub part: u64,
    pub whole: u64,
    /// What the whole is: `time`, `instructions`, `calls`…
    pub of: &'static str,
}

pub(crate) enum Phrase {
    Text(String),
    Function(FrameId),
}

/// Where a page shows that a finding is true. The text is the name of a metric.
#[derive(Clone, Copy)]
pub(crate) enum Evidence {
    Callers(FrameId, &'static str),
    Code(FrameId, Option<Offset>),
    Functions(&'static str),
    Memory,
    Spans,
    Unused,
}

/// The stacks of one metric.
#[derive(Clone, Copy)]
struct Gauge<'r> {
    metric: Metric,
    is_estimated: bool,
    tree: &'r CallTree,
    whole: u64,
}

impl Share {
    pub fn fraction(self) -> f64 {
        self.part as f64 / self.whole.max(1) as f64
    }

    fn at_least(self, fraction: f64) -> Option<Self> {
        (self.fraction() >= fraction).then_some(self)
    }
}

impl<T: Into<String>> From<T> for Phrase {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl Finding {
    /// Returns its sentence, with what `name` gives for each function.
    pub fn spell(&self, name: impl Fn(FrameId) -> String) -> String {
        let spell = |phrase: &Phrase| match phrase {
            Phrase::Text(text) => text.clone(),
            Phrase::Function(function) => name(*function),
        };
        self.sentence.iter().map(spell).collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = FrameId> {
        self.sentence.iter().filter_map(|phrase| match phrase {
            Phrase::Function(function) => Some(*function),
            Phrase::Text(_) => None,
        })
    }
}

impl<'r> Gauge<'r> {
    fn new(report: &'r Report<'_>, metric: Metric) -> Self {
        let tree = report.stacks(metric);
        Self {
            metric,
            is_estimated: report.basis(metric) == Basis::Estimated,
            tree,
            whole: tree.whole(),
        }
    }

    fn of_time(report: &'r Report<'_>) -> Option<Self> {
        report.is_well_sampled().then(|| Self::new(report, Metric::Time))
    }

    /// Takes exact stacks over sampled ones, and those over estimated ones.
    fn surest(report: &'r Report<'_>) -> Option<Self> {
        let is_long = report.whole(Metric::Instructions) >= ENOUGH_INSTRUCTIONS;
        if is_long && report.basis(Metric::Instructions) == Basis::Exact {
            return Some(Self::new(report, Metric::Instructions));
        }
        Self::of_time(report)
            .or_else(|| is_long.then(|| Self::new(report.by_wasm_function(), Metric::Instructions)))
    }

    fn share(&self, part: u64) -> Share {
        Share { part, whole: self.whole, of: self.metric.name() }
    }
}

/// Calls `read` with a report, in the same frames, on the spans of a row or on `one` of them.
fn with_part<R>(
    report: &Report<'_>,
    row: &SpanRow<'_>,
    one: Option<SingleSpan>,
    read: impl FnOnce(&Report<'_>) -> R,
) -> R {
    let (part, framing) = (report.profile.of_span(row.name, one), report.frames.framing);
    match report.original {
        Some(original) => {
            read(&Report::framed(original.parts.alloc(part), Some(original), framing))
        }
        None => read(&Report::framed(&part, None, framing)),
    }
}

impl Report<'_> {
    /// Returns them in the order in which to act. They are of the whole program, so a filter leaves none.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        if self.filter.is_some() {
            return Vec::new();
        }
        let gauge = Gauge::surest(self);
        let mut of_cost = Vec::from_iter(memory::bulk_operations(self));
        if let Some(gauge) = &gauge {
            of_cost.extend(memory::copying_loops(self, gauge));
            of_cost.extend(memory::allocator(self, gauge));
            let covered: Vec<_> = of_cost.iter().flat_map(Finding::functions).collect();
            of_cost.extend(callers::dominant_paths(self, gauge, &covered));
            of_cost.extend(calls::crossings(self));
            of_cost.extend(calls::costly_import(self));
        }
        of_cost.sort_by(|a, b| b.share.fraction().total_cmp(&a.share.fraction()));
        // Its share is of calls, which would rank it too high.
        of_cost.extend(gauge.as_ref().and_then(|_| calls::single_target(self)));
        of_cost.truncate(MOST_ABOUT_COST);

        let first =
            gauge.iter().flat_map(|gauge| [build::unoptimised(self), build::unnamed(self, gauge)]);
        let overflow = stack::overflow(self).or_else(|| stack::signs_of_overflow(self));
        (overflow.into_iter().chain(first.flatten()))
            .chain(heap::all(self))
            .chain(spans::outliers(self))
            .chain(of_cost)
            .chain(build::unused_code(self))
            .collect()
    }
}
