//! What to sample.

use crate::Error;
use std::num::{NonZeroU32, NonZeroU64};
use std::str::FromStr;
use std::time::Duration;
use wasm_tally_profile::Metric;

/// Raw samples name their metric by its position in [`Sampling::metrics`].
pub(super) const TIME: usize = 0;
pub(super) const WAITING: usize = 1;
pub(super) const FIRST_EVENT: usize = 2;

/// What to sample. The default is nothing.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    rate: Option<NonZeroU32>,
    pub(super) events: Vec<Event>,
    /// Whether time is sampled through epochs, which the engine must then have. Events are not.
    pub uses_epochs: bool,
}

/// An event that the kernel counts, and how many of them one sample stands for. It parses from
/// `page-faults`, `cycles`, `cache-misses` or `branch-misses`, with an optional `:PERIOD`.
#[derive(Clone, Copy, Debug)]
pub struct Event {
    /// What is counted.
    pub metric: Metric,
    pub(super) period: NonZeroU64,
}

/// Each event's name and default period. Primes keep samples from falling in step with a loop.
const EVENTS: [(Metric, u64); 4] = [
    (Metric::PageFaults, 1),
    (Metric::Cycles, 2_000_003),
    (Metric::CacheMisses, 10_007),
    (Metric::BranchMisses, 10_007),
];

impl FromStr for Event {
    type Err = Error;

    /// Reads `NAME` or `NAME:PERIOD`.
    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, period) =
            text.split_once(':').map_or((text, None), |(name, period)| (name, Some(period)));
        let known = EVENTS.iter().find(|(known, _)| name.parse() == Ok(*known));
        let &(metric, default) = known.ok_or_else(|| {
            Error::Event(format!(
                "the events are {}",
                EVENTS.map(|(metric, _)| metric.name()).join(", ")
            ))
        })?;
        let period = period
            .map_or(Some(default), |period| period.trim().parse().ok())
            .and_then(NonZeroU64::new);
        let invalid = || Error::Event("the period must be a whole number from 1".to_owned());
        Ok(Self { metric, period: period.ok_or_else(invalid)? })
    }
}

impl Sampling {
    /// Samples time this often per second; 0 turns that off.
    #[must_use]
    pub fn rate(self, per_second: u32) -> Self {
        Self { rate: NonZeroU32::new(per_second), ..self }
    }

    /// Samples these events too.
    #[must_use]
    pub fn events(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        self.events.extend(events);
        self
    }

    /// Tells whether there is anything to sample.
    pub fn is_on(&self) -> bool {
        self.rate.is_some() || !self.events.is_empty()
    }

    pub(super) fn interval(&self) -> Option<Duration> {
        self.rate.map(|rate| Duration::from_secs(1) / rate.get())
    }

    /// Returns each metric's name and period, or `None` for one that is off.
    pub(super) fn metrics(&self) -> Vec<Option<(Metric, u64)>> {
        let time = [Metric::Time, Metric::Waiting]
            .map(|name| Some((name, self.interval()?.as_nanos() as u64)));
        time.into_iter()
            .chain(self.events.iter().map(|event| Some((event.metric, event.period.get()))))
            .collect()
    }
}
