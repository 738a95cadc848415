//! Which metrics a profile has, and which of them are shown.

use super::costs::Measure;
use super::heap::why_missing;
use crate::{Error, Report};
use serde::Serialize;
use std::collections::BTreeSet;
use wasm_tally_profile::{Kind, Metric, Unit};

/// With this many, a share of a half is known to within a tenth.
const ENOUGH_SAMPLES: u64 = 100;

/// Where the stacks of a metric come from.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Basis {
    Sampled,
    /// It is counted for each call path.
    Exact,
    /// It is counted for each function, and spread over stacks by call counts.
    Estimated,
}

impl Report<'_> {
    /// Tells whether `metric` was collected.
    pub(crate) fn has(&self, metric: Metric) -> bool {
        match metric.kind() {
            Some(kind) if metric.is_of_functions() => self.profile.kinds().contains(kind),
            Some(_) => self.basis(metric) == Basis::Exact,
            None => self.profile.samples().is_some_and(|all| all.has(metric)),
        }
    }

    pub(crate) fn basis(&self, metric: Metric) -> Basis {
        match self.profile.paths() {
            _ if metric.is_sampled() => Basis::Sampled,
            Some(paths) if paths.has(metric) => Basis::Exact,
            _ => Basis::Estimated,
        }
    }

    /// Returns the whole of `metric`, or zero.
    pub(crate) fn whole(&self, metric: Metric) -> u64 {
        self.profile.total(metric).unwrap_or(0)
    }

    /// Returns those that every profile with the same settings has, and that say something by stack.
    pub(crate) fn constant_metrics(&self) -> Vec<Metric> {
        let is_telling = |&metric: &Metric| match metric {
            Metric::Entries | Metric::Backedges | Metric::Bytes | Metric::Probes => false,
            Metric::Rising | Metric::Pinned => false,
            Metric::Calls => self.basis(metric) == Basis::Exact,
            _ => self.has(metric) && (!metric.is_sampled() || self.whole(metric) > 0),
        };
        Metric::ALL.iter().copied().filter(is_telling).collect()
    }

    /// Returns those that are worth showing unasked. Most programs lack one or another kind of bytes.
    fn shown_metrics(&self) -> Vec<Metric> {
        let mut metrics = self.constant_metrics();
        metrics.retain(|&metric| metric.kind() != Some(Kind::Bytes) || self.whole(metric) > 0);
        metrics
    }

    /// Returns those that an export has: the one that was asked for, or else at least one.
    pub(crate) fn exported_metrics(&self) -> Result<Vec<Metric>, Error> {
        let metrics = self.metric.map_or_else(|| self.shown_metrics(), |metric| vec![metric]);
        if metrics.is_empty() && self.profile.stretch().is_some() {
            return Err(Error::missing("no wasm was sampled in that stretch; pick a wider one"));
        }
        if metrics.is_empty() {
            return Err(Error::missing(
                "it has neither samples nor edge counts, and no bytes were moved; record it again with edge counters",
            ));
        }
        Ok(metrics)
    }

    /// Returns those that a page offers, where each is marked with its basis.
    pub(crate) fn offered_metrics(&self) -> Vec<Metric> {
        let of_findings =
            [Metric::Rising, Metric::Pinned].into_iter().filter(|&each| self.whole(each) > 0);
        let calls = self.has(Metric::Calls).then_some(Metric::Calls);
        let further = self.metric.into_iter().chain(calls).chain(of_findings);
        Vec::from_iter(BTreeSet::from_iter(self.shown_metrics().into_iter().chain(further)))
    }

    /// Tells whether there are enough samples of time to go by.
    pub(crate) fn is_well_sampled(&self) -> bool {
        let time = self.profile.samples().map(|samples| samples.total(Metric::Time));
        time.is_some_and(|time| time.samples >= ENOUGH_SAMPLES && time.value > 0)
    }

    /// Returns what one step of a viewer's count stands for: a sample's nanoseconds, or else 1.
    pub(crate) fn period(&self, metric: Metric) -> u64 {
        let samples = self.profile.samples().filter(|_| metric.unit() == Unit::Nanoseconds);
        let whole = samples.map(|samples| samples.total(metric)).unwrap_or_default();
        whole.value.checked_div(whole.samples).unwrap_or(1).max(1)
    }

    /// Says why the profile does not have `measure`, if it does not.
    pub(crate) fn check_measure(
        &self,
        Measure { metric, is_inclusive }: Measure,
    ) -> Result<(), Error> {
        let has = self.has(metric);
        Err(Error::Missing(match metric.kind() {
            _ if has && !(is_inclusive && self.basis(metric) == Basis::Estimated) => return Ok(()),
            _ if self.profile.stretch().is_some() => {
                format!("a stretch has no {metric}; leave out --from and --to")
            }
            _ if has && self.profile.paths().is_some() => {
                format!("call paths do not count {metric}")
            }
            _ if has => "it has no paths counts; record it again with --paths".to_owned(),
            Some(Kind::Allocations) => why_missing(self.profile, metric),
            Some(kind) => format!(
                "it has no {kind} counts; record it again with {kind} counters",
                kind = kind.name()
            ),
            None => {
                let others: Vec<_> =
                    self.constant_metrics().into_iter().map(Metric::name).collect();
                format!(
                    "it has no samples of {metric}; record it again with them, or pick one of: {}",
                    others.join(", ")
                )
            }
        }))
    }
}
