//! The ways in which a pass ends.

use std::fmt;

use serde::de::DeserializeOwned;

/// The result of a hook or of a step in one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A pass that went as intended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The plan is complete: the host writes it and prunes the children that it leaves out.
    Done,
    /// The plan is a step on the way: the host writes it and prunes nothing.
    Waiting(String),
    /// The host writes nothing.
    Ignore,
}

/// A pass that failed. The host writes the plan's status and events, and touches no child.
///
/// `?` turns any standard error into [`Error::Retry`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The parent must change before another pass can succeed.
    Invalid(String),
    /// The host tries again with backoff.
    Retry(String),
}

/// An [`Error::Invalid`].
pub fn invalid(message: impl fmt::Display) -> Error {
    Error::Invalid(message.to_string())
}

/// An [`Error::Retry`].
pub fn retry(message: impl fmt::Display) -> Error {
    Error::Retry(message.to_string())
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        retry(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(message) | Self::Retry(message)) = self;
        f.write_str(message)
    }
}

/// Why a read has no answer. An object that does not exist is `Ok(None)`, never one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReadError {
    /// The cluster does not serve the kind.
    NotInstalled,
    /// The manifest or the granted namespaces do not cover the read.
    OutOfScope(String),
    /// The host cannot tell right now. The object may well exist.
    Unavailable(String),
    /// The request is malformed, or the object does not fit its Rust type.
    Other(String),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotInstalled => f.write_str("a kind that the module reads is not installed"),
            Self::OutOfScope(why) | Self::Unavailable(why) | Self::Other(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for ReadError {}

/// Parses JSON. The error is [`Error::Invalid`], and starts with the path of the field at fault.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| invalid(describe(error.path().to_string(), error.inner())))
}

/// Drops the position, which refers to text that the user never sees and shifts on every edit.
fn describe(path: String, error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause);
    if path == "." { cause.to_owned() } else { format!("{path}: {cause}") }
}
