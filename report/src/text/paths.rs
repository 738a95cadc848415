//! The call paths that cost the most.

use crate::Report;
use crate::numbers::{grouped, percent};
use crate::stacks::{Detail, TreeBuilder, steps_of};
use crate::table::Table;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use wasm_tally_profile::{CallPaths, PathMetric};

impl Report<'_> {
    pub(super) fn write_paths(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(paths) = self.profile.paths() else { return Ok(()) };
        let heading = ["instructions", "share", "calls", "path"];
        let note = match self.frames.shows_inlined() {
            true => "instructions are those of the last function, with what was inlined into it",
            false => "instructions are those of the last function alone",
        };
        let section = ("Call paths", note);
        self.write_heaviest(
            out,
            paths,
            [PathMetric::Instructions, PathMetric::Calls],
            heading,
            section,
        )
    }

    /// Lists the paths with the most of `metric`, with their share of it and their count of another.
    pub(super) fn write_heaviest(
        &self,
        out: &mut dyn Write,
        paths: &CallPaths,
        [metric, other]: [PathMetric; 2],
        heading: [&str; 4],
        (title, note): (&str, &str),
    ) -> io::Result<()> {
        let (steps, kept) = steps_of(paths, metric);
        let mut builder = TreeBuilder::new(&self.frames, Detail::Functions);
        let nodes = builder.add_whole(&steps, metric);
        let tree = builder.tree;
        let (mut others, mut folded) = (vec![0_u64; tree.nodes.len()], HashSet::new());
        for ((step, path), node) in steps.iter().zip(kept).zip(nodes) {
            let Some(node) = node else { continue };
            let is_shown = tree.nodes[node].frame.consumer == step.consumer;
            if is_shown || other != PathMetric::Calls {
                others[node] = others[node].saturating_add(path.count(other).unwrap_or(0));
            }
            folded.extend((is_shown && path.is_folded()).then_some(node));
        }

        let (mut passes, mut is_wanted) = (HashMap::new(), Vec::<bool>::new());
        for node in &tree.nodes {
            let is_named = *passes
                .entry(node.frame.consumer)
                .or_insert_with(|| self.shows(node.frame.consumer));
            is_wanted.push(is_named || node.parent.is_some_and(|parent| is_wanted[parent]));
        }
        let mut rows: Vec<_> = (0..tree.nodes.len())
            .filter(|&node| is_wanted[node] && tree.nodes[node].own > 0)
            .collect();
        rows.sort_by_key(|&node| Reverse(tree.nodes[node].own));

        let (mut table, total) = (Table::new(heading), paths.total(metric).unwrap_or(0));
        for &node in self.cut(&rows) {
            let frames = std::iter::successors(Some(node), |&node| tree.nodes[node].parent);
            let name = |node: usize| {
                self.frames.name_in_path(tree.nodes[node].frame.consumer)
                    + if folded.contains(&node) { " (and deeper)" } else { "" }
            };
            let (amount, mut names): (_, Vec<_>) =
                (tree.nodes[node].own, frames.map(name).collect());
            names.reverse();
            table.add_path([grouped(amount), percent(amount, total), grouped(others[node])], names);
        }
        self.write_section(out, title, note, rows.len(), &table)
    }
}
