//! Adds up the requests that have ended. Those under way are in no profile yet, so each one is exact.

use super::response::Unserved;
use super::routes::{Route, Routes};
use super::share::Share;
use super::{Failure, Service};
use crate::HostError;
use crate::state::State;
use hyper::Method;
use std::collections::{HashMap, HashSet};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, SystemTime};
use wasm_tally_profile::{
    Caveat, Ending, Kinds, Mark, MarkKind, Plan, Profile, Run, SingleSpan, SpanKind, Timeline,
    TrackId, timeline_now,
};
use wasm_tally_runtime::{Error, Feed, OpenSpan, Profiler, Sampler, Sampling, StoreCounts};
use wasmtime::{Engine, Store, Trap};

/// How many distinct failures are told of. The rest are only counted.
const MAX_FAILURES: usize = 100;

pub(super) struct RequestStats {
    /// The one with counters and, if only a share is counted, one without.
    pub builds: Vec<Build>,
    routes: Routes,
    share: Option<Mutex<Share>>,
    /// A request holds it to read while it goes in, so that all of it falls in one period.
    period: RwLock<SystemTime>,
    entries: Mutex<Entries>,
    most_dearest: usize,
    failures: Sender<Failure>,
}

/// One way in which the component is compiled.
pub(super) struct Build {
    pub profiler: Profiler,
    pub sampling: Option<(Sampler, Feed)>,
}

/// A request that has come.
pub(super) struct Ticket {
    route: Route,
    /// When it came, on the timeline.
    arrival: u64,
    /// Which of the builds is to answer it.
    pub build: usize,
}

#[derive(Default)]
struct Entries {
    /// The arrivals of each route's requests that have not ended.
    under_way: HashMap<Route, Vec<u64>>,
    /// The dearest first.
    dearest: Vec<Ended>,
    told: HashSet<(Route, String)>,
}

struct Ended {
    route: Route,
    counts: StoreCounts,
    run: Run,
}

impl Ticket {
    /// Returns that of its span.
    pub fn name(&self) -> String {
        name_of(&self.route)
    }
}

fn name_of((method, path): &Route) -> String {
    format!("{method} {path}")
}

impl Build {
    pub fn new(engine: &Engine, plan: Plan, sampling: &Sampling) -> Result<Self, HostError> {
        let profiler = Profiler::from_plan(engine, plan)?;
        profiler.prepare_store_counts()?;
        let sampling = sampling.is_on().then(|| Sampler::start(&profiler, sampling, &[]));
        // An event that the kernel refuses is reported now, and not to the first client.
        if let Some((_, feed)) = &sampling {
            feed.sample(&mut Store::new(engine, ()), |_| ())?;
        }
        Ok(Self { profiler, sampling })
    }
}

impl RequestStats {
    pub fn new(
        builds: Vec<Build>,
        routes: Routes,
        service: &Service,
        failures: Sender<Failure>,
    ) -> Self {
        Self {
            builds,
            routes,
            share: service.share.as_ref().map(|&(percent, _)| Share::new(percent).into()),
            period: RwLock::new(SystemTime::now()),
            entries: Mutex::default(),
            most_dearest: service.dearest,
            failures,
        }
    }

    /// Notes that a request has come.
    pub fn begin(&self, method: &Method, path: &str) -> Ticket {
        let route = self.routes.find(method.as_str(), path);
        let arrival = timeline_now();
        self.entries().under_way.entry(route.clone()).or_default().push(arrival);
        let takes = |share: &Mutex<Share>| {
            share.lock().unwrap_or_else(PoisonError::into_inner).takes(&route)
        };
        Ticket { build: usize::from(!self.share.as_ref().is_none_or(takes)), route, arrival }
    }

    /// Enters a request whose `span` began at `started`, and which ended in `result`.
    pub fn enter(
        &self,
        Ticket { route, arrival, build }: Ticket,
        (span, started): (OpenSpan, SystemTime),
        mut store: Store<State>,
        result: wasmtime::Result<()>,
    ) {
        let profiler = &self.builds[build].profiler;
        let ending = match profiler.observe(&mut store, result) {
            Ok(()) => Ending::Exit { code: 0 },
            Err(error) => self.tell(profiler, &route, &store, &error),
        };
        let has_failed = ending.exit_code().is_none();
        let run = Run::new(started, started.elapsed().unwrap_or(Duration::ZERO), ending);

        let _period = self.period.read().unwrap_or_else(PoisonError::into_inner);
        let counts = span.end(&mut store, has_failed).filter(|_| build == 0);
        drop(store);
        let instructions = counts.as_ref().and_then(StoreCounts::instructions);
        let entries = &mut *self.entries();
        let arrivals = entries.under_way.entry(route.clone()).or_default();
        if let Some(position) = arrivals.iter().position(|&each| each == arrival) {
            arrivals.swap_remove(position);
        }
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
        let mut tally = self.builds[0].profiler.take_dropped();
        let uncounted = self.builds.get(1).map(|build| build.profiler.take_dropped());
        let mut abandoned = if is_last { self.entries().under_way.clone() } else { HashMap::new() };
        abandoned.retain(|_, arrivals| !arrivals.is_empty());
        (!abandoned.is_empty()).then(|| tally.mark_inexact(Kinds::AVAILABLE, Caveat::ABANDONED));
        let now = SystemTime::now();
        let started = std::mem::replace(&mut *period, now);
        drop(period);

        let mut profile = tally.solve().map_err(Error::from)?;
        if let Some(uncounted) = uncounted {
            profile.add_uncounted_spans(&uncounted.solve().map_err(Error::from)?);
        }
        let mut unended = Timeline::default();
        for (route, arrivals) in &abandoned {
            profile.fail_spans(&name_of(route), SpanKind::Request, arrivals.len() as u64);
            for &arrival in arrivals {
                let mark = Mark::since(arrival, MarkKind::FailedSpan, name_of(route));
                unended.add_mark(&TrackId::of_this_process(), mark);
            }
        }
        let mut lost = 0;
        for (sampler, _) in self.builds.iter().filter_map(|build| build.sampling.as_ref()) {
            lost += sampler.take(&mut profile);
        }
        if !abandoned.is_empty() && profile.timeline().is_some() {
            profile.add_timeline(&unended);
        }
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
                let has_failed = run.ending().exit_code().is_none();
                let span = SingleSpan::new(
                    run.started(),
                    run.duration(),
                    counts.instructions(),
                    has_failed,
                );
                let mut profile = counts.profile()?;
                profile.become_single_span(&name_of(&route), SpanKind::Request, span);
                profile.add_run(run);
                Ok(profile)
            },
        )
    }

    /// Passes on the first failure of each kind on each route.
    fn tell(
        &self,
        profiler: &Profiler,
        route: &Route,
        store: &Store<State>,
        error: &wasmtime::Error,
    ) -> Ending {
        let message = error.root_cause().to_string().trim_start_matches("wasm trap: ").to_owned();
        let has_timed_out = error.downcast_ref() == Some(&Trap::Interrupt);
        let told = &mut self.entries().told;
        if told.len() < MAX_FAILURES && told.insert((route.clone(), message.clone())) {
            let (request, crash) = (name_of(route), profiler.describe_crash(store, error));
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
