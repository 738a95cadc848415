//! Optimising, from a file and its profile to a file.
//!
//! Each core module is first restructured, if that is asked for and possible. Hints are then
//! written for whichever code came of that.

mod facts;
mod gateways;
mod hints;
mod job;
mod options;
#[cfg(feature = "restructure")]
mod restructure;
mod summary;

pub use options::OptimizeOptions;
pub use summary::Summary;

use crate::{Error, edit, matching, validate};
use facts::Facts;
use job::{Job, Restructured, code_size};
use wasm_tally_module::{Binary, ModuleIndex, to_binary};
use wasm_tally_profile::{Kind, Profile};

/// A module or component that does what its original does.
#[derive(Clone, Debug)]
pub struct Optimized {
    wasm: Vec<u8>,
    summary: Summary,
}

impl Optimized {
    /// Returns the binary.
    pub fn wasm(&self) -> &[u8] {
        &self.wasm
    }

    /// Returns the binary, to keep.
    pub fn into_wasm(self) -> Vec<u8> {
        self.wasm
    }

    /// Returns what was done, and what was left.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}

/// Optimises a module or a component, in the binary or the text format, for the work that `profile`
/// saw. The profile may be of an earlier build. A wrong one costs speed, never correctness.
///
/// # Errors
///
/// Fails if `wasm` is not valid or has counters, or if the profile says nothing about it.
pub fn optimize(
    wasm: &[u8],
    profile: &Profile,
    options: &OptimizeOptions,
) -> Result<Optimized, Error> {
    let file = to_binary(wasm)?;
    let binary = Binary::parse(&file)?;
    binary.modules.iter().try_for_each(validate::check_is_original)?;
    let saved = matching::apply(profile, &file, &binary, &options.symbols)?;
    let mut summary = Summary::default();
    if !profile.kinds().contains(Kind::Value) {
        summary.note("the profile has no call targets, so indirect calls are left as they are");
    }

    let mut modules = Vec::new();
    for (index, module) in (0..).map(ModuleIndex).zip(&binary.modules) {
        let facts = Facts::new(&saved, module, index, profile.instructions().unwrap_or(0));
        summary.count_functions(&saved, module, index);
        let job = Job { module, facts: &facts, options, is_in_component: binary.is_component };
        modules.push(job.rewrite(&mut summary)?);
    }
    let wasm = edit::replace_modules(&file, &mut modules.into_iter())?;
    summary.file_size = (file.len(), wasm.len());
    summary.code_size = (code_size(&binary.modules), code_size(&Binary::parse(&wasm)?.modules));
    Ok(Optimized { wasm, summary })
}

impl Job<'_> {
    fn rewrite(&self, summary: &mut Summary) -> Result<Vec<u8>, Error> {
        let restructured = self.restructure(summary)?.unwrap_or_else(|why| {
            summary.note(&format!("it gets hints only, because {why}"));
            None
        });
        match restructured {
            Some((wasm, spots)) => {
                Ok(hints::write(self, Some(&Binary::parse(&wasm)?.modules[0]), &spots, summary))
            }
            None => Ok(hints::write(self, None, &self.facts.spots_in(self.module)?, summary)),
        }
    }

    /// Returns the new module if there is anything to change, or else why it cannot be changed.
    fn restructure(
        &self,
        summary: &mut Summary,
    ) -> Result<Result<Option<Restructured>, String>, Error> {
        if !(self.options.promotes || self.options.inlines || self.options.threads_jumps()) {
            return Ok(Ok(None));
        }
        if self.is_in_component {
            return Ok(Err("it is a component, which walrus cannot read".to_owned()));
        }
        #[cfg(feature = "restructure")]
        return restructure::restructure(self, summary);
        #[cfg(not(feature = "restructure"))]
        return {
            _ = summary;
            Ok(Err("wasm-tally-instrument was built without its feature `restructure`".to_owned()))
        };
    }
}
