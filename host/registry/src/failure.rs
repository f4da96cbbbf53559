//! What a failed request to a registry means.

use std::error::Error;

use kubegraft_core::model::text;
use oci_client::errors::{OciDistributionError as Failure, OciErrorCode as Code};

/// Leaves out URLs, which after a redirect may hold a token.
pub(super) fn cause(failure: &Failure) -> String {
    let cause = match failure {
        Failure::ServerError { code, message, .. } => format!("HTTP {code}: {}", message.trim()),
        Failure::RegistryError { envelope, .. } => envelope.to_string(),
        other => {
            let chain = std::iter::successors(Some(other as &dyn Error), |it| (*it).source());
            chain.last().unwrap_or(other).to_string()
        }
    };
    text::line(&cause, 300)
}

/// The answer to a TLS greeting was not TLS. A bad certificate is no reason to go without one.
pub(super) fn speaks_no_tls(failure: &Failure) -> bool {
    let garbled = rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType);
    matches!(failure, Failure::RequestError(_)) && cause(failure).contains(&garbled.to_string())
}

/// Whether no connection came about, for another reason than a bad certificate.
pub(super) fn is_silent(failure: &Failure) -> bool {
    matches!(failure, Failure::RequestError(error)
        if error.is_connect() && (error.is_timeout() || cause(failure).contains("refused")))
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
