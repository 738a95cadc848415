//! The counts of one store, such as one request's, among many that run at once.

use crate::ledger::StoreKey;
use crate::mishaps::Mishaps;
use crate::{Error, Profile, Profiler};
use std::sync::Arc;
use wasm_tally_profile::internal::{Reading, Scales};
use wasm_tally_profile::{Plan, Tally};
use wasmtime::AsContextMut;

/// What one store did, from [`Profiler::store_counts`]. It takes room for the counters that ran.
#[derive(Clone, Debug)]
pub struct StoreCounts {
    plan: Plan,
    readings: Vec<Arc<Reading>>,
    /// Those of the last time, which are taken off.
    baseline: Vec<Arc<Reading>>,
    mishaps: Mishaps,
    instructions: Option<u64>,
}

impl StoreCounts {
    /// Returns the instructions that it executed, if edges are counted. Unlike a profile, this costs nothing.
    pub fn instructions(&self) -> Option<u64> {
        self.instructions
    }

    /// Solves for all of its counts, at a cost that follows the size of the module.
    ///
    /// # Errors
    ///
    /// Fails if the module's plan is damaged.
    pub fn profile(&self) -> Result<Profile, Error> {
        let mut tally = Tally::new(&self.plan);
        self.readings.iter().for_each(|reading| tally.add_reading(reading));
        self.baseline.iter().for_each(|reading| tally.subtract_reading(reading));
        self.mishaps.apply(&mut tally);
        Ok(tally.solve()?)
    }

    fn weigh(&self, scales: &Scales) -> u64 {
        let sum = |readings: &[Arc<Reading>]| {
            readings.iter().map(|reading| scales.of_reading(reading)).fold(0, u64::wrapping_add)
        };
        let traps = self
            .mishaps
            .traps
            .iter()
            .map(|(trap, &count)| scales.of_trap(trap).wrapping_mul(count));
        let all =
            traps.fold(sum(&self.readings), u64::wrapping_add).wrapping_sub(sum(&self.baseline));
        // After a trap that could not be placed, it may come to less than nothing.
        all.cast_signed().max(0).cast_unsigned()
    }
}

impl Profiler {
    /// Returns what `store` has counted since it was made, or since this was last called for it.
    /// Call it between calls. The counts also stay in the profiler's total, and the store is
    /// [flushed](Self::flush).
    ///
    /// On Linux the cost follows the counters that ran, not the size of the module.
    ///
    /// # Errors
    ///
    /// As for [`Self::snapshot`].
    pub fn store_counts(&self, mut store: impl AsContextMut) -> Result<StoreCounts, Error> {
        let scales = self.scales()?;
        let readings = self.flush_and_read(&mut store)?;
        let (baseline, mishaps) = self.0.ledger().hand_out(StoreKey::of(&store), &readings);
        let mut counts = StoreCounts {
            plan: self.0.plan.clone(),
            readings,
            baseline,
            mishaps,
            instructions: None,
        };
        counts.instructions = scales.map(|scales| counts.weigh(scales));
        Ok(counts)
    }

    /// Does now what the first [`Self::store_counts`] would have to.
    #[doc(hidden)]
    pub fn prepare_store_counts(&self) -> Result<(), Error> {
        self.scales().map(drop)
    }

    /// Returns the profile of the stores that have been dropped since this was last called, and forgets them.
    #[doc(hidden)]
    pub fn take_dropped(&self) -> Tally {
        let empty = Tally::new(&self.0.plan);
        std::mem::replace(&mut self.0.ledger().settled, empty)
    }

    fn scales(&self) -> Result<Option<&Scales>, Error> {
        let scales = self
            .0
            .scales
            .get_or_init(|| Scales::new(&self.0.plan).map_err(|error| error.to_string()));
        scales.as_ref().map(Option::as_ref).map_err(|why| Error::Unreadable(why.clone()))
    }
}
