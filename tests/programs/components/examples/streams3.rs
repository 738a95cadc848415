//! A wasi:http 0.3 handler with the routes of `streams2.rs`. Where it can, it only connects two
//! streams and returns, so that the bytes flow when it has no task left.

use wasip3::http::types::{ErrorCode, Fields, Method, Request, Response, Scheme};
use wasip3::{wit_future, wit_stream};

struct Service;
wasip3::http::service::export!(Service);

impl wasip3::exports::http::handler::Guest for Service {
    async fn handle(request: Request) -> Result<Response, ErrorCode> {
        let path = request.get_path_with_query().unwrap_or_default();
        let (verb, number) = components::parse(&path);
        let headers = Fields::from_list(&components::headers(verb, number)).unwrap();
        let (body, trailers) = Request::consume_body(request, wit_future::new(|| Ok(())).1);
        let (body, trailers) = match verb {
            "echo" => (Some(body), trailers),
            "relay" => {
                let (request, _) = Request::new(Fields::new(), Some(body), trailers, None);
                request.set_method(&Method::Post).unwrap();
                request.set_scheme(Some(&Scheme::Http)).unwrap();
                request.set_authority(Some(&format!("127.0.0.1:{number}"))).unwrap();
                request.set_path_with_query(Some("/")).unwrap();
                let response = wasip3::http::client::send(request).await?;
                let (body, trailers) =
                    Response::consume_body(response, wit_future::new(|| Ok(())).1);
                (Some(body), trailers)
            }
            "log" => {
                std::mem::forget(wasip3::cli::stderr::write_via_stream(body));
                (None, wit_future::new(|| Ok(None)).1)
            }
            _ => {
                let (mut writer, body) = wit_stream::new();
                wasip3::wit_bindgen::spawn_local(async move {
                    for _ in 0..number {
                        if !writer.write_all(b"abcd".to_vec()).await.is_empty() {
                            break;
                        }
                    }
                });
                (Some(body), wit_future::new(|| Ok(None)).1)
            }
        };
        Ok(Response::new(headers, body, trailers).0)
    }
}
