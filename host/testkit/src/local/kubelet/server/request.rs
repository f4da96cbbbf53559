//! What the routes need of HTTP.

use std::convert::Infallible;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use hyper::body::Incoming;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;
pub type Connection = TokioIo<Upgraded>;

/// Each value of a query parameter.
pub fn values(request: &Request, name: &str) -> Vec<String> {
    let pairs = form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes());
    pairs.filter(|(key, _)| key == name).map(|(_, value)| value.into()).collect()
}

pub fn flag(request: &Request, name: &str) -> bool {
    values(request, name).iter().any(|value| value == "1" || value == "true")
}

/// Whether a header lists this value.
pub fn offers(request: &Request, header: &str, value: &str) -> bool {
    let lines = request.headers().get_all(header).iter().filter_map(|line| line.to_str().ok());
    lines.flat_map(|line| line.split(',')).any(|item| item.trim().eq_ignore_ascii_case(value))
}

/// Agrees to switch protocols, and then serves the connection in a task.
pub fn upgrade<F: Future<Output = ()> + Send + 'static>(
    request: Request,
    headers: &[(&str, &str)],
    serve: impl FnOnce(Connection) -> F + Send + 'static,
) -> anyhow::Result<Response> {
    tokio::spawn(async move {
        if let Ok(connection) = hyper::upgrade::on(request).await {
            serve(TokioIo::new(connection)).await;
        }
    });
    let response = http::Response::builder().status(101).header("connection", "Upgrade");
    let response = headers.iter().fold(response, |all, (name, value)| all.header(*name, *value));
    Ok(response.body(UnsyncBoxBody::default())?)
}
