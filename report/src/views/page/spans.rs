//! The spans of a page. `js/page/profile/data.mjs` has the types.

use super::parts::printable;
use crate::Report;
use crate::views::object;
use serde::Serialize;
use wasm_tally_profile::{Counts, Distribution};

const BINS: usize = 24;

pub(super) fn rows(report: &Report<'_>) -> Vec<impl Serialize> {
    let rows = report.spans().into_iter().map(|row| {
        let [instructions, duration] =
            [&row.summary.instructions, &row.summary.duration].map(|all| histogram(all.as_ref()?));
        object! {
            name: printable(row.name),
            kind: row.kind,
            #[serde(flatten)]
            cost: row.cost,
            duration: row.duration,
            histograms: object! { instructions: instructions, duration: duration },
        }
    });
    rows.collect()
}

/// Returns the bounds and the count of bins that grow by one factor, unless all values are alike.
fn histogram(all: &Distribution) -> Option<Vec<(u64, u64, u64)>> {
    let [low, high] = [all.values().next()?.0, all.worst()].map(|value| (value as f64).ln_1p());
    let step = Some((high - low) / BINS as f64).filter(|&step| step > 0.0)?;
    let bound = |bin: usize| (low + step * bin as f64).exp_m1().round() as u64;
    let mut bins = Vec::from_iter((0..BINS).map(|bin| (bound(bin), bound(bin + 1), 0_u64)));
    for (value, count) in all.values() {
        let bin = (((value as f64).ln_1p() - low) / step) as usize;
        bins[bin.min(BINS - 1)].2.accumulate(&count);
    }
    Some(bins)
}
