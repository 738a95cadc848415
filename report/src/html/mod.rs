//! The report as one web page. Its script and style are in `page/`.

mod coverage;
mod details;
mod document;
mod findings;
mod index;
mod measure;
pub(crate) mod parts;
mod rows;
mod sizes;

pub(crate) use document::{DIFF_SCRIPT, Document};

use crate::listing::print;
use crate::metrics::Metric;
use crate::unused::references;
use crate::{Error, LibraryFrames, PathFilter, Report};
use document::PROFILE_SCRIPT;
use parts::printable;
use serde::Serialize;
use std::io::Write;
use std::thread::{self, Scope, ScopedJoinHandle};
use wasm_tally_profile::Samples;

#[derive(Serialize)]
struct Module {
    file: String,
    instructions: Option<u64>,
    time: Option<u64>,
}

impl Report<'_> {
    /// Writes a page that needs no other file and no network.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_html(&self, out: &mut dyn Write) -> Result<(), Error> {
        Self::write_html_of_all(std::slice::from_ref(self), out)
    }

    /// Writes one page for the `reports` of several modules, which opens at the first.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    #[doc(hidden)]
    pub fn write_html_of_all(reports: &[Self], out: &mut dyn Write) -> Result<(), Error> {
        Self::write_html_covering(reports, PathFilter::default(), out)
    }

    /// Does the same, with the coverage of the files that pass `filter`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    #[doc(hidden)]
    pub fn write_html_covering(
        reports: &[Self],
        filter: PathFilter,
        out: &mut dyn Write,
    ) -> Result<(), Error> {
        let mut document = Document::default();
        let modules = reports.iter().map(|report| Module {
            file: printable(&report.file_name()),
            instructions: report.profile.instructions(),
            time: report.profile.samples().map(|samples| samples.total(Samples::TIME).value),
        });
        document.add("modules", &modules.collect::<Vec<_>>())?;
        for (position, report) in reports.iter().enumerate() {
            let (id, framing) = (format!("module{position}"), report.frames.framing);
            // The page folds library code itself, so it needs the frames that were not folded.
            let unfolded = report
                .frames
                .folds_calls()
                .then(|| report.clone().framing(framing.library_frames(LibraryFrames::Called)));
            let report = unfolded.as_ref().unwrap_or(report);
            thread::scope(|scope| {
                report.add_module(&mut document, &id, unfolded.is_some(), scope)
            })?;
        }
        coverage::add(&mut document, reports, filter)?;
        Ok(document.write(PROFILE_SCRIPT, out)?)
    }

    /// What needs only the module's bytes is done meanwhile, on threads of `scope`.
    fn add_module<'s>(
        &'s self,
        document: &mut Document,
        id: &str,
        opens_folded: bool,
        scope: &'s Scope<'s, '_>,
    ) -> Result<(), Error> {
        let binary = self.original.map(|original| &original.binary);
        let references = binary.map(|binary| scope.spawn(|| references(binary)));
        let mut metrics = Metric::offered_in(self.profile);
        let first = Metric::well_sampled(self.profile)
            .or(metrics.iter().copied().find(|each| each.counted().is_some()));
        metrics.sort_by_key(|&metric| Some(metric) != first);

        let findings = self.findings();
        let rows = rows::Rows::new(self, &metrics, &findings);
        let listed = details::listed(self, &rows);
        let texts = binary.map(|binary| scope.spawn(move || print(binary, &listed)));
        let has_library = rows.consumers.iter().any(|&each| self.frames.is_library(each));
        let folding = has_library.then(|| self.frames.folding());
        for (position, &metric) in metrics.iter().enumerate() {
            measure::add(
                document,
                &format!("{id}-metric{position}"),
                self,
                &rows,
                metric,
                folding.as_ref(),
            )?;
        }
        document
            .add(format!("{id}-sizes"), &sizes::Sizes::new(self, &rows, references.map(joined)))?;
        let layout = index::Layout {
            metrics: metrics.iter().map(|&metric| measure::offer(self, metric)).collect(),
            findings: findings.iter().map(|finding| findings::Shown::new(finding, &rows)).collect(),
            folded: has_library.then_some(opens_folded),
            chunks: details::add(document, id, self, &rows, || {
                texts.map(joined).unwrap_or_default()
            })?,
        };
        Ok(document.add(id, &index::Index::new(self, &rows, layout))?)
    }
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
