//! Sends requests to a server on this machine.

use anyhow::Result;
use http_body_util::BodyExt;
use hyper::Request;
use hyper::client::conn::http1::{SendRequest, handshake};
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use wasmtime_wasi_http::io::TokioIo;

/// Returns the status and the body of the answer to one request.
pub fn get(port: u16, path: &str) -> Result<(u16, String)> {
    on_this_thread(async { send(&mut connect(port).await?, path).await })
}

/// Sends `requests` from several `clients` at once, and returns how often each status came.
/// `path` is given the number of each.
pub fn load(
    port: u16,
    clients: usize,
    requests: u64,
    path: impl Fn(u64) -> String + Send + Sync + 'static,
) -> Result<BTreeMap<u16, u64>> {
    let path = Arc::new(path);
    let client = |first: usize| {
        let path = path.clone();
        async move {
            let (mut connection, mut statuses) = (connect(port).await?, Vec::new());
            for number in (first as u64..requests).step_by(clients) {
                statuses.push(send(&mut connection, &path(number)).await?.0);
            }
            anyhow::Ok(statuses)
        }
    };
    on_this_thread(async {
        let mut counts = BTreeMap::new();
        for statuses in (0..clients).map(client).collect::<JoinSet<_>>().join_all().await {
            statuses?.into_iter().for_each(|status| *counts.entry(status).or_default() += 1);
        }
        Ok(counts)
    })
}

fn on_this_thread<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(work)
}

async fn connect(port: u16) -> Result<SendRequest<String>> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    let (sender, connection) = handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

async fn send(connection: &mut SendRequest<String>, path: &str) -> Result<(u16, String)> {
    connection.ready().await?;
    let request = Request::get(path).header("host", "localhost").body(String::new())?;
    let (head, body) = connection.send_request(request).await?.into_parts();
    Ok((head.status.as_u16(), String::from_utf8(body.collect().await?.to_bytes().into())?))
}
