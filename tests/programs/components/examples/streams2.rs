//! A wasi:http 0.2 handler whose bodies are streams. `streams3.rs` has the same routes.
//!
//! | route | response |
//! | --- | --- |
//! | `/chunks/N` | N writes of 4 bytes |
//! | `/sized/N` | the same, with a `content-length` |
//! | `/echo` | the request's body and trailers |
//! | `/relay/PORT` | what a server on this machine answers to the request's body |
//! | `/log` | none; the request's body goes to standard error |

use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    Fields, IncomingBody, IncomingRequest, Method, OutgoingBody, OutgoingRequest, OutgoingResponse,
    ResponseOutparam, Scheme,
};
use wasip2::io::streams::OutputStream;

struct Service;
wasip2::http::proxy::export!(Service);

impl wasip2::exports::http::incoming_handler::Guest for Service {
    fn handle(request: IncomingRequest, reply: ResponseOutparam) {
        let path = request.path_with_query().unwrap_or_default();
        let (verb, number) = components::parse(&path);
        let headers = Fields::from_list(&components::headers(verb, number)).unwrap();
        let response = OutgoingResponse::new(headers);
        let body = response.body().unwrap();
        ResponseOutparam::set(reply, Ok(response));
        match verb {
            "echo" => pipe(request.consume().unwrap(), body),
            "relay" => relay(request.consume().unwrap(), number, body),
            "log" => {
                copy(&request.consume().unwrap(), &wasip2::cli::stderr::get_stderr());
                OutgoingBody::finish(body, None).unwrap();
            }
            _ => {
                let stream = body.write().unwrap();
                _ = (0..number).try_for_each(|_| stream.blocking_write_and_flush(b"abcd"));
                drop(stream);
                _ = OutgoingBody::finish(body, None);
            }
        }
    }
}

fn copy(from: &IncomingBody, to: &OutputStream) {
    let stream = from.stream().unwrap();
    while let Ok(bytes) = stream.blocking_read(4096)
        && to.blocking_write_and_flush(&bytes).is_ok()
    {}
}

fn pipe(from: IncomingBody, to: OutgoingBody) {
    copy(&from, &to.write().unwrap());
    let trailers = IncomingBody::finish(from);
    trailers.subscribe().block();
    let fields = trailers.get().unwrap().unwrap().ok().flatten();
    _ = OutgoingBody::finish(to, fields.map(|fields| fields.clone()));
}

fn relay(from: IncomingBody, port: u64, to: OutgoingBody) {
    let request = OutgoingRequest::new(Fields::new());
    request.set_method(&Method::Post).unwrap();
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(&format!("127.0.0.1:{port}"))).unwrap();
    request.set_path_with_query(Some("/")).unwrap();
    let body = request.body().unwrap();
    let pending = outgoing_handler::handle(request, None).unwrap();
    pipe(from, body);
    pending.subscribe().block();
    let response = pending.get().unwrap().unwrap().unwrap();
    pipe(response.consume().unwrap(), to);
}
