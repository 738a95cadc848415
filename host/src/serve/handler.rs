//! Answers one request, in an instance of its own.

use super::deadline::Deadline;
use super::response::{self, Unserved, Verdict};
use super::stats::{RequestStats, Ticket};
use crate::error::one_line;
use crate::state::{State, component_linker};
use crate::{Grants, HostError, Launch};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant, SystemTime};
use tokio::sync::{Semaphore, oneshot};
use wasm_tally_runtime::{Profiler, SpanKind};
use wasmtime::component::{Accessor, Component};
use wasmtime::{AsContextMut, Engine, Store, StoreContextMut};
use wasmtime_wasi_http::handler::{Prepared, Proxy, ProxyPre, Request, Response};
use wasmtime_wasi_http::p2::bindings::ProxyPre as Version2;
use wasmtime_wasi_http::p3::bindings::ServicePre as Version3;
use wasmtime_wasi_http::{Error, WasiHttpView};

/// How long `wasmtime serve` keeps an idle store of 0.3, whose streams flow for as long.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const IDLE_POLL: Duration = Duration::from_millis(2);

/// The guest's side of one request.
struct Exchange {
    request: Request,
    response: futures::channel::oneshot::Sender<wasmtime::Result<Response>>,
    verdict: oneshot::Receiver<Verdict>,
}

pub(super) struct Handler {
    pub engine: Engine,
    /// For each build.
    pres: Vec<ProxyPre<State>>,
    grants: Grants,
    timeout: Option<Duration>,
    /// Further requests wait, so that the pool of instances never runs out.
    room: Semaphore,
    /// Those that have come, and are not in the stats yet.
    pub under_way: AtomicUsize,
    /// There are none in the server that the benchmark compares with.
    pub stats: Option<RequestStats>,
}

impl Handler {
    pub fn new(
        components: &[Component],
        launch: &Launch,
        stats: Option<RequestStats>,
    ) -> Result<Self, HostError> {
        let component = &components[0];
        let (engine, ty) = (component.engine(), component.component_type());
        if !ty.exports(engine).any(|(name, _)| name.starts_with("wasi:http/")) {
            return Err(HostError::IsNoServer(String::new()));
        }
        let link = |component| {
            let pre = component_linker(component, launch, true)?
                .instantiate_pre(component)
                .map_err(HostError::link)?;
            let pre = Version3::new(pre.clone())
                .map(ProxyPre::P3)
                .or_else(|_| Version2::new(pre).map(ProxyPre::P2));
            pre.map_err(|error| HostError::IsNoServer(format!(" ({})", one_line(&error))))
        };
        let pres = components.iter().map(link).collect::<Result<_, _>>()?;
        let mut grants = launch.grants.clone();
        grants.withheld_streams[0] = true;
        // A folder that is missing is reported now, and not to the first client.
        State::new(&grants)?;
        let (room, under_way) = (Semaphore::new(super::pool::room(component)), AtomicUsize::new(0));
        Ok(Self {
            engine: engine.clone(),
            pres,
            grants,
            timeout: launch.timeout,
            room,
            under_way,
            stats,
        })
    }

    /// The guest has a task of its own, since it may go on after its response, or after its client has
    /// left. The response must not pass through that task, which a guest of 0.2 blocks as it writes.
    pub async fn answer(self: Arc<Self>, request: hyper::Request<Incoming>) -> Response {
        let (response, answer) = futures::channel::oneshot::channel();
        let (judge, verdict) = oneshot::channel();
        let method = request.method().clone();
        let ticket = self.stats.as_ref().map(|stats| stats.begin(&method, request.uri().path()));
        let request = request.map(|body| body.map_err(Error::from).boxed_unsync());
        self.under_way.fetch_add(1, SeqCst);
        tokio::spawn(async move {
            self.handle(Exchange { request, response, verdict }, ticket).await;
            self.under_way.fetch_sub(1, SeqCst);
        });
        response::follow(answer.await.unwrap_or_else(|error| Err(error.into())), &method, judge)
    }

    async fn handle(&self, exchange: Exchange, ticket: Option<Ticket>) {
        let _room = self.room.acquire().await;
        let (state, failure) = match State::new(&self.grants) {
            Ok(state) => (state, None),
            Err(error) => (State::new(&Grants::default()).expect("it has no folder"), Some(error)),
        };
        let (started, mut store) = (SystemTime::now(), Store::new(&self.engine, state));
        let number = ticket.as_ref().map_or(0, |ticket| ticket.build);
        let (pre, build) =
            (&self.pres[number], self.stats.as_ref().map(|stats| &stats.builds[number]));
        let profiler = build.map(|build| &build.profiler);
        let feed = build.and_then(|build| Some(&build.sampling.as_ref()?.1));
        store.limiter(|state| &mut state.limits);
        let deadline =
            self.timeout.map(|timeout| Deadline::set(&mut store, timeout, profiler.cloned()));
        let span = profiler.zip(ticket.as_ref()).map(|(profiler, ticket)| {
            profiler.begin_span(&mut store, &ticket.name(), SpanKind::Request)
        });
        // All builds tell the same feed, so that its curve is the sum of their memories.
        let first = self.stats.as_ref().and_then(|stats| stats.builds[0].sampling.as_ref());
        store.data_mut().limits.feed = first.map(|(_, feed)| feed.clone());
        let result = match (failure, feed) {
            (Some(error), _) => Err(error.into()),
            (None, None) => {
                Self::run(pre, profiler, store.as_context_mut(), exchange, deadline).await
            }
            (None, Some(feed)) => {
                let run = feed.sample_async(&mut store, async |store| {
                    Self::run(pre, profiler, store, exchange, deadline).await
                });
                run.await.unwrap_or_else(|error| Err(error.into()))
            }
        };
        if let Some(((stats, ticket), span)) = self.stats.as_ref().zip(ticket).zip(span) {
            stats.enter(ticket, (span, started), store, result);
        }
    }

    async fn run(
        pre: &ProxyPre<State>,
        profiler: Option<&Profiler>,
        mut store: StoreContextMut<'_, State>,
        exchange: Exchange,
        deadline: Option<Deadline>,
    ) -> wasmtime::Result<()> {
        let instantiate =
            async |store: StoreContextMut<'_, State>| pre.instantiate_async(store).await;
        let proxy = match profiler {
            Some(profiler) => profiler
                .instantiate_component_with_async(&mut store, instantiate)
                .await
                .map_err(observed)?,
            None => instantiate(store.as_context_mut()).await?,
        };
        let call = call(store, &proxy, exchange);
        match deadline {
            Some(deadline) => deadline.limit(call).await,
            None => call.await,
        }
    }
}

/// Keeps the message of an error that the profiler has seen, so that its trap is not counted twice.
fn observed(error: wasmtime::Error) -> wasmtime::Error {
    match error.downcast_ref::<wasmtime::Trap>() {
        Some(&wasmtime::Trap::Interrupt) => wasmtime::Trap::Interrupt.into(),
        _ => wasmtime::format_err!("it could not be instantiated: {}", error.root_cause()),
    }
}

/// Returns when the guest has no more to do, and its response has been sent.
async fn call(
    mut store: StoreContextMut<'_, State>,
    proxy: &Proxy,
    Exchange { request, response, verdict }: Exchange,
) -> wasmtime::Result<()> {
    let idle_size = store.concurrent_state_table_size();
    let prepared = Prepared::new(store.as_context_mut(), proxy, request, State::http, response)?;
    let tasks = store.run_concurrent(async |accessor| {
        prepared.run(accessor, pending()).await?;
        poll_fn(|waker| accessor.poll_no_interesting_tasks(waker)).await;
        // A body of 0.3 flows only while this loop turns, even if it comes straight from the host.
        let verdict = verdict.await.unwrap_or(Err(Unserved::ClientLeft));
        if matches!(proxy, Proxy::P3(_)) {
            let_streams_flow(accessor, idle_size).await;
        }
        Ok(verdict?)
    });
    tasks.await?
}

/// A guest may leave the host to pipe one stream into another, such as a request's body into a file.
async fn let_streams_flow(accessor: &Accessor<State>, idle_size: usize) {
    let size = || accessor.with(|mut store| store.as_context_mut().concurrent_state_table_size());
    let since = Instant::now();
    tokio::task::yield_now().await;
    while size() > idle_size && since.elapsed() < IDLE_TIMEOUT {
        tokio::time::sleep(IDLE_POLL).await;
    }
}
