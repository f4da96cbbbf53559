//! Runs ArangoDB as a single server, an active-failover pair or a cluster.
//!
//! A pass settles which spec is in force (`accept`), finds the members (`members`), plans what they
//! need (`secrets`, `services`, `claims`, `pods`), and takes at most one step that stops a pod
//! (`disruption`).

mod accept;
mod args;
mod claims;
mod defaults;
mod deployment;
mod disruption;
mod escape;
mod external_access;
mod group;
mod image;
mod lifecycle;
mod members;
mod observed;
mod password;
mod pki;
mod pods;
mod report;
mod secret_store;
mod secrets;
mod services;
mod spec;
mod template;
mod units;
mod unsupported;
mod validate;

use k8s::api::core::v1::{PersistentVolumeClaim, Pod, PodTemplate, Secret, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

// Untyped, so that a spec of the wrong shape leaves the accepted one running, and can be deleted.
resource!(
    ArangoDeployment, "database.arangodb.com", "v1", "arangodeployments", Namespaced,
    spec: Value, status: Value
);
resource!(
    ArangoMember, "database.arangodb.com", "v1", "arangomembers", Namespaced,
    spec: Value, status: Value
);

export!(
    Module::new(lifecycle::reconcile)
        .finalize(lifecycle::finalize)
        .finalizer_name("database.arangodb.com/remove-child-finalizers")
        .patches_parent()
        .crd(deployment_crd())
        .crd(member_crd())
        .owns::<ArangoMember>()
        .owns::<Secret>()
        .owns::<Service>()
        .owns::<PersistentVolumeClaim>()
        .owns_with::<Pod>(|pods| pods.replace())
        .owns::<PodTemplate>()
        .owns::<PodDisruptionBudget>()
        .reads_with::<Secret>(|secrets| secrets.on_demand())
        .reads_with::<Service>(|services| services.on_demand().patch())
        .reads_with::<PersistentVolumeClaim>(|claims| claims.matching(arangodb()).patch())
        .reads_with::<Pod>(|pods| pods.matching(arangodb()).patch().delete().replace())
        .counter(lifecycle::CREATED, "Deployments whose first spec was accepted", &[])
        .counter(lifecycle::MODIFIED, "Accepted changes to a deployment's spec", &[])
        .counter(lifecycle::FAILED, "Deployments that were found in phase Failed", &[])
        .counter(lifecycle::DELETED, "Deployments that were deleted", &[])
        .gauge(lifecycle::CURRENT, "Deployments that were accepted and still exist", &[])
);

fn arangodb() -> Selector {
    Selector::all().with("app", "arangodb")
}

fn deployment_crd() -> Crd {
    Crd::schemaless::<ArangoDeployment>()
        .short_names(&["arangodb", "arango"])
        .column("Mode", "string", ".status.accepted-spec.mode")
        .ready_column()
        .edit(|crd| also_serve(crd, &["v1alpha", "v2alpha1"]))
}

fn member_crd() -> Crd {
    Crd::schemaless::<ArangoMember>()
        .column("Id", "string", ".spec.id")
        .edit(|crd| also_serve(crd, &["v2alpha1"]))
}

/// Manifests written for kube-arangodb may name any of its versions, which all hold the same fields.
fn also_serve(crd: &mut Value, names: &[&str]) {
    let Value::Array(versions) = &mut crd["spec"]["versions"] else { return };
    for name in names {
        let mut version = versions[0].clone();
        version["name"] = json!(name);
        version["storage"] = false.into();
        versions.push(version);
    }
}

#[cfg(test)]
mod tests;
