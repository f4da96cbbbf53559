//! The logic of `guests/examples/app` as a kube-rs controller, with server-side apply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams};
use kube::core::NamespaceResourceScope;
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::{WatchStreamExt, predicates, reflector, watcher};
use kube::{Api, Client, CustomResource, Resource, ResourceExt};
use kubegraft_sdk::prelude::{Rollout, digest};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MANAGER: &str = "bench";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

#[derive(Clone, Debug, Serialize, Deserialize, CustomResource)]
#[kube(group = "examples.kubegraft.dev", version = "v1", kind = "App", namespaced)]
#[kube(status = "Status", schema = "disabled")]
pub struct Spec {
    image: String,
    replicas: Option<u16>,
    port: Option<u16>,
    #[serde(default)]
    config: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    observed_generation: Option<i64>,
    ready_replicas: i32,
    conditions: Vec<Condition>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let client = Client::try_default().await?;
    let (store, writer) = reflector::store();
    let apps = watcher(Api::<App>::all(client.clone()), watcher::Config::default())
        .default_backoff()
        .modify(|app| app.metadata.managed_fields = None)
        .reflect(writer)
        .applied_objects()
        .predicate_filter(predicates::generation, Default::default());
    let ours = watcher::Config::default().labels(&format!("{MANAGED_BY}={MANAGER}"));
    Controller::for_stream(apps, store)
        .owns(Api::<ConfigMap>::all(client.clone()), ours.clone())
        .owns(Api::<Service>::all(client.clone()), ours.clone())
        .owns(Api::<Deployment>::all(client.clone()), ours)
        .with_config(Config::default().concurrency(16))
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_millis(250)), Arc::new(client))
        .for_each(|result| async {
            if let Err(error) = result {
                eprintln!("{error:?}");
            }
        })
        .await;
    Ok(())
}

async fn reconcile(app: Arc<App>, client: Arc<Client>) -> kube::Result<Action> {
    let (name, spec) = (app.name_any(), &app.spec);
    let labels = json!({ "app.kubernetes.io/name": name, "examples.kubegraft.dev/app": name });
    let port = spec.port.unwrap_or(8080);

    apply::<ConfigMap>(&client, &app, json!({ "data": spec.config })).await?;
    let ports = json!([{ "name": "http", "port": port, "targetPort": "http" }]);
    let service = json!({ "spec": { "selector": labels, "ports": ports } });
    apply::<Service>(&client, &app, service).await?;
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
    let deployment = apply::<Deployment>(&client, &app, deployment).await?;

    let status = status(&app, Rollout::of(Some(&deployment)));
    if app.status.as_ref() != Some(&status) {
        let apps = Api::<App>::namespaced((*client).clone(), &app.namespace().unwrap_or_default());
        let patch = Patch::Merge(json!({ "status": status }));
        apps.patch_status(&name, &PatchParams::default(), &patch).await?;
    }
    Ok(Action::await_change())
}

async fn apply<K>(client: &Client, app: &App, mut child: Value) -> kube::Result<K>
where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>,
    K: Clone + DeserializeOwned + std::fmt::Debug,
{
    child["apiVersion"] = json!(K::api_version(&()));
    child["kind"] = json!(K::kind(&()));
    child["metadata"] = json!({
        "name": app.name_any(),
        "labels": { MANAGED_BY: MANAGER },
        "ownerReferences": [app.controller_owner_ref(&())],
    });
    let api = Api::<K>::namespaced(client.clone(), &app.namespace().unwrap_or_default());
    api.patch(&app.name_any(), &PatchParams::apply(MANAGER).force(), &Patch::Apply(child)).await
}

fn status(app: &App, rollout: Rollout) -> Status {
    let (holds, reason) =
        if rollout.complete { ("True", "Available") } else { ("False", "Progressing") };
    let mut before = app.status.iter().flat_map(|status| &status.conditions);
    let since = before.find(|old| old.status == holds).map(|old| old.last_transition_time.clone());
    Status {
        observed_generation: app.metadata.generation,
        ready_replicas: rollout.ready,
        conditions: vec![Condition {
            type_: "Ready".into(),
            status: holds.into(),
            reason: reason.into(),
            message: format!("{} of {} pods are ready", rollout.ready, rollout.wanted),
            observed_generation: None,
            last_transition_time: since.unwrap_or_else(|| Time(Timestamp::now())),
        }],
    }
}
