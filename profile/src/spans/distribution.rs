//! How a count is spread over many spans, in bounded room.

use crate::Counts;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// With more distinct values than this, all lose low bits. Five bits always fit.
const MAX_VALUES: usize = 2048;

/// The instructions, or the duration, of each of many spans.
///
/// Up to 2,048 distinct values are kept as they are. Beyond that, the quantiles are rounded down to
/// as many significant bits as fit. The total and the worst stay exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    /// The significant bits that are kept of each value.
    bits: u32,
    /// How many spans had each value.
    values: BTreeMap<u64, u64>,
    total: u64,
    worst: u64,
}

impl Default for Distribution {
    fn default() -> Self {
        Self { bits: u64::BITS, values: BTreeMap::new(), total: 0, worst: 0 }
    }
}

impl Distribution {
    /// Takes `values` that have so many significant `bits`, each with its count.
    pub(crate) fn of_rounded(
        bits: u32,
        values: impl IntoIterator<Item = (u64, u64)>,
        total: u64,
        worst: u64,
    ) -> Self {
        let mut all = Self { bits: bits.min(u64::BITS), values: BTreeMap::new(), total, worst };
        all.insert(values);
        all.fit();
        all
    }

    pub(crate) fn add(&mut self, value: u64) {
        (self.total, self.worst) = (self.total.saturating_add(value), self.worst.max(value));
        self.insert([(value, 1)]);
        self.fit();
    }

    /// Returns each value, rising, with the number of spans that had it.
    pub fn values(&self) -> impl Iterator<Item = (u64, u64)> {
        self.values.iter().map(|(&value, &count)| (value, count))
    }

    /// Returns the sum.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Returns the mean.
    pub fn mean(&self) -> f64 {
        self.total as f64 / self.values.values().map(|&count| count as f64).sum::<f64>()
    }

    /// Returns the largest.
    pub fn worst(&self) -> u64 {
        self.worst
    }

    /// Returns the least value that `percent` of the spans, or more, do not exceed.
    pub fn percentile(&self, percent: f64) -> u64 {
        let millionths = (percent.clamp(0.0, 100.0) * 1e4).round() as u128;
        let all: u128 = self.values.values().map(|&count| u128::from(count)).sum();
        let (rank, mut seen) = ((all * millionths).div_ceil(1_000_000), 0);
        let found = self.values.iter().find(|&(_, &count)| {
            seen += u128::from(count);
            seen >= rank
        });
        found.map_or(self.worst, |(&value, _)| value)
    }

    /// Tells whether the percentiles are rounded.
    pub fn is_rounded(&self) -> bool {
        self.bits < u64::BITS
    }
}

impl Counts for Distribution {
    /// The result depends only on the values, not on the order in which they were added.
    fn accumulate(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        self.worst = self.worst.max(other.worst);
        if other.bits < self.bits {
            self.round_to(other.bits);
        }
        self.insert(other.values());
        self.fit();
    }

    fn scale(&mut self, weight: u64) {
        self.values.scale(weight);
        self.total.scale(weight);
    }
}

impl Distribution {
    fn fit(&mut self) {
        while self.values.len() > MAX_VALUES {
            self.round_to(self.bits.min(u64::BITS) - 1);
        }
    }

    fn round_to(&mut self, bits: u32) {
        self.bits = bits;
        let values = std::mem::take(&mut self.values);
        self.insert(values);
    }

    fn insert(&mut self, values: impl IntoIterator<Item = (u64, u64)>) {
        for (value, count) in values {
            let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(self.bits.max(1));
            self.values.entry(value >> dropped << dropped).or_default().accumulate(&count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(values: impl Iterator<Item = u64>) -> Distribution {
        let mut all = Distribution::default();
        values.for_each(|value| all.add(value));
        all
    }

    #[test]
    fn a_few_values_give_exact_percentiles() {
        let all = spread((1..=200).map(|value| value * 1_000_003));
        assert!(!all.is_rounded());
        assert_eq!(
            [50.0, 99.0, 100.0].map(|percent| all.percentile(percent) / 1_000_003),
            [100, 198, 200]
        );
    }

    #[test]
    fn many_values_take_bounded_room_in_any_order() {
        let values = || (1..=100_000).map(|value| 1_000_000 + 7 * value);
        let all = spread(values());
        assert!(all.is_rounded() && all.values.len() <= MAX_VALUES);
        assert_eq!((all.total(), all.worst()), (values().sum(), 1_700_000));
        assert!((1_349_000..=1_350_000).contains(&all.percentile(50.0)));

        let mut halves = spread(values().rev().take(1000));
        halves.accumulate(&spread(values().rev().skip(1000)));
        assert_eq!(halves, all);
    }
}
