//! Arithmetic on counts, all of which stops at `u64::MAX`.

use std::collections::BTreeMap;

/// Counts that can be added up.
pub trait Counts {
    /// Tells whether `other` is of the same places, and so can be merged.
    fn has_shape_of(&self, _other: &Self) -> bool {
        true
    }
    /// Adds `other`.
    fn accumulate(&mut self, other: &Self);
    /// Multiplies each count by `weight`.
    fn scale(&mut self, weight: u64);
}

/// Implements [`Counts`] for a struct, given the fields that count, and those that say of what.
macro_rules! impl_counts {
    ($type:ty: $($count:ident),+ $(; at $($key:ident),+)?) => {
        impl $crate::arithmetic::Counts for $type {
            $(fn has_shape_of(&self, other: &Self) -> bool {
                $(self.$key == other.$key)&&+
            })?
            fn accumulate(&mut self, other: &Self) {
                $($crate::arithmetic::Counts::accumulate(&mut self.$count, &other.$count);)+
            }
            fn scale(&mut self, weight: u64) {
                $($crate::arithmetic::Counts::scale(&mut self.$count, weight);)+
            }
        }
    };
}
pub(crate) use impl_counts;

impl Counts for u64 {
    fn accumulate(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }
    fn scale(&mut self, weight: u64) {
        *self = self.saturating_mul(weight);
    }
}

impl<T: Counts, const N: usize> Counts for [T; N] {
    fn accumulate(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(sum, each)| sum.accumulate(each));
    }
    fn scale(&mut self, weight: u64) {
        self.iter_mut().for_each(|each| each.scale(weight));
    }
}

impl<T: Counts + Clone> Counts for Vec<T> {
    fn has_shape_of(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.has_shape_of(b))
    }
    fn accumulate(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(sum, each)| sum.accumulate(each));
        self.extend_from_slice(other.get(self.len()..).unwrap_or_default());
    }
    fn scale(&mut self, weight: u64) {
        self.iter_mut().for_each(|each| each.scale(weight));
    }
}

impl<T: Counts + Clone> Counts for Option<T> {
    fn accumulate(&mut self, other: &Self) {
        match (self, other) {
            (Some(sum), Some(more)) => sum.accumulate(more),
            (Some(_), None) => {}
            (sum, more) => sum.clone_from(more),
        }
    }
    fn scale(&mut self, weight: u64) {
        self.iter_mut().for_each(|each| each.scale(weight));
    }
}

impl<K: Ord + Clone, V: Counts + Clone> Counts for BTreeMap<K, V> {
    fn accumulate(&mut self, other: &Self) {
        for (key, more) in other {
            self.entry(key.clone())
                .and_modify(|sum| sum.accumulate(more))
                .or_insert_with(|| more.clone());
        }
    }
    fn scale(&mut self, weight: u64) {
        self.values_mut().for_each(|each| each.scale(weight));
    }
}

/// Adds up `counts`.
pub fn total<V: Counts + Default>(counts: impl IntoIterator<Item = V>) -> V {
    let mut sum = V::default();
    counts.into_iter().for_each(|each| sum.accumulate(&each));
    sum
}

/// Adds up the counts of each key.
pub fn add_up<K: Ord, V: Counts + Default>(
    counts: impl IntoIterator<Item = (K, V)>,
) -> BTreeMap<K, V> {
    let mut sums = BTreeMap::<K, V>::new();
    counts.into_iter().for_each(|(key, each)| sums.entry(key).or_default().accumulate(&each));
    sums
}

/// Returns `part / whole`, or `None` if there is no whole.
pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
