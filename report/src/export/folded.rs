//! Folded stacks, which flame-graph tools read.

use super::Names;
use crate::metrics::Metric;
use crate::stacks::{ESTIMATED, LEFT_OUT};
use crate::{Error, Report};
use std::collections::BTreeMap;
use std::io::Write;

impl Report<'_> {
    /// Writes a line for each stack, weighed by the `wanted` metric: one that was counted, such as `instructions`, or sampled.
    /// The default is time if there are samples. Time is written in samples.
    ///
    /// # Errors
    ///
    /// Fails if the profile has none of the metric, or if `out` fails.
    pub fn write_folded(&self, out: &mut dyn Write, wanted: Option<&str>) -> Result<(), Error> {
        let metrics = Metric::some_in(self.profile)?;
        let is_wanted = |metric: &&Metric<'_>| match wanted {
            Some(name) => metric.name().eq_ignore_ascii_case(name.trim()),
            None => metric.name() == "time" || metric.is_estimated(),
        };
        let metric = *metrics.iter().find(is_wanted).ok_or_else(|| {
            let others: Vec<_> = metrics.iter().map(|metric| metric.name()).collect();
            let wanted = wanted.unwrap_or("time");
            Error::Missing(format!("it has no {wanted}; pick one of: {}", others.join(", ")))
        })?;

        let mut names = Names::new(self.profile);
        // Instances of a generic function share a name, and so a line.
        let mut lines = BTreeMap::<String, u64>::new();
        for (stack, amount) in metric.tree(self.profile, self.call_graph()).stacks(metric.reach()) {
            let root = (metric.is_estimated()).then(|| ESTIMATED.to_owned());
            let frames = stack
                .iter()
                .rev()
                .map(|each| each.map_or(LEFT_OUT.to_owned(), |consumer| frame(names.of(consumer))));
            let line = root.into_iter().chain(frames).collect::<Vec<_>>().join(";");
            let sum = lines.entry(line).or_default();
            *sum = sum.saturating_add(amount);
        }
        let period = metric.period(self.profile);
        for (line, amount) in lines {
            writeln!(out, "{line} {}", amount.saturating_add(period / 2) / period)?;
        }
        Ok(())
    }
}

/// The format has no escapes. Readers split at `;`, skip a line that begins with `# `, and take a
/// number at the end of the last name for a second count.
fn frame(name: &str) -> String {
    let name = name.trim().replace(';', ",");
    match name.rsplit_once(' ') {
        _ if name.is_empty() || name.starts_with('#') => format!("[{name}]"),
        Some((_, last)) if last.parse::<f64>().is_ok() => format!("[{name}]"),
        _ => name,
    }
}
