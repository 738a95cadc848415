//! The parts of the text report that say where the time went.

use crate::Report;
use crate::consumer::Consumer;
use crate::numbers::{counted, duration, grouped, percent};
use crate::table::Table;
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::Samples;

impl Report<'_> {
    pub(crate) fn write_time_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(samples) = self.profile.samples() else { return Ok(()) };
        let (time, waiting) = (samples.total(Samples::TIME), samples.total(Samples::WAITING));
        if time.samples > 0 || waiting.samples > 0 {
            let (probes, host) = self.timing().probes_and_host(self.profile);
            let [probes, host] = [probes, host].map(|part| percent(part, time.value));
            let (computing, count) =
                (duration(time.value), counted(time.samples, "sample", "samples"));
            // V8 cannot tell a probe from the code around it.
            let probes = if samples.javascript().is_some() {
                String::new()
            } else {
                format!("{probes} in probes, ")
            };
            writeln!(
                out,
                "{computing} computing ({count}; {probes}{host} in the host), {} waiting",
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
        let mut consumers = self.timing().consumers();
        consumers.retain(|&consumer| self.shows(consumer));
        let weight = |consumer| {
            let [time, waiting] = [Samples::TIME, Samples::WAITING]
                .map(|metric| self.timing().cost(consumer, metric));
            let own: Vec<_> = metrics
                .iter()
                .map(|(metric, _)| self.timing().cost(consumer, metric).own.value)
                .collect();
            (time.own.value.saturating_add(waiting.own.value), own, time.total.value)
        };
        consumers.sort_by_cached_key(|&consumer| Reverse(weight(consumer)));

        let is_v8 = samples.javascript().is_some();
        let headings = metrics.iter().flat_map(|&(metric, _)| match metric {
            Samples::TIME if is_v8 => vec!["self", "total"],
            Samples::TIME => vec!["self", "probes", "total"],
            _ => vec![metric],
        });
        let mut table = Table::new(headings.chain(["function"]));
        for &consumer in self.cut(&consumers) {
            let cells = metrics.iter().flat_map(|&(metric, all)| {
                match (metric, self.timing().cost(consumer, metric)) {
                    (Samples::TIME, cost) if is_v8 => {
                        [cost.own, cost.total].map(|part| percent(part.value, all)).into()
                    }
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
            if is_v8 { "sampled by V8, which tells no lines, inlined functions or probes apart; total includes callees" } else { "sampled; self includes probes, total includes callees" },
            consumers.len(),
            &table,
        )
    }
}
