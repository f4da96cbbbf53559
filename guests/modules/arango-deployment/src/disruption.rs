//! The steps that stop a server: removing a member and replacing a pod. A pass takes at most one.

use kubegraft_sdk::prelude::*;

use crate::api::DEPLOYMENT_LABEL;
use crate::deployment::Deployment;
use crate::mode::Mode;
use crate::observed::{self, Observed};
use crate::pods::{self, Server};
use crate::report::{self, FULL_RESTART_NEEDED, REMOVAL_HELD};
use crate::{claims, pod_status};

pub const APPROVAL: &str = "kubegraft.dev/approve-removal";

/// Why the deployment is not as its spec says yet: a reason and a message.
pub type Pending = Option<(&'static str, String)>;

/// A member that is due to go, or to lose its volume.
struct Removal {
    index: usize,
    has_lost_claim: bool,
    is_approved: bool,
}

/// `is_current` is false while the user's spec is not the one in force. No member is removed then,
/// because the edit may be one that takes the removal back.
pub fn plan(
    deployment: &Deployment,
    is_current: bool,
    servers: &mut Vec<Server>,
    observed: &Observed,
    plan: &mut Plan,
) -> Pending {
    let approved: Vec<&str> = (deployment.parent.annotation(APPROVAL).into_iter())
        .flat_map(|names| names.split(','))
        .map(str::trim)
        .collect();
    let removals = removals(deployment, servers, observed, &approved);
    let held = report_held(deployment, servers, &removals, plan);
    let needs_full_restart = report_full_restart(deployment, servers, plan);

    let is_quiet = observed.pods.iter().all(|pod| {
        let members = || servers.iter().map(|server| &server.member);
        let is_going = pod.is_deleting() || pod_status::has_ended(pod);
        // Others' pods may have the labels too, and nothing clears away one that has finished.
        let is_member = members().any(|member| observed::belongs_to(pod, member));
        !(is_going && is_member || pods::is_of_removed_member(deployment, members(), observed, pod))
    });
    let leaving: Vec<usize> = removals
        .iter()
        .filter(|removal| removal.is_approved)
        .map(|removal| removal.index)
        .collect();
    let removal = removals.iter().find(|removal| {
        is_current && is_quiet && removal.is_approved && may_stop(servers, removal.index, &leaving)
    });
    let mut outdated: Vec<usize> =
        (0..servers.len()).filter(|i| servers[*i].replacement.is_some()).collect();
    // Pods that serve nobody go first, which in active failover leaves the leader for last.
    outdated.sort_by_key(|i| {
        (
            servers[*i].is_up,
            servers[*i].member.group,
            servers[*i].pod.is_some_and(pod_status::is_ready),
        )
    });
    let replacement = outdated.iter().find(|index| {
        is_quiet
            && !needs_full_restart
            && servers[**index].can_restart
            && may_stop(servers, **index, &[])
    });

    let names =
        |indices: &[usize]| report::listed(indices.iter().map(|index| &servers[*index].name));
    let down: Vec<usize> = (0..servers.len()).filter(|index| !servers[*index].is_up).collect();
    let waiting = names(&down).map_or(String::new(), |names| format!(". Not ready: {names}"));
    let podless: Vec<usize> =
        (0..servers.len()).filter(|index| servers[*index].pod.is_none()).collect();
    let pending = (held.then(|| (REMOVAL_HELD, "A removal needs approval".into())))
        .or(needs_full_restart
            .then(|| (FULL_RESTART_NEEDED, "All pods must be restarted together".into())))
        .or(names(&leaving).map(|names| ("Removing", format!("To be removed: {names}{waiting}"))))
        .or(names(&outdated)
            .map(|_| ("Replacing", format!("Pods to be replaced: {}{waiting}", outdated.len()))))
        .or(names(&podless).map(|names| ("Progressing", format!("Without a pod: {names}"))));

    let still_due: Vec<String> = leaving.iter().map(|index| servers[*index].name.clone()).collect();
    if let Some(removal) = removal {
        remove(deployment, servers, removal, observed, plan);
    } else if let Some(server) = replacement.map(|index| &servers[*index])
        && let Some((pod, replacement)) = server.pod.zip(server.replacement.as_ref())
    {
        // The host deletes nothing if the API server would refuse the new pod, as for a quota.
        plan.delete(pod.target()).replaced_by(replacement).independent();
        plan.event("ReplacingPod", format!("Replacing pod {}", pod.name()));
    }
    if is_current {
        drop_used_approvals(deployment, &approved, &still_due, plan);
    }
    pending
}

fn removals(
    deployment: &Deployment,
    servers: &[Server],
    observed: &Observed,
    approved: &[&str],
) -> Vec<Removal> {
    let mut all = vec![];
    for group in deployment.spec.groups() {
        let newest_first =
            servers.iter().enumerate().rev().filter(|(_, server)| server.member.group == group);
        let mut candidates: Vec<Removal> = newest_first
            .map(|(index, server)| Removal {
                index,
                has_lost_claim: observed.has_lost_claim(&server.member),
                is_approved: !group.has_volume() || approved.contains(&server.name.as_str()),
            })
            .collect();
        // The user may have emptied another member than the newest, so an approved one comes first.
        candidates.sort_by_key(|removal| {
            (
                !removal.has_lost_claim,
                !removal.is_approved,
                group.has_volume() || servers[removal.index].is_up,
            )
        });
        let surplus = candidates.len().saturating_sub(deployment.spec.count(group));
        let lost = candidates.iter().filter(|removal| removal.has_lost_claim).count();
        candidates.truncate(surplus.max(lost));
        all.extend(candidates);
    }
    all
}

/// A server may be stopped while all others are up, or if stopping it takes nothing away. The
/// second lets a corrected spec repair pods that all failed to start.
fn may_stop(servers: &[Server], index: usize, leaving: &[usize]) -> bool {
    let server = &servers[index];
    let mut others = servers.iter().enumerate().filter(|(other, _)| *other != index);
    server.pod.is_none_or(pod_status::is_idle)
        || (!server.member.initialized && !server.is_up)
        || others.all(|(other, server)| {
            server.is_up || (leaving.contains(&other) && server.pod.is_none_or(pod_status::is_idle))
        })
}

/// Its pod goes in the next pass, once this decision is stored.
fn remove(
    deployment: &Deployment,
    servers: &mut Vec<Server>,
    removal: &Removal,
    observed: &Observed,
    plan: &mut Plan,
) {
    let server = &mut servers[removal.index];
    let (name, group) = (server.name.clone(), server.member.group);
    if removal.has_lost_claim && group.is_fixed(deployment.spec.mode()) {
        // The agency knows its agents by id, and takes an empty one back under the same id.
        server.member.initialized = false;
        plan.event("VolumeReplaced", format!("Member {name} gets an empty volume"));
        return;
    }
    match observed.claim_of(&server.member) {
        Some(claim) => claims::retire(claim, plan),
        None => _ = servers.remove(removal.index),
    }
    plan.event("MemberRemoved", format!("Removing member {name}"));
}

/// Returns whether a removal is held.
fn report_held(
    deployment: &Deployment,
    servers: &[Server],
    removals: &[Removal],
    plan: &mut Plan,
) -> bool {
    let name = |removal: &Removal| servers[removal.index].name.as_str();
    let held = |lost: bool| {
        report::listed(
            removals
                .iter()
                .filter(|removal| !removal.is_approved && removal.has_lost_claim == lost)
                .map(name),
        )
    };
    let causes = [
        held(false).map(|names| {
            format!("Scaling down removes {names}. Move all data off first; each claim is kept.")
        }),
        held(true).map(|names| {
            format!(
                "The claim of {names} is missing or being deleted. Restore removal with its name and \
                 labels, or approve an empty replacement."
            )
        }),
    ];
    let causes: Vec<String> = causes.into_iter().flatten().collect();
    let message = (!causes.is_empty()).then(|| {
        let with_data =
            removals.iter().filter(|removal| servers[removal.index].member.claim.is_some());
        format!(
            "{} To approve: kubectl annotate arangodeployment {} -n {} --overwrite {APPROVAL}={}",
            causes.join(" "),
            deployment.name(),
            deployment.parent.namespace(),
            with_data.map(name).collect::<Vec<_>>().join(","),
        )
    });
    report::notice(deployment.parent, plan, REMOVAL_HELD, "ApprovalRequired", message);
    !causes.is_empty()
}

/// Returns whether a replaced pod would be cut off from the running ones.
fn report_full_restart(deployment: &Deployment, servers: &[Server], plan: &mut Plan) -> bool {
    let is_old = |server: &Server| {
        server.has_old_credentials && server.pod.is_some_and(|pod| !pod.is_deleting())
    };
    let needs_full_restart = deployment.spec.mode() != Mode::Single && servers.iter().any(is_old);
    let message = needs_full_restart.then(|| {
        format!(
            "The JWT secret changed, or TLS was turned on or off, so new pods cannot talk to the \
             running ones. Undo the change, or restart all pods at once: \
             kubectl delete pod -n {} -l app=arangodb,{DEPLOYMENT_LABEL}={}",
            deployment.parent.namespace(),
            deployment.name(),
        )
    });
    report::notice(deployment.parent, plan, FULL_RESTART_NEEDED, "SecretsChanged", message);
    needs_full_restart
}

/// An approval lasts only while its removal is due, so it cannot approve a later one.
fn drop_used_approvals(
    deployment: &Deployment,
    approved: &[&str],
    due: &[String],
    plan: &mut Plan,
) {
    let kept: Vec<&str> =
        approved.iter().copied().filter(|name| due.iter().any(|other| other == name)).collect();
    if kept.len() < approved.len() {
        let value = (!kept.is_empty()).then(|| kept.join(","));
        let patch = json!({ "metadata": { "annotations": { APPROVAL: value } } });
        plan.patch(deployment.parent.target(), patch).independent();
    }
}
