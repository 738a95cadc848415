//! Ways to the same counts with fewer increments, a file for each. See `docs/design.md`.

mod calls;
mod derived_entries;
mod quiet_calls;
pub(crate) mod unrolling;

use crate::Options;
use calls::Calls;
use std::collections::BTreeSet;
use wasm_tally_module::{CoreModule, FunctionIndex};
use wasm_tally_plan::parts::shortcuts::Shortcuts;
use wasm_tally_profile::{Kind, Placement};

/// A way to count with fewer increments. Tests and the benchmark turn each off with [`Options::without`].
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortcut {
    /// A function's entries are the sum of its calls.
    DerivedEntries,
    /// A call that can only return or trap has no counter for that.
    QuietCalls,
    /// Four turns of a short loop share an increment.
    Unrolling,
}

impl Shortcut {
    pub(crate) fn is_allowed(self, options: &Options) -> bool {
        // Thresholds have the host read counts in places where these would be behind.
        let is_solved = options.kinds.contains(Kind::Edge) && options.placement == Placement::Tree;
        let is_read_early = options.direct_hotness || options.thresholds.is_some();
        // Once paths are cut, a trap does not tell those of its outer frames.
        let loses_paths = self == Self::QuietCalls && options.kinds.contains(Kind::Paths);
        is_solved && !is_read_early && !loses_paths && !options.without.contains(&self)
    }
}

/// The shortcuts that one module takes at its calls.
#[derive(Default)]
pub(crate) struct CallShortcuts {
    pub part: Shortcuts,
    are_derived: Vec<bool>,
    imports: u32,
}

impl CallShortcuts {
    /// The host reads the counts at the ends of the `marked` functions.
    pub fn find(
        module: &CoreModule<'_>,
        options: &Options,
        marked: &BTreeSet<FunctionIndex>,
    ) -> Self {
        let [derives, spares] =
            [Shortcut::DerivedEntries, Shortcut::QuietCalls].map(|each| each.is_allowed(options));
        let Some(calls) = (derives || spares).then(|| Calls::of(module, marked)).flatten() else {
            return Self::default();
        };
        let part = Shortcuts {
            derived: if derives { derived_entries::find(&calls) } else { Vec::new() },
            quiet: if spares { quiet_calls::find(&calls) } else { Vec::new() },
        };
        Self {
            are_derived: part.are_derived(module.bodies.len()),
            part,
            imports: module.imported_function_count(),
        }
    }

    pub fn is_derived(&self, position: usize) -> bool {
        self.are_derived.get(position) == Some(&true)
    }

    pub fn is_quiet(&self, function: FunctionIndex) -> bool {
        function
            .0
            .checked_sub(self.imports)
            .is_some_and(|position| self.part.is_quiet(position as usize))
    }
}
