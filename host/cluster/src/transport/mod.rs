//! Carries requests to the API server, as client-go's `transport` package does.
//!
//! kube's own transport has a socket for each watch, and refuses certificates that kubectl takes.

mod credentials;
mod dial;
mod exec;
mod http2;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::config::{AuthInfo, Config};
use parking_lot::Mutex;
use rustls::sign::CertifiedKey;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder};

use self::credentials::Credentials;
use self::dial::{Connector, Dialer};
use self::http2::{HealthCheck, Pool};

pub(super) type Response = http::Response<UnsyncBoxBody<Bytes, BoxError>>;
/// Unlike kube's client, it has no task of its own that each request must pass through.
pub(super) type RoundTripper = BoxCloneSyncService<Request<Bytes>, Response, BoxError>;

/// The connections and credentials that all clients of one cluster share.
pub(super) struct Transport {
    dialer: Dialer,
    credentials: Credentials,
    health_check: HealthCheck,
    connections: Mutex<Option<Arc<Connections>>>,
}

/// The connections that show one client certificate, or none.
struct Connections {
    certificate: Option<Arc<CertifiedKey>>,
    http1: legacy::Client<Connector, Full<Bytes>>,
    http2: Pool,
}

impl Transport {
    /// Blocks while an exec plugin runs.
    pub(super) fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            dialer: Dialer::new(config)?,
            credentials: Credentials::new(config.auth_info.clone())?,
            health_check: HealthCheck::DEFAULT,
            connections: Mutex::default(),
        })
    }

    /// A round tripper with the URL, the impersonation and the `auth-provider` of this configuration.
    /// It repeats no request that the server may have carried out.
    pub(super) fn round_tripper(self: &Arc<Self>, config: &Config) -> Result<RoundTripper> {
        let mut provider_only = config.clone();
        let auth_provider = config.auth_info.auth_provider.clone();
        provider_only.auth_info = AuthInfo { auth_provider, ..AuthInfo::default() };
        let transport = self.clone();
        let service = ServiceBuilder::new()
            // kube's layer for an `auth-provider` accepts only a request whose body is a `Body`.
            .map_request(|request: Request<Bytes>| request.map(Full::new))
            .layer(config.base_uri_layer())
            .option_layer(provider_only.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .service_fn(move |request| transport.clone().round_trip(request));
        Ok(RoundTripper::new(service))
    }

    async fn round_trip(
        self: Arc<Self>,
        request: Request<Full<Bytes>>,
    ) -> Result<Response, BoxError> {
        let credential = self.credentials.current().await.map_err(|why| format!("{why:#}"))?;
        let (mut head, body) = request.into_parts();
        if let Some(authorization) = &credential.authorization {
            head.headers.entry(header::AUTHORIZATION).or_insert_with(|| authorization.clone());
        }
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        let response = self.connections(credential.certificate.as_ref()).send(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            credential.expire();
        }
        Ok(response)
    }

    /// A new certificate needs new connections. The old ones close when their requests have ended.
    fn connections(&self, certificate: Option<&Arc<CertifiedKey>>) -> Arc<Connections> {
        let mut held = self.connections.lock();
        held.take_if(|held| {
            held.certificate.as_ref().map(|old| &old.cert) != certificate.map(|new| &new.cert)
        });
        let open = || {
            let connector = |protocols| self.dialer.connector(certificate, protocols);
            let mut http1 = legacy::Client::builder(TokioExecutor::new());
            Arc::new(Connections {
                certificate: certificate.cloned(),
                http1: http1.pool_timer(TokioTimer::new()).build(connector(&["http/1.1"])),
                http2: Pool::new(connector(&["h2", "http/1.1"]), self.health_check),
            })
        };
        held.get_or_insert_with(open).clone()
    }
}

impl Connections {
    async fn send(&self, request: Request<Bytes>) -> Result<Response, BoxError> {
        // Only HTTP/1.1 can be upgraded to a WebSocket.
        if request.uri().scheme_str() == Some("https")
            && !request.headers().contains_key(header::UPGRADE)
            && let Some(response) = self.http2.send(&request).await?
        {
            return Ok(response);
        }
        let response = self.http1.request(request.map(Full::new)).await?;
        Ok(response.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }
}
