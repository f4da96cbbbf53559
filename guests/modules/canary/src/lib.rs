//! Runs OpenShift's ingress canary: a small HTTP server on each node, behind a Service and a Route.
//!
//! It shows a module that judges its own children in `diff`, and children that outlive the parent.

mod api;
mod daemon_set;
mod names;
mod route;

use k8s::api::apps::v1::DaemonSet;
use k8s::api::core::v1::{Namespace, Service};
use kubegraft_sdk::prelude::*;

use api::{IngressController, Route, Settings};
use names::{NAME, NAMESPACE, PORTS, labels, pod_labels};

export!(
    Module::new(reconcile)
        .only_named("default")
        .settings::<Settings>()
        .crd(api::crd())
        .owns::<Namespace>()
        .reads_with::<Namespace>(|options| options.metadata_only().patch())
        .owns_with::<DaemonSet>(|options| options.namespaces(&[NAMESPACE]).diff(daemon_set::diff))
        .owns_with::<Service>(|options| options.namespaces(&[NAMESPACE]))
        .owns_with::<Route>(|options| options.namespaces(&[NAMESPACE]).optional().diff(route::diff))
        .replaces(&["ingress-operator"], &[])
);

fn reconcile(ingress: &IngressController, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let Settings { image } = pass.settings()?;
    if image.is_empty() {
        return Ok(Outcome::Ignore);
    }
    let route = route::live(pass)?;
    let failure = pass.failure::<DaemonSet>();
    plan.condition(match &failure {
        Some(taken) if taken.reason == "NotOurs" => route::unmanaged(taken),
        _ => route::condition(ingress, route.as_ref()),
    });
    if let Some(failure) = failure {
        let verb = if failure.verb == "create" { "create" } else { "update" };
        let what = format!("failed to {verb} canary daemonset {NAMESPACE}/{NAME}");
        plan.warn("CanaryFailed", format!("{what}: {}", failure.message));
    }

    ensure_namespace(pass, plan)?;
    plan.child::<DaemonSet>(NAME, daemon_set::desired(&image)).in_namespace(NAMESPACE).retain();
    // The DaemonSet outlives the parent, and so does what it owns.
    let owner = Target::of::<DaemonSet>(NAME);
    plan.child::<Service>(NAME, service())
        .in_namespace(NAMESPACE)
        .create_only()
        .owned_by(owner.clone());

    // The Service is never updated, so the Route follows the live one.
    let Some(service) = pass.child::<Service>(NAME)? else {
        return Ok(Outcome::Waiting("the Service does not exist yet".into()));
    };
    let Some(port) = route::target_port(&service, route.as_ref()) else {
        let why = format!("Service {NAMESPACE}/{NAME} has no ports; delete it to get a new one");
        plan.warn("CanaryFailed", &why);
        return Ok(Outcome::Waiting(why));
    };
    plan.child::<Route>(route::NAME, route::desired(port)).in_namespace(NAMESPACE).owned_by(owner);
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

fn service() -> Value {
    let ports = PORTS.map(|port| {
        let name = format!("{port}-tcp");
        json!({ "name": name, "protocol": "TCP", "port": port, "targetPort": port })
    });
    json!({
        "metadata": { "labels": labels() },
        "spec": { "type": "ClusterIP", "selector": pod_labels(), "ports": ports },
    })
}

#[cfg(test)]
mod tests;
