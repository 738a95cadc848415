//! Who called the hottest functions, and whom they called.

use crate::Report;
use crate::numbers::grouped;
use crate::report::Named;
use crate::table::Table;
use crate::terminal::style;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::FunctionId;

/// The functions whose callers and callees are shown, unless a filter picks them.
const CALL_GRAPH_FUNCTIONS: usize = 3;
const NEIGHBOURS_SHOWN: usize = 5;

impl Report<'_> {
    pub(super) fn write_call_graph(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let (graph, inclusive) = (self.call_graph(), self.inclusive());
        let has_calls = |function: &&Named<'_>| {
            !(graph.callers(function.id()).is_empty() && graph.callees(function.id()).is_empty())
        };
        let limit = if self.filter.is_some() { usize::MAX } else { CALL_GRAPH_FUNCTIONS };
        let shown: Vec<_> = self.cut(functions).iter().filter(has_calls).take(limit).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut table =
            Table::new(inclusive.map(|_| "inclusive").into_iter().chain(["calls", "function"]));
        for function in shown {
            let id = function.id();
            let total = inclusive.map(|inclusive| grouped(inclusive.of(id)));
            table.add(total.into_iter().chain([String::new(), self.label(function)]));
            self.add_neighbours(&mut table, "from", graph.callers(id), |caller| {
                Some(inclusive?.of_call(caller, id))
            });
            self.add_neighbours(&mut table, "to", graph.callees(id), |callee| {
                Some(inclusive?.of_call(id, callee))
            });
        }
        let title = self.terminal.paint(style::TITLE, "Callers and callees");
        let note = match inclusive {
            Some(_) => {
                "(a recursive call is part of the outermost; pick other functions with --filter)"
            }
            None => {
                "(pick other functions with --filter)"
            }
        };
        writeln!(out, "\n{title} {}", self.terminal.paint(style::ASIDE, note))?;
        table.write(out, self.terminal)
    }

    fn add_neighbours(
        &self,
        table: &mut Table,
        direction: &str,
        neighbours: &[(FunctionId, u64)],
        cost: impl Fn(FunctionId) -> Option<u64>,
    ) {
        let limit =
            if self.filter.is_some() { self.top.unwrap_or(usize::MAX) } else { NEIGHBOURS_SHOWN };
        let mut neighbours = neighbours.to_vec();
        neighbours.sort_by_key(|&(function, _)| Reverse(cost(function)));
        let mut add = |group: &[(FunctionId, u64)], name: String| {
            let instructions =
                group.iter().filter_map(|each| cost(each.0)).reduce(u64::saturating_add);
            let calls = group.iter().map(|each| each.1).fold(0, u64::saturating_add);
            table.add(
                instructions
                    .into_iter()
                    .chain([calls])
                    .map(grouped)
                    .chain([format!("  {direction} {name}")]),
            );
        };
        let (listed, others) = neighbours.split_at(limit.min(neighbours.len()));
        for &each @ ((module, function), _) in listed {
            add(&[each], self.profile.name(module, function));
        }
        if !others.is_empty() {
            add(others, format!("{} more", others.len()));
        }
    }
}
