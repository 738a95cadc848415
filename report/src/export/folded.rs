//! Folded stacks, which flame-graph tools read.

use super::Names;
use crate::analysis::{Basis, ESTIMATED, LEFT_OUT, own_totals, written_stacks};
use crate::{Error, Report};
use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use wasm_tally_profile::{Metric, add_up};

impl Report<'_> {
    /// Writes a line for each stack, weighed by the [metric](Self::metric). The default is time if there
    /// are samples. Time is written in samples.
    ///
    /// # Errors
    ///
    /// Fails if the profile has no metric, or if `out` fails.
    pub fn write_folded(&self, out: &mut dyn Write) -> Result<(), Error> {
        let metrics = self.exported_metrics()?;
        let usual = metrics.iter().find(|&&metric| metric == Metric::Time || !metric.is_sampled());
        let metric = *usual.unwrap_or(&metrics[0]);
        // Instances of a generic function share a name, and so a line. A tree of call paths can
        // take gigabytes as text, so until they are written, lines are lists of numbers.
        let (tree, basis, mut names) =
            (self.stacks(metric), self.basis(metric), Names::new(&self.frames));
        let frames = own_totals(tree).into_keys().map(|id| (Some(id), frame(names.of(id))));
        let frames: HashMap<_, _> = frames.chain([(None, LEFT_OUT.to_owned())]).collect();
        let texts = Vec::from_iter(BTreeSet::from_iter(frames.values().map(String::as_str)));
        let number = |text: &str| texts.partition_point(|other| *other < text) as u32;
        let numbers: HashMap<_, _> = frames.iter().map(|(&id, text)| (id, number(text))).collect();
        let lines = written_stacks(tree, basis).map(|(stack, amount)| {
            (
                Vec::from_iter(stack.iter().rev().map(|each| numbers[&each.map(|frame| frame.id)])),
                amount,
            )
        });
        let (root, period) =
            ((basis == Basis::Estimated).then_some(ESTIMATED), self.period(metric));
        for (line, amount) in add_up(lines) {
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
