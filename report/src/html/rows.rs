//! The functions that the page shows.

use crate::Report;
use crate::timing::Consumer;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use wasm_tally_profile::{CallPath, CallPaths, Samples};

/// Every function that ran or was called, the hottest first. The page knows each by its position.
pub(super) struct Rows {
    pub consumers: Vec<Consumer>,
    positions: HashMap<Consumer, usize>,
}

impl Rows {
    pub fn new(report: &Report<'_>) -> Self {
        let mut consumers = report.timing.consumers();
        for id in report.profile.methods().filter(|each| each.ran()).map(|method| method.id()) {
            let callees = report.call_graph().callees(id).iter().map(|&(callee, _)| callee);
            consumers.extend(callees.chain([id]).map(Consumer::Function));
        }
        let steps =
            report.profile.paths().into_iter().flat_map(CallPaths::iter).map(CallPath::step);
        consumers.extend(steps.map(Consumer::from).collect::<HashSet<_>>());
        consumers.sort_unstable();
        consumers.dedup();

        let time = report.profile.samples().map(|samples| samples.total(Samples::TIME).value);
        let totals =
            [report.profile.instructions(), time].map(|all| all.unwrap_or(0).max(1) as f64);
        consumers.sort_by_cached_key(|&consumer| {
            let method = consumer.method(report.profile);
            let instructions = method.and_then(|method| method.instructions()).unwrap_or(0);
            let time = report.timing.cost(consumer, Samples::TIME).own.value;
            let share = instructions as f64 / totals[0] + time as f64 / totals[1];
            Reverse((share.to_bits(), method.and_then(|method| method.entries())))
        });
        Self { positions: consumers.iter().copied().zip(0..).collect(), consumers }
    }

    pub fn position(&self, consumer: Consumer) -> Option<usize> {
        self.positions.get(&consumer).copied()
    }
}
