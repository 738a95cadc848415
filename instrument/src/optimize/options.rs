use crate::matching::Symbols;
use std::sync::Arc;
use wasm_tally_profile::{FunctionIndex, ModuleIndex};

/// What [`optimize`](crate::optimize) may do. The default is threading jumps, promoting where that is provably
/// safe, inlining until the code has grown by 10%, and branch hints.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "restructure"), expect(dead_code, reason = "some serve only that"))]
pub struct OptimizeOptions {
    pub(super) branch_hints: bool,
    pub(super) draft_hints: bool,
    pub(super) promotes: bool,
    pub(super) inlines: bool,
    threads: Option<bool>,
    pub(super) max_growth: f64,
    pub(super) assumes_fixed_tables: bool,
    pub(super) symbols: Arc<Symbols>,
}

impl Default for OptimizeOptions {
    fn default() -> Self {
        Self {
            branch_hints: true,
            draft_hints: false,
            promotes: true,
            inlines: true,
            threads: None,
            max_growth: 10.0,
            assumes_fixed_tables: false,
            symbols: Arc::default(),
        }
    }
}

impl OptimizeOptions {
    /// Returns the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether strongly biased branches get a `metadata.code.branch_hint`.
    #[must_use]
    pub fn branch_hints(self, branch_hints: bool) -> Self {
        Self { branch_hints, ..self }
    }

    /// Sets whether the draft `call_targets`, `instr_freq` and `compilation_priority` are written.
    #[must_use]
    pub fn draft_hints(self, draft_hints: bool) -> Self {
        Self { draft_hints, ..self }
    }

    /// Sets whether hot indirect calls become guarded direct ones.
    #[must_use]
    pub fn promote(self, promotes: bool) -> Self {
        Self { promotes, ..self }
    }

    /// Sets whether hot callees are inlined.
    #[must_use]
    pub fn inline(self, inlines: bool) -> Self {
        Self { inlines, ..self }
    }

    /// Sets whether jumps are taken out of dispatch loops such as Go's. By default they are,
    /// unless both promoting and inlining are turned off.
    #[must_use]
    pub fn thread_jumps(self, threads: bool) -> Self {
        Self { threads: Some(threads), ..self }
    }

    pub(super) fn threads_jumps(&self) -> bool {
        self.threads.unwrap_or(self.promotes || self.inlines)
    }

    /// Leaves the code's bytes alone: nothing is promoted, inlined or threaded.
    #[must_use]
    pub fn hints_only(self) -> Self {
        Self { threads: None, ..self.promote(false).inline(false) }
    }

    /// Sets by how many `percent` the code may grow. A module with less than 20 kB of code has the
    /// allowance of one with 20 kB.
    #[must_use]
    pub fn max_growth(self, percent: f64) -> Self {
        Self { max_growth: percent, ..self }
    }

    /// Promises that no slot which the module's segments fill is ever overwritten, so that calls
    /// through a table that could change are promoted too. **If one is, the old function is called.**
    #[must_use]
    pub fn assume_fixed_tables(self, assumes_fixed_tables: bool) -> Self {
        Self { assumes_fixed_tables, ..self }
    }

    /// Matches functions by these symbols, rather than by the module's names.
    #[must_use]
    pub fn symbols(
        self,
        symbols: impl IntoIterator<Item = ((ModuleIndex, FunctionIndex), String)>,
    ) -> Self {
        Self { symbols: Arc::new(symbols.into_iter().collect()), ..self }
    }
}
