//! How a count is spread over many requests, in bounded room.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// With more distinct values than this, all lose low bits. Five bits always fit.
const MAX_VALUES: usize = 2048;

/// The instructions of each of many requests.
///
/// Up to 2,048 distinct values are kept as they are. Beyond that, the quantiles are rounded down to
/// as many significant bits as fit. The total and the worst stay exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distribution {
    /// The significant bits that are kept of each value.
    bits: u32,
    /// How many requests had each value.
    values: BTreeMap<u64, u64>,
    total: u64,
    worst: u64,
}

impl Distribution {
    pub(super) fn of(value: u64) -> Self {
        Self { bits: u64::BITS, values: [(value, 1)].into(), total: value, worst: value }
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

    /// Returns the least value that `percent` of the requests, or more, do not exceed.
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

    /// The result depends only on the values, not on the order in which they were added.
    pub(super) fn merge(&mut self, other: &Self) {
        self.total = self.total.saturating_add(other.total);
        self.worst = self.worst.max(other.worst);
        if other.bits < self.bits {
            self.round_to(other.bits);
        }
        self.insert(&other.values);
        while self.values.len() > MAX_VALUES {
            self.round_to(self.bits.min(u64::BITS) - 1);
        }
    }

    pub(super) fn scale(&mut self, weight: u64) {
        for count in self.values.values_mut().chain([&mut self.total]) {
            *count = count.saturating_mul(weight);
        }
    }

    fn round_to(&mut self, bits: u32) {
        self.bits = bits;
        let values = std::mem::take(&mut self.values);
        self.insert(&values);
    }

    fn insert(&mut self, values: &BTreeMap<u64, u64>) {
        for (&value, &count) in values {
            let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(self.bits.max(1));
            let sum = self.values.entry(value >> dropped << dropped).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spread(values: impl Iterator<Item = u64>) -> Distribution {
        let merge = |mut sum: Distribution, next| {
            sum.merge(&next);
            sum
        };
        values.map(Distribution::of).reduce(merge).unwrap()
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
        halves.merge(&spread(values().rev().skip(1000)));
        assert_eq!(halves, all);
    }
}
