//! The `.cpuprofile` format: `Profiler.Profile` of the DevTools protocol.

use serde::Deserialize;
use std::collections::{HashMap, HashSet};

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
    /// In microseconds, by a clock that all threads share.
    #[serde(default)]
    pub(super) start_time: f64,
    /// A recording adds this.
    pub(super) wasm_tally: Option<Clock>,
}

/// How the times of a thread's spans relate to those of its samples.
#[derive(Deserialize)]
pub(super) struct Clock {
    pub thread: String,
    /// When the profile began, in microseconds by the clock of the spans.
    pub started: f64,
    /// When that clock was at zero, in microseconds since 1970.
    #[serde(default)]
    pub origin: f64,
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

    /// Returns when each sample was taken, by the clock of the spans or else by V8's, with its node. They are in order.
    pub(super) fn timeline(&self) -> Vec<(f64, u64)> {
        let mut now = self.wasm_tally.as_ref().map_or(self.start_time, |clock| clock.started);
        let place = |(gap, &node): (&f64, &u64)| {
            now += gap;
            (now, node)
        };
        let mut timeline = Vec::from_iter(self.time_deltas.iter().zip(&self.samples).map(place));
        timeline.sort_by(|a, b| a.0.total_cmp(&b.0));
        timeline
    }

    /// Returns the stack of each node that has samples, as positions among the nodes from the root on, by its id.
    pub(super) fn stacks(&self) -> HashMap<u64, Vec<usize>> {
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
        let sampled: HashSet<_> = self.samples.iter().collect();
        let stack = |(position, node): (usize, &Node)| {
            let upwards = std::iter::successors(Some(position), |&at| {
                parents.get(&self.nodes[at].id).copied()
            });
            // Inlined frames add to the depth. The limit is for a file whose nodes form a cycle.
            let mut stack: Vec<_> = upwards.take(16 * MAX_DEPTH).collect();
            stack.reverse();
            (node.id, stack)
        };
        nodes.filter(|(_, node)| sampled.contains(&node.id)).map(stack).collect()
    }
}
