//! The DaemonSet, and the eight fields of it that are kept as they should be.

use kubegraft_sdk::prelude::*;

use crate::edits;
use crate::names::{PORTS, labels, pod_labels};

pub fn desired(image: &str) -> Value {
    let container = json!({
        "name": "serve-healthcheck-canary",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["ingress-operator", "serve-healthcheck"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "ports": PORTS.map(|port| json!({ "containerPort": port, "protocol": "TCP" })),
        "resources": { "requests": { "cpu": "10m", "memory": "20Mi" } },
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "capabilities": { "drop": ["ALL"] },
        },
    });
    let pod = json!({
        "metadata": {
            "labels": pod_labels(),
            "annotations": {
                "target.workload.openshift.io/management":
                    r#"{"effect": "PreferredDuringScheduling"}"#,
            },
        },
        "spec": {
            "containers": [container],
            "securityContext": {
                "runAsNonRoot": true,
                "seccompProfile": { "type": "RuntimeDefault" },
            },
            "priorityClassName": "system-cluster-critical",
            "nodeSelector": { "kubernetes.io/os": "linux" },
            "tolerations": [{
                "key": "node-role.kubernetes.io/infra",
                "operator": "Exists",
                "effect": "NoSchedule",
            }],
        },
    });
    json!({
        "metadata": { "labels": labels() },
        "spec": {
            "selector": { "matchLabels": pod_labels() },
            "template": pod,
            "updateStrategy": {
                "type": "RollingUpdate",
                "rollingUpdate": { "maxUnavailable": "10%" },
            },
        },
    })
}

pub fn diff(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    Ok(edits::verdict(&live, corrected(&live, &desired)))
}

/// Resets our label, four fields of the container and four of the pod. Every other edit stays.
pub fn corrected(live: &Value, desired: &Value) -> Value {
    let mut updated = live.clone();
    edits::restore_metadata(&mut updated, desired);
    let pod = &mut updated["spec"]["template"]["spec"];
    let wanted = &desired["spec"]["template"]["spec"];

    reset_container(&mut pod["containers"], &wanted["containers"][0]);
    for field in ["nodeSelector", "securityContext", "priorityClassName"] {
        if !equivalent(&pod[field], &wanted[field]) {
            pod[field] = wanted[field].clone();
        }
    }
    if tolerations(pod) != tolerations(wanted) {
        pod["tolerations"] = wanted["tolerations"].clone();
    }
    updated
}

fn reset_container(containers: &mut Value, wanted: &Value) {
    let Some(list) = containers.as_array_mut().filter(|list| !list.is_empty()) else {
        *containers = json!([wanted]);
        return;
    };
    // A sidecar may come first, and ours may have been renamed.
    let same = |field| list.iter().position(|container| container[field] == wanted[field]);
    let index = same("name").or(same("command")).unwrap_or(0);
    for field in ["name", "image", "command", "securityContext"] {
        if list[index][field] != wanted[field] {
            list[index][field] = wanted[field].clone();
        }
    }
}

/// What a pod's tolerations mean: their order is nothing, and only `NoExecute` has a time limit.
fn tolerations(pod: &Value) -> Vec<([&str; 4], Option<i64>)> {
    let listed = pod["tolerations"].as_array().into_iter().flatten();
    let mut meanings: Vec<_> = listed
        .map(|toleration| {
            let text = ["key", "value", "operator", "effect"]
                .map(|key| toleration[key].as_str().unwrap_or(""));
            (
                text,
                toleration["tolerationSeconds"]
                    .as_i64()
                    .filter(|_| toleration["effect"] == "NoExecute"),
            )
        })
        .collect();
    meanings.sort();
    meanings
}
