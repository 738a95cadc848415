//! A comparison as one web page. `js/page/diff/data.mjs` has the types.

use super::Diff;
use super::stacks::{Merged, Names, compared_at_cuts};
use crate::analysis::{Basis, Detail, TreeBuilder, file_name};
use crate::views::object;
use crate::views::page::{Document, largest_stacks, offer, printable, text_of};
use crate::{Report, Verdict};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::{self, Write};
use wasm_tally_profile::{StackId, add_up, total};

const MAX_LINES: usize = 5_000;

impl Diff<'_> {
    /// Writes a page with a differential flame graph, and the verdicts of any `gates`. It calls
    /// the old and the new profile by their `titles`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_html(
        &self,
        out: &mut dyn Write,
        titles: [&str; 2],
        gates: &[Verdict],
    ) -> io::Result<()> {
        let (mut document, mut names, mut metrics) =
            (Document::default(), Names::default(), Vec::new());
        let mut common = Vec::from_iter(BTreeSet::from_iter(
            self.reports.iter().flat_map(Report::offered_metrics),
        ));
        common.retain(|&metric| {
            self.reports.iter().all(|report| {
                report.has(metric) && (!metric.is_sampled() || report.whole(metric) > 0)
            })
        });
        common.sort_by_key(|&metric| (Some(metric) != self.reports[1].metric, metric.is_sampled()));
        for metric in common {
            let [old, new] = self.reports.each_ref().map(|report| match metric.is_of_caller() {
                // As in a report, an allocation is that of the nearest caller outside the library.
                true => TreeBuilder::new(&report.frames.folding(), Detail::Functions)
                    .refolded(report.stacks(metric), metric),
                false => report.tree(metric, Detail::Functions),
            });
            document.add(
                format!("metric{}", metrics.len()),
                &changes(self.merge([&old, &new], &mut names)),
            )?;
            let least_sure = usize::from(self.reports[0].basis(metric) != Basis::Estimated);
            metrics.push(offer(&self.reports[least_sure], metric));
        }
        let changed_lines = self.changed_lines();
        let all_lines = changed_lines.len();
        let lines = changed_lines.into_iter().take(MAX_LINES).map(|(function, line)| {
            let original = self.reports[usize::from(line.change.new > 0)].frames.source;
            let text =
                original.zip(line.source).map(|(original, source)| text_of(original, source));
            let (name, position) = (
                names.number(function.name.clone()),
                printable(&format!("{}:{}", line.file, line.line)),
            );
            (line.change.old, line.change.new, name, position, text.unwrap_or_default())
        });
        let warnings = self.warnings().into_iter().map(|(side, warning)| {
            printable(&(side.map(|side| format!("{side}: ")).unwrap_or_default() + &warning))
        });
        let gates = gates
            .iter()
            .map(|gate| (printable(&gate.demand), gate.failure.as_deref().map(printable)));
        let comparison = object! {
            profiles: titles.map(printable),
            modules: self.profiles.map(|profile| printable(&file_name(profile))),
            exact: self.is_exact(),
            warnings: Vec::from_iter(warnings),
            gates: Vec::from_iter(gates),
            totals: self.total_rows(),
            spans: Vec::from_iter(self.spans.iter().map(|row| (printable(row.name), row.cells()))),
            metrics: metrics,
            lines: Vec::from_iter(lines),
            all_lines: all_lines,
            names: self.shown_names(&names.all),
        };
        document.add("index", &comparison)?;
        document.write(wasm_tally_js::DIFF_PAGE, out)
    }

    /// Returns each name in a table, and in full. One is shortened unless that would make it another's.
    fn shown_names(&self, names: &[String]) -> Vec<(String, String)> {
        let short: Vec<_> = names.iter().map(|name| self.name_in_path(name)).collect();
        let namesakes = add_up(short.iter().map(|name| (name, 1)));
        let shown = short.iter().zip(names).map(|(short, full)| {
            (printable(if namesakes[short] > 1 { full } else { short }), printable(full))
        });
        shown.collect()
    }
}

fn changes((merged, targets): (Merged, Vec<StackId>)) -> impl Serialize {
    let own = add_up(merged.nodes().map(|node| (node.frame, node.own))).into_iter();
    let mut functions: Vec<_> =
        own.map(|(name, [old, new])| (old, new, name)).filter(|each| each.0 != each.1).collect();
    functions.sort_by_key(|&(old, new, _)| Reverse(old.abs_diff(new)));
    let merged = compared_at_cuts((merged, targets));
    let totals = merged.totals();
    let largest = largest_stacks(&merged, |stack| total(totals[stack])).into_iter();
    let nodes = largest
        .map(|(stack, parent)| (parent, merged[stack].frame, totals[stack][0], totals[stack][1]));
    object! { whole: merged.whole(), functions: functions, nodes: Vec::from_iter(nodes) }
}
