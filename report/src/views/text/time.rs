//! The parts of the text report that say where the time went.

use crate::analysis::Sampled;
use crate::numbers::{amount, counted, duration, percent};
use crate::{Report, Sort};
use std::cmp::Reverse;
use std::io::{self, Write};
use wasm_tally_profile::Metric;

impl Report<'_> {
    pub(crate) fn write_time_totals(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(samples) = self.profile.samples() else { return Ok(()) };
        let (time, waiting) = (samples.total(Metric::Time), samples.total(Metric::Waiting));
        let probes = match self.whole(Metric::Probes) {
            0 => String::new(),
            probes => format!("; {} more in probes", duration(probes)),
        };
        if time.samples > 0 || waiting.samples > 0 || !probes.is_empty() {
            let host = percent(self.timing().in_host(self.profile), time.value);
            let (computing, count) =
                (duration(time.value), counted(time.samples, "sample", "samples"));
            // V8 cannot tell that a thread is blocked, so to have found no waiting says nothing.
            let waiting = match waiting.value {
                0 if samples.javascript().is_some() => String::new(),
                waiting => format!(", {} waiting", duration(waiting)),
            };
            writeln!(out, "{computing} computing ({count}; {host} in the host){waiting}{probes}")?;
        }
        Ok(())
    }

    pub(crate) fn write_time(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(samples) = self.profile.samples() else { return Ok(()) };
        let metrics = samples.metrics().iter().map(|&metric| (metric, self.whole(metric)));
        let metrics: Vec<_> = metrics.filter(|&(_, all)| all > 0).collect();
        if metrics.is_empty() {
            return Ok(());
        }
        let mut ids =
            Vec::from_iter(self.timing().frame_ids().into_iter().filter(|&id| self.shows(id)));
        let key = match self.sort {
            Sort::By(key) if key.metric.is_sampled() && key != Metric::Time.into() => Some(key),
            _ => None,
        };
        ids.sort_by_cached_key(|&id| {
            let [time, waiting] =
                [Metric::Time, Metric::Waiting].map(|metric| self.timing().cost(id, metric));
            let own: Vec<_> = metrics.iter().map(|&(metric, _)| self.own(metric, id)).collect();
            Reverse((
                key.map(|key| self.measure(key, id)),
                time.own.value.saturating_add(waiting.own.value),
                own,
                time.total.value,
            ))
        });
        let is_v8 = samples.javascript().is_some();
        let headings = metrics.iter().flat_map(|&(metric, _)| match metric {
            Metric::Time => vec!["self", "total"],
            _ => vec![metric.name()],
        });
        let note = match is_v8 {
            true => {
                "sampled by V8, which tells no lines, inlined functions or probes apart; total includes callees"
            }
            false => "sampled; total includes callees",
        };
        self.layout.write_list(
            out,
            ["Time", note],
            headings.chain(["function"]),
            &ids,
            |table, &id| {
                let cells = metrics.iter().flat_map(|&(metric, all)| {
                    let Sampled { own, total, .. } = self.timing().cost(id, metric);
                    let shares = [own, total].map(|part| percent(part.value, all));
                    if metric == Metric::Time {
                        shares.to_vec()
                    } else {
                        vec![amount(metric, own.value)]
                    }
                });
                table
                    .add(cells.chain([self.introduce(id)
                        + if id.is_import(self.profile) { " (import)" } else { "" }]));
            },
        )
    }
}
