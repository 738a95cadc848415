//! A wasi:http 0.2 handler.

use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    Fields, IncomingRequest, OutgoingBody, OutgoingRequest, OutgoingResponse, ResponseOutparam,
    Scheme,
};

struct Service;
wasip2::http::proxy::export!(Service);

impl wasip2::exports::http::incoming_handler::Guest for Service {
    fn handle(request: IncomingRequest, reply: ResponseOutparam) {
        let path = request.path_with_query().unwrap_or_default();
        let (verb, number) = components::parse(&path);
        match verb {
            "sleep" => subscribe_duration(number * 1_000_000).block(),
            "silent" => return,
            _ => {}
        }
        let text = if verb == "fetch" { fetch(number) } else { components::answer(verb, number) };
        let response = OutgoingResponse::new(Fields::new());
        let body = response.body().unwrap();
        ResponseOutparam::set(reply, Ok(response));
        body.write().unwrap().blocking_write_and_flush(text.as_bytes()).unwrap();
        OutgoingBody::finish(body, None).unwrap();
    }
}

/// Returns the status that a server on this machine gives, or why it gave none.
fn fetch(port: u64) -> String {
    let request = OutgoingRequest::new(Fields::new());
    request.set_scheme(Some(&Scheme::Http)).unwrap();
    request.set_authority(Some(&format!("127.0.0.1:{port}"))).unwrap();
    request.set_path_with_query(Some("/sum/1")).unwrap();
    let response = outgoing_handler::handle(request, None).and_then(|pending| {
        pending.subscribe().block();
        pending.get().unwrap().unwrap()
    });
    format!("{:?}", response.map(|response| response.status()))
}
