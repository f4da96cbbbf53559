//! The hooks: a deployment from its first spec to its deletion.

use std::time::Duration;

use kubegraft_sdk::prelude::*;

use crate::accept::{self, Decision};
use crate::api::{ArangoDeployment, MAINTENANCE};
use crate::deployment::Deployment;
use crate::image::Images;
use crate::member::{self, Member};
use crate::observed::Observed;
use crate::pods::{self, Server};
use crate::report::{self, READY, UNSUPPORTED_FIELDS, UP_TO_DATE};
use crate::secret_store::SecretStore;
use crate::{budgets, claims, disruption, external_access, id_pod, members, metadata};
use crate::{password, secrets, services, upgrade};

pub const CREATED: &str = "arangodb_operator_controller_deployments_created";
pub const MODIFIED: &str = "arangodb_operator_controller_deployments_modified";
pub const FAILED: &str = "arangodb_operator_controller_deployments_failed";
pub const DELETED: &str = "arangodb_operator_controller_deployments_deleted";
pub const CURRENT: &str = "arangodb_operator_controller_deployments";

const PASSWORD_NOT_IN_FORCE: &str = "RootPasswordNotInForce";

fn phase(parent: &ArangoDeployment) -> &str {
    report::status(parent)["phase"].as_str().unwrap_or_default()
}

pub fn reconcile(parent: &ArangoDeployment, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    plan.metric(CURRENT, &[], if phase(parent).is_empty() { 0.0 } else { 1.0 });
    if phase(parent) == "Failed" {
        return Ok(ignore_failed(parent, plan));
    }
    if parent.annotation(MAINTENANCE) == Some("true") {
        let message = format!("Nothing is done until the annotation {MAINTENANCE} is removed");
        plan.condition(Condition::new(UP_TO_DATE, false).reason("Maintenance").message(&message));
        return Ok(Outcome::Waiting(message));
    }
    let observed = Observed::read(parent, pass)?;
    let recorded = members::recorded(parent, &observed);
    let forgotten = members::forgotten(parent.name(), &recorded, &observed);
    let existing = [recorded.as_slice(), &forgotten].concat();

    let decision = accept::decide(parent, &recorded, &existing, &observed, pass, plan)?;
    let (deployment, is_current) = match decision {
        Decision::Current(deployment) if !phase(parent).is_empty() => (deployment, true),
        Decision::Previous(deployment) => (deployment, false),
        Decision::Current(deployment) | Decision::New(deployment) => {
            return Ok(store_accepted(&deployment, plan));
        }
    };
    let members = members::desired(&deployment, &recorded, &forgotten, &observed, pass);
    if let Some(fields) = report::listed(members::invalid_entries(parent)) {
        let message = format!(
            "These ids are not a prefix and up to 16 lower-case letters or digits, so their \
             entries are dropped. Members are found by their claims instead: {fields}"
        );
        plan.warn("InvalidMemberId", message);
    }
    if members != recorded {
        plan.checkpoint(json!({ "members": member::status(&members) }));
    }
    run(&deployment, is_current, members, &observed, pass, plan)?;
    Ok(Outcome::Done)
}

fn ignore_failed(parent: &ArangoDeployment, plan: &mut Plan) -> Outcome {
    if report::stored(parent, READY, "reason") != Some("Failed") {
        plan.metric(FAILED, &[], 1.0);
    }
    let message = format!("ignore failed deployment ({}). Please delete its CR", parent.name());
    report::alert(parent, plan, Condition::new(READY, false), "Failed", &message);
    Outcome::Waiting(message)
}

/// A pass of its own, so that no child's failed write can lose the count of this change.
fn store_accepted(deployment: &Deployment, plan: &mut Plan) -> Outcome {
    plan.metric(if phase(deployment.parent).is_empty() { CREATED } else { MODIFIED }, &[], 1.0);
    plan.status(json!({
        "phase": "Running",
        "accepted-spec": deployment.json,
        "acceptedSpecVersion": digest(&deployment.json),
    }));
    let message = "The spec is accepted, and its members are being planned";
    plan.condition(Condition::new(UP_TO_DATE, false).reason("Progressing").message(message));
    plan.requeue_after(Duration::from_millis(1));
    Outcome::Waiting(message.into())
}

/// Children are written independently, so that one that fails never keeps a lost pod away.
fn run(
    deployment: &Deployment,
    is_current: bool,
    members: Vec<Member>,
    observed: &Observed,
    pass: &Pass,
    plan: &mut Plan,
) -> Result<()> {
    services::plan(deployment, &members, observed, pass, plan)?;
    budgets::plan(deployment, plan);
    let mut store = SecretStore::read(deployment, pass)?;
    let password = password::plan(&members, observed, &mut store, plan)?;
    let secrets = secrets::plan(&members, observed, store, plan)?;
    let unpublished = external_access::plan(deployment, password.state, pass, plan)?;
    let images = Images::read(deployment, &members, observed);
    let upgrade = upgrade::plan(deployment, &members, observed, &images, pass, plan);
    metadata::plan(deployment, &members, observed, &secrets.kept, plan);
    claims::plan(deployment, &members, observed, password.state, &upgrade, plan);
    let inputs = pods::Inputs {
        secrets: &secrets,
        password: password.state,
        images: &images,
        upgrade: &upgrade,
    };
    let mut servers = pods::plan(deployment, &members, observed, inputs, pass, plan)?;
    let pending =
        disruption::plan(deployment, is_current, &mut servers, observed, &upgrade, pass, plan)
            .or(password.fault.clone().map(|fault| (PASSWORD_NOT_IN_FORCE, fault)))
            .or(unpublished.map(|cause| (report::EXTERNAL_ACCESS_HELD, cause)))
            .or(images.disagreement(&members).map(|advice| ("VersionsDiffer", advice)));
    password.send(plan);

    let fields = report::listed(
        deployment.unsupported.union(&claims::unmet(deployment, &members, observed)),
    );
    let message = fields
        .map(|fields| format!("These fields are not implemented, and have no effect: {fields}"));
    report::notice(deployment.parent, plan, UNSUPPORTED_FIELDS, "NotImplemented", message);

    let failure = pass
        .failures()
        .into_iter()
        // The upgrade reports this one, together with the way around it.
        .filter(|failure| {
            failure.kind != "Pod" || !failure.name.starts_with(&id_pod::prefix(deployment))
        })
        .find(|failure| failure.code != 409 || failure.reason == "NotOurs");
    let failure =
        failure.map(|failure| format!("{} {}: {}", failure.kind, failure.name, failure.message));
    let obstacle = [("SecretUnusable", secrets.fault), ("WriteFailed", failure)]
        .into_iter()
        .find_map(|(reason, message)| Some((reason, message?)));
    let refused =
        (!is_current).then(|| ("SpecNotAccepted", "The last accepted spec is running".into()));
    plan.condition(match obstacle.or(refused).or(pending) {
        Some((reason, message)) => {
            Condition::new(UP_TO_DATE, false).reason(reason).message(message)
        }
        None => Condition::new(UP_TO_DATE, true).reason("UpToDate"),
    });
    match &password.fault {
        Some(fault) => {
            let unready = Condition::new(READY, false);
            report::alert(deployment.parent, plan, unready, PASSWORD_NOT_IN_FORCE, fault);
        }
        None => plan.condition(readiness(&servers)),
    }

    let members: Vec<Member> = servers.into_iter().map(|server| server.member).collect();
    let exporter = deployment.spec.metrics.enabled.then(|| services::exporter_name(deployment));
    plan.status(json!({
        "members": member::status(&members),
        "serviceName": deployment.name(),
        "exporterServiceName": exporter,
    }));
    Ok(())
}

fn readiness(servers: &[Server]) -> Condition {
    let (up, all) = (servers.iter().filter(|server| server.is_up).count(), servers.len());
    Condition::new(READY, up == all)
        .reason(if up == all { "MembersReady" } else { "MembersNotReady" })
        .message(format!("{up} of {all} members are ready"))
}

/// Lets go of pods and claims by what exists, so that no spec or phase can block a deletion.
pub fn finalize(parent: &ArangoDeployment, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let observed = Observed::read(parent, pass)?;
    for claim in &observed.claims {
        claims::release(claim, plan);
    }
    for pod in &observed.pods {
        pods::release(pod, plan);
    }
    plan.metric(CURRENT, &[], 0.0);
    if !phase(parent).is_empty() {
        plan.metric(DELETED, &[], 1.0);
    }
    Ok(Outcome::Done)
}
