//! The few things in a profile that a reader can act on. Each kind has a file, with its thresholds.

mod build;
mod callers;
mod calls;
mod memory;

use crate::Report;
use crate::consumer::Consumer;
use crate::frames::Frames;
use crate::metrics::Metric;
use crate::stacks::{CallTree, Detail};
use std::rc::Rc;
use wasm_tally_profile::{Offset, PathMetric};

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
    Function(Consumer),
}

/// Where a page shows that a finding is true. The text is the name of a metric.
#[derive(Clone, Copy)]
pub(crate) enum Evidence {
    Callers(Consumer, &'static str),
    Code(Consumer, Option<Offset>),
    Functions(&'static str),
    Unused,
}

/// The stacks of one metric.
struct Gauge {
    metric: Metric<'static>,
    tree: Rc<CallTree>,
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
    pub fn spell(&self, name: impl Fn(Consumer) -> String) -> String {
        let spell = |phrase: &Phrase| match phrase {
            Phrase::Text(text) => text.clone(),
            Phrase::Function(function) => name(*function),
        };
        self.sentence.iter().map(spell).collect()
    }

    pub fn functions(&self) -> impl Iterator<Item = Consumer> {
        self.sentence.iter().filter_map(|phrase| match phrase {
            Phrase::Function(function) => Some(*function),
            Phrase::Text(_) => None,
        })
    }
}

impl Gauge {
    fn new(metric: Metric<'static>, tree: Rc<CallTree>) -> Self {
        Self { metric, whole: tree.whole(), tree }
    }

    fn of_time(report: &Report<'_>) -> Option<Self> {
        Metric::well_sampled(report.profile).map(|time| Self::new(time, report.stacks(time)))
    }

    /// Takes exact stacks over sampled ones, and those over estimated ones.
    fn surest(report: &Report<'_>) -> Option<Self> {
        let (profile, time) = (report.profile, || Self::of_time(report));
        let counted = Metric::of(profile, PathMetric::Instructions)
            .filter(|_| profile.instructions() >= Some(ENOUGH_INSTRUCTIONS));
        match counted {
            Some(Metric::Exact(counted)) => {
                Some(Self::new(Metric::Exact(counted), report.stacks(Metric::Exact(counted))))
            }
            Some(Metric::Estimated(counted)) => time().or_else(|| {
                let metric = Metric::Estimated(counted);
                let tree =
                    metric.tree(&Frames::plain(profile), report.call_graph(), Detail::Functions);
                Some(Self::new(metric, tree.into()))
            }),
            _ => time(),
        }
    }

    fn share(&self, part: u64) -> Share {
        Share { part, whole: self.whole, of: self.metric.name() }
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
        first.flatten().chain(of_cost).chain(build::unused_code(self)).collect()
    }
}
