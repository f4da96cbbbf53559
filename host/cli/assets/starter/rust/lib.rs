//! Keeps a Deployment for each MyKind.

use k8s::api::apps::v1::Deployment;
use kubegraft_sdk::prelude::*;

resource!(MyKind, "example.com", "v1", "myplural", Namespaced, spec: Spec, status: Status);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {
    /// The container image.
    image: String,
    /// The number of pods. Default: 1.
    replicas: Option<u16>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    ready: i32,
}

export!(
    Module::new(reconcile)
        .crd(Crd::of::<MyKind>())
        .owns::<Deployment>()
);

fn reconcile(parent: &MyKind, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    let (name, spec) = (parent.name(), &parent.spec);
    let labels = json!({ "example.com/my-name": name });
    let pod = json!({ "containers": [{ "name": "main", "image": spec.image }] });
    let deployment = json!({
        "replicas": spec.replicas.unwrap_or(1),
        "selector": { "matchLabels": labels },
        "template": { "metadata": { "labels": labels }, "spec": pod },
    });
    plan.child::<Deployment>(name, json!({ "spec": deployment }));

    let ready = Rollout::of(pass.child::<Deployment>(name)?.as_ref()).ready;
    plan.status(Status { ready });
    Ok(Outcome::Done)
}
