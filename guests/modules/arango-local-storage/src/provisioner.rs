//! The daemons and their Service.

use kubegraft_sdk::prelude::*;

use crate::api::{ArangoLocalStorage, Layout, Settings};
use crate::layout::ACCEPTED;

pub const PORT: u16 = 8929;

/// The fields of the pod that say what runs, where, and as whom.
pub const GUARDED: [&str; 11] = [
    "containers",
    "initContainers",
    "volumes",
    "imagePullSecrets",
    "nodeSelector",
    "affinity",
    "tolerations",
    "priority",
    "serviceAccountName",
    "serviceAccount",
    "securityContext",
];

fn labels(name: &str) -> Value {
    json!({ "app": "arangodb", "arango_local_storage": name, "role": "provisioner" })
}

pub fn daemon_set(storage: &ArangoLocalStorage, layout: &Layout, settings: &Settings) -> Value {
    let (labels, spec) = (labels(storage.name()), &storage.spec);
    let (mut volumes, mut mounts) = (vec![], vec![]);
    for (index, path) in layout.local_path.iter().enumerate() {
        let name = format!("local-path-{index}");
        volumes.push(
            json!({ "name": name, "hostPath": { "path": path, "type": "DirectoryOrCreate" } }),
        );
        mounts.push(json!({ "name": name, "mountPath": path }));
    }
    // The API server's defaults are spelt out, because `diff` compares containers whole.
    let container = json!({
        "name": "provisioner",
        "image": settings.image,
        "imagePullPolicy": settings.image_pull_policy,
        "args": ["storage", "provisioner", format!("--port={PORT}")],
        "ports": [{ "containerPort": PORT, "protocol": "TCP" }],
        "env": [{
            "name": "MY_NODE_NAME",
            "valueFrom": { "fieldRef": { "apiVersion": "v1", "fieldPath": "spec.nodeName" } },
        }],
        "securityContext": (spec.privileged == Some(true)).then(|| json!({ "privileged": true })),
        "volumeMounts": mounts,
        "terminationMessagePolicy": "File",
        "terminationMessagePath": "/dev/termination-log",
    });
    let secrets = settings.image_pull_secrets.iter().map(|name| json!({ "name": name }));
    let pod = json!({
        "containers": [container],
        "volumes": volumes,
        "nodeSelector": spec.node_selector,
        "imagePullSecrets": secrets.collect::<Vec<_>>(),
        "priority": spec.pod_customization.as_ref().and_then(|pod| pod.priority),
    });
    json!({
        "metadata": { "labels": labels, "annotations": { ACCEPTED: json!(layout).to_string() } },
        "spec": {
            "selector": { "matchLabels": labels },
            "template": { "metadata": { "labels": labels }, "spec": pod },
        },
    })
}

/// The host repairs the fields that we set. In the guarded ones, whatever others add goes too.
pub fn diff(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    Ok(Verdict::reset(live, &desired, "/spec/template/spec", &GUARDED).unwrap_or(Verdict::Host))
}

pub fn service(name: &str) -> Value {
    let port = json!({ "name": "provisioner", "protocol": "TCP", "port": PORT });
    json!({
        "metadata": { "labels": labels(name) },
        "spec": { "selector": labels(name), "ports": [port] },
    })
}
