//! What the pages of a profile and of a comparison have in common.

use crate::analysis::{Detail, SourceLine};
use crate::views::object;
use crate::{Original, Report};
use serde::Serialize;
use std::cmp::Reverse;
use wasm_tally_profile::{Metric, StackId, StackTable};

/// A line of minified source may be as long as its file.
const MAX_LINE: usize = 400;
/// A tree keeps so many of its largest stacks.
const MAX_NODES: usize = 20_000;

/// Returns what `js/page/common/metric.mjs` has as a `Metric`.
pub(crate) fn offer(report: &Report<'_>, metric: Metric) -> impl Serialize + use<> {
    object! {
        name: metric,
        label: metric.label(),
        unit: metric.unit(),
        source: report.basis(metric),
        divided: report.is_divided(metric, Detail::Functions),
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

/// Returns the stacks of `tree` that a page has room for, each with its parent's position among those.
/// A parent must have at least the `weights` of its children.
pub(crate) fn largest_stacks<F, V>(
    tree: &StackTable<F, V>,
    weights: impl Fn(StackId) -> u64,
) -> Vec<(StackId, Option<usize>)> {
    let mut kept: Vec<_> =
        tree.iter().map(|each| each.0).filter(|&stack| weights(stack) > 0).collect();
    if kept.len() > MAX_NODES {
        kept.select_nth_unstable_by_key(MAX_NODES, |&stack| (Reverse(weights(stack)), stack));
        kept.truncate(MAX_NODES);
        kept.sort_unstable();
    }
    let position = |stack: StackId| kept.binary_search(&tree[stack].parent?).ok();
    kept.iter().map(|&stack| (stack, position(stack))).collect()
}
