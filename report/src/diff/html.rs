//! Comparisons as one web page. `page/diff/data.mjs` has the same types.

use super::Diff;
use super::merged::{Merged, Names, add_both};
use crate::frames::Frames;
use crate::html::parts::{Offered, largest_nodes, printable, text_of};
use crate::html::{DIFF_SCRIPT, Document};
use crate::matching::Matching;
use crate::metrics::Metric;
use crate::stacks::{Detail, TreeBuilder};
use crate::{Error, Report};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

const MAX_LINES: usize = 5_000;

/// Gathers the comparison of each module.
#[doc(hidden)]
#[derive(Default)]
pub struct DiffPage {
    document: Document,
    modules: Vec<String>,
}

#[derive(Serialize)]
struct Comparison {
    exact: bool,
    warnings: Vec<String>,
    /// What each demands, and why it failed.
    gates: Vec<(String, Option<String>)>,
    totals: Vec<(&'static str, [String; 4])>,
    metrics: Vec<Offered>,
    /// Each function's name in a table, and in full.
    names: Vec<(String, String)>,
    /// Old and new instructions, the function, the position and the text.
    lines: Vec<(u64, u64, usize, String, String)>,
}

#[derive(Serialize)]
struct Changes {
    whole: [u64; 2],
    /// Old and new own amounts, and the function.
    functions: Vec<(u64, u64, usize)>,
    /// The parent, the function, and old and new totals.
    nodes: Vec<(Option<usize>, usize, u64, u64)>,
}

impl DiffPage {
    /// Adds one module, with the `gates` that [`Diff::write_markdown`] takes.
    ///
    /// # Errors
    ///
    /// As for [`Diff::new`].
    pub fn add<'a>(
        &mut self,
        old: &Report<'a>,
        new: &Report<'a>,
        gates: &[(String, Result<(), Error>)],
    ) -> Result<(), Error> {
        let both = Frames::comparable([&old.frames, &new.frames]);
        let matching = Matching::new([old.profile, new.profile]);
        let (diff, mut names) = (Diff::of(&both, &matching)?, Names::new(&both, &matching));
        let id = format!("module{}", self.modules.len());
        self.modules.push(printable(&new.file_name()));

        let mut metrics = Vec::new();
        for pair in common_metrics([old, new]) {
            let [old_tree, new_tree] = [0, 1].map(|side| {
                let (metric, frames) = (pair[side], &both[side]);
                let tree = metric.tree(frames, [old, new][side].call_graph(), Detail::Functions);
                // As in a report, an allocation is that of the nearest caller outside the library.
                match metric.counted().is_some_and(|counted| counted.id.is_of_caller()) {
                    true => TreeBuilder::new(&frames.folding(), Detail::Functions)
                        .refolded(&tree, metric),
                    false => tree,
                }
            });
            let merged = Merged::new([&old_tree, &new_tree], &mut names);
            self.document
                .add(format!("{id}-metric{}", metrics.len()), &Changes::new(merged, &names))?;
            let least_sure = if pair[0].is_estimated() { pair[0] } else { pair[1] };
            metrics
                .push(Offered::new(least_sure, least_sure.is_divided(&both[1], Detail::Functions)));
        }

        let lines = diff.changed_lines().into_iter().take(MAX_LINES).map(|(function, line)| {
            let original = both[usize::from(line.change.new > 0)].source;
            let text =
                original.zip(line.source).map(|(original, source)| text_of(original, source));
            let position = printable(&format!("{}:{}", line.file, line.line));
            (
                line.change.old,
                line.change.new,
                names.number(function.name.clone()),
                position,
                text.unwrap_or_default(),
            )
        });
        let warnings = diff.warnings().into_iter().map(|(side, warning)| {
            printable(&(side.map(|side| format!("{side}: ")).unwrap_or_default() + &warning))
        });
        let gates = gates.iter().map(|(demand, result)| {
            (printable(demand), result.as_ref().err().map(|error| printable(&error.to_string())))
        });
        let comparison = Comparison {
            exact: diff.profiles.iter().all(|profile| profile.is_exact()),
            warnings: warnings.collect(),
            gates: gates.collect(),
            totals: diff.total_rows(),
            metrics,
            lines: lines.collect(),
            names: shown_names(&diff, &names.all),
        };
        Ok(self.document.add(id, &comparison)?)
    }

    /// Writes the page, with `notes` above every module.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write(mut self, notes: &[String], out: &mut dyn Write) -> io::Result<()> {
        self.document.add("modules", &self.modules)?;
        self.document.add("notes", &notes)?;
        self.document.write(DIFF_SCRIPT, out)
    }
}

/// Returns each metric that both have and either would show, the counted ones first.
fn common_metrics<'a>(both: [&Report<'a>; 2]) -> Vec<[Metric<'a>; 2]> {
    let mut common = Vec::<[Metric<'a>; 2]>::new();
    for name in both.iter().flat_map(|report| Metric::offered_in(report.profile)).map(Metric::name)
    {
        if let [Ok(old), Ok(new)] = both.map(|report| Metric::find(report.profile, name))
            && !common.contains(&[old, new])
        {
            common.push([old, new]);
        }
    }
    common.sort_by_key(|[metric, _]| metric.counted().is_none());
    common
}

/// A name is shortened unless that would make it another's.
fn shown_names(diff: &Diff<'_>, names: &[String]) -> Vec<(String, String)> {
    let short: Vec<_> = names.iter().map(|name| diff.name_in_path(name)).collect();
    let mut namesakes = HashMap::<_, usize>::new();
    short.iter().for_each(|name| *namesakes.entry(name).or_default() += 1);
    let shown = short.iter().zip(names).map(|(short, full)| {
        (printable(if namesakes[short] > 1 { full } else { short }), printable(full))
    });
    shown.collect()
}

impl Changes {
    fn new(merged: Merged, names: &Names<'_, '_>) -> Self {
        let (mut whole, mut own) = ([0; 2], BTreeMap::new());
        for node in &merged.nodes {
            add_both(own.entry(node.name).or_default(), node.amounts);
            add_both(&mut whole, node.amounts);
        }
        let mut functions: Vec<_> = own
            .into_iter()
            .map(|(name, [old, new])| (old, new, name))
            .filter(|each| each.0 != each.1)
            .collect();
        functions.sort_by_key(|&(old, new, _)| Reverse(old.abs_diff(new)));

        let nodes = merged.compared_at_cuts(names);
        let mut totals: Vec<_> = nodes.iter().map(|node| node.amounts).collect();
        for (position, node) in nodes.iter().enumerate().rev() {
            let total = totals[position];
            node.parent.inspect(|&parent| add_both(&mut totals[parent], total));
        }
        let weights: Vec<_> = totals.iter().map(|[old, new]| old.saturating_add(*new)).collect();
        let largest = largest_nodes(&weights, |node| nodes[node].parent).into_iter();
        let nodes = largest
            .map(|(node, parent)| (parent, nodes[node].name, totals[node][0], totals[node][1]));
        Self { whole, functions, nodes: nodes.collect() }
    }
}
