//! Who called the hottest functions, and whom they called.

use crate::Report;
use crate::numbers::{grouped, optional};
use crate::views::{Table, style};
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Metric};

/// The functions whose callers and callees are shown, unless a filter picks them.
const CALL_GRAPH_FUNCTIONS: usize = 3;
const NEIGHBOURS_SHOWN: usize = 5;

impl Report<'_> {
    pub(super) fn write_call_graph(
        &self,
        out: &mut dyn Write,
        functions: &[&MethodProfile],
    ) -> io::Result<()> {
        let (graph, inclusive) = (self.call_graph(), self.profile.paths());
        let has_calls = |function: &&&MethodProfile| {
            !(graph.callers(function.id()).is_empty() && graph.callees(function.id()).is_empty())
        };
        let limit = if self.filter.is_some() { usize::MAX } else { CALL_GRAPH_FUNCTIONS };
        let shown: Vec<_> =
            self.layout.cut(functions).iter().filter(has_calls).take(limit).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut table =
            Table::new(inclusive.map(|_| "inclusive").into_iter().chain(["calls", "function"]));
        for function in shown {
            let id = function.id();
            // A function has none if all its paths were cut.
            let total = inclusive.map(|_| {
                self.inclusive(Metric::Instructions, id.into()).map(grouped).unwrap_or_default()
            });
            table.add(total.into_iter().chain([String::new(), self.short_name(id.into())]));
            for (direction, counted, is_caller) in
                [("from", graph.callers(id), true), ("to", graph.callees(id), false)]
            {
                let pair = |other| if is_caller { (other, id) } else { (id, other) };
                let on_paths =
                    graph.on_paths.iter().filter_map(|(&ends @ (caller, callee), &calls)| {
                        let other = if is_caller { caller } else { callee };
                        (ends == pair(other)
                            && calls > 0
                            && counted.iter().all(|each| each.0 != other))
                        .then_some((other, calls))
                    });
                let neighbours = counted.iter().copied().chain(on_paths).collect();
                self.add_neighbours(&mut table, direction, neighbours, counted, |other| {
                    self.instructions_of_call(pair(other).0, pair(other).1)
                });
            }
        }
        let title = self.layout.terminal.paint(style::TITLE, "Callers and callees");
        let note = match inclusive {
            Some(_) => {
                "(a recursive call is part of the outermost, and a tail call of its caller's; pick other functions with --filter)"
            }
            None if self.profile.resumptions() > Some(0) && !self.go.is_present() => {
                "(resumptions are taken off each caller in proportion, exactly with --paths; pick other functions with --filter)"
            }
            None => "(pick other functions with --filter)",
        };
        writeln!(out, "\n{title} {}", self.layout.terminal.paint(style::ASIDE, note))?;
        table.write(out, self.layout.terminal)
    }

    fn add_neighbours(
        &self,
        table: &mut Table,
        direction: &str,
        mut neighbours: Vec<(FunctionId, u64)>,
        counted: &[(FunctionId, u64)],
        cost: impl Fn(FunctionId) -> Option<u64>,
    ) {
        let limit = if self.filter.is_some() {
            self.layout.top.unwrap_or(usize::MAX)
        } else {
            NEIGHBOURS_SHOWN
        };
        neighbours.sort_by_key(|&(function, _)| Reverse(cost(function)));
        let mut add = |group: &[(FunctionId, u64)], name: String| {
            let instructions =
                group.iter().filter_map(|each| cost(each.0)).reduce(u64::saturating_add);
            let calls = group.iter().map(|each| each.1).fold(0, u64::saturating_add);
            let instructions = self.profile.paths().map(|_| optional(instructions));
            table.add(
                instructions.into_iter().chain([grouped(calls), format!("  {direction} {name}")]),
            );
        };
        let (listed, others) = neighbours.split_at(limit.min(neighbours.len()));
        for &each in listed {
            // The calls around a phase or a span were made before it.
            let how = if counted.contains(&each) || self.profile.phases().next().is_some() {
                ""
            } else {
                " (by way of a tail call, a table or the host)"
            };
            add(&[each], self.short_name(FrameId::Function(each.0)) + how);
        }
        if !others.is_empty() {
            add(others, format!("{} more", others.len()));
        }
    }
}
