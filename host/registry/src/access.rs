//! How registries are reached: certificate authorities, proxies and plain HTTP.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use oci_client::Client;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError as Failure;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::failure::cause;
use crate::reference::{Prefix, Reference};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// This limits every request but the transfer of a module, and each pause within that transfer.
pub(super) const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

/// How registries are reached.
#[derive(Default)]
pub struct Access {
    authorities: Vec<Certificate>,
    /// The registries, other than those on loopback, that may do without TLS.
    pub plain_http: Vec<Prefix>,
}

impl Access {
    /// Trusts each certificate in a PEM file, beside the system's.
    pub fn trust(&mut self, pem: &[u8]) -> Result<()> {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
        let all = all.ok().filter(|all| !all.is_empty()).context("it holds no PEM certificate")?;
        for der in all {
            let usable = rustls::RootCertStore::empty().add(der.clone());
            usable.map_err(|why| anyhow!("it holds a malformed certificate: {why}"))?;
            let (encoding, data) = (CertificateEncoding::Der, der.to_vec());
            self.authorities.push(Certificate { encoding, data });
        }
        Ok(())
    }

    pub(super) fn allows_plain_http(&self, reference: &Reference) -> bool {
        reference.is_loopback() || self.plain_http.iter().any(|prefix| prefix.covers(reference))
    }

    pub(super) fn client(
        &self,
        reference: &Reference,
        protocol: ClientProtocol,
        push: bool,
    ) -> Result<Client> {
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let _installed = rustls::crypto::ring::default_provider().install_default();
        let unusable = |why: Failure| {
            anyhow!("{}; install the system's CA certificates, or set SSL_CERT_FILE", cause(&why))
        };
        if !self.authorities.is_empty() {
            // oci-client panics if it is given authorities while the system has none, so check first.
            Client::try_from(ClientConfig::default()).map_err(unusable)?;
        }
        // Proxies come from the environment. Naming them is the only way to exempt loopback.
        let proxy = |name: &str| {
            let found = std::env::var(name).or_else(|_| std::env::var(name.to_lowercase()));
            found.ok().filter(|url| reference.is_loopback() && !url.is_empty())
        };
        let config = ClientConfig {
            protocol,
            extra_root_certificates: self.authorities.clone(),
            use_monolithic_push: true,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: (!push).then_some(RESPONSE_TIMEOUT),
            user_agent: concat!("kubegraft/", env!("CARGO_PKG_VERSION")),
            https_proxy: proxy("HTTPS_PROXY").or_else(|| proxy("ALL_PROXY")),
            http_proxy: proxy("HTTP_PROXY").or_else(|| proxy("ALL_PROXY")),
            no_proxy: Some("localhost,127.0.0.0/8".into()),
            ..ClientConfig::default()
        };
        Client::try_from(config).map_err(unusable)
    }
}
