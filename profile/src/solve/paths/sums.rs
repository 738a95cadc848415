//! The trees of all instances of one core module, added up.

use crate::paths::Tree;
use crate::tally::Reading;
use crate::{FunctionIndex, PathMetric, PathStep};
use std::collections::BTreeSet;
use wasm_tally_plan::parts::paths::{Field, Header, Key, Paths, Step};
use wasm_tally_plan::{ModulePlan, Placed};

/// Counts wrap and are read as signed, since a baseline may be subtracted before the rest is added.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathSums {
    pub tree: Tree,
    /// The functions that a trap cut short on a path which is not known.
    pub unplaced: BTreeSet<FunctionIndex>,
    pub peak: u64,
    /// Whether anything had been allocated when a baseline was read, so that the peak may be from before.
    pub is_peak_stale: bool,
    pub has_untracked_blocks: bool,
    pub has_missed_frees: bool,
}

impl PathSums {
    /// Adds an instance's records, multiplied by `sign`. Any that make no sense, as in cells that
    /// were read while they changed, are passed over.
    pub fn add(&mut self, plan: &ModulePlan, part: &Placed<Paths>, reading: &Reading, sign: u64) {
        let records = reading.records.chunks_exact(part.record_size() as usize);
        let mut positions: Vec<Option<u32>> = Vec::new();
        for record in records {
            let position = self.find_node(plan, part, record, &positions);
            positions.push(position);
            let Some(node) = position.map(|position| &mut self.tree.nodes[position as usize])
            else {
                continue;
            };
            let counts = &record[Field::Calls as usize..];
            let mut add = |metric: usize, count: u64| {
                node.amounts[metric] = node.amounts[metric].wrapping_add(count.wrapping_mul(sign));
            };
            // A record may be padded.
            counts
                .iter()
                .take(PathMetric::ALL.len())
                .enumerate()
                .for_each(|(metric, &count)| add(metric, count));
            if let PathStep::Function((_, function)) = node.step {
                let per_call =
                    plan.position_of(function).map_or(0, |position| part.per_call[position]);
                let implied = counts[0].wrapping_mul(i64::from(per_call).cast_unsigned());
                add(PathMetric::Instructions as usize, implied);
            }
        }

        let header = |cell| reading.cell(part.header(cell));
        self.peak = self.peak.max(header(Header::Peak));
        self.is_peak_stale |= sign != 1 && header(Header::Peak) > 0;
        self.has_untracked_blocks |= header(Header::Untracked) > 0;
        self.has_missed_frees |= header(Header::MissedFrees) > 0;
    }

    /// Adds instructions to the path whose records have these `keys`, outermost first.
    pub fn add_instructions(&mut self, plan: &ModulePlan, part: &Paths, keys: &[Key], amount: u64) {
        let path = keys
            .iter()
            .fold(None, |parent, &key| Some(self.continue_path(plan, part, parent, key)));
        if let Some(position) = path {
            let sum =
                &mut self.tree.nodes[position as usize].amounts[PathMetric::Instructions as usize];
            *sum = sum.wrapping_add(amount);
        }
    }

    /// Returns the node that `record` counts for, given those of the records before it.
    fn find_node(
        &mut self,
        plan: &ModulePlan,
        part: &Placed<Paths>,
        record: &[u64],
        earlier: &[Option<u32>],
    ) -> Option<u32> {
        let node_at = |address| *earlier.get(part.number_of(address)?)?;
        if let Some(folded_into) = node_at(record[Field::Target as usize] as u32) {
            self.tree.nodes[folded_into as usize].is_folded = true;
            return None;
        }
        let key = Key::decode(record[Field::Key as usize])?;
        if let Step::Function(function) = key.step {
            plan.function(function)?;
        }
        let parent = match part.parent_of(key) {
            0 => None,
            address => Some(node_at(address)?),
        };
        Some(self.continue_path(plan, part, parent, key))
    }

    fn continue_path(
        &mut self,
        plan: &ModulePlan,
        part: &Paths,
        parent: Option<u32>,
        key: Key,
    ) -> u32 {
        let module = plan.position.0;
        let site = match parent.map(|parent| (parent, self.tree.nodes[parent as usize].step)) {
            // The allocators have a second cut below the first.
            Some((cut, PathStep::Cut)) => return cut,
            Some((_, PathStep::Function((_, caller)))) => part.find_site(caller, key),
            _ => None,
        };
        let step = match key.step {
            Step::Function(function) => PathStep::Function((module, function)),
            Step::Object(ty) => PathStep::Object(module, ty),
            Step::Cut => PathStep::Cut,
        };
        self.tree.child(parent, step, site)
    }
}
