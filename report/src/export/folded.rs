//! Folded stacks, which flame-graph tools read.

use super::Names;
use crate::metrics::Metric;
use crate::stacks::{Detail, ESTIMATED, LEFT_OUT, add_up};
use crate::{Error, Report};
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use wasm_tally_profile::Samples;

impl Report<'_> {
    /// Writes a line for each stack, weighed by the `wanted` metric: one that was counted, such as `instructions`, or sampled.
    /// The default is time if there are samples. Time is written in samples.
    ///
    /// # Errors
    ///
    /// Fails if the profile has none of the metric, or if `out` fails.
    pub fn write_folded(&self, out: &mut dyn Write, wanted: Option<&str>) -> Result<(), Error> {
        let is_default =
            |metric: &Metric<'_>| metric.name() == Samples::TIME || metric.counted().is_some();
        let metric = match wanted {
            Some(name) => Metric::find(self.profile, name)?,
            None => match Metric::some_in(self.profile)?.into_iter().find(is_default) {
                Some(metric) => metric,
                None => Metric::find(self.profile, Samples::TIME)?,
            },
        };

        // Instances of a generic function share a name, and so a line. A tree of call paths can
        // take gigabytes as text, so until they are written, lines are lists of numbers.
        let tree = self.tree(metric, Detail::Functions);
        let mut names = Names::new(&self.frames);
        let frames: HashMap<_, _> = tree
            .own_totals()
            .into_keys()
            .map(|each| (Some(each), frame(names.of(each))))
            .chain([(None, LEFT_OUT.to_owned())])
            .collect();
        let texts = Vec::from_iter(BTreeSet::from_iter(frames.values().map(String::as_str)));
        let numbers: HashMap<_, _> = frames
            .iter()
            .map(|(&each, text)| {
                (each, texts.partition_point(|other| *other < text.as_str()) as u32)
            })
            .collect();
        let lines = add_up(tree.stacks(metric.reach()).map(|(stack, amount)| {
            (
                stack
                    .iter()
                    .rev()
                    .map(|each| numbers[&each.map(|frame| frame.consumer)])
                    .collect::<Vec<_>>(),
                amount,
            )
        }));
        let (root, period) =
            (metric.is_estimated().then_some(ESTIMATED), metric.period(self.profile));
        for (line, amount) in lines {
            let line: Vec<_> =
                root.into_iter().chain(line.iter().map(|&number| texts[number as usize])).collect();
            writeln!(out, "{} {}", line.join(";"), amount.saturating_add(period / 2) / period)?;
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
