//! A module's state, and how it is written into the PolicyModule's status.

use std::collections::BTreeMap;

use serde_json::json;

use super::controller::Trouble;
use crate::api::{self, Condition, FailingParent, PolicyModule, PolicyModuleStatus};
use crate::cluster::{Client, Patch};
use crate::model::{ApiError, Key, json as values, text};
use crate::pass::{Clock, SystemClock};

const LISTED_PARENTS: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct State {
    pub(super) standing: Standing,
    pub(super) reason: &'static str,
    pub(super) message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Standing {
    /// The module is as its spec asks.
    Ready,
    /// It is catching up, as after any restart, which alone is no reason to write the status.
    Settling,
    /// It is on its way, and the controller's bell will say when it has come further.
    Progressing,
    /// Something is in the way that may clear by itself.
    Retrying,
    /// It will not get there unless someone acts.
    Stalled,
}

impl State {
    pub(super) fn new(
        standing: Standing,
        reason: &'static str,
        message: impl Into<String>,
    ) -> Self {
        Self { standing, reason, message: message.into() }
    }

    pub(super) fn stalled(reason: &'static str, message: impl Into<String>) -> Self {
        Self::new(Standing::Stalled, reason, message)
    }

    pub(super) fn retrying(reason: &'static str, message: impl Into<String>) -> Self {
        Self::new(Standing::Retrying, reason, message)
    }

    /// Sets the conditions. kstatus wants `Reconciling` and `Stalled` absent unless they hold.
    pub(super) fn write_to(&self, status: &mut PolicyModuleStatus, generation: Option<i64>) {
        let also = match self.standing {
            Standing::Ready => None,
            Standing::Stalled => Some(("Stalled", "True")),
            _ => Some(("Reconciling", "True")),
        };
        let ready = ("Ready", if also.is_none() { "True" } else { "False" });
        let conditions = [ready].into_iter().chain(also).map(|(type_, holds)| {
            let unchanged = status.condition(type_).filter(|old| old.status == holds);
            let since = unchanged.map(|old| old.last_transition_time.clone());
            Condition {
                type_: type_.into(),
                status: holds.into(),
                reason: self.reason.into(),
                message: text::sentence(&self.message, 3000),
                last_transition_time: since.unwrap_or_else(now),
                observed_generation: generation,
            }
        });
        (status.conditions, status.observed_generation) = (conditions.collect(), generation);
    }
}

pub(super) fn now() -> String {
    values::timestamp(SystemClock.now_unix_ms())
}

pub(super) fn list_troubles(status: &mut PolicyModuleStatus, troubles: &BTreeMap<Key, Trouble>) {
    status.failing = u32::try_from(troubles.len()).ok();
    let listed = troubles.iter().take(LISTED_PARENTS).map(|(key, trouble)| FailingParent {
        name: key.to_string(),
        reason: trouble.problem.reason.clone(),
        message: text::sentence(&trouble.problem.message, 1000),
    });
    status.failing_parents = listed.collect();
}

/// The first few of some findings, and how many more there are.
pub(super) fn some_of(findings: &[String]) -> String {
    let (shown, rest) = findings.split_at(findings.len().min(3));
    let more = if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
    format!("{}{more}", shown.join("; "))
}

pub(super) async fn store(
    client: &Client,
    module: &PolicyModule,
    status: &PolicyModuleStatus,
) -> Result<(), ApiError> {
    let operations = json!([
        { "op": "test", "path": "/metadata/uid", "value": module.metadata.uid },
        { "op": "add", "path": "/status", "value": status },
    ]);
    let id = api::id(module.name());
    client.patch(&id, "/status", Patch::Json, "kubegraft", &operations).await.map(drop)
}
