//! What is left to do for a removed member: its server stops, and then the cluster forgets it.

use kubegraft_sdk::database::{Approvals, Progress, require};
use kubegraft_sdk::prelude::*;

use crate::api::{ArangoDeployment, MEMBER_LABEL};
use crate::calls::{OfServer, REMOVE_SERVER, SHUT_DOWN};
use crate::client::Login;
use crate::observed::Observed;
use crate::pod_status;
use crate::pods::{self, Server};
use crate::report::{self, POLL, POLL_WHILE_HELD, Pending};
use crate::survey::Survey;

/// In the status: the ids of removed members that the cluster may still list.
const DEPARTED: &str = "departedMembers";

/// The stored ids. One that is still a member's was stored just before a crash.
pub fn stored(parent: &ArangoDeployment, servers: &[Server]) -> Vec<String> {
    let ids = report::status(parent)[DEPARTED].as_array().into_iter().flatten();
    let is_member = |id: &&str| servers.iter().any(|server| server.member.id == *id);
    ids.filter_map(Value::as_str).filter(|id| !is_member(id)).map(String::from).collect()
}

pub fn status(ids: &[String]) -> Value {
    json!({ DEPARTED: (!ids.is_empty()).then_some(ids) })
}

/// Deletes the pods of removed members.
pub fn stop_pods(survey: Survey, departed: &[String], observed: &Observed, plan: &mut Plan) {
    for pod in observed.pods.iter().filter(|pod| !pod.is_deleting()) {
        let members = survey.servers.iter().map(|server| &server.member);
        if !pods::is_of_removed_member(survey.deployment, members, observed, pod) {
            continue;
        }
        let id = departed.iter().find(|id| pod.label(MEMBER_LABEL) == Some(id));
        if let Some(id) = id.filter(|_| pod_status::is_ready(pod)) {
            let arguments = OfServer { login: Login::of(survey.deployment, pod), id: id.clone() };
            // Should this fail, the kubelet's signal stops the server.
            plan.act(&SHUT_DOWN, pod, &arguments).independent();
        }
        plan.delete(pod.target()).independent();
    }
}

/// Has the cluster forget the servers whose pods have gone, and drops the ids that it has forgotten.
pub fn forget(
    survey: Survey,
    departed: &mut Vec<String>,
    observed: &Observed,
    plan: &mut Plan,
) -> Pending {
    let approvals = Approvals::of(survey.deployment.parent);
    let mut pending = None;
    departed.retain(|id| {
        if observed.pods.iter().any(|pod| pod.label(MEMBER_LABEL) == Some(id)) {
            pending = Some(format!("The pod of {id} is stopping"));
            return true;
        }
        if approvals.covers(id) {
            return false;
        }
        let message = match remove_server(survey, id, plan) {
            Ok(true) => return false,
            Ok(false) => {
                plan.requeue_after(POLL);
                format!("Server {id} is being removed from the cluster")
            }
            Err(why) => {
                plan.requeue_after(POLL_WHILE_HELD);
                let command = approvals.command(&[id]);
                format!("The cluster may still list {id}: {why}. To leave it there: {command}")
            }
        };
        pending = Some(message);
        true
    });
    pending.map(|message| ("Removing", message))
}

/// Whether the cluster has forgotten the server.
fn remove_server(survey: Survey, id: &str, plan: &mut Plan) -> Progress<bool> {
    let Some(health) = survey.health()?.remove(id) else { return Ok(true) };
    require(health.can_be_deleted, "it does not count as failed yet, or it still has shards")?;
    let (coordinator, arguments) = survey.via_coordinator(id)?;
    plan.act(&REMOVE_SERVER, coordinator, &arguments).independent();
    Ok(false)
}
