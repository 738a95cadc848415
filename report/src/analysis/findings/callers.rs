//! A hot function with several callers, most of whose work comes by one path.

use super::{Evidence, Finding, Gauge, Phrase};
use crate::Report;
use crate::analysis::{CallTree, own_totals};
use crate::numbers::percent;
use std::cmp::Reverse;
use wasm_tally_profile::{FrameId, StackId, add_up};

/// A function is hot if it has this much of the whole by itself.
const HOT: f64 = 0.1;
/// The part of its total that must be its own. With less, it drives the program, as an interpreter's loop does.
const LEAST_OWN: f64 = 0.5;
/// The part of its work that the path must cause.
const DOMINANT: f64 = 0.6;
/// Further up than the direct callers, one with this much is as good as the only one.
const ONLY_CALLER: f64 = 0.95;
/// A longer path explains nothing in a sentence.
const MOST_CALLERS: usize = 4;
const MOST_FOUND: usize = 2;

/// A frame of some stack, and the work of the hot function below it.
type Reach = (StackId, u64);

/// Leaves out the functions that other findings have `covered`.
pub(super) fn dominant_paths(
    report: &Report<'_>,
    gauge: &Gauge<'_>,
    covered: &[FrameId],
) -> Vec<Finding> {
    // An estimate divides the work by calls, which is the very guess that this finding replaces.
    if gauge.is_estimated {
        return Vec::new();
    }
    let (mut hot, totals) =
        (Vec::from_iter(own_totals(gauge.tree)), &report.inclusive_totals(gauge.metric).functions);
    hot.retain(|&(function, own)| {
        gauge.share(own).fraction() >= HOT
            && own as f64 >= totals[&function] as f64 * LEAST_OWN
            && function.is_defined(report.profile)
            && !covered.contains(&function)
    });
    hot.sort_by_key(|&(_, own)| Reverse(own));
    hot.into_iter()
        .filter_map(|(function, own)| explain(report, gauge, function, own))
        .take(MOST_FOUND)
        .collect()
}

fn explain(report: &Report<'_>, gauge: &Gauge<'_>, hot: FrameId, own: u64) -> Option<Finding> {
    let tree = gauge.tree;
    let nodes = tree.iter().filter(|(_, node)| node.frame.id == hot && node.own > 0);
    let mut reaches: Vec<Reach> = nodes.map(|(position, node)| (position, node.own)).collect();
    // Innermost first. It ends at the program's own code, past the first place where callers differ.
    let (mut path, mut part, mut has_forked) = (vec![hot], own, false);
    while !has_forked || report.frames.is_library(path[path.len() - 1]) {
        reaches = callers_of(tree, &reaches, &path);
        let function_at = |node: StackId| tree[node].frame.id;
        let callers = add_up(reaches.iter().map(|&(node, work)| (function_at(node), work)));
        let (&caller, &work) = callers.iter().max_by_key(|each| each.1)?;
        if (work as f64) < own as f64 * DOMINANT || path.len() > MOST_CALLERS {
            return None;
        }
        reaches.retain(|&(node, _)| function_at(node) == caller);
        path.push(caller);
        let is_fork = if path.len() == 2 {
            callers.len() > 1
        } else {
            (work as f64) < part as f64 * ONLY_CALLER
        };
        (part, has_forked) = (work, has_forked || is_fork);
    }

    let mut sentence = vec![Phrase::Function(path.pop()?)];
    sentence.extend([
        format!(" causes {} of the work of ", percent(part, own)).into(),
        Phrase::Function(hot),
    ]);
    for (position, &step) in path[1..].iter().rev().enumerate() {
        sentence.extend([
            if position == 0 { ", through " } else { " > " }.into(),
            Phrase::Function(step),
        ]);
    }
    sentence.push(".".into());
    Some(Finding {
        kind: "dominant_caller",
        share: gauge.share(part),
        sentence,
        advice: "Fewer or cheaper calls from there gain the most.",
        evidence: Evidence::Callers(hot, gauge.metric.name()),
    })
}

/// Goes up from each of `reaches` to the next function that is not on `path`, so past any recursion.
fn callers_of(tree: &CallTree, reaches: &[Reach], path: &[FrameId]) -> Vec<Reach> {
    let nearest = tree.inherit(
        |stack, node, outer| if path.contains(&node.frame.id) { *outer? } else { Some(stack) },
    );
    reaches.iter().filter_map(|&(node, work)| Some((nearest[node]?, work))).collect()
}
