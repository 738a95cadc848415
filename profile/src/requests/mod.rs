//! What a server's requests cost, by method and route.

mod distribution;

pub use distribution::Distribution;

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The requests that a server answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requests {
    /// By method and route.
    routes: BTreeMap<(String, String), RouteCounts>,
}

/// The requests of one method and route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RouteCounts {
    /// How many there were.
    pub requests: u64,
    /// How many of them trapped, timed out, were abandoned, or gave no whole response below 500.
    pub failed: u64,
    /// Their instructions, if edges were collected. An abandoned request has none.
    pub instructions: Option<Distribution>,
}

impl RouteCounts {
    fn merge(&mut self, other: &Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.failed = self.failed.saturating_add(other.failed);
        match (&mut self.instructions, &other.instructions) {
            (Some(sum), Some(more)) => sum.merge(more),
            (None, more) => self.instructions.clone_from(more),
            (Some(_), None) => {}
        }
    }
}

impl Requests {
    /// Returns each method and route, with its counts.
    pub fn routes(&self) -> impl Iterator<Item = (&str, &str, &RouteCounts)> {
        self.routes.iter().map(|((method, route), counts)| (&**method, &**route, counts))
    }

    /// Returns the counts of all routes together, unless there was no request.
    pub fn total(&self) -> Option<RouteCounts> {
        let mut routes = self.routes.values();
        let mut sum = routes.next()?.clone();
        routes.for_each(|counts| sum.merge(counts));
        Some(sum)
    }

    /// Adds one request, given its method and route.
    #[doc(hidden)]
    pub fn add(&mut self, route: &(String, String), instructions: Option<u64>, has_failed: bool) {
        let instructions = instructions.map(Distribution::of);
        self.add_counts(
            route,
            &RouteCounts { requests: 1, failed: has_failed.into(), instructions },
        );
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.routes.iter().for_each(|(route, counts)| self.add_counts(route, counts));
    }

    pub(crate) fn scale(&mut self, weight: u64) {
        for counts in self.routes.values_mut() {
            counts.requests = counts.requests.saturating_mul(weight);
            counts.failed = counts.failed.saturating_mul(weight);
            counts.instructions.iter_mut().for_each(|instructions| instructions.scale(weight));
        }
    }

    fn add_counts(&mut self, route: &(String, String), counts: &RouteCounts) {
        match self.routes.get_mut(route) {
            Some(sum) => sum.merge(counts),
            None => _ = self.routes.insert(route.clone(), counts.clone()),
        }
    }
}
