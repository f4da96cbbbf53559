//! The members' volume claims. Nothing here deletes one.

use std::collections::BTreeSet;

use k8s::api::core::v1::PersistentVolumeClaim as Claim;
use kubegraft_sdk::prelude::*;
use kubegraft_sdk::quantity::Quantity;

use crate::deployment::Deployment;
use crate::member::Member;
use crate::observed::{LEAVING, Observed};
use crate::password::{self, PasswordState};
use crate::report::{self, UNUSED_CLAIMS};
use crate::spec::{Servers, Spec, given};
use crate::upgrade::Upgrade;
use crate::{image, metadata};

pub const FINALIZER: &str = "pvc.database.arangodb.com/member-exists";
/// On a claim: the parts of the spec that its data depends on.
pub const LAYOUT: &str = "kubegraft.dev/layout";
/// On a claim: its member was removed, and must not be brought back.
pub const RETIRED: &str = "kubegraft.dev/retired";
const ANTI_AFFINITY: &str = "database.arangodb.com/enforce-anti-affinity";

pub fn layout(spec: &Spec) -> String {
    let (mode, engine, agents) = (&spec.mode, &spec.storage_engine, spec.agents.count);
    let encrypted = spec.encryption_secret().is_some();
    format!("mode={mode},storageEngine={engine},agents={agents},encrypted={encrypted}")
}

pub fn is_retired(claim: &Claim) -> bool {
    claim.annotation(RETIRED).is_some()
}

fn is_held(claim: &Claim) -> bool {
    claim.metadata.finalizers.iter().flatten().any(|name| name == FINALIZER)
}

/// Whether the claim still stands for a member.
pub fn is_live(claim: &Claim) -> bool {
    !is_retired(claim) && (!claim.is_deleting() || is_held(claim))
}

pub fn plan(
    deployment: &Deployment,
    members: &[Member],
    observed: &Observed,
    password: PasswordState,
    upgrade: &Upgrade,
    plan: &mut Plan,
) {
    for member in members {
        let Some(name) = &member.claim else { continue };
        let wanted = claim_spec(deployment.spec.servers(member.group));
        match observed.claim_of(member) {
            // An empty volume in place of one that held data needs an approval.
            None if member.initialized => {}
            None if password == PasswordState::Recording => {}
            None => {
                let mut metadata = metadata::tracked(deployment, Some(member.group));
                metadata["finalizers"] = json!([FINALIZER]);
                metadata["annotations"][LAYOUT] = layout(&deployment.spec).into();
                metadata["annotations"][ANTI_AFFINITY] =
                    deployment.spec.is_production().to_string().into();
                metadata["annotations"][image::RECORD] = json!(upgrade.next(member).pinned);
                if password.marks_claims() {
                    metadata["annotations"][password::MARK] = "true".into();
                }
                let claim = json!({ "metadata": metadata, "spec": wanted });
                plan.child::<Claim>(name, claim).create_only().independent();
            }
            Some(claim) => {
                let mut patch = hold(claim, member.initialized || !claim.is_deleting());
                if claim.annotation(LAYOUT).is_none() {
                    patch["metadata"]["annotations"][LAYOUT] = layout(&deployment.spec).into();
                }
                if password.marks_claims() && claim.annotation(password::MARK).is_none() {
                    patch["metadata"]["annotations"][password::MARK] = "true".into();
                }
                if let Some(record) = upgrade.had(member)
                    && claim.annotation(image::RECORD) != Some(record)
                {
                    patch["metadata"]["annotations"][image::RECORD] = record.into();
                }
                // A growth that the storage class refuses must not hold back the metadata.
                let patch = if patch.is_null() { growth(claim, &wanted) } else { patch };
                if !patch.is_null() {
                    plan.patch(claim.target(), patch).independent();
                }
            }
        }
    }

    let is_used =
        |claim: &&Claim| members.iter().any(|member| member.claim.as_deref() == Some(claim.name()));
    let unused: Vec<&Claim> = observed.claims.iter().filter(|claim| !is_used(claim)).collect();
    for claim in &unused {
        let patch = hold(claim, false);
        if !patch.is_null() {
            plan.patch(claim.target(), patch).independent();
        }
    }
    let names = report::listed(
        unused.iter().filter(|claim| !claim.is_deleting()).map(|claim| claim.name()),
    );
    let message = names.map(|names| {
        format!("No member uses these claims. They stay until you delete them: {names}")
    });
    report::notice(deployment.parent, plan, UNUSED_CLAIMS, "ClaimsKept", message);
}

/// The parts of the spec that existing claims cannot follow: a smaller size, or another class.
pub fn unmet(deployment: &Deployment, members: &[Member], observed: &Observed) -> BTreeSet<String> {
    let unmet = |member: &Member| {
        let live = json!(observed.claim_of(member)?.spec);
        let wanted = claim_spec(deployment.spec.servers(member.group));
        let size = |spec: &Value| Quantity::from_json(&spec["resources"]["requests"]["storage"]);
        let class = &wanted["storageClassName"];
        let differs =
            size(&wanted) < size(&live) || (!class.is_null() && *class != live["storageClassName"]);
        let key = member.group.key();
        differs.then(|| {
            format!("spec.{key} (a smaller size or another storage class, on existing claims)")
        })
    };
    members.iter().filter_map(unmet).collect()
}

fn claim_spec(servers: &Servers) -> Value {
    let mut spec = match &servers.volume_claim_template {
        Some(template) => template.spec.clone().into(),
        None => json!({
            "volumeMode": "Filesystem",
            "resources": { "requests": { "storage": servers.resources.requests.get("storage") } },
        }),
    };
    if spec["accessModes"].is_null() {
        spec["accessModes"] = json!(["ReadWriteOnce"]);
    }
    if let Some(class) = given(&servers.storage_class_name) {
        spec["storageClassName"] = class.into();
    }
    spec
}

/// The patch that enlarges a bound claim, or null.
fn growth(claim: &Claim, wanted: &Value) -> Value {
    let storage = &wanted["resources"]["requests"]["storage"];
    let live = json!(claim);
    let size = Quantity::from_json(&live["spec"]["resources"]["requests"]["storage"]);
    if live["status"]["phase"] == "Bound"
        && !claim.is_deleting()
        && Quantity::from_json(storage) > size
    {
        json!({ "spec": { "resources": { "requests": { "storage": storage } } } })
    } else {
        Value::Null
    }
}

/// The patch that puts our finalizer on or takes it off, or null.
fn hold(claim: &Claim, held: bool) -> Value {
    let mut patch = Value::Null;
    if held != is_held(claim) && !(held && claim.is_deleting()) {
        let others = claim.metadata.finalizers.iter().flatten().filter(|name| *name != FINALIZER);
        let names: Vec<&str> =
            others.map(String::as_str).chain(held.then_some(FINALIZER)).collect();
        patch["metadata"]["finalizers"] = json!(names);
    }
    patch
}

/// Leaves the claim to the user.
pub fn release(claim: &Claim, plan: &mut Plan) {
    let patch = hold(claim, false);
    if !patch.is_null() {
        plan.patch(claim.target(), patch);
    }
}

/// Notes that the claim's member is being cleaned out, before the cluster is told so.
pub fn mark_leaving(claim: &Claim, plan: &mut Plan) {
    plan.patch(claim.target(), json!({ "metadata": { "annotations": { LEAVING: "true" } } }));
}

/// Removes the claim's member. This one write is the decision, so a crash cannot leave half of it.
pub fn retire(claim: &Claim, plan: &mut Plan) {
    plan.patch(claim.target(), json!({ "metadata": { "annotations": { RETIRED: "true" } } }));
}
