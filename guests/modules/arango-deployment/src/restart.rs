//! Replaces outdated pods, one at a time, each once the database can do without it.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::database::{self, Approvals, Progress, require};
use kubegraft_sdk::prelude::*;

use crate::calls::RESIGN;
use crate::group::Group;
use crate::mode::Mode;
use crate::pod_status;
use crate::pods::Server;
use crate::report::{POLL, POLL_WHILE_HELD, Pending, WAITING_FOR_DATABASE};
use crate::survey::Survey;

/// The name under which the restart of a pod is approved. It does not fit the pod's successor.
fn step(pod: &Pod) -> String {
    format!("{}@{}", pod.name(), &digest(&pod.uid())[..6])
}

/// The restarts that are due.
pub fn steps(servers: &[Server]) -> Vec<String> {
    let outdated = servers.iter().filter(|server| server.replacement.is_some());
    outdated.filter_map(|server| server.pod).filter(|pod| !pod.is_deleting()).map(step).collect()
}

/// Takes the next step, and returns what it waits for in the database. Unless `may_disrupt`, only a
/// pod that serves nobody is replaced.
pub fn plan(survey: Survey, may_disrupt: bool, plan: &mut Plan) -> Pending {
    let is_due = |server: &&Server| {
        let is_upgrading = server.pod.is_some_and(pod_status::is_upgrading);
        server.replacement.is_some() && server.can_restart && !is_upgrading
    };
    let mut servers: Vec<&Server> = survey.servers.iter().collect();
    // In active failover this leaves the leader for last.
    servers.sort_by_key(|it| (it.member.group, it.pod.is_some_and(pod_status::is_ready)));
    // This lets a corrected spec repair pods that all failed to start.
    if let Some(server) = servers.iter().find(|server| is_due(server) && server.serves_nobody()) {
        replace(server, plan);
        return None;
    }

    let members = servers.into_iter().map(|server| {
        database::Member::new(&server.name, server).with_health(require(server.is_up, "not ready"))
    });
    let members = Vec::from_iter(members);
    let server = *database::one_at_a_time(&members, is_due).ok()?.filter(|_| may_disrupt)?;
    let (step, approvals) = (step(server.pod?), Approvals::of(survey.deployment.parent));
    let confirmed = if approvals.covers(&step) { Ok(true) } else { prepare(survey, server, plan) };
    let advice = |why: &str| {
        let command = approvals.command(&[&step]);
        format!("The restart of {} waits: {why}. To go ahead anyway: {command}", server.name)
    };
    match confirmed {
        Ok(true) => {
            replace(server, plan);
            None
        }
        Ok(false) => {
            plan.requeue_after(POLL);
            Some(("Replacing", advice("it is handing its shards' leadership on")))
        }
        Err(why) => {
            plan.requeue_after(POLL_WHILE_HELD);
            Some((WAITING_FOR_DATABASE, advice(&why.to_string())))
        }
    }
}

/// Whether the server may stop now. It may not while it still has shards to hand on.
fn prepare(survey: Survey, server: &Server, plan: &mut Plan) -> Progress<bool> {
    survey.all_healthy(server)?;
    let fails_over = server.member.group == Group::Single
        && survey.deployment.spec.mode() == Mode::ActiveFailover;
    if fails_over && server.is_up && survey.about(server)?.available {
        survey.follower_caught_up(server)?;
    }
    if server.member.group != Group::DbServers {
        return Ok(true);
    }
    let shards = survey.shards()?;
    let own = shards.of(&server.member.id);
    if own.has_job {
        return Ok(false);
    }
    survey.all_in_sync(&shards, server)?;
    if own.leads == 0 {
        return Ok(true);
    }
    require(server.is_up, "it is down, and its shards have no new leader yet")?;
    require(!shards.maintenance, "the cluster is in maintenance mode, so no leader can resign")?;
    let (coordinator, arguments) = survey.via_coordinator(&server.member.id)?;
    plan.act(&RESIGN, coordinator, &arguments);
    Ok(false)
}

fn replace(server: &Server, plan: &mut Plan) {
    let Some((pod, replacement)) = server.pod.zip(server.replacement.as_ref()) else { return };
    // The host deletes nothing if the API server would refuse the new pod, as for a quota.
    plan.delete(pod.target()).replaced_by(&replacement.pod).independent();
    plan.event("ReplacingPod", format!("Replacing pod {}: {}", pod.name(), replacement.cause));
}
