//! The groups of fields that totals, functions and lines share.

use super::object;
use crate::Report;
use crate::analysis::{Part, Sampled};
use serde::Serialize;
use std::collections::BTreeMap;
use wasm_tally_profile::{Metric, Profile};

pub(super) fn sampled<F: Fn(Metric) -> Sampled>(
    profile: &Profile,
    cost: F,
) -> impl Serialize + use<F> {
    let amounts = |&metric: &Metric| {
        let Sampled { own, probes, total } = cost(metric);
        (
            metric,
            object! {
                #[serde(rename = "self")]
                own: own.value,
                probes: probes.value,
                total: total.value,
            },
        )
    };
    let time = cost(Metric::Time);
    object! {
        samples: time.own.samples,
        probe_samples: time.probes.samples,
        total_samples: time.total.samples,
        metrics: profile.samples().map(|all| BTreeMap::from_iter(all.metrics().iter().map(amounts))),
    }
}

/// `own` gives the amount of each counted metric that was collected, and that applies.
pub(super) fn counted<F: Fn(Metric) -> Option<u64>>(own: F) -> impl Serialize + use<F> {
    let counted = Metric::ALL.iter().filter(|metric| !metric.is_sampled());
    let counts: BTreeMap<_, _> =
        counted.filter_map(|&metric| Some((metric, own(metric)?))).collect();
    let get = |metric| counts.get(&metric).copied();
    object! {
        instructions: get(Metric::Instructions),
        bytes: bytes(get),
        allocations: allocations(get),
        counts: counts,
    }
}

/// Returns the fields of a part of a function.
pub(super) fn of_part(report: &Report<'_>, part: Part) -> impl Serialize + use<> {
    let own = |metric| report.has(metric).then(|| part.get(metric));
    object! { instructions: own(Metric::Instructions), bytes: bytes(own), samples: part.time.samples }
}

fn bytes(own: impl Fn(Metric) -> Option<u64>) -> Option<BTreeMap<Metric, u64>> {
    Metric::Bytes.parts().iter().map(|&metric| Some((metric, own(metric)?))).collect()
}

#[derive(Serialize)]
struct Allocations {
    count: u64,
    bytes: Option<u64>,
    live: Option<u64>,
    live_blocks: Option<u64>,
}

fn allocations(own: impl Fn(Metric) -> Option<u64>) -> Option<Allocations> {
    let [bytes, live, live_blocks] =
        [Metric::Allocated, Metric::Live, Metric::LiveBlocks].map(&own);
    Some(Allocations { count: own(Metric::Allocations)?, bytes, live, live_blocks })
}
