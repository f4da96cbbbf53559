//! What `app` might grow into, for the demo and the tests to swap in. It changes a child (a readiness
//! probe), adds one that needs a new right (a disruption budget), and has settings.

use k8s::api::apps::v1::Deployment;
use k8s::api::core::v1::{ConfigMap, Service};
use k8s::api::policy::v1::PodDisruptionBudget;
use kubegraft_sdk::prelude::*;

resource!(App, "examples.kubegraft.dev", "v1", "apps", Namespaced, spec: Spec, status: Value);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    image: String,
    replicas: Option<u16>,
    port: Option<u16>,
    #[serde(default)]
    config: BTreeMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    /// The seconds between readiness probes. Default: 5.
    probe_seconds: Option<u16>,
    /// A registry to pull every image from.
    mirror: Option<String>,
}

export!(
    Module::new(reconcile)
        .settings::<Settings>()
        .owns::<ConfigMap>()
        .owns::<Service>()
        .owns::<Deployment>()
        .owns::<PodDisruptionBudget>()
);

fn reconcile(app: &App, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let (name, spec) = (app.name(), &app.spec);
    let Settings { probe_seconds, mirror } = pass.settings()?;
    let image = mirror.map_or(spec.image.clone(), |mirror| format!("{mirror}/{}", spec.image));
    let labels = json!({ "app.kubernetes.io/name": name });
    let selector = json!({ "matchLabels": labels });
    let port = spec.port.unwrap_or(8080);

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
            "image": image,
            "ports": [{ "name": "http", "containerPort": port }],
            "envFrom": [{ "configMapRef": { "name": name } }],
            "readinessProbe": {
                "tcpSocket": { "port": "http" }, "periodSeconds": probe_seconds.unwrap_or(5),
            },
        }] },
    });
    let deployment = json!({ "replicas": spec.replicas, "selector": selector, "template": pod });
    plan.child::<Deployment>(name, json!({ "spec": deployment }));
    let budget = json!({ "selector": selector, "maxUnavailable": 1 });
    plan.child::<PodDisruptionBudget>(name, json!({ "spec": budget }));

    let rollout = Rollout::of(pass.child::<Deployment>(name)?.as_ref());
    let ready = Condition::new("Ready", rollout.complete)
        .reason(if rollout.complete { "Available" } else { "Progressing" })
        .message(format!("{} of {} pods are ready", rollout.ready, rollout.wanted));
    plan.status(json!({
        "observedGeneration": app.metadata.generation,
        "readyReplicas": rollout.ready,
        "conditions": [ready],
    }));
    Ok(Outcome::Done)
}
