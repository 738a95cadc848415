//! What a server's requests cost, as every format gives it.

use crate::Report;
use serde::Serialize;
use std::cmp::Reverse;
use wasm_tally_profile::{Distribution, RouteCounts};

/// These are fields of the JSON report, so add to them, and never change them.
#[derive(Serialize)]
pub(crate) struct Requests<'a> {
    #[serde(flatten)]
    pub all: Cost,
    /// The most instructions first.
    pub routes: Vec<Route<'a>>,
}

#[derive(Serialize)]
pub(crate) struct Route<'a> {
    pub method: &'a str,
    pub route: &'a str,
    #[serde(flatten)]
    pub cost: Cost,
}

#[derive(Default, Serialize)]
pub(crate) struct Cost {
    pub count: u64,
    pub failed: u64,
    pub instructions: Option<Spread>,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Spread {
    pub total: u64,
    pub median: u64,
    pub p99: u64,
    pub worst: u64,
    pub rounded: bool,
}

impl Cost {
    fn new(counts: &RouteCounts) -> Self {
        let spread = |all: &Distribution| Spread {
            total: all.total(),
            median: all.percentile(50.0),
            p99: all.percentile(99.0),
            worst: all.worst(),
            rounded: all.is_rounded(),
        };
        Self {
            count: counts.requests,
            failed: counts.failed,
            instructions: counts.instructions.as_ref().map(spread),
        }
    }
}

impl<'a> Report<'a> {
    pub(crate) fn requests(&self) -> Option<Requests<'a>> {
        let requests = self.profile.requests()?;
        let mut routes: Vec<_> = requests
            .routes()
            .map(|(method, route, counts)| Route { method, route, cost: Cost::new(counts) })
            .collect();
        routes.sort_by_key(|Route { cost, .. }| {
            Reverse((cost.instructions.map(|each| each.total), cost.count))
        });
        Some(Requests { all: requests.total().as_ref().map(Cost::new).unwrap_or_default(), routes })
    }
}
