//! The counts of one store, such as one request's, among many that run at once.

use crate::registry::StoreKey;
use crate::{Error, Kinds, Profile, Profiler};
use wasm_tally_profile::{InstructionWeights, LinkedInstances, Reading, Tally, Trap};
use wasmtime::AsContextMut;

/// What one store did in some stretch. It takes room for the counters that ran.
#[derive(Clone, Debug)]
pub struct StoreCounts {
    tally: Tally,
    /// The sum wraps.
    instructions: Option<u64>,
}

impl StoreCounts {
    /// Adds up the `readings` of a profiler's instances, less a `baseline`, with how often each of some `traps` happened.
    pub(crate) fn new<'a>(
        profiler: &Profiler,
        linked: &LinkedInstances,
        readings: impl IntoIterator<Item = &'a Reading>,
        baseline: impl IntoIterator<Item = &'a Reading>,
        traps: impl IntoIterator<Item = (&'a Trap, u64)>,
    ) -> Self {
        let (weights, mut tally, mut sum) =
            (profiler.weights().ok().flatten(), Tally::new(&profiler.0.plan), 0_u64);
        let weigh = |reading| weights.map_or(0, |weights| weights.of_reading(reading));
        tally.among(linked, |tally| {
            for reading in readings {
                tally.add_reading(reading);
                sum = sum.wrapping_add(weigh(reading));
            }
            for reading in baseline {
                tally.subtract_reading(reading);
                sum = sum.wrapping_sub(weigh(reading));
            }
            for (trap, count) in traps {
                tally.add_traps(trap, count);
                sum = sum.wrapping_add(
                    weights.map_or(0, |weights| weights.of_trap(trap)).wrapping_mul(count),
                );
            }
        });
        Self { tally, instructions: weights.map(|_| sum) }
    }

    /// Returns the instructions that it executed, if edges are counted. Unlike a profile, this costs nothing.
    pub fn instructions(&self) -> Option<u64> {
        // After a trap that could not be placed, it may come to less than nothing.
        self.instructions.map(|sum| sum.cast_signed().max(0).cast_unsigned())
    }

    /// Solves for all of its counts, at a cost that follows the size of the module.
    ///
    /// # Errors
    ///
    /// Fails if the module's plan is damaged.
    pub fn profile(&self) -> Result<Profile, Error> {
        Ok(self.tally.solve()?)
    }

    pub(crate) fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Adds the stretch that came right after it.
    pub(crate) fn append(&mut self, other: &Self) {
        self.tally.append(&other.tally);
        self.instructions =
            self.instructions.zip(other.instructions).map(|(a, b)| a.wrapping_add(b));
    }

    pub(crate) fn mark_inexact(&mut self, kinds: Kinds, reason: &str) {
        self.tally.mark_inexact(kinds, reason);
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
        self.weights()?;
        self.flush(&mut store)?;
        let delta = self.0.registry().take_delta(StoreKey::of(&store));
        let [readings, baseline] =
            [&delta.readings, &delta.baseline].map(|all| all.iter().map(|each| &**each));
        let traps = delta.irregular.traps.iter().map(|(trap, &count)| (trap, count));
        let mut counts = StoreCounts::new(self, &delta.linked, readings, baseline, traps);
        delta.irregular.explain(&mut counts.tally);
        Ok(counts)
    }

    /// Does now what the first span or [`Self::store_counts`] would have to.
    ///
    /// # Errors
    ///
    /// Fails if the module's plan is damaged.
    pub fn prepare_store_counts(&self) -> Result<(), Error> {
        self.weights().map(drop)
    }

    /// Returns the profile of the stores that have been dropped and the spans that have ended since this was last called, and forgets them.
    pub fn take_dropped(&self) -> Tally {
        let empty = Tally::new(&self.0.plan);
        std::mem::replace(&mut self.0.registry().dropped, empty)
    }

    pub(crate) fn weights(&self) -> Result<Option<&InstructionWeights>, Error> {
        let weights = self.0.weights.get_or_init(|| {
            InstructionWeights::new(&self.0.plan).map_err(|error| error.to_string())
        });
        weights.as_ref().map(Option::as_ref).map_err(|why| Error::Unreadable(why.clone()))
    }
}
