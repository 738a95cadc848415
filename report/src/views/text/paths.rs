//! The call paths that cost the most.

use crate::Report;
use crate::analysis::{Detail, TreeBuilder};
use crate::numbers::{grouped, percent};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use wasm_tally_profile::{CallPaths, Metric, PathCounts, StackId};

impl Report<'_> {
    pub(super) fn write_paths(&self, out: &mut dyn Write) -> io::Result<()> {
        let note = match self.frames.shows_inlined() {
            true => "instructions are those of the last function, with what was inlined into it",
            false => "instructions are those of the last function alone",
        };
        self.write_heaviest(
            out,
            [Metric::Instructions, Metric::Calls],
            ["instructions", "calls"],
            ["Call paths", note],
        )
    }

    /// Lists the paths with the most of `metric`, with their share of it and their count of another.
    pub(super) fn write_heaviest(
        &self,
        out: &mut dyn Write,
        [metric, other]: [Metric; 2],
        [heading, other_heading]: [&str; 2],
        title: [&str; 2],
    ) -> io::Result<()> {
        let Some(paths) = self.profile.paths().map(CallPaths::table) else { return Ok(()) };
        let mut builder = TreeBuilder::<PathCounts>::new(&self.frames, Detail::Functions);
        for (path, stack) in
            builder.charge(paths, |counts| counts[metric].max(counts[other]), metric)
        {
            let mut counts = paths[path].own;
            if stack.is_some_and(|stack| builder.tree[stack].frame.id != paths[path].frame.id) {
                (counts[Metric::Calls], counts.is_folded) = (0, false);
            }
            builder.tree.add(stack, &counts);
        }
        let (tree, mut passes, whole) = (builder.tree, HashMap::new(), self.whole(metric));
        let is_wanted = tree.inherit(|_, node, outer| {
            outer == Some(&true)
                || *passes.entry(node.frame.id).or_insert_with(|| self.shows(node.frame.id))
        });
        let mut rows: Vec<_> =
            tree.iter().filter(|(stack, node)| is_wanted[*stack] && node.own[metric] > 0).collect();
        rows.sort_by_key(|(_, node)| Reverse(node.own[metric]));
        self.layout.write_list(
            out,
            title,
            [heading, "share", other_heading, "path"],
            &rows,
            |table, &(stack, node)| {
                let name = |each: StackId| {
                    self.frames.name_in_path(tree[each].frame.id)
                        + if tree[each].own.is_folded { " (and deeper)" } else { "" }
                };
                let (amount, mut names) =
                    (node.own[metric], Vec::from_iter(tree.ancestors(stack).map(name)));
                names.reverse();
                table.add_path(
                    [grouped(amount), percent(amount, whole), grouped(node.own[other])],
                    names,
                );
            },
        )
    }
}
