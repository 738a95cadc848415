//! Call paths as a profile file holds them. See `docs/profile-format.md`.

use super::{CallPaths, Node, PathMetric, PathStep};
use crate::{FunctionIndex, ModuleIndex, Offset};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;

const FUNCTION: u8 = 0;
const OBJECT: u8 = 1;
const CUT: u8 = 2;

#[derive(Serialize, Deserialize)]
struct StoredPaths {
    /// The parent, the code, the module and the index.
    steps: Vec<(Option<u32>, u8, ModuleIndex, u32)>,
    counts: BTreeMap<String, Vec<u64>>,
    folded: Vec<u32>,
    /// By the position of a path.
    sites: BTreeMap<u32, Offset>,
}

impl Serialize for CallPaths {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let step = |node: &Node| match node.step {
            PathStep::Function((module, function)) => (node.parent, FUNCTION, module, function.0),
            PathStep::Object(module, ty) => (node.parent, OBJECT, module, ty),
            PathStep::Cut => (node.parent, CUT, ModuleIndex(0), 0),
        };
        let column = |&metric: &PathMetric| {
            let amounts = self.nodes.iter().map(|node| node.amounts[metric as usize]);
            (metric.name().to_owned(), amounts.collect())
        };
        let folded = (0..).zip(&self.nodes).filter(|(_, node)| node.is_folded);
        let stored = StoredPaths {
            steps: self.nodes.iter().map(step).collect(),
            counts: self.metrics.iter().map(column).collect(),
            folded: folded.map(|(position, _)| position).collect(),
            sites: (0..)
                .zip(&self.nodes)
                .filter_map(|(position, node)| Some((position, node.site?)))
                .collect(),
        };
        stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CallPaths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredPaths::deserialize(deserializer)?;
        read(stored).ok_or_else(|| D::Error::custom("the call paths are malformed"))
    }
}

fn read(stored: StoredPaths) -> Option<CallPaths> {
    let node =
        |(position, (parent, code, module, index)): (u32, (Option<u32>, u8, ModuleIndex, u32))| {
            let step = match code {
                FUNCTION => PathStep::Function((module, FunctionIndex(index))),
                OBJECT => PathStep::Object(module, index),
                CUT => PathStep::Cut,
                _ => return None,
            };
            (parent < Some(position)).then_some(Node {
                parent,
                step,
                site: stored.sites.get(&position).copied(),
                is_folded: false,
                amounts: Default::default(),
            })
        };
    let mut nodes: Vec<Node> = (0..).zip(stored.steps).map(node).collect::<Option<_>>()?;
    for position in stored.folded {
        nodes.get_mut(position as usize)?.is_folded = true;
    }
    let columns = PathMetric::ALL
        .into_iter()
        .filter_map(|metric| Some((metric, stored.counts.get(metric.name())?)));
    for (metric, column) in columns.clone() {
        (column.len() == nodes.len()).then_some(())?;
        nodes
            .iter_mut()
            .zip(column)
            .for_each(|(node, &amount)| node.amounts[metric as usize] = amount);
    }
    Some(CallPaths {
        metrics: columns.map(|(metric, _)| metric).collect(),
        nodes,
        by_function: Default::default(),
    })
}
