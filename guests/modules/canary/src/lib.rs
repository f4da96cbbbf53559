//! Runs OpenShift's ingress canary: a small HTTP server on each node, behind a Service and a Route.
//!
//! It shows a module that judges its own children in `diff`, children that outlive the parent, and
//! a query of a URL.

mod api;
mod checks;
mod daemon_set;
mod edits;
mod history;
mod metrics;
mod names;
mod probe;
mod route;
mod service;

use std::time::Duration;

use k8s::api::core::v1::{ConfigMap, Namespace, Service};
use kubegraft_sdk::prelude::*;

use api::{DaemonSet, IngressController, Route, Settings};
use checks::Checks;
use names::{NAME, NAMESPACE};

export!(
    metrics::declare(Module::new(reconcile))
        .only_named("default")
        .settings::<Settings>()
        .crd(api::crd())
        .owns::<Namespace>()
        .reads_with::<Namespace>(|options| options.metadata_only().patch())
        .owns_with::<DaemonSet>(|options| options.namespaces(&[NAMESPACE]).diff(daemon_set::diff))
        .owns_with::<Service>(|options| options.namespaces(&[NAMESPACE]).diff(service::diff))
        .owns_with::<Route>(|options| options.namespaces(&[NAMESPACE]).optional().diff(route::diff))
        .owns_with::<ConfigMap>(|options| options.namespaces(&[NAMESPACE]))
        .query(probe::PROBE)
        .replaces(&["ingress-operator"], &[])
);

fn reconcile(ingress: &IngressController, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let Settings { image, check_interval_seconds } = pass.settings()?;
    if image.is_empty() {
        return Ok(Outcome::Ignore);
    }
    let (service, route) = (pass.child::<Service>(NAME)?, route::live(pass)?);
    let ports = service.as_ref().map(service::target_ports).unwrap_or_default();
    let failure = pass.failure::<DaemonSet>();
    // The checks come first in the plan, so that no other write that fails can stop them.
    let rotation = match &failure {
        Some(taken) if taken.reason == "NotOurs" => {
            plan.condition(checks::unmanaged(taken));
            None
        }
        _ => {
            let interval = Duration::from_secs(check_interval_seconds);
            Checks { ingress, interval, ports: &ports }.run(route.as_ref(), pass, plan)?
        }
    };
    if let Some(failure) = failure {
        let verb = if failure.verb == "create" { "create" } else { "update" };
        let what = format!("failed to {verb} canary daemonset {NAMESPACE}/{NAME}");
        plan.warn("CanaryFailed", format!("{what}: {}", failure.message));
    }

    ensure_namespace(pass, plan)?;
    let daemons = daemon_set::desired(&image);
    edits::explain(pass.child::<DaemonSet>(NAME)?.as_ref(), &daemons, daemon_set::corrected, plan);
    plan.child::<DaemonSet>(NAME, daemons).in_namespace(NAMESPACE).retain();
    // The DaemonSet outlives the parent, and so does what it owns.
    let owner = Target::of::<DaemonSet>(NAME);
    edits::explain(service.as_ref(), &service::desired(), service::corrected, plan);
    plan.child::<Service>(NAME, service::desired()).in_namespace(NAMESPACE).owned_by(owner.clone());

    // The Service's spec is never updated, so the Route follows the live one.
    if service.is_none() {
        return Ok(Outcome::Waiting("the Service does not exist yet".into()));
    }
    let Some(port) = route::target_port(&ports, route.as_ref()) else {
        let why = format!("Service {NAMESPACE}/{NAME} has no ports; delete it to get a new one");
        plan.warn("CanaryFailed", &why);
        return Ok(Outcome::Waiting(why));
    };
    edits::explain(route.as_ref(), &route::desired(port.clone()), route::corrected, plan);
    plan.child::<Route>(route::NAME, route::desired(rotation.unwrap_or(port)))
        .in_namespace(NAMESPACE)
        .owned_by(owner);
    Ok(Outcome::Done)
}

/// Creates the namespace, or corrects one annotation of it, whoever made it.
fn ensure_namespace(pass: &Pass, plan: &mut Plan) -> Result<()> {
    // Present and empty, this lifts the cluster's default node selector.
    let mut namespace =
        json!({ "metadata": { "annotations": { "openshift.io/node-selector": "" } } });
    let live = pass.get::<Namespace>(NAMESPACE)?;
    // `kubegraft load` makes the namespace if it is missing, to hold this module's Role.
    let mark = "kubegraft.dev/created-for";
    let is_new = live.as_ref().is_none_or(|live| {
        let annotations = live.metadata.annotations.as_ref();
        annotations.is_some_and(|all| all.contains_key(mark))
    });
    if is_new {
        namespace["metadata"]["annotations"]["workload.openshift.io/allowed"] = "management".into();
    }
    if let Some(live) = live {
        if is_new {
            // Without the mark, it is set up only once.
            namespace["metadata"]["annotations"][mark] = Value::Null;
        }
        plan.patch(live.target(), namespace);
    } else {
        plan.child::<Namespace>(NAMESPACE, namespace).retain();
    }
    Ok(())
}

#[cfg(test)]
mod tests;
