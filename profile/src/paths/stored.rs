//! Call paths as a profile file holds them. See `docs/profile-format.md`.

use super::{CallPaths, PathTable};
use crate::stacks::{Step, StoredStacks};
use crate::{Metric, Offset, StackId};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

#[derive(Serialize, Deserialize)]
struct StoredPaths {
    steps: Vec<Step>,
    counts: BTreeMap<String, Vec<u64>>,
    folded: Vec<StackId>,
    sites: BTreeMap<StackId, Offset>,
}

impl Serialize for CallPaths {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let StoredStacks(steps, sites) = StoredStacks::new(&self.table);
        let column = |&metric: &Metric| {
            (metric.to_string(), self.table.nodes().map(|node| node.own[metric]).collect())
        };
        let counts = self.metrics.iter().map(column).collect();
        let folded = self.table.iter().filter(|(_, node)| node.own.is_folded).map(|each| each.0);
        StoredPaths { steps, counts, folded: folded.collect(), sites }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CallPaths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPaths::deserialize(deserializer)?;
        read(stored).ok_or_else(|| D::Error::custom("the call paths are malformed"))
    }
}

fn read(StoredPaths { steps, counts, folded, sites }: StoredPaths) -> Option<CallPaths> {
    let (mut table, mut metrics): (PathTable, _) =
        (StoredStacks(steps, sites).read()?, BTreeSet::new());
    for stack in folded {
        table.stored_mut(stack)?.is_folded = true;
    }
    for metric in Metric::on_paths() {
        let Some(column) = counts.get(metric.name()) else { continue };
        if column.len() != table.iter().len() {
            return None;
        }
        table.amounts_mut().zip(column).for_each(|((_, own), &count)| own[metric] = count);
        metrics.insert(metric);
    }
    Some(CallPaths { metrics, table, by_function: OnceLock::new() })
}
