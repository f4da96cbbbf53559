//! Sends one HTTP/1.1 request on a connection.

use bytes::Bytes;
use http::{Request, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_util::rt::TokioIo;
use kubegraft_core::model::{CallError, HttpRequest, HttpResponse};
use url::{Position, Url};

use crate::stream::Stream;

const MAX_BODY_BYTES: usize = 4 << 20;

/// Checks a driver's request before anything is dialled. Its path follows that of `base`.
pub(super) fn prepare(base: &Url, given: HttpRequest) -> Result<Request<Full<Bytes>>, CallError> {
    let malformed = |why: &dyn std::fmt::Display| {
        CallError::Failed(format!("the driver's HTTP request is malformed: {why}"))
    };
    let path = match given.path.chars().next() {
        None => base[Position::BeforePath..Position::AfterQuery].to_owned(),
        Some('/') => format!("{}{}", base.path().trim_end_matches('/'), given.path),
        Some(_) => return Err(malformed(&"its path must begin with a slash")),
    };
    let mut request = Request::builder().method(&*given.method).uri(path);
    for (name, value) in given.headers {
        request = request.header(name, value);
    }
    let mut request = request.body(Full::from(given.body)).map_err(|why| malformed(&why))?;
    let host = &base[Position::BeforeHost..Position::AfterPort];
    let host = host.parse().map_err(|why| malformed(&why))?;
    request.headers_mut().entry(header::HOST).or_insert(host);
    Ok(request)
}

pub(super) async fn send(
    stream: Stream,
    request: Request<Full<Bytes>>,
) -> Result<HttpResponse, CallError> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(call_error)?;
    let exchange = async {
        let (head, body) = sender.send_request(request).await.map_err(call_error)?.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|why| {
            if why.is::<LengthLimitError>() {
                let limit = MAX_BODY_BYTES >> 20;
                CallError::Failed(format!("the response is larger than the limit of {limit} MiB"))
            } else {
                CallError::Unreachable(format!("the response was cut short: {why}"))
            }
        })?;
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        let (status, body) = (head.status.as_u16(), body.to_bytes().into());
        Ok(HttpResponse { status, headers: headers.collect(), body })
    };
    // The exchange is told of the connection's errors, and may have more to read after its end.
    let drive = async {
        _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        response = exchange => response,
        never = drive => never,
    }
}

fn call_error(error: hyper::Error) -> CallError {
    match std::error::Error::source(&error) {
        _ if error.is_parse() => CallError::Failed(format!("the answer is not HTTP: {error}")),
        Some(cause) => CallError::Unreachable(format!("the connection broke: {cause}")),
        None => CallError::Unreachable(format!("the connection broke: {error}")),
    }
}
