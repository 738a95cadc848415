//! Arithmetic on counts, all of which stops at `u64::MAX`.

/// What one kind counted, in one function or at one place.
pub(super) trait Counts {
    /// Tells whether `other` is of the same places, and so can be merged.
    fn has_shape_of(&self, other: &Self) -> bool;
    fn merge(&mut self, other: &Self);
    fn scale(&mut self, weight: u64);
}

impl Counts for u64 {
    fn has_shape_of(&self, _: &Self) -> bool {
        true
    }

    fn merge(&mut self, other: &Self) {
        *self = self.saturating_add(*other);
    }

    fn scale(&mut self, weight: u64) {
        *self = self.saturating_mul(weight);
    }
}

impl<T: Counts> Counts for Vec<T> {
    fn has_shape_of(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().zip(other).all(|(a, b)| a.has_shape_of(b))
    }

    fn merge(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(sum, each)| sum.merge(each));
    }

    fn scale(&mut self, weight: u64) {
        self.iter_mut().for_each(|each| each.scale(weight));
    }
}

pub(crate) fn total(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

/// Returns `part / whole`, or `None` if there is no whole.
pub(super) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
