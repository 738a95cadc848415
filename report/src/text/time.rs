//! The parts of the text report that say where the time went, and who called whom.

use crate::Report;
use crate::numbers::{counted, duration, grouped, percent};
use crate::report::Named;
use crate::table::Table;
use crate::terminal::style;
use crate::timing::Consumer;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::{FunctionId, Samples};

/// The functions whose callers and callees are shown, unless a filter picks them.
const CALL_GRAPH_FUNCTIONS: usize = 3;
const NEIGHBOURS_SHOWN: usize = 5;

impl Report<'_> {
    pub(crate) fn write_time_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(samples) = self.profile.samples() else { return Ok(()) };
        let (time, waiting) = (samples.total(Samples::TIME), samples.total(Samples::WAITING));
        if time.samples > 0 || waiting.samples > 0 {
            let (probes, host) = self.timing.probes_and_host(self.profile);
            let [probes, host] = [probes, host].map(|part| percent(part, time.value));
            let (computing, count) =
                (duration(time.value), counted(time.samples, "sample", "samples"));
            writeln!(
                out,
                "{computing} computing ({count}; {probes} in probes, {host} in the host), {} waiting",
                duration(waiting.value)
            )?;
        }
        Ok(())
    }

    pub(crate) fn write_time(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(samples) = self.profile.samples() else { return Ok(()) };
        let metrics: Vec<_> = samples
            .metrics()
            .iter()
            .map(|metric| (metric.as_str(), samples.total(metric).value))
            .filter(|&(_, all)| all > 0)
            .collect();
        let mut consumers = self.timing.consumers();
        consumers.retain(|&consumer| self.passes(&consumer.name(self.profile), None));
        let weight = |consumer| {
            let [time, waiting] =
                [Samples::TIME, Samples::WAITING].map(|metric| self.timing.cost(consumer, metric));
            let own: Vec<_> = metrics
                .iter()
                .map(|(metric, _)| self.timing.cost(consumer, metric).own.value)
                .collect();
            (time.own.value.saturating_add(waiting.own.value), own, time.total.value)
        };
        consumers.sort_by_cached_key(|&consumer| Reverse(weight(consumer)));

        let headings = metrics.iter().flat_map(|&(metric, _)| {
            if metric == Samples::TIME { vec!["self", "probes", "total"] } else { vec![metric] }
        });
        let mut table = Table::new(headings.chain(["function"]));
        for &consumer in self.cut(&consumers) {
            let cells = metrics.iter().flat_map(|&(metric, all)| {
                match (metric, self.timing.cost(consumer, metric)) {
                    (Samples::TIME, cost) => [cost.own, cost.probes, cost.total]
                        .map(|part| percent(part.value, all))
                        .into(),
                    (Samples::WAITING, cost) => vec![duration(cost.own.value)],
                    (_, cost) => vec![grouped(cost.own.value)],
                }
            });
            let is_import =
                matches!(consumer, Consumer::Function(_)) && !consumer.is_defined(self.profile);
            table.add(
                cells.chain([self.introduce(consumer) + if is_import { " (import)" } else { "" }]),
            );
        }
        self.write_section(
            out,
            "Time",
            "sampled; self includes probes, total includes callees",
            consumers.len(),
            &table,
        )
    }

    pub(crate) fn write_call_graph(
        &self,
        out: &mut dyn Write,
        functions: &[Named<'_>],
    ) -> io::Result<()> {
        let graph = self.call_graph();
        let has_calls = |function: &&Named<'_>| {
            !(graph.callers(function.id()).is_empty() && graph.callees(function.id()).is_empty())
        };
        let limit = if self.filter.is_some() { usize::MAX } else { CALL_GRAPH_FUNCTIONS };
        let shown: Vec<_> = self.cut(functions).iter().filter(has_calls).take(limit).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(["calls", "function"]);
        for function in shown {
            table.add([String::new(), self.label(function)]);
            self.add_neighbours(&mut table, "from", graph.callers(function.id()));
            self.add_neighbours(&mut table, "to", graph.callees(function.id()));
        }
        let title = self.terminal.paint(style::TITLE, "Callers and callees");
        let note = self.terminal.paint(style::ASIDE, "(pick other functions with --filter)");
        writeln!(out, "\n{title} {note}")?;
        table.write(out, self.terminal)
    }

    fn add_neighbours(&self, table: &mut Table, direction: &str, neighbours: &[(FunctionId, u64)]) {
        let limit =
            if self.filter.is_some() { self.top.unwrap_or(usize::MAX) } else { NEIGHBOURS_SHOWN };
        let (listed, others) = neighbours.split_at(limit.min(neighbours.len()));
        for &((module, function), count) in listed {
            table.add([
                grouped(count),
                format!("  {direction} {}", self.profile.name(module, function)),
            ]);
        }
        if !others.is_empty() {
            table.add([
                grouped(others.iter().fold(0, |sum, (_, count)| count.saturating_add(sum))),
                format!("  {direction} {} more", others.len()),
            ]);
        }
    }
}
