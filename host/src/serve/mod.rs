//! Serves a wasi:http component, with an instance for each request.
//!
//! A [`Server`] answers on threads of its own. [`Server::watch`] makes its profiles, until a signal
//! ends it.

mod deadline;
mod handler;
mod listen;
mod pool;
mod response;
mod routes;
mod share;
mod stats;
mod vocabulary;
mod watch;

pub use routes::Pattern;
pub use watch::{Event, Served};

use crate::{HostError, Launch};
use handler::Handler;
use routes::Routes;
use stats::{Build, RequestStats};
use std::net::SocketAddr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use vocabulary::Vocabulary;
use wasm_tally_module::Binary;
use wasm_tally_profile::{Kinds, Plan, Profile};
use wasm_tally_runtime::{Crash, Profiler};

use wasmtime::component::Component;

/// How to serve.
#[derive(Default)]
pub struct Service {
    /// The routes that requests are grouped by. Other paths keep only the component's own words.
    pub routes: Vec<Pattern>,
    /// How many of the dearest requests get a profile of their own.
    pub dearest: usize,
    /// How often the profile of a period is made.
    pub interval: Option<Duration>,
    /// The percentage of requests to count, and the same component without counters for the others.
    pub share: Option<(f64, Plan)>,
}

/// The first request that failed in some way on some route.
pub struct Failure {
    /// Its method and route.
    pub request: String,
    /// Whether its time was up.
    pub has_timed_out: bool,
    /// What went wrong, and where.
    pub crash: Crash,
}

/// A component that is ready to serve.
pub struct Server {
    handler: Arc<Handler>,
    /// It is there until the server is dropped.
    threads: Option<Runtime>,
    /// A message ends the listener and the connections.
    stop: tokio::sync::watch::Sender<()>,
    failures: mpsc::Receiver<Failure>,
    interval: Option<Duration>,
}

/// Takes the address, before any time is spent on compiling.
///
/// # Errors
///
/// Fails if it is malformed or in use.
pub fn bind(address: &str) -> Result<(std::net::TcpListener, SocketAddr), HostError> {
    let bound = std::net::TcpListener::bind(address).and_then(|listener| {
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        Ok((listener, address))
    });
    bound.map_err(|error| HostError::Listen(address.to_owned(), error))
}

impl Server {
    /// Compiles and links the instrumented component.
    ///
    /// # Errors
    ///
    /// Fails if it does not compile or is no handler, if an import or a folder is missing, or if
    /// this system cannot be sampled.
    pub fn prepare(plan: Plan, launch: &Launch, service: &Service) -> Result<Self, HostError> {
        let binary = parse_component(plan.wasm())?;
        let engine = pool::engine(launch, &binary, plan.kinds())?;
        let routes = Routes::new(&service.routes, Vocabulary::of(&binary, &plan));
        let plans = [plan].into_iter().chain(service.share.iter().map(|(_, plain)| plain.clone()));
        let builds = plans
            .map(|plan| Build::new(&engine, plan, &launch.sampling))
            .collect::<Result<Vec<_>, _>>()?;
        let components =
            Vec::from_iter(builds.iter().filter_map(|build| build.profiler.component().cloned()));
        let (sender, failures) = mpsc::channel();
        let stats = RequestStats::new(builds, routes, service, sender);
        Self::new(
            Handler::new(&components, launch, Some(stats))?,
            launch,
            failures,
            service.interval,
        )
    }

    /// Prepares the same server without counters or sampling, for the benchmark. It has no profile.
    ///
    /// # Errors
    ///
    /// As for [`Self::prepare`].
    pub fn prepare_plain(wasm: &[u8], launch: &Launch) -> Result<Self, HostError> {
        let engine = pool::engine(launch, &parse_component(wasm)?, Kinds::NONE)?;
        let component = Component::from_binary(&engine, wasm).map_err(HostError::setup)?;
        Self::new(Handler::new(&[component], launch, None)?, launch, mpsc::channel().1, None)
    }

    fn new(
        handler: Handler,
        launch: &Launch,
        failures: mpsc::Receiver<Failure>,
        interval: Option<Duration>,
    ) -> Result<Self, HostError> {
        launch.timeout.inspect(|_| deadline::start_epochs(&handler.engine));
        let threads =
            runtime::Builder::new_multi_thread().thread_name("worker").enable_all().build();
        let threads = threads.map_err(|error| HostError::Setup(error.to_string()))?;
        let stop = tokio::sync::watch::Sender::new(());
        Ok(Self { handler: Arc::new(handler), threads: Some(threads), stop, failures, interval })
    }

    /// Returns the component's profiler.
    pub fn profiler(&self) -> &Profiler {
        &self.stats().builds[0].profiler
    }

    /// Begins to answer on a `listener` from [`bind`].
    ///
    /// # Errors
    ///
    /// Fails if the system cannot watch it.
    pub fn listen(&self, listener: std::net::TcpListener) -> Result<(), HostError> {
        let _inside = self.threads.as_ref().map(Runtime::enter);
        let listener =
            TcpListener::from_std(listener).map_err(|error| HostError::Setup(error.to_string()))?;
        tokio::spawn(listen::listen(listener, self.handler.clone(), self.stop.subscribe()));
        Ok(())
    }

    /// Returns the profile of the requests that have ended since this was last called.
    ///
    /// # Errors
    ///
    /// Fails if the plan is damaged.
    pub fn close_period(&self) -> Result<Profile, HostError> {
        Ok(self.stats().close_period(false)?.0)
    }

    /// Returns how many requests have come and not ended.
    pub fn under_way(&self) -> usize {
        self.handler.under_way.load(SeqCst)
    }

    /// Only one of tokio's threads watches sockets and timers, and if that goes on to run a guest, the
    /// others sleep on. One that is woken takes over the watch.
    fn wake_a_thread(&self) {
        self.threads.iter().for_each(|threads| drop(threads.spawn(async {})));
    }

    fn stats(&self) -> &RequestStats {
        self.handler.stats.as_ref().expect("only the benchmark has a plain server")
    }
}

impl Drop for Server {
    /// A guest that is still computing is not waited for.
    fn drop(&mut self) {
        if let Some(threads) = self.threads.take() {
            threads.shutdown_background();
        }
    }
}

fn parse_component(wasm: &[u8]) -> Result<Binary<'_>, HostError> {
    let component = Binary::parse(wasm).ok().filter(|binary| binary.is_component);
    component.ok_or(HostError::IsNoServer(String::new()))
}
