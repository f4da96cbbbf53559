//! The steps that stop a server: removing a member and replacing a pod. A pass takes at most one.

use kubegraft_sdk::database::Approvals;
use kubegraft_sdk::prelude::*;

use crate::api::{DEPLOYMENT_LABEL, REPLACE};
use crate::deployment::Deployment;
use crate::group::Group;
use crate::mode::Mode;
use crate::observed::{self, Observed};
use crate::pods::{self, Server};
use crate::removal::{self, Removal};
use crate::report::{self, FULL_RESTART_NEEDED, Pending};
use crate::survey::Survey;
use crate::upgrade::Upgrade;
use crate::{claims, departure, pod_status, restart};

/// `is_current` is false while the user's spec is not the one in force. No member is removed then,
/// because the edit may be one that takes the removal back.
pub fn plan(
    deployment: &Deployment,
    is_current: bool,
    servers: &mut Vec<Server>,
    observed: &Observed,
    upgrade: &Upgrade,
    pass: &Pass,
    plan: &mut Plan,
) -> Pending {
    let survey = Survey { deployment, servers, pass };
    let removals = removal::due(survey, observed);
    let mut departed = departure::stored(deployment.parent, servers);
    // An approval lasts only while its step is due, so it cannot approve a later one. This comes
    // before any action, because the entries after an action may have to wait.
    if is_current {
        let mut due = [restart::steps(servers), departed.clone()].concat();
        due.extend(removals.iter().map(|removal| servers[removal.index].name.clone()));
        due.extend(upgrade.step.clone());
        Approvals::of(deployment.parent).keep_only(|name| due.iter().any(|it| it == name), plan);
    }
    departure::stop_pods(survey, &departed, observed, plan);

    let is_quiet = is_quiet(deployment, servers, observed);
    let needs_full_restart = report_full_restart(deployment, servers, plan);
    let removal = removal::plan(survey, &removals, observed, is_current && is_quiet, plan);
    let may_restart = is_quiet && !needs_full_restart && !removal.is_busy;
    let restart = may_restart.then(|| restart::plan(survey, upgrade.hold.is_none(), plan));
    let forgetting = match removal.going {
        Some(_) => None,
        None => departure::forget(survey, &mut departed, observed, plan),
    };

    let outdated = servers.iter().filter(|server| server.replacement.is_some()).count();
    let down = Server::not_ready(servers);
    let replacing = format!("Pods to be replaced: {outdated}{down}");
    let podless = servers.iter().filter(|server| server.pod.is_none());
    let pending = (needs_full_restart)
        .then(|| (FULL_RESTART_NEEDED, "All pods must be restarted together".into()))
        .or(upgrade.hold.clone())
        .or(restart.flatten())
        .or(removal.pending)
        .or((outdated > 0).then_some(("Replacing", replacing)))
        .or(report::listed(podless.map(|server| &server.name))
            .map(|names| ("Progressing", format!("Without a pod: {names}"))))
        .or(upgrade
            .step
            .as_ref()
            .map(|_| ("Replacing", format!("The upgrade is not complete{down}"))))
        .or(forgetting)
        .or(irreplaceable(servers));

    if let Some(going) = removal.going {
        let member = &servers[going.index].member;
        // If the cluster cannot be asked, as with a forced removal, its entry there stays.
        if !member.group.is_fixed(deployment.spec.mode())
            && deployment.spec.mode() == Mode::Cluster
            && survey.health().is_ok()
        {
            departed.push(member.id.clone());
            plan.checkpoint(departure::status(&departed));
        }
        remove(deployment, servers, going, observed, plan);
    }
    plan.status(departure::status(&departed));
    pending
}

/// Whether no member's pod is on its way out.
fn is_quiet(deployment: &Deployment, servers: &[Server], observed: &Observed) -> bool {
    observed.pods.iter().all(|pod| {
        let members = || servers.iter().map(|server| &server.member);
        let is_going = pod.is_deleting() || pod_status::has_ended(pod);
        // Others' pods may have the labels too, and nothing clears away one that has finished.
        let is_member = members().any(|member| observed::belongs_to(pod, member));
        !(is_going && is_member || pods::is_of_removed_member(deployment, members(), observed, pod))
    })
}

/// Its pod goes in the next pass, once this decision is stored.
fn remove(
    deployment: &Deployment,
    servers: &mut Vec<Server>,
    removal: Removal,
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

/// Says so if the user asks for the replacement of a member that is no DB-Server.
fn irreplaceable(servers: &[Server]) -> Pending {
    let others = servers.iter().filter(|server| server.member.group != Group::DbServers);
    let pods = others.filter_map(|server| server.pod).filter(|it| it.annotation(REPLACE).is_some());
    let names = report::listed(pods.map(Object::name))?;
    let message = format!(
        "{REPLACE} has no effect on {names}, because only a DB-Server can be replaced. Remove the \
         annotation. To give another member an empty volume, delete its claim"
    );
    Some(("NotReplaceable", message))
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
