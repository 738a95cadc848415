//! The functions that the page shows.

use crate::Report;
use crate::consumer::Consumer;
use crate::figures::Figures;
use crate::findings::Finding;
use crate::metrics::Metric;
use rustc_hash::FxBuildHasher;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use wasm_tally_profile::Samples;

/// Every function that ran or was called, the hottest first. The page knows each by its position.
pub(super) struct Rows {
    pub consumers: Vec<Consumer>,
    positions: HashMap<Consumer, usize>,
}

impl Rows {
    /// Has also all that is on the stacks of `metrics`, or that `findings` name.
    pub fn new(report: &Report<'_>, metrics: &[Metric<'_>], findings: &[Finding]) -> Self {
        let mut consumers = Vec::from_iter(report.consumers());
        for id in report.profile.methods().filter(|each| each.ran()).map(|method| method.id()) {
            let callees = report.call_graph().callees(id).iter().map(|&(callee, _)| callee);
            consumers.extend(callees.chain([id]).map(Consumer::Function));
        }
        for &metric in metrics {
            consumers.extend(
                report
                    .stacks(metric)
                    .nodes
                    .iter()
                    .map(|node| node.frame.consumer)
                    .collect::<HashSet<_, FxBuildHasher>>(),
            );
        }
        consumers.extend(findings.iter().flat_map(Finding::functions));
        consumers.sort_unstable();
        consumers.dedup();

        let time = report.profile.samples().map(|samples| samples.total(Samples::TIME).value);
        let totals =
            [report.profile.instructions(), time].map(|all| all.unwrap_or(0).max(1) as f64);
        consumers.sort_by_cached_key(|&consumer| {
            let Figures { instructions, time, calls, .. } = report.figures(consumer);
            let share = instructions.unwrap_or(0) as f64 / totals[0] + time as f64 / totals[1];
            Reverse((share.to_bits(), calls))
        });
        Self { positions: consumers.iter().copied().zip(0..).collect(), consumers }
    }

    /// Returns the position of a function that is on a stack or in a finding.
    pub fn of(&self, consumer: Consumer) -> usize {
        self.positions[&consumer]
    }

    pub fn position(&self, consumer: Consumer) -> Option<usize> {
        self.positions.get(&consumer).copied()
    }
}
