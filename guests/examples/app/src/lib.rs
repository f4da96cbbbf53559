//! Runs an image behind a Service, with its configuration in a ConfigMap.

use k8s::api::apps::v1::{Deployment, DeploymentSpec};
use k8s::api::core::v1::{ConfigMap, Service};
use kubegraft_sdk::prelude::*;

resource!(App, "examples.kubegraft.dev", "v1", "apps", Namespaced, spec: Spec, status: Status);

/// An image to run.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    /// The container image.
    image: String,
    /// The number of pods. Leave it out to let an autoscaler choose.
    replicas: Option<u16>,
    /// The port that the container and the Service listen on. Default: 8080.
    port: Option<std::num::NonZeroU16>,
    /// Environment variables. A change restarts the pods.
    #[serde(default)]
    config: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    observed_generation: Option<i64>,
    ready_replicas: Option<i32>,
    #[serde(default)]
    conditions: Vec<Condition>,
}

export!(
    Module::new(reconcile)
        .crd(Crd::of::<App>().ready_column())
        .owns::<ConfigMap>()
        .owns::<Service>()
        .owns::<Deployment>()
);

pub fn reconcile(app: &App, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let (name, spec) = (app.name(), &app.spec);
    let live = pass.child::<Deployment>(name)?;
    // Others' pods may have the first label too. A Deployment's selector can never change.
    let labels = json!({ "app.kubernetes.io/name": name, "examples.kubegraft.dev/app": name });
    let selected =
        live.as_ref().and_then(|live| live.spec.as_ref()?.selector.match_labels.as_ref());
    let labels = selected.map_or(labels, |selected| json!(selected));
    let port = spec.port.map_or(8080, u16::from);

    plan.child::<ConfigMap>(name, json!({ "data": spec.config }));
    let ports = json!([{ "name": "http", "port": port, "targetPort": "http" }]);
    plan.child::<Service>(name, json!({ "spec": { "selector": labels, "ports": ports } }));
    let pod = json!({
        "metadata": {
            "labels": labels,
            "annotations": { "examples.kubegraft.dev/config": digest(&spec.config) },
        },
        "spec": { "containers": [{
            "name": "app",
            "image": spec.image,
            "ports": [{ "name": "http", "containerPort": port }],
            "envFrom": [{ "configMapRef": { "name": name } }],
        }] },
    });
    let deployment = json!({ "spec": {
        "replicas": spec.replicas, "selector": { "matchLabels": labels }, "template": pod,
    } });
    plan.child::<Deployment>(name, deployment);

    let rollout = Rollout::of(live.as_ref());
    // The Deployment was read before this plan is written, so it says nothing yet of a new spec.
    let observed = app.status.as_ref().and_then(|status| status.observed_generation);
    let refused = pass.failures().iter().any(|failure| failure.kind != "App");
    let applied = observed == app.metadata.generation && !refused;
    let live = live.and_then(|live| live.spec);
    if applied && live.as_ref().is_some_and(|live| was_edited(live, spec)) {
        plan.event("Reset", "reset the Deployment's replicas and image; set those in the App");
    }
    let available = applied && rollout.complete;
    let paused = live.is_some_and(|live| live.paused == Some(true));
    let waiting = if paused { "DeploymentPaused" } else { "Progressing" };
    let ready = Condition::new("Ready", available)
        .reason(if available { "Available" } else { waiting })
        .message(format!("{} of {} pods are ready", rollout.ready, rollout.wanted));
    plan.status(Status {
        observed_generation: app.metadata.generation,
        ready_replicas: Some(rollout.ready),
        conditions: vec![ready],
    });
    Ok(Outcome::Done)
}

/// Whether `kubectl scale`, `set image` or the like has changed what the App decides.
fn was_edited(live: &DeploymentSpec, spec: &Spec) -> bool {
    let mut containers = live.template.spec.iter().flat_map(|pod| &pod.containers);
    spec.replicas.is_some_and(|replicas| live.replicas != Some(replicas.into()))
        || containers.any(|each| each.name == "app" && each.image.as_ref() != Some(&spec.image))
}

#[cfg(test)]
mod tests;
