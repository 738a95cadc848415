//! Lists a function that was inlined, with all its copies added up.

use super::line::Line;
use super::{Annotator, View, source};
use crate::Error;
use crate::numbers::{counted, grouped, percent};
use std::io::Write;
use wasm_tally_profile::Counts;
use wasm_tally_profile::{FrameId, FunctionId, MethodProfile, Metric};

impl Annotator<'_, '_> {
    /// Writes a listing of the functions, inlined or not, that have this name or symbol, or this `INDEX` or
    /// `MODULE:INDEX`, or else of the one whose name contains it. In the
    /// views of wasm and machine code, the functions that it was inlined into take its place.
    ///
    /// # Errors
    ///
    /// Fails if there is none, if several only contain it, or as [`Self::write`] does.
    pub fn write_named(
        &self,
        out: &mut dyn Write,
        wanted: &str,
        view: Option<View>,
    ) -> Result<(), Error> {
        let hosts = self.report.frames.hosts_of_inlined();
        let (inlined, mut whole): (Vec<_>, Vec<_>) = self
            .report
            .frames
            .find_in_wasm(wanted)?
            .into_iter()
            .partition(|each| each.is_inlined());
        let as_source = matches!(view, None | Some(View::Source));
        if !as_source {
            whole.extend(
                inlined.iter().flat_map(|each| &hosts[each]).map(|&host| FrameId::Function(host)),
            );
            whole.sort_unstable();
            whole.dedup();
        }
        let methods: Vec<_> =
            whole.into_iter().filter_map(|each| each.method(self.profile)).collect();
        self.write(out, &methods, view)?;
        for (position, &subject) in inlined.iter().filter(|_| as_source).enumerate() {
            let (lines, mut own) =
                (self.list_inlined(subject, &hosts[&subject]), vec![0; self.metrics.len()]);
            lines.iter().for_each(|line| own.accumulate(&line.amounts));
            self.write_title(
                out,
                &self.title_of_inlined(subject, &hosts[&subject], &own),
                position + methods.len() == 0,
            )?;
            self.table(&own, lines).write(out, self.report.layout.terminal)?;
        }
        Ok(())
    }

    /// Returns the source lines of `subject`, as it ran in these `hosts`.
    pub(crate) fn list_inlined(&self, subject: FrameId, hosts: &[FunctionId]) -> Vec<Line> {
        let margins: Vec<_> = self.methods(hosts).map(|method| self.margin(method)).collect();
        source::list(&self.report.frames, subject, &margins).lines
    }

    fn methods(&self, hosts: &[FunctionId]) -> impl Iterator<Item = &MethodProfile> {
        hosts.iter().filter_map(|&(module, index)| self.profile.method(module, index))
    }

    fn title_of_inlined(&self, subject: FrameId, hosts: &[FunctionId], own: &[u64]) -> String {
        let instructions = self.instructions.map(|all| {
            let count = self.report.frames.amount_within(Metric::Instructions, &[subject]);
            format!("{} instructions ({})", grouped(count), percent(count, all))
        });
        let sampled = self
            .metrics
            .iter()
            .zip(own)
            .zip(&self.totals)
            .map(|((metric, &own), &all)| format!("{} of {metric}", percent(own, all)));
        let place = match hosts {
            [host] => self.report.frames.name(FrameId::Function(*host)),
            _ => counted(hosts.len() as u64, "function", "functions"),
        };
        let facts: Vec<_> = instructions.into_iter().chain(sampled).collect();
        format!("{} (inlined into {place}): {}", self.report.frames.name(subject), facts.join(", "))
    }
}
