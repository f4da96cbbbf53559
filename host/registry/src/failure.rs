//! What a failed request to a registry means. This goes by the types of errors, never by their
//! text, because it decides whether credentials are sent without TLS.

use std::error::Error;
use std::io;

use kubegraft_core::model::text;
use oci_client::errors::{OciDistributionError as Failure, OciErrorCode as Code};

/// The failure and each error that led to it, the outermost first.
fn chain(failure: &Failure) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(failure as &(dyn Error + 'static)), |&error| {
        // The `source` of an `io::Error` skips the very error that it wraps.
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(wrapped) => Some(wrapped as &(dyn Error + 'static)),
            None => error.source(),
        }
    })
}

fn tls_error(failure: &Failure) -> Option<&rustls::Error> {
    chain(failure).find_map(|error| error.downcast_ref())
}

/// The root cause, for a message. It leaves out URLs, which after a redirect may hold a token.
pub(super) fn cause(failure: &Failure) -> String {
    let cause = match failure {
        Failure::ServerError { code, message, .. } => format!("HTTP {code}: {}", message.trim()),
        Failure::RegistryError { envelope, .. } => envelope.to_string(),
        other => chain(other).last().unwrap_or(other).to_string(),
    };
    text::line(&cause, 300)
}

/// Whether the answer to the TLS handshake was not TLS at all.
pub(super) fn speaks_no_tls(failure: &Failure) -> bool {
    let not_tls = rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType);
    tls_error(failure) == Some(&not_tls)
}

pub(super) fn has_bad_certificate(failure: &Failure) -> bool {
    use rustls::Error::{InvalidCertificate, NoCertificatesPresented};
    matches!(tls_error(failure), Some(InvalidCertificate(_) | NoCertificatesPresented))
}

/// Whether the connection was refused or timed out.
pub(super) fn is_unreachable(failure: &Failure) -> bool {
    let Failure::RequestError(request) = failure else { return false };
    let refused = chain(failure)
        .filter_map(|error| error.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::ConnectionRefused);
    request.is_connect() && (request.is_timeout() || refused)
}

/// The HTTP status, which oci-client drops from most refusals.
pub(super) fn status(failure: &Failure) -> Option<u16> {
    match failure {
        Failure::AuthenticationFailure(_) | Failure::UnauthorizedError { .. } => Some(401),
        Failure::ServerError { code, .. } => Some(*code),
        Failure::RegistryError { envelope, .. } => match envelope.errors.first()?.code {
            Code::ManifestUnknown | Code::NameUnknown | Code::NotFound => Some(404),
            Code::Unauthorized | Code::Denied => Some(403),
            _ => None,
        },
        _ => None,
    }
}
