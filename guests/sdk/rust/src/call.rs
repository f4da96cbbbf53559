//! Queries and actions: how a pass talks to the application that it manages.

use std::{fmt, io};

use k8s_openapi::api::core::v1::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Object;

/// Why a call has no answer. None of these says anything about the application's state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallError {
    /// The query has not run yet. The host discards this plan, and calls the hook again.
    Pending,
    /// A connection could not be made, or it broke.
    Unreachable(String),
    /// The call took longer than its timeout.
    TimedOut(String),
    /// The application refused, or gave an answer that the driver does not know.
    Failed(String),
    /// The manifest or the module's grants do not cover the call, its port, command or host.
    Refused(String),
}

/// A [`CallError::Failed`].
pub fn failed(message: impl fmt::Display) -> CallError {
    CallError::Failed(message.to_string())
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pending => f.write_str("the query has not run yet"),
            Self::Unreachable(why)
            | Self::TimedOut(why)
            | Self::Failed(why)
            | Self::Refused(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for CallError {}

/// An error of a [`Connection`](crate::Connection) becomes again what the host reported.
impl From<io::Error> for CallError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Self::Unreachable("the connection closed before the answer was complete".into())
            }
            _ => failed(error),
        })
    }
}

impl From<serde_json::Error> for CallError {
    fn from(error: serde_json::Error) -> Self {
        failed(format!("the answer is not the JSON that was expected: {error}"))
    }
}

/// Something that a call may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallTarget {
    /// A Pod that the pass has read.
    Pod {
        /// `None` is the parent's namespace.
        namespace: Option<String>,
        /// The Pod's name.
        name: String,
    },
    /// An `http`, `https` or `tcp` URL, whose host must be granted.
    Url(String),
}

impl CallTarget {
    /// The Pod with this name in the parent's namespace.
    pub fn pod(name: impl Into<String>) -> Self {
        Self::Pod { namespace: None, name: name.into() }
    }

    /// A URL.
    pub fn url(url: impl Into<String>) -> Self {
        Self::Url(url.into())
    }

    /// The Pod's name, or the URL.
    pub fn name(&self) -> &str {
        let (Self::Pod { name, .. } | Self::Url(name)) = self;
        name
    }
}

/// The targets of one call: a `&Pod`, a [`CallTarget`], or an array or `Vec` of either.
pub trait CallTargets {
    /// The targets, in the order in which the driver finds them.
    fn into_targets(self) -> Vec<CallTarget>;
}

impl CallTargets for CallTarget {
    fn into_targets(self) -> Vec<CallTarget> {
        vec![self]
    }
}

impl CallTargets for &Pod {
    fn into_targets(self) -> Vec<CallTarget> {
        let namespace = self.metadata.namespace.clone();
        vec![CallTarget::Pod { namespace, name: self.name().into() }]
    }
}

impl<T: CallTargets> CallTargets for Vec<T> {
    fn into_targets(self) -> Vec<CallTarget> {
        self.into_iter().flat_map(T::into_targets).collect()
    }
}

impl<T: CallTargets, const N: usize> CallTargets for [T; N] {
    fn into_targets(self) -> Vec<CallTarget> {
        Vec::from(self).into_targets()
    }
}

/// How an action of the last pass went.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ActionResult<R = Value> {
    pub name: String,
    pub targets: Vec<CallTarget>,
    pub arguments: Value,
    pub answer: Result<R, CallError>,
}

/// Reads a driver's answer as the type that its query or action declares.
pub(crate) fn typed<R: DeserializeOwned>(answer: Result<Value, CallError>) -> Result<R, CallError> {
    Ok(serde_json::from_value(answer?)?)
}

/// What arguments and answers must be: they cross the sandbox's boundary as JSON.
pub trait Json: Serialize + DeserializeOwned + 'static {}

impl<T: Serialize + DeserializeOwned + 'static> Json for T {}
