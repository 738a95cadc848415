//! What happened in a store that its counters do not show.

use crate::Kinds;
use std::collections::{BTreeSet, HashMap};
use wasm_tally_profile::{Tally, Trap};

/// The traps of a store, and the reasons why its counts are not exact.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrapsAndCaveats {
    /// How often each happened.
    pub traps: HashMap<Trap, u64>,
    /// Why code may have been cut short in places that are not known.
    pub unknown_traps: BTreeSet<&'static str>,
    pub caveats: BTreeSet<(Kinds, &'static str)>,
}

impl TrapsAndCaveats {
    pub fn add_trap(&mut self, trap: Trap) {
        *self.traps.entry(trap).or_default() += 1;
    }

    pub fn apply(&self, tally: &mut Tally) {
        self.traps.iter().for_each(|(trap, &count)| tally.add_traps(trap, count));
        self.explain(tally);
    }

    /// Adds only the reasons.
    pub fn explain(&self, tally: &mut Tally) {
        self.unknown_traps.iter().for_each(|reason| tally.add_unknown_traps(reason));
        self.caveats.iter().for_each(|&(kinds, reason)| tally.mark_inexact(kinds, reason));
    }
}
