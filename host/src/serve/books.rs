//! Adds up the requests that have ended. Those under way are in no profile yet, so each one is exact.

use super::response::Unserved;
use super::routes::{Route, Routes};
use super::{Failure, Service};
use crate::HostError;
use crate::state::State;
use hyper::Method;
use std::collections::{HashMap, HashSet};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, SystemTime};
use wasm_tally_profile::{Caveat, Ending, Kinds, Profile, Requests, Run};
use wasm_tally_runtime::{Error, Feed, Profiler, Sampler, Sampling, StoreCounts};
use wasmtime::{Store, Trap};

/// How many distinct failures are told of. The rest are only counted.
const MAX_FAILURES: usize = 100;

pub(super) struct Books {
    pub profiler: Profiler,
    routes: Routes,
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
    /// How many of each route have come and not ended.
    under_way: HashMap<Route, u64>,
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
        routes: Routes,
        sampling: &Sampling,
        service: &Service,
        failures: Sender<Failure>,
    ) -> Result<Self, HostError> {
        profiler.prepare_store_counts()?;
        Ok(Self {
            routes,
            sampling: sampling.is_on().then(|| Sampler::start(&profiler, sampling, &[])),
            profiler,
            period: RwLock::new(SystemTime::now()),
            entries: Mutex::default(),
            most_dearest: service.dearest,
            failures,
        })
    }

    /// Notes that a request has come, and returns its route.
    pub fn begin(&self, method: &Method, path: &str) -> Route {
        let route = self.routes.find(method.as_str(), path);
        *self.entries().under_way.entry(route.clone()).or_default() += 1;
        route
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
        entries.under_way.entry(route.clone()).and_modify(|requests| *requests -= 1);
        entries.requests.add(&route, instructions, has_failed);
        let rank =
            entries.dearest.partition_point(|dearer| dearer.counts.instructions() >= instructions);
        if let Some(counts) = counts.filter(|_| rank < self.most_dearest) {
            entries.dearest.insert(rank, Ended { route, counts, run });
            entries.dearest.truncate(self.most_dearest);
        }
    }

    /// Returns the profile since this was last called, and how many samples have been lost in all.
    /// If it `is_last`, the requests that are still under way have failed.
    pub fn close_period(&self, is_last: bool) -> Result<(Profile, usize), HostError> {
        let mut period = self.period.write().unwrap_or_else(PoisonError::into_inner);
        let mut tally = self.profiler.take_dropped();
        let mut requests = std::mem::take(&mut self.entries().requests);
        if is_last {
            for (route, &abandoned) in &self.entries().under_way {
                for _ in 0..abandoned {
                    requests.add(route, None, true);
                    tally.mark_inexact(Kinds::AVAILABLE, Caveat::ABANDONED);
                }
            }
        }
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
        match error.downcast_ref() {
            _ if has_timed_out => Ending::Timeout,
            // The guest's own words may quote the request.
            Some(Unserved::NoResponse(_)) => Ending::Trap { message: "it gave no response".into() },
            _ => Ending::Trap { message },
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
