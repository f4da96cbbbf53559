//! Secures a connection for a driver, so that no module needs a TLS library of its own.

use std::fmt::Display;
use std::sync::{Arc, LazyLock};

use kubegraft_core::model::{CallError, Tls};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_rustls::TlsConnector;

use crate::stream::Stream;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// `host` is the name that the certificate must have, unless the driver gives another.
pub(super) async fn secure(stream: Stream, tls: &Tls, host: &str) -> Result<Stream, CallError> {
    let name = ServerName::try_from(tls.server_name.as_deref().unwrap_or(host).to_owned());
    let name = name.map_err(|why| unusable("server name", why))?;
    match TlsConnector::from(Arc::new(config(tls)?)).connect(name, stream).await {
        Ok(secured) => Ok(Box::new(secured)),
        Err(why) => Err(CallError::Unreachable(format!("the TLS handshake failed: {why}"))),
    }
}

fn unusable(what: &str, why: impl Display) -> CallError {
    CallError::Failed(format!("the driver's TLS {what} is not usable: {why}"))
}

fn config(tls: &Tls) -> Result<ClientConfig, CallError> {
    #[allow(deprecated, reason = "ring is the one provider in this build")]
    let provider = Arc::new(crypto::ring::default_provider());
    let any_certificate = AnyCertificate(provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    let builder = match &tls.ca {
        _ if tls.insecure_skip_verify => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(any_certificate))
        }
        None => builder.with_root_certificates(SYSTEM_ROOTS.clone()),
        Some(pem) => {
            let mut roots = RootCertStore::empty();
            for authority in certificates("CA", pem)? {
                roots.add(authority).map_err(|why| unusable("CA", why))?;
            }
            builder.with_root_certificates(roots)
        }
    };
    match (&tls.client_certificate, &tls.client_key) {
        (None, None) => Ok(builder.with_no_client_auth()),
        (Some(chain), Some(key)) => {
            // The parser's error may quote a line of the key.
            let key = PrivateKeyDer::from_pem_slice(key.as_bytes());
            let key = key.map_err(|_| unusable("client key", "it is no private key in PEM"))?;
            let config =
                builder.with_client_auth_cert(certificates("client certificate", chain)?, key);
            config.map_err(|why| unusable("client key", why))
        }
        _ => Err(unusable("client certificate", "give both it and its key")),
    }
}

fn certificates(what: &str, pem: &str) -> Result<Vec<CertificateDer<'static>>, CallError> {
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    let found = parsed.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| unusable(what, "it is no certificate in PEM"))
}

/// Checks only that the server has the key of the certificate that it shows.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
