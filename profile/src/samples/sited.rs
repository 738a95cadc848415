//! Samples by call site, from which a report finds the inlined functions among the callers.
//!
//! A recursion has far more stacks of sites than of functions. They are kept apart, so that only
//! they need be shortened.

use super::{FunctionId, SampleRow, Samples, Shortening, Spots, add_to, rows_of};
use crate::Offset;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Its functions, outermost first, and the site in each caller.
type Stack = (Vec<FunctionId>, Vec<Option<Offset>>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sited {
    pub stacks: BTreeMap<Stack, Spots>,
    shortening: Option<Shortening>,
}

impl Sited {
    fn add(&mut self, row: SampleRow<'_>) {
        add_to(
            self.stacks.entry((row.stack.to_vec(), row.sites.to_vec())).or_default(),
            row.spot,
            row.metric,
            row.amount,
        );
    }
}

#[doc(hidden)]
impl Samples {
    /// Adds samples to those by call site. Each must be [added](Self::add) by function too.
    pub fn add_sited(
        &mut self,
        stack: Stack,
        spot: super::Spot,
        metric: &str,
        amount: super::Amount,
        shortening: Option<Shortening>,
    ) {
        let sited = self.sited.get_or_insert_default();
        sited.shortening = sited.shortening.max(shortening);
        add_to(sited.stacks.entry(stack).or_default(), spot, metric, amount);
    }

    /// Returns all samples, with their [sites](SampleRow::sites) if those were kept.
    pub fn rows_by_site(&self) -> impl Iterator<Item = SampleRow<'_>> {
        let stacks = self.sited.iter().flat_map(|sited| &sited.stacks);
        let sited = stacks.flat_map(|((stack, sites), spots)| rows_of(stack, sites, spots));
        sited.chain(self.sited.is_none().then(|| self.rows()).into_iter().flatten())
    }

    /// Returns how the stacks of [`Self::rows_by_site`] were shortened.
    pub fn shortening_by_site(&self) -> Option<Shortening> {
        self.sited.as_ref().map_or(self.shortening, |sited| sited.shortening)
    }

    pub(super) fn merge_sited(&mut self, other: &Self) {
        if self.sited.is_some() || other.sited.is_some() {
            let shortening = self.shortening_by_site().max(other.shortening_by_site());
            let mut sum = self.sited.take().unwrap_or_else(|| {
                let mut own = Sited::default();
                self.rows().for_each(|row| own.add(row));
                own
            });
            other.rows_by_site().for_each(|row| sum.add(row));
            self.sited = Some(Sited { shortening, ..sum });
        }
    }
}
