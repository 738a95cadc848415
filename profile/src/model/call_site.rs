//! The value profile of an indirect call.

use crate::arithmetic::{Counts, ratio, total};
use crate::{FunctionIndex, Offset, add_up};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// The functions that a `call_indirect`, a `call_ref` or one of their tail forms reached.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallSite {
    offset: Offset,
    targets: Vec<Target>,
    not_recorded: u64,
    trapped: u64,
}

/// One row of a [`CallSite`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The function that was reached, in the caller's module.
    pub function: FunctionIndex,
    /// How often.
    pub count: u64,
}

/// How many different functions a [`CallSite`] reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Morphism {
    /// One.
    Monomorphic,
    /// Two to four, which an inline cache can hold.
    Polymorphic,
    /// Five or more.
    Megamorphic,
}

impl Morphism {
    /// Returns the name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Monomorphic => "monomorphic",
            Self::Polymorphic => "polymorphic",
            Self::Megamorphic => "megamorphic",
        }
    }
}

impl CallSite {
    /// Adds up `rows`, in which a function may appear more than once.
    pub(crate) fn new(
        offset: Offset,
        rows: impl IntoIterator<Item = Target>,
        not_recorded: u64,
        trapped: u64,
    ) -> Self {
        let counts = add_up(
            rows.into_iter().filter(|row| row.count > 0).map(|row| (row.function, row.count)),
        );
        let mut targets: Vec<_> =
            counts.into_iter().map(|(function, count)| Target { function, count }).collect();
        targets.sort_by_key(|target| Reverse(target.count));
        Self { offset, targets, not_recorded, trapped }
    }

    /// Returns where the call is.
    pub fn offset(&self) -> Offset {
        self.offset
    }

    /// Returns the calls that reached a function: the targets' counts plus [`Self::not_recorded`].
    pub fn count(&self) -> u64 {
        total(self.targets.iter().map(|target| target.count)).saturating_add(self.not_recorded)
    }

    /// Returns every function that was reached, the most frequent first.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// Returns the most frequent target.
    pub fn top_target(&self) -> Option<&Target> {
        self.targets.first()
    }

    /// Returns the calls that reached a function from outside the module, or found the table of
    /// targets full.
    pub fn not_recorded(&self) -> u64 {
        self.not_recorded
    }

    /// Returns the times that the call itself trapped. They are not part of [`Self::count`].
    pub fn trapped(&self) -> u64 {
        self.trapped
    }

    /// Returns the share of [`Self::count`] that reached `function`, or `None` without calls.
    pub fn probability(&self, function: FunctionIndex) -> Option<f64> {
        let target = self.targets.iter().find(|target| target.function == function);
        ratio(target.map_or(0, |target| target.count), self.count())
    }

    /// Classifies the site, or returns `None` without targets. Calls that were not recorded
    /// count as one more target.
    pub fn morphism(&self) -> Option<Morphism> {
        self.top_target()?;
        Some(match self.targets.len() + usize::from(self.not_recorded > 0) {
            1 => Morphism::Monomorphic,
            2..=4 => Morphism::Polymorphic,
            _ => Morphism::Megamorphic,
        })
    }
}

impl Counts for CallSite {
    fn has_shape_of(&self, other: &Self) -> bool {
        self.offset == other.offset
    }

    fn accumulate(&mut self, other: &Self) {
        self.not_recorded.accumulate(&other.not_recorded);
        self.trapped.accumulate(&other.trapped);
        let rows = self.targets.iter().chain(&other.targets).copied();
        *self = Self::new(self.offset, rows, self.not_recorded, self.trapped);
    }

    fn scale(&mut self, weight: u64) {
        let rows = self.targets.iter_mut().map(|target| &mut target.count);
        rows.chain([&mut self.not_recorded, &mut self.trapped])
            .for_each(|count| count.scale(weight));
        // Counts that have stopped at the limit tie, and so are ordered anew.
        *self = Self::new(self.offset, self.targets.clone(), self.not_recorded, self.trapped);
    }
}
