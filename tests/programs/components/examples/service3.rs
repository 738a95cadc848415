//! A wasi:http 0.3 handler. It writes the body after it has returned the response.

use wasip3::clocks::monotonic_clock::wait_for;
use wasip3::http::types::{ErrorCode, Fields, Request, Response};

struct Service;
wasip3::http::service::export!(Service);

impl wasip3::exports::http::handler::Guest for Service {
    async fn handle(request: Request) -> Result<Response, ErrorCode> {
        let path = request.get_path_with_query().unwrap_or_default();
        let (verb, number) = components::parse(&path);
        match verb {
            "sleep" => wait_for(number * 1_000_000).await,
            "silent" => return Err(ErrorCode::InternalError(None)),
            _ => {}
        }
        let text = components::answer(verb, number);
        let (mut writer, body) = wasip3::wit_stream::new();
        let (_, trailers) = wasip3::wit_future::new(|| Ok(None));
        wasip3::wit_bindgen::spawn_local(async move { _ = writer.write_all(text.into()).await });
        Ok(Response::new(Fields::new(), Some(body), trailers).0)
    }
}
