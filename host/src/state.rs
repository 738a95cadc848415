//! What a store holds, and how a component is linked to it.

use crate::limits::Limits;
use crate::{Grants, HostError, Launch};
use wasmtime::component::{Component, Linker};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::{WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    self as http, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
    WasiHttpView,
};

pub(crate) struct State {
    pub wasi: WasiP1Ctx,
    http: WasiHttpCtx,
    outgoing: Box<dyn WasiHttpHooks>,
    pub limits: Limits,
}

impl State {
    pub fn new(grants: &Grants) -> Result<Self, HostError> {
        let outgoing: Box<dyn WasiHttpHooks> =
            if grants.network.sends_http { Box::new(Granted) } else { Box::new(Denied) };
        let limits = Limits::default();
        Ok(Self { wasi: grants.context()?.build_p1(), http: WasiHttpCtx::new(), outgoing, limits })
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            hooks: &mut *self.outgoing,
            table: self.wasi.ctx().table,
            ctx: &mut self.http,
        }
    }
}

struct Granted;

impl WasiHttpHooks for Granted {}

struct Denied;

type Transfer = Box<dyn Future<Output = http::Result<()>> + Send>;

impl WasiHttpHooks for Denied {
    fn send_request(
        &mut self,
        _: hyper::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Transfer,
    ) -> Box<dyn Future<Output = http::Result<(hyper::Response<WasiBody>, Transfer)>> + Send> {
        Box::new(std::future::ready(Err(http::Error::HttpRequestDenied)))
    }
}

/// Returns a linker with WASI 0.2 and wasi:http, and if it `is_async`, with their versions 0.3.
pub(crate) fn component_linker(
    component: &Component,
    launch: &Launch,
    is_async: bool,
) -> Result<Linker<State>, HostError> {
    if let Some((name, _)) = launch.preloads.first() {
        return Err(HostError::Preload(
            name.clone(),
            "a component takes no core modules as providers; compose them first".to_owned(),
        ));
    }
    if launch.unknown_imports.are_zero {
        let why = "-W unknown-imports-default is for core modules only";
        return Err(HostError::Link(why.to_owned()));
    }
    let mut linker = Linker::new(component.engine());
    add_wasi(&mut linker, is_async).map_err(HostError::setup)?;
    if launch.unknown_imports.trap {
        linker.define_unknown_imports_as_traps(component).map_err(HostError::link)?;
    }
    Ok(linker)
}

fn add_wasi(linker: &mut Linker<State>, is_async: bool) -> wasmtime::Result<()> {
    if !is_async {
        wasmtime_wasi::p2::add_to_linker_sync(linker)?;
        return http::p2::add_only_http_to_linker_sync(linker);
    }
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi::p3::add_to_linker(linker)?;
    http::p2::add_only_http_to_linker_async(linker)?;
    http::p3::add_to_linker(linker)
}
