//! What the pages of a profile and of a comparison have in common.

use crate::Original;
use crate::metrics::Metric;
use crate::original::SourceLine;
use serde::Serialize;
use std::cmp::Reverse;

/// A line of minified source may be as long as its file.
const MAX_LINE: usize = 400;
/// A tree keeps so many of its largest stacks.
const MAX_NODES: usize = 20_000;

/// `Metric` in `page/common/metric.mjs`.
#[derive(Serialize)]
pub(crate) struct Offered {
    name: String,
    label: String,
    unit: &'static str,
    source: &'static str,
    divided: bool,
}

impl Offered {
    pub fn new(metric: Metric<'_>, divided: bool) -> Self {
        let [name, label] = [metric.name(), metric.label()].map(printable);
        Self { name, label, unit: metric.unit().name(), source: metric.source(), divided }
    }
}

pub(crate) fn printable(text: &str) -> String {
    // Most is plain, and a page has millions of texts.
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_plain { text.to_owned() } else { wasm_tally_module::Printable(text).to_string() }
}

pub(crate) fn printable_line(text: &str) -> String {
    printable(&text[..text.floor_char_boundary(MAX_LINE)])
}

/// Returns a line of source without its indentation, or nothing if it cannot be read.
pub(crate) fn text_of(original: &Original<'_>, line: SourceLine) -> String {
    let file = original.read_source(&original.path(line.file));
    file.and_then(|file| Some(printable_line(file.get(line.number as usize - 1)?.trim())))
        .unwrap_or_default()
}

/// Returns the nodes of a tree that a page has room for, each with its parent's position among those.
/// A parent must come before its children, and have at least their `weights`.
pub(crate) fn largest_nodes(
    weights: &[u64],
    parent_of: impl Fn(usize) -> Option<usize>,
) -> Vec<(usize, Option<usize>)> {
    let mut kept: Vec<_> = (0..weights.len()).filter(|&node| weights[node] > 0).collect();
    if kept.len() > MAX_NODES {
        kept.select_nth_unstable_by_key(MAX_NODES, |&node| (Reverse(weights[node]), node));
        kept.truncate(MAX_NODES);
        kept.sort_unstable();
    }
    kept.iter()
        .map(|&node| (node, parent_of(node).and_then(|parent| kept.binary_search(&parent).ok())))
        .collect()
}
