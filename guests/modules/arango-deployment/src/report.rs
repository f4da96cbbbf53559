//! Conditions, and the events that go with a change in one.

use std::time::Duration;

use kubegraft_sdk::prelude::*;

use crate::api::ArangoDeployment;

pub const READY: &str = "Ready";
pub const UP_TO_DATE: &str = "UpToDate";
pub const SPEC_ACCEPTED: &str = "SpecAccepted";
pub const EDIT_REVERTED: &str = "EditReverted";
pub const UNSUPPORTED_FIELDS: &str = "UnsupportedFields";
pub const REMOVAL_HELD: &str = "RemovalHeld";
pub const FULL_RESTART_NEEDED: &str = "FullRestartNeeded";
pub const EXTERNAL_ACCESS_HELD: &str = "ExternalAccessHeld";
pub const UNUSED_CLAIMS: &str = "UnusedClaims";
pub const WAITING_FOR_DATABASE: &str = "WaitingForDatabase";

/// No watch reports a change inside the database, so a pass that waits for one asks again.
pub const POLL: Duration = Duration::from_secs(1);
pub const POLL_WHILE_HELD: Duration = Duration::from_secs(2);

/// Why the deployment is not as its spec says yet: a reason and a message.
pub type Pending = Option<(&'static str, String)>;

pub fn status(parent: &ArangoDeployment) -> &Value {
    parent.status.as_ref().unwrap_or(&Value::Null)
}

/// A field of a stored condition.
pub fn stored<'a>(parent: &'a ArangoDeployment, type_: &str, field: &str) -> Option<&'a str> {
    let conditions = status(parent)["conditions"].as_array()?;
    conditions.iter().find(|condition| condition["type"] == type_)?[field].as_str()
}

/// Sets a condition that needs attention, with a warning when its message is new.
pub fn alert(
    parent: &ArangoDeployment,
    plan: &mut Plan,
    condition: Condition,
    reason: &str,
    message: &str,
) {
    if stored(parent, &condition.type_, "message") != Some(message) {
        plan.warn(reason, message);
    }
    plan.condition(condition.reason(reason).message(message));
}

/// A condition that exists only while there is something to say.
pub fn notice(
    parent: &ArangoDeployment,
    plan: &mut Plan,
    type_: &str,
    reason: &str,
    message: Option<String>,
) {
    match message {
        Some(message) => alert(parent, plan, Condition::new(type_, true), reason, &message),
        None => plan.remove_condition(type_),
    }
}

/// The items with commas between them, or `None` if there are none.
pub fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    (!items.is_empty()).then(|| items.join(", "))
}
