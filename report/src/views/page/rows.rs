//! The functions that the page shows.

use crate::Report;
use crate::analysis::Finding;
use std::cmp::Reverse;
use std::collections::HashMap;
use wasm_tally_profile::{FrameId, MethodProfile, Metric};

/// Every function that ran or was called, the hottest first. The page knows each by its position.
pub(super) struct Rows {
    pub ids: Vec<FrameId>,
    positions: HashMap<FrameId, usize>,
}

impl Rows {
    /// Has also all that is on the stacks of `metrics` or of the timeline, or that `findings` name.
    pub fn new(report: &Report<'_>, metrics: &[Metric], findings: &[Finding]) -> Self {
        let mut ids = report.frame_ids();
        for id in report.profile.methods().filter(|each| each.ran()).map(MethodProfile::id) {
            ids.extend(
                report.call_graph().callees(id).iter().map(|&(callee, _)| FrameId::from(callee)),
            );
        }
        metrics
            .iter()
            .for_each(|&metric| ids.extend(report.inclusive_totals(metric).functions.keys()));
        ids.extend(
            report
                .timeline()
                .into_iter()
                .flat_map(|all| all.tree.nodes())
                .map(|node| node.frame.id),
        );
        ids.extend(findings.iter().flat_map(Finding::functions));
        let (mut ids, wholes) = (
            Vec::from_iter(ids),
            [Metric::Instructions, Metric::Time]
                .map(|metric| (metric, report.whole(metric).max(1) as f64)),
        );
        ids.sort_by_cached_key(|&id| {
            let share: f64 = wholes
                .iter()
                .map(|&(metric, whole)| report.own(metric, id).unwrap_or(0) as f64 / whole)
                .sum();
            Reverse((share.to_bits(), report.own(Metric::Calls, id)))
        });
        Self { positions: ids.iter().copied().zip(0..).collect(), ids }
    }

    /// Returns the position of a function that is on a stack or in a finding.
    pub fn of(&self, id: FrameId) -> usize {
        self.positions[&id]
    }

    pub fn position(&self, id: FrameId) -> Option<usize> {
        self.positions.get(&id).copied()
    }
}
