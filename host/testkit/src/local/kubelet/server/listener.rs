//! Accepts the API server's connections, and routes its requests.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use http_body_util::{BodyExt, Full};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;

use super::request::{Request, Response};
use super::{exec, forward, logs};
use crate::local::blocking::runtime;
use crate::local::kubelet::follow::RETRY;
use crate::local::kubelet::state::Pod;

/// Finds a pod by namespace and name.
type Find = dyn Fn(&str, &str) -> Result<Arc<Pod>> + Send + Sync;

/// It listens on 127.0.0.1 until it is dropped.
pub struct Server {
    pub port: u16,
    _task: AbortOnDropHandle<()>,
}

impl Server {
    /// `dir` holds the control plane's certificates.
    pub fn start(
        dir: &Path,
        find: impl Fn(&str, &str) -> Result<Arc<Pod>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (tls, find) = (acceptor(dir)?, Arc::new(find));
        let listener = runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let port = listener.local_addr()?.port();
        let task = runtime().spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(tokio::spawn(serve(stream, tls.clone(), find.clone()))),
                    Err(_) => tokio::time::sleep(RETRY).await,
                }
            }
        });
        Ok(Self { port, _task: AbortOnDropHandle::new(task) })
    }
}

/// Any user of the machine can dial the port, so a client must show the API server's certificate.
fn acceptor(dir: &Path) -> Result<TlsAcceptor> {
    #[allow(deprecated, reason = "ring is the one provider in this build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(dir.join("authority.crt"))?)?;
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients.build()?)
        .with_single_cert(
            vec![CertificateDer::from_pem_file(dir.join("server.crt"))?],
            PrivateKeyDer::from_pem_file(dir.join("server.key"))?,
        )?;
    Ok(Arc::new(config).into())
}

async fn serve(stream: TcpStream, tls: TlsAcceptor, find: Arc<Find>) -> Result<()> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(|request| {
        let response = route(request, &*find).unwrap_or_else(|error| {
            let mut response = Response::new(Full::from(format!("{error:#}")).boxed_unsync());
            *response.status_mut() = http::StatusCode::BAD_REQUEST;
            response
        });
        std::future::ready(Ok::<_, Infallible>(response))
    });
    Ok(http1::Builder::new().serve_connection(stream, service).with_upgrades().await?)
}

fn route(request: Request, find: &Find) -> Result<Response> {
    let path = request.uri().path().to_owned();
    match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        ["containerLogs", namespace, pod, container] => {
            logs::respond(&request, find(namespace, pod)?, container)
        }
        ["exec", namespace, pod, container] => {
            exec::respond(request, find(namespace, pod)?, container)
        }
        ["portForward", namespace, pod] => forward::respond(request, &find(namespace, pod)?),
        _ => bail!("the local control plane serves logs, exec and port-forward, and not {path}"),
    }
}
