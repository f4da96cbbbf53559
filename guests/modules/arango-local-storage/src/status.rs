//! The state and the conditions. With no status subresource, each status write raises the
//! generation, so there is no `observedGeneration`: it could never catch up.

use std::time::Duration;

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::Service;
use kubegraft_sdk::Failure;
use kubegraft_sdk::prelude::*;

use crate::api::ArangoLocalStorage;

/// No watch reports that a daemon answers again, or that a disk has room.
const RETRY: Duration = Duration::from_secs(15);

pub fn report_invalid(why: &str, plan: &mut Plan) {
    fail("InvalidSpec", why, plan);
}

/// `class` is the `StorageClassReady` condition, once the class exists.
pub fn report(
    storage: &ArangoLocalStorage,
    class: Option<Condition>,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    if let Some(class) = &class {
        warn_once(storage, class, plan);
        plan.condition(class.clone());
    }
    let daemons = pass.child::<DaemonSet>(storage.name())?;
    let service = pass.child::<Service>(storage.name())?;
    if let Some(failure) = pass.failures().first() {
        fail("WriteFailed", &describe(failure), plan);
    } else if let (Some(_), Some(daemons), Some(_)) = (class, daemons, service) {
        plan.status(json!({ "state": "Running", "reason": null }));
        plan.condition(readiness(daemons));
    }
    Ok(())
}

/// Sets a condition that holds if there are no problems, and otherwise names the first few.
pub fn report_volumes(
    storage: &ArangoLocalStorage,
    (type_, reason): (&str, &str),
    mut problems: Vec<String>,
    plan: &mut Plan,
) {
    if problems.is_empty() {
        return plan.condition(Condition::new(type_, true).reason("NothingWaits"));
    }
    problems.sort();
    let more = problems.split_off(problems.len().min(3)).len();
    problems.extend((more > 0).then(|| format!("and {more} more")));
    let condition = Condition::new(type_, false).reason(reason).message(problems.join("; "));
    warn_once(storage, &condition, plan);
    plan.condition(condition);
    plan.requeue_after(RETRY);
}

fn fail(reason: &str, why: &str, plan: &mut Plan) {
    plan.status(json!({ "state": "Failed", "reason": why }));
    plan.condition(Condition::new("Ready", false).reason(reason).message(why));
}

fn describe(failure: &Failure) -> String {
    match (failure.kind.as_str(), failure.verb.as_str()) {
        ("DaemonSet", "update") => format!("failed to patch DaemonSet spec: {}", failure.message),
        _ => failure.to_string(),
    }
}

fn readiness(daemons: DaemonSet) -> Condition {
    let status = daemons.status.unwrap_or_default();
    let (ready, wanted) = (status.number_ready, status.desired_number_scheduled);
    let counted = status.observed_generation >= daemons.metadata.generation;
    let reason = match wanted {
        0 if counted => "NoNodes",
        _ if counted && ready == wanted && status.updated_number_scheduled == Some(wanted) => {
            "Available"
        }
        _ => "Progressing",
    };
    let message = format!("{ready} of {wanted} provisioner pods are ready");
    Condition::new("Ready", reason == "Available").reason(reason).message(message)
}

/// Warns of a false condition, unless the status has it already.
fn warn_once(storage: &ArangoLocalStorage, new: &Condition, plan: &mut Plan) {
    let stored = storage.status.as_ref().and_then(|status| status.conditions.as_deref());
    let old = Condition::find(stored.unwrap_or_default(), &new.type_);
    if let (false, Some(reason), Some(message)) = (new.is_true(), &new.reason, &new.message)
        && old.is_none_or(|old| old.message != new.message)
    {
        plan.warn(reason, message);
    }
}
