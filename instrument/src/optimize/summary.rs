use std::collections::BTreeMap;
use std::fmt;
use wasm_tally_module::CoreModule;
use wasm_tally_profile::{FunctionIndex, ModuleIndex, NoProfile, SavedProfile};

/// What [`optimize`](crate::optimize) did. It displays as a few lines for people.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The functions that the profile applied to.
    pub matched_functions: usize,
    /// The branch hints that the profile gave.
    pub branch_hints: usize,
    /// The hints in the draft sections that it gave.
    pub draft_hints: usize,
    /// The indirect calls that now try a direct one first.
    pub promoted_calls: usize,
    /// The calls that were replaced by their callee's code.
    pub inlined_calls: usize,
    /// The jumps that no longer pass through a dispatch loop.
    pub threaded_jumps: usize,
    /// The dispatch loops that now test for their usual targets first.
    pub guarded_dispatches: usize,
    pub(super) code_size: (usize, usize),
    pub(super) file_size: (usize, usize),
    /// How many of each thing were left for each reason.
    left: BTreeMap<(&'static str, &'static str), usize>,
    notes: Vec<String>,
}

impl Summary {
    #[cfg(feature = "restructure")]
    pub(super) fn changes_code(&self) -> bool {
        self.promoted_calls + self.inlined_calls + self.threaded_jumps + self.guarded_dispatches > 0
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub(super) fn leave(&mut self, things: &'static str, why: &'static str) {
        *self.left.entry((things, why)).or_default() += 1;
    }

    pub(super) fn count_functions(
        &mut self,
        saved: &SavedProfile,
        module: &CoreModule<'_>,
        index: ModuleIndex,
    ) {
        for function in module.imported_function_count()..module.function_types.len() as u32 {
            let why = match saved.method(index, FunctionIndex(function)) {
                Ok(_) => {
                    self.matched_functions += 1;
                    continue;
                }
                Err(NoProfile::ChecksumDiffers { .. }) => "their control flow has changed",
                Err(NoProfile::Ambiguous) => "several in the profile have their name and shape",
                Err(NoProfile::NotFound) => "the profile has none of their name",
                Err(_) => "they had no counters",
            };
            self.leave("functions", why);
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "functions with a profile: {}", self.matched_functions)?;
        writeln!(f, "indirect calls promoted: {}", self.promoted_calls)?;
        writeln!(f, "calls inlined: {}", self.inlined_calls)?;
        if self.threaded_jumps + self.guarded_dispatches > 0 {
            writeln!(f, "jumps threaded: {}", self.threaded_jumps)?;
            writeln!(f, "dispatch loops guarded: {}", self.guarded_dispatches)?;
        }
        writeln!(f, "branch hints: {}", self.branch_hints)?;
        if self.draft_hints > 0 {
            writeln!(f, "draft hints: {}", self.draft_hints)?;
        }
        for (what, (old, new)) in [("code", self.code_size), ("file", self.file_size)] {
            let change = 100.0 * (new as f64 - old as f64) / old.max(1) as f64;
            writeln!(f, "{what}: {old} -> {new} bytes ({change:+.1}%)")?;
        }
        for ((things, why), count) in &self.left {
            writeln!(f, "{things} left, because {why}: {count}")?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "note: {}", wasm_tally_module::Printable(note)))
    }
}
