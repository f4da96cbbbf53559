//! One query or action, and its answer.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::{Key, Kind, Manifest, Object, ObjectId, text};

const MAX_TARGETS: usize = 100;
const MAX_ARGUMENT_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Query,
    Action,
}

impl CallKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Action => "action",
        }
    }
}

/// A call as a guest asks for it.
#[derive(Clone, Debug, PartialEq)]
pub struct CallRequest {
    pub name: String,
    pub targets: Vec<TargetRef>,
    pub arguments: Value,
}

/// A target as a guest names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TargetRef {
    Pod { namespace: Option<String>, name: String },
    Url(String),
}

impl CallRequest {
    /// Checks the request against the manifest. `pod` finds a Pod that the pass has read.
    pub fn resolve(
        self,
        manifest: &Manifest,
        kind: CallKind,
        parent: &Key,
        pod: impl Fn(&ObjectId) -> Option<Arc<Object>>,
    ) -> Result<Call> {
        let name = text::line(&self.name, 200);
        let list = if kind == CallKind::Query { "queries" } else { "actions" };
        ensure!(
            manifest.calls.timeout(kind, &name).is_some(),
            "{name} is not in the manifest's `calls.{list}`"
        );
        ensure!(
            (1..=MAX_TARGETS).contains(&self.targets.len()),
            "{name} needs 1 to {MAX_TARGETS} targets"
        );
        let arguments = self.arguments.to_string();
        ensure!(
            arguments.len() <= MAX_ARGUMENT_BYTES,
            "the arguments of {name} are larger than the limit of {} KiB",
            MAX_ARGUMENT_BYTES >> 10
        );
        let targets = self.targets.into_iter().map(|target| match target {
            TargetRef::Url(url) => Ok(CallTarget::Url(url)),
            TargetRef::Pod { namespace, name: pod_name } => {
                let id = pod_id(namespace.as_deref().unwrap_or(&parent.namespace), &pod_name);
                let unread = || anyhow!("{name} may not reach {id}: this pass did not read it");
                let uid = pod(&id).ok_or_else(unread)?.meta.uid.to_string();
                Ok(CallTarget::Pod { namespace: id.key.namespace.to_string(), name: pod_name, uid })
            }
        });
        Ok(Call { targets: targets.collect::<Result<_>>()?, name, arguments })
    }
}

fn pod_id(namespace: &str, name: &str) -> ObjectId {
    ObjectId::new(&Kind::namespaced("v1", "Pod", "pods"), namespace, name)
}

/// A call that the manifest declares. Two that are equal are the same query, or the same action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub targets: Vec<CallTarget>,
    /// Compact JSON, with its keys in order.
    pub arguments: String,
}

impl Call {
    pub fn first_pod(&self) -> Option<ObjectId> {
        self.targets.iter().find_map(CallTarget::pod)
    }
}

/// The name and the targets. The arguments may hold anything, so no message has them.
impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets: Vec<_> = self.targets.iter().take(4).map(ToString::to_string).collect();
        write!(f, "{} on {}", self.name, targets.join(", "))?;
        match self.targets.len() - targets.len() {
            0 => Ok(()),
            more => write!(f, " and {more} more"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallTarget {
    /// The UID is that of the Pod that the pass read. StatefulSets use a name again.
    Pod {
        namespace: String,
        name: String,
        uid: String,
    },
    Url(String),
}

impl CallTarget {
    pub fn pod(&self) -> Option<ObjectId> {
        match self {
            Self::Pod { namespace, name, .. } => Some(pod_id(namespace, name)),
            Self::Url(_) => None,
        }
    }
}

/// A URL's user, path and query may hold a credential, so only its host and port are shown.
impl fmt::Display for CallTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pod { namespace, name, .. } => write!(f, "Pod {namespace}/{name}"),
            Self::Url(url) => {
                let rest = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest);
                let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
                f.write_str(&text::line(authority.rsplit('@').next().unwrap_or_default(), 300))
            }
        }
    }
}

/// JSON text, or why there is none.
pub type CallAnswer = Result<String, CallError>;

/// The JSON text of some queries' answers.
pub type Answers = BTreeMap<Call, String>;

/// Why a call has no answer. `wit/policy.wit` describes each case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "camelCase")]
pub enum CallError {
    #[error("the query has not run yet")]
    Pending,
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    TimedOut(String),
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Refused(String),
}

impl CallError {
    /// The case, as the reason of a failure and in metrics.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Pending => "Pending",
            Self::Unreachable(_) => "Unreachable",
            Self::TimedOut(_) => "TimedOut",
            Self::Failed(_) => "Failed",
            Self::Refused(_) => "Refused",
        }
    }

    pub fn message_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Pending => None,
            Self::Unreachable(why)
            | Self::TimedOut(why)
            | Self::Failed(why)
            | Self::Refused(why) => Some(why),
        }
    }
}

/// How an action went. The next pass receives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ActionResult {
    pub call: Call,
    pub answer: CallAnswer,
}
