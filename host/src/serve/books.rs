//! Adds up the requests that have ended. Those under way are in no profile yet, so each one is exact.

use super::routes::{Route, Routes};
use super::{Failure, Service};
use crate::HostError;
use crate::state::State;
use std::collections::HashSet;
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, SystemTime};
use wasm_tally_profile::{Ending, Profile, Requests, Run};
use wasm_tally_runtime::{Error, Feed, Profiler, Sampler, Sampling, StoreCounts};
use wasmtime::{Store, Trap};

/// How many distinct failures are told of. The rest are only counted.
const MAX_FAILURES: usize = 100;

pub(super) struct Books {
    pub profiler: Profiler,
    pub routes: Routes,
    pub sampling: Option<(Sampler, Feed)>,
    /// A request holds it to read while it goes in, so that all of it falls in one period.
    period: RwLock<SystemTime>,
    entries: Mutex<Entries>,
    most_dearest: usize,
    failures: Sender<Failure>,
}

#[derive(Default)]
struct Entries {
    /// Those of this period.
    requests: Requests,
    /// The dearest first.
    dearest: Vec<Ended>,
    told: HashSet<(Route, String)>,
}

struct Ended {
    route: Route,
    counts: StoreCounts,
    run: Run,
}

impl Books {
    pub fn new(
        profiler: Profiler,
        sampling: &Sampling,
        service: &Service,
        failures: Sender<Failure>,
    ) -> Result<Self, HostError> {
        profiler.prepare_store_counts()?;
        Ok(Self {
            routes: Routes::new(&service.routes),
            sampling: sampling.is_on().then(|| Sampler::start(&profiler, sampling, &[])),
            profiler,
            period: RwLock::new(SystemTime::now()),
            entries: Mutex::default(),
            most_dearest: service.dearest,
            failures,
        })
    }

    /// Enters a request that began at `started`, and ended in `result`.
    pub fn enter(
        &self,
        route: Route,
        started: SystemTime,
        mut store: Store<State>,
        result: wasmtime::Result<()>,
    ) {
        let ending = match self.profiler.observe(&mut store, result) {
            Ok(()) => Ending::Exit { code: 0 },
            Err(error) => self.tell(&route, &store, &error),
        };
        let has_failed = ending.exit_code().is_none();
        let run = Run::new(started, started.elapsed().unwrap_or(Duration::ZERO), ending);

        let _period = self.period.read().unwrap_or_else(PoisonError::into_inner);
        // If the counters cannot be read, dropping the store says so in the profile.
        let counts = self.profiler.store_counts(&mut store).ok();
        drop(store);
        let instructions = counts.as_ref().and_then(StoreCounts::instructions);
        let entries = &mut *self.entries();
        entries.requests.add(&route, instructions, has_failed);
        let rank =
            entries.dearest.partition_point(|dearer| dearer.counts.instructions() >= instructions);
        if let Some(counts) = counts.filter(|_| rank < self.most_dearest) {
            entries.dearest.insert(rank, Ended { route, counts, run });
            entries.dearest.truncate(self.most_dearest);
        }
    }

    /// Returns the profile since this was last called, and how many samples have been lost in all.
    pub fn close_period(&self) -> Result<(Profile, usize), HostError> {
        let mut period = self.period.write().unwrap_or_else(PoisonError::into_inner);
        let (tally, requests) =
            (self.profiler.take_dropped(), std::mem::take(&mut self.entries().requests));
        let now = SystemTime::now();
        let started = std::mem::replace(&mut *period, now);
        drop(period);

        let mut profile = tally.solve().map_err(Error::from)?;
        let lost = self.sampling.as_ref().map_or(0, |(sampler, _)| sampler.take(&mut profile));
        profile.set_requests(requests);
        profile.add_run(Run::new(
            started,
            now.duration_since(started).unwrap_or_default(),
            Ending::Exit { code: 0 },
        ));
        Ok((profile, lost))
    }

    /// Returns a profile for each of the dearest requests, the dearest first.
    pub fn take_dearest(&self) -> impl Iterator<Item = Result<Profile, HostError>> + use<> {
        std::mem::take(&mut self.entries().dearest).into_iter().map(
            |Ended { route, counts, run }| {
                let (mut profile, mut requests) = (counts.profile()?, Requests::default());
                requests.add(&route, counts.instructions(), run.ending().exit_code().is_none());
                profile.set_requests(requests);
                profile.add_run(run);
                Ok(profile)
            },
        )
    }

    /// Passes on the first failure of each kind on each route.
    fn tell(&self, route: &Route, store: &Store<State>, error: &wasmtime::Error) -> Ending {
        let message = error.root_cause().to_string().trim_start_matches("wasm trap: ").to_owned();
        let has_timed_out = error.downcast_ref() == Some(&Trap::Interrupt);
        let told = &mut self.entries().told;
        if told.len() < MAX_FAILURES && told.insert((route.clone(), message.clone())) {
            let (request, crash) =
                (format!("{} {}", route.0, route.1), self.profiler.describe_crash(store, error));
            _ = self.failures.send(Failure { request, has_timed_out, crash });
        }
        if has_timed_out { Ending::Timeout } else { Ending::Trap { message } }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
