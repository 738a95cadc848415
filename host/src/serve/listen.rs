//! Takes connections until it is told to stop, and then lets each finish its request.

use super::handler::Handler;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch::Receiver;
use wasmtime_wasi_http::io::TokioIo;

/// How long to wait when a connection cannot be taken, as when no file descriptor is free.
const BACK_OFF: Duration = Duration::from_millis(20);

/// Each task holds a clone of `stop`, so its sender can tell when all have ended.
pub(super) async fn listen(listener: TcpListener, handler: Arc<Handler>, mut stop: Receiver<()>) {
    loop {
        let for_connection = stop.clone();
        tokio::select! {
            _ = stop.changed() => return,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(tokio::spawn(converse(stream, handler.clone(), for_connection))),
                Err(_) => tokio::time::sleep(BACK_OFF).await,
            },
        }
    }
}

/// A client that breaks off or speaks no HTTP is no concern of the profile's, so errors are dropped.
async fn converse(stream: TcpStream, handler: Arc<Handler>, mut stop: Receiver<()>) {
    _ = stream.set_nodelay(true);
    let service = service_fn(|request| {
        let response = handler.clone().answer(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut connection =
        pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        _ = stop.changed() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
