//! What `app` does, without the Service. The benchmark runs it with many parents.

use k8s::api::apps::v1::Deployment;
use k8s::api::core::v1::ConfigMap;
use kubegraft_sdk::prelude::*;

resource!(App, "examples.kubegraft.dev", "v1", "apps", Namespaced, spec: Spec, status: Value);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    image: String,
    replicas: u16,
    config: BTreeMap<String, String>,
}

export!(Module::new(reconcile).owns::<ConfigMap>().owns::<Deployment>());

fn reconcile(app: &App, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let (name, Spec { image, replicas, config }) = (app.name(), &app.spec);
    let labels = json!({ "app.kubernetes.io/name": name, "examples.kubegraft.dev/app": name });
    let annotations = json!({ "examples.kubegraft.dev/config": digest(config) });
    let container = json!({
        "name": "app",
        "image": image,
        "ports": [{ "name": "http", "containerPort": 8080 }],
        "envFrom": [{ "configMapRef": { "name": name } }],
    });
    let spec = json!({
        "replicas": replicas,
        "selector": { "matchLabels": labels },
        "template": {
            "metadata": { "labels": labels, "annotations": annotations },
            "spec": { "containers": [container] },
        },
    });
    plan.child::<ConfigMap>(name, json!({ "data": config }));
    plan.child::<Deployment>(name, json!({ "spec": spec }));

    let Rollout { complete, ready, wanted, .. } =
        Rollout::of(pass.child::<Deployment>(name)?.as_ref());
    let condition = Condition::new("Ready", complete)
        .reason(if complete { "Available" } else { "Progressing" })
        .message(format!("{ready} of {wanted} pods are ready"));
    plan.condition(condition);
    plan.status(json!({ "observedGeneration": app.metadata.generation, "readyReplicas": ready }));
    Ok(Outcome::Done)
}
