//! The report as one web page. Its script and style are in `js/page/`.

mod coverage;
mod details;
mod document;
mod index;
mod measure;
mod memory;
mod parts;
mod rows;
mod sizes;
mod spans;
mod timeline;

pub(crate) use document::Document;
pub(crate) use parts::{largest_stacks, offer, printable, text_of};

use super::json::object;
use super::listing::print;
use crate::analysis::ScriptFrames;
use crate::analysis::references;
use crate::{Error, LibraryFrames, Original, PathFilter, Report};
use std::io::Write;
use std::thread::{self, Scope, ScopedJoinHandle};
use wasm_tally_module::CoreModule;
use wasm_tally_profile::{Metric, ModuleIndex};

impl Report<'_> {
    /// Writes a page that needs no other file and no network, with the coverage of the files that pass `filter`.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_html(&self, out: &mut dyn Write, filter: PathFilter) -> Result<(), Error> {
        let mut document = Document::default();
        // The page folds library code itself, so it needs the frames that were not folded.
        let framing = self.frames.framing.library_frames(LibraryFrames::Called);
        let is_folded = self.frames.folds_calls() || self.frames.folds_interpreter();
        let unfolded =
            is_folded.then(|| self.reframed(self.original, framing.scripts(ScriptFrames::Beside)));
        let modules = self.original.map(Original::core_modules);
        thread::scope(|scope| {
            unfolded.as_ref().unwrap_or(self).add_parts(
                &mut document,
                (
                    unfolded.is_some(),
                    if self.frames.folds_interpreter() {
                        self
                    } else {
                        unfolded.as_ref().unwrap_or(self)
                    },
                ),
                modules.as_deref(),
                scope,
            )
        })?;
        coverage::add(&mut document, self, filter)?;
        Ok(document.write(wasm_tally_js::PROFILE_PAGE, out)?)
    }

    /// What needs only the bytes of the `modules` is done meanwhile, on threads of `scope`. The report `of_scripts` is
    /// this one, but with an interpreter's work charged to its script.
    fn add_parts<'s>(
        &'s self,
        document: &mut Document,
        (opens_folded, of_scripts): (bool, &Self),
        modules: Option<&'s [(ModuleIndex, &CoreModule<'_>)]>,
        scope: &'s Scope<'s, '_>,
    ) -> Result<(), Error> {
        let references = modules.map(|modules| scope.spawn(|| references(modules)));
        let mut metrics = self.offered_metrics();
        let first = self
            .metric
            .or((self.is_well_sampled() && !self.counts_lead()).then_some(Metric::Time))
            .or(metrics.iter().copied().find(|each| !each.is_sampled()));
        metrics.sort_by_key(|&metric| Some(metric) != first);
        let findings = of_scripts.findings();
        let rows = rows::Rows::new(self, &metrics, &findings);
        let listed = details::listed(self, &rows);
        let texts = modules.map(|modules| scope.spawn(move || print(modules, &listed)));
        let has_library =
            self.frames.shows_scripts() || rows.ids.iter().any(|&id| self.frames.is_library(id));
        let folding = has_library.then(|| self.frames.folding());
        for (position, &metric) in metrics.iter().enumerate() {
            measure::add(
                document,
                &format!("metric{position}"),
                self,
                &rows,
                metric,
                folding.as_ref(),
            )?;
        }
        timeline::add(document, self, &rows, folding.as_ref())?;
        document.add("sizes", &sizes::Sizes::new(self, &rows, references.map(joined)))?;
        let chunks = details::add(document, self, &rows, || texts.map(joined).unwrap_or_default())?;
        let index = object! {
            metrics: Vec::from_iter(metrics.iter().map(|&metric| offer(self, metric))),
            findings: Vec::from_iter(findings.iter().map(|finding| index::finding(finding, &rows))),
            folded: has_library.then_some(opens_folded),
            chunks: chunks,
            has_timeline: self.timeline().is_some(),
            is_stretch: self.profile.stretch().is_some(),
            #[serde(flatten)]
            overview: index::overview(self, of_scripts, &rows),
        };
        Ok(document.add("index", &index)?)
    }
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
