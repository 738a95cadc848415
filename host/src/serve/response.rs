//! Follows a response to its client, to tell whether the request was served.

use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Frame, SizeHint};
use hyper::header::CONTENT_LENGTH;
use hyper::{Method, StatusCode};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tokio::sync::oneshot;
use wasmtime_wasi_http::handler::Response;
use wasmtime_wasi_http::{Error, WasiBody};

/// How a request failed without a trap.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unserved {
    #[error("it answered with status {}", .0.as_u16())]
    Status(StatusCode),
    #[error("it gave no response: {0}")]
    NoResponse(String),
    #[error("its response was cut short")]
    CutShort,
    #[error("its client left before the response was whole")]
    ClientLeft,
}

pub(super) type Verdict = Result<(), Unserved>;

/// Returns the response to send for the guest's `answer`. `verdict` is told once that has been sent
/// or has failed, and is dropped if the client leaves first.
pub(super) fn follow(
    answer: wasmtime::Result<Response>,
    method: &Method,
    verdict: oneshot::Sender<Verdict>,
) -> Response {
    let response = match answer {
        Ok(response) => response,
        Err(error) => {
            _ = verdict.send(Err(Unserved::NoResponse(error.root_cause().to_string())));
            let body = Full::from("500 Internal Server Error\n").map_err(Error::from);
            let mut response = Response::new(body.boxed_unsync());
            *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
            return response;
        }
    };
    let (status, bytes_left) = (response.status(), length_to_send(&response, method));
    response.map(|body| {
        FollowedBody { body, status, bytes_left, verdict: Some(verdict) }.boxed_unsync()
    })
}

/// hyper drops a body once it has sent this much, without asking for its end.
fn length_to_send(response: &Response, method: &Method) -> Option<u64> {
    let status = response.status();
    let has_no_body = method == Method::HEAD
        || status.is_informational()
        || [StatusCode::NO_CONTENT, StatusCode::NOT_MODIFIED].contains(&status);
    if has_no_body {
        return Some(0);
    }
    let declared = response.headers().get(CONTENT_LENGTH);
    declared.and_then(|length| length.to_str().ok()?.parse().ok())
}

struct FollowedBody {
    body: WasiBody,
    status: StatusCode,
    bytes_left: Option<u64>,
    verdict: Option<oneshot::Sender<Verdict>>,
}

impl FollowedBody {
    fn end(&mut self, is_whole: bool) {
        let verdict = match is_whole {
            _ if self.status.as_u16() >= 500 => Err(Unserved::Status(self.status)),
            true => Ok(()),
            false => Err(Unserved::CutShort),
        };
        if let Some(sender) = self.verdict.take() {
            _ = sender.send(verdict);
        }
    }
}

impl Body for FollowedBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        match frame.as_ref().map(|frame| frame.as_ref().map(Frame::data_ref)) {
            Some(Ok(Some(data))) => {
                let sent = data.len() as u64;
                self.bytes_left = self.bytes_left.map(|left| left.saturating_sub(sent));
            }
            // Nothing follows the trailers.
            None | Some(Ok(None)) => {
                let is_whole = self.bytes_left.unwrap_or(0) == 0;
                self.end(is_whole);
            }
            Some(Err(_)) => self.end(false),
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for FollowedBody {
    fn drop(&mut self) {
        if self.bytes_left.map_or(self.body.is_end_stream(), |left| left == 0) {
            self.end(true);
        }
    }
}
