//! The `.cpuprofile` format: `Profiler.Profile` of the DevTools protocol.

use serde::Deserialize;
use std::collections::HashMap;

/// What V8's sampler saw in one thread.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CpuProfile {
    pub(super) nodes: Vec<Node>,
    /// The node of each sample.
    #[serde(default)]
    pub(super) samples: Vec<u64>,
    /// In microseconds.
    #[serde(default)]
    pub(super) time_deltas: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Node {
    id: u64,
    pub call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
    /// A trace has this in their place.
    parent: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CallFrame {
    pub function_name: String,
    /// A string, or in DevTools' own files a number.
    pub script_id: serde_json::Value,
    pub url: String,
    /// From 0.
    pub line_number: i64,
    /// For wasm, the offset of the function's body.
    pub column_number: i64,
}

/// V8 keeps only this many of a stack's innermost frames.
pub(super) const MAX_DEPTH: usize = 255;

impl CpuProfile {
    /// Reads a `.cpuprofile`.
    ///
    /// # Errors
    ///
    /// Fails if `json` is not one.
    pub fn parse(json: &[u8]) -> Result<Self, serde_json::Error> {
        serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
    }

    /// Returns the usual nanoseconds between samples. A longer gap is mostly a wait for a core.
    pub(super) fn period(&self) -> u64 {
        let mut gaps = self.time_deltas.clone();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).map_or(0, |median| (median * 1000.0) as u64)
    }

    /// Returns each sampled stack, as positions among the nodes from the root on, with its samples.
    pub(super) fn stacks(&self) -> impl Iterator<Item = (Vec<usize>, u64)> {
        let nodes = self.nodes.iter().enumerate();
        let positions: HashMap<_, _> = nodes.clone().map(|(at, node)| (node.id, at)).collect();
        let parents: HashMap<u64, usize> = nodes
            .clone()
            .flat_map(|(position, node)| node.children.iter().map(move |&child| (child, position)))
            .chain(
                self.nodes
                    .iter()
                    .filter_map(|node| Some((node.id, *positions.get(&node.parent?)?))),
            )
            .collect();
        let mut hits = HashMap::<u64, u64>::new();
        self.samples.iter().for_each(|&id| *hits.entry(id).or_default() += 1);
        nodes.filter_map(move |(position, node)| {
            let samples = hits.remove(&node.id)?;
            let upwards = std::iter::successors(Some(position), |&at| {
                parents.get(&self.nodes[at].id).copied()
            });
            // Inlined frames add to the depth. The limit is for a file whose nodes form a cycle.
            let mut stack: Vec<_> = upwards.take(16 * MAX_DEPTH).collect();
            stack.reverse();
            Some((stack, samples))
        })
    }
}
