//! Several metrics by machine address.

use super::{Amount, CompiledFunction, Image, ImageId, NativeOffset, Samples};
use crate::{Counts, Metric};
use std::collections::BTreeMap;
use std::ops::RangeBounds;

/// The samples that fell in one compilation's own code, probes included, by address.
///
/// Each query returns an [`Amount`] for each of [`Self::metrics`], in their order. Addresses have
/// the load address taken off; see [`NativeOffset::unrelocate`].
#[derive(Clone, Debug)]
pub struct MetricCursor<'a> {
    metrics: &'a [Metric],
    image: &'a Image,
    by_address: BTreeMap<NativeOffset, Vec<Amount>>,
    totals: Vec<Amount>,
}

impl<'a> MetricCursor<'a> {
    fn new(samples: &'a Samples, id: ImageId, image: &'a Image) -> Self {
        let metrics = samples.metrics();
        let mut cursor = Self { metrics, image, by_address: BTreeMap::new(), totals: Vec::new() };
        for row in samples.rows().filter(|row| row.spot.activity.is_self()) {
            let address = row.spot.address.filter(|&(image, _)| image == id);
            let sampled = if row.metric == Metric::Probes { Metric::Time } else { row.metric };
            if let Some(((_, address), metric)) =
                address.zip(metrics.iter().position(|&metric| metric == sampled))
            {
                cursor
                    .by_address
                    .entry(address)
                    .or_insert_with(|| vec![Amount::default(); metrics.len()])[metric]
                    .accumulate(&row.amount);
            }
        }
        cursor.totals = cursor.sum(..);
        cursor
    }

    /// Returns the metrics that were recorded.
    pub fn metrics(&self) -> &'a [Metric] {
        self.metrics
    }

    /// Returns the instruction set, as Rust names it, such as `x86_64`.
    pub fn architecture(&self) -> &'a str {
        &self.image.architecture
    }

    /// Returns the functions that have samples, by rising address.
    pub fn functions(&self) -> impl Iterator<Item = &'a CompiledFunction> + use<'a> {
        self.image.functions.values()
    }

    /// Returns the amounts at all addresses.
    pub fn totals(&self) -> &[Amount] {
        &self.totals
    }

    /// Returns the amounts at `address`.
    pub fn at(&self, address: NativeOffset) -> Vec<Amount> {
        self.sum(address..=address)
    }

    /// Returns each address in `interval` that has samples, with its amounts.
    pub fn addresses(
        &self,
        interval: impl RangeBounds<NativeOffset>,
    ) -> impl Iterator<Item = (NativeOffset, &[Amount])> {
        let onward =
            self.by_address.range((interval.start_bound().cloned(), std::ops::Bound::Unbounded));
        onward
            .take_while(move |(address, _)| interval.contains(address))
            .map(|(&address, amounts)| (address, amounts.as_slice()))
    }

    /// Returns the amounts in `interval`.
    pub fn sum(&self, interval: impl RangeBounds<NativeOffset>) -> Vec<Amount> {
        let mut sums = vec![Amount::default(); self.metrics.len()];
        for (_, amounts) in self.addresses(interval) {
            sums.iter_mut().zip(amounts).for_each(|(sum, &amount)| sum.accumulate(&amount));
        }
        sums
    }

    /// Tells whether `interval` holds some, and at least `percent`, of any metric's total.
    pub fn reaches(&self, interval: impl RangeBounds<NativeOffset>, percent: f64) -> bool {
        let is_enough = |(sum, total): (&Amount, &Amount)| {
            sum.value > 0 && sum.value as f64 * 100.0 >= percent * total.value as f64
        };
        self.sum(interval).iter().zip(&self.totals).any(is_enough)
    }
}

impl Samples {
    /// Returns a cursor for each compilation that was sampled: one, unless runs were merged.
    pub fn cursors(&self) -> impl Iterator<Item = MetricCursor<'_>> {
        self.images.iter().map(|(&id, image)| MetricCursor::new(self, id, image))
    }
}
