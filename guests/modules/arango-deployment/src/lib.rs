//! Runs ArangoDB as a single server, an active-failover pair or a cluster.
//!
//! A pass settles which spec is in force (`accept`), finds the members (`members`), plans what they
//! need (`password`, `secrets`, `services`, `claims`, `pods`), and takes at most one step that
//! stops a pod (`disruption`).

mod accept;
mod api;
mod args;
mod budgets;
mod claims;
mod container;
mod defaults;
mod deployment;
mod disruption;
mod escape;
mod external_access;
mod group;
mod image;
mod invalid_spec;
mod json;
mod jwt;
mod keyfiles;
mod lifecycle;
mod member;
mod members;
mod mode;
mod observed;
mod password;
mod pki;
mod pod_metadata;
mod pod_status;
mod pods;
mod probes;
mod report;
mod scheduling;
mod secret_store;
mod secrets;
mod services;
mod spec;
mod syntax;
mod template;
mod units;
mod unsupported;
mod validate;

use k8s::api::core::v1::{PersistentVolumeClaim, Pod, PodTemplate, Secret, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

use crate::api::{ArangoMember, arangodb};

export!(
    Module::new(lifecycle::reconcile)
        .finalize(lifecycle::finalize)
        .finalizer_name("database.arangodb.com/remove-child-finalizers")
        .patches_parent()
        .crd(api::deployment_crd())
        .crd(api::member_crd())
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

#[cfg(test)]
mod tests;
