//! Profiles an HTTP server that has a pool of instances, `bindgen!`'s bindings, and a store for each
//! request. It sends itself some requests, and prints the profile of each and of all.
//!
//! Run it with `cargo run -p wasm-tally-runtime --example server`.

use bindings::PluginPre;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use tokio::net::TcpListener;
use wasm_tally_runtime::{Feed, Options, Profiler, Sampler, Sampling, configure_pooled};
use wasmtime::component::Linker;
use wasmtime::{Config, Engine, PoolingAllocationConfig, Result, Store, StoreContextMut, ensure};
use wasmtime_wasi_http::io::TokioIo;

mod bindings {
    wasmtime::component::bindgen!({
        inline: "package example:plugin; world plugin { export sum: func(last: u32) -> u64; }",
        exports: { default: async },
    });
}

const PLUGIN: &str = r#"(component
  (core module $m
    (func $sum (export "sum") (param $n i32) (result i64) (local $sum i64)
      (loop $next
        (local.set $sum (i64.add (local.get $sum) (i64.extend_i32_u (local.get $n))))
        (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
      (local.get $sum)))
  (core instance $i (instantiate $m))
  (func (export "sum") (param "last" u32) (result u64) (canon lift (core func $i "sum"))))"#;

struct Server {
    pre: PluginPre<()>,
    profiler: Profiler,
    feed: Feed,
}

impl Server {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<String>> {
        let last: u32 = request.uri().path().trim_start_matches('/').parse()?;
        let mut store = Store::new(self.pre.engine(), ());
        let instantiate =
            async |store: StoreContextMut<'_, ()>| self.pre.instantiate_async(store).await;
        let plugin =
            self.profiler.instantiate_component_with_async(&mut store, instantiate).await?;

        let call = async |store: StoreContextMut<'_, ()>| plugin.call_sum(store, last).await;
        let result = self.feed.sample_async(&mut store, call).await?;
        let result = self.profiler.observe(&mut store, result);

        // This also adds the counts to the total, as a pool needs before its store is dropped.
        let counts = self.profiler.store_counts(&mut store)?;
        let backedges = counts.profile()?.backedges();
        println!("/{last}: {:?} instructions, {backedges:?} backedges", counts.instructions());
        Ok(Response::new(result?.to_string()))
    }

    async fn listen(self: Arc<Self>, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let server = self.clone();
            let service = service_fn(move |request| server.clone().answer(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }
}

fn main() -> Result<()> {
    let engine = Engine::new(configure_pooled(&mut Config::new(), PoolingAllocationConfig::new()))?;
    let profiler = Profiler::new(&engine, PLUGIN.as_bytes(), &Options::new())?;
    let component = profiler.component().expect("it is a component");
    let pre = PluginPre::new(Linker::new(&engine).instantiate_pre(component)?)?;
    let (sampler, feed) = Sampler::start(&profiler, &Sampling::default().rate(1000), &[]);

    let threads = tokio::runtime::Runtime::new()?;
    let listener = threads.block_on(TcpListener::bind("127.0.0.1:0"))?;
    let address = listener.local_addr()?;
    threads.spawn(Arc::new(Server { pre, profiler: profiler.clone(), feed }).listen(listener));
    let clients = [1, 2, 3, 4].map(|n| std::thread::spawn(move || get(address, n * 20_000_000)));
    for client in clients {
        ensure!(client.join().expect("it does not panic")?.starts_with("HTTP/1.0 200"));
    }

    let mut profile = profiler.snapshot_without_store()?;
    sampler.snapshot(&mut profile);
    let rows = profile.samples().into_iter().flat_map(|samples| samples.rows());
    let samples: u64 = rows.map(|row| row.amount.samples).sum();
    println!("in all: {:?} instructions, {samples} samples", profile.instructions());
    ensure!(profile.is_exact() && profile.entries() == Some(4) && samples > 0);
    Ok(())
}

fn get(address: SocketAddr, last: u32) -> io::Result<String> {
    let mut stream = TcpStream::connect(address)?;
    write!(stream, "GET /{last} HTTP/1.0\r\n\r\n")?;
    io::read_to_string(stream)
}
