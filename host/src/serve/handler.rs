//! Answers one request, in an instance of its own.

use super::books::Books;
use super::deadline::Deadline;
use crate::error::one_line;
use crate::state::{State, component_linker};
use crate::{Grants, HostError, Launch};
use futures::channel::oneshot;
use http_body_util::{BodyExt, Full};
use hyper::StatusCode;
use hyper::body::Incoming;
use std::future::{pending, poll_fn};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, SystemTime};
use tokio::sync::Semaphore;
use wasmtime::component::Component;
use wasmtime::{AsContextMut, Engine, Store, StoreContextMut};
use wasmtime_wasi_http::handler::{Prepared, Proxy, ProxyPre, Request, Response};
use wasmtime_wasi_http::p2::bindings::ProxyPre as Version2;
use wasmtime_wasi_http::p3::bindings::ServicePre as Version3;
use wasmtime_wasi_http::{Error, WasiHttpView};

type Reply = oneshot::Sender<Response>;

pub(super) struct Handler {
    pub engine: Engine,
    pre: ProxyPre<State>,
    grants: Grants,
    timeout: Option<Duration>,
    /// Further requests wait, so that the pool of instances never runs out.
    room: Semaphore,
    /// Those that have come, and are not in the books yet.
    pub under_way: AtomicUsize,
    /// There are none in the server that the benchmark compares with.
    pub books: Option<Books>,
}

impl Handler {
    pub fn new(
        component: &Component,
        launch: &Launch,
        room: usize,
        books: Option<Books>,
    ) -> Result<Self, HostError> {
        let (engine, ty) = (component.engine(), component.component_type());
        if !ty.exports(engine).any(|(name, _)| name.starts_with("wasi:http/")) {
            return Err(HostError::IsNoServer(String::new()));
        }
        let pre = component_linker(component, launch, true)?
            .instantiate_pre(component)
            .map_err(HostError::link)?;
        let pre = Version3::new(pre.clone())
            .map(ProxyPre::P3)
            .or_else(|_| Version2::new(pre).map(ProxyPre::P2));
        let pre = pre.map_err(|error| HostError::IsNoServer(format!(" ({})", one_line(&error))))?;
        let mut grants = launch.grants.clone();
        grants.withheld_streams[0] = true;
        // A folder that is missing is reported now, and not to the first client.
        State::new(&grants)?;
        let (room, under_way) = (Semaphore::new(room), AtomicUsize::new(0));
        Ok(Self {
            engine: engine.clone(),
            pre,
            grants,
            timeout: launch.timeout,
            room,
            under_way,
            books,
        })
    }

    /// The guest has a task of its own, since it may go on after its response, or after its client has left.
    pub async fn answer(self: Arc<Self>, request: hyper::Request<Incoming>) -> Response {
        let (reply, response) = oneshot::channel();
        let request = request.map(|body| body.map_err(Error::from).boxed_unsync());
        self.under_way.fetch_add(1, SeqCst);
        tokio::spawn(async move {
            self.handle(request, reply).await;
            self.under_way.fetch_sub(1, SeqCst);
        });
        response.await.unwrap_or_else(|_| {
            let body = Full::from("500 Internal Server Error\n").map_err(Error::from);
            let mut response = Response::new(body.boxed_unsync());
            *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            response
        })
    }

    async fn handle(&self, request: Request, reply: Reply) {
        let _room = self.room.acquire().await;
        let (state, failure) = match State::new(&self.grants) {
            Ok(state) => (state, None),
            Err(error) => (State::new(&Grants::default()).expect("it has no folder"), Some(error)),
        };
        let (started, mut store) = (SystemTime::now(), Store::new(&self.engine, state));
        let profiler = self.books.as_ref().map(|books| &books.profiler);
        let deadline =
            self.timeout.map(|timeout| Deadline::set(&mut store, timeout, profiler.cloned()));
        let Some(books) = &self.books else {
            return drop(self.run(store.as_context_mut(), request, reply, deadline).await);
        };

        let route = books.routes.find(request.method().as_str(), request.uri().path());
        books.profiler.prepare_store(&mut store);
        let result = match (failure, &books.sampling) {
            (Some(error), _) => Err(error.into()),
            (None, None) => self.run(store.as_context_mut(), request, reply, deadline).await,
            (None, Some((_, feed))) => {
                let run = feed.sample_async(&mut store, async |store| {
                    self.run(store, request, reply, deadline).await
                });
                run.await.unwrap_or_else(|error| Err(error.into()))
            }
        };
        books.enter(route, started, store, result);
    }

    async fn run(
        &self,
        mut store: StoreContextMut<'_, State>,
        request: Request,
        reply: Reply,
        deadline: Option<Deadline>,
    ) -> wasmtime::Result<()> {
        let instantiate =
            async |store: StoreContextMut<'_, State>| self.pre.instantiate_async(store).await;
        let proxy = match &self.books {
            Some(books) => books
                .profiler
                .instantiate_component_in_async(&mut store, instantiate)
                .await
                .map_err(observed)?,
            None => instantiate(store.as_context_mut()).await?,
        };
        let call = call(store, &proxy, request, reply);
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

/// Returns when the guest has no more to do.
async fn call(
    mut store: StoreContextMut<'_, State>,
    proxy: &Proxy,
    request: Request,
    reply: Reply,
) -> wasmtime::Result<()> {
    let (sender, response) = oneshot::channel();
    let prepared = Prepared::new(store.as_context_mut(), proxy, request, State::http, sender)?;
    let pass_on = async {
        _ = reply.send(response.await??);
        Ok(())
    };
    let tasks = store.run_concurrent(async |accessor| {
        let (ran, replied) = tokio::join!(prepared.run(accessor, pending()), pass_on);
        poll_fn(|waker| accessor.poll_no_interesting_tasks(waker)).await;
        ran.and(replied)
    });
    tasks.await?
}
