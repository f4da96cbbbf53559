//! The three children.

use k8s::api::apps::v1::DaemonSet;
use kubegraft_sdk::prelude::*;

use crate::api::{LocalVolumeDiscovery, Settings};

/// The name of the DaemonSet and of its first container, and the value of the `app` label.
pub const DAEMONS: &str = "diskmaker-discovery";
/// The name of the Service and of the ServiceMonitor.
pub const METRICS: &str = "local-storage-discovery-metrics";
/// The Secret that OpenShift issues for the Service.
const CERTIFICATE: &str = "discovery-metric-serving-cert";
/// On the DaemonSet, a digest of the spec that it was last given.
const SPEC_DIGEST: &str = "local.storage.openshift.io/spec-digest";

/// Volume name, path and type.
const HOST_PATHS: [(&str, &str, &str); 3] = [
    ("local-disks", "/mnt/local-storage", ""),
    ("device-dir", "/dev", "Directory"),
    ("run-udev", "/run/udev", ""),
];

fn labels() -> Value {
    json!({ "app": DAEMONS })
}

fn metrics_metadata() -> Value {
    json!({
        "labels": labels(),
        "annotations": { "service.beta.openshift.io/serving-cert-secret-name": CERTIFICATE },
    })
}

pub fn service() -> Value {
    let port =
        json!({ "name": "metrics", "protocol": "TCP", "port": 8383, "targetPort": "metrics" });
    json!({
        "metadata": metrics_metadata(),
        "spec": { "type": "ClusterIP", "selector": labels(), "ports": [port] },
    })
}

/// An apply cannot undo a changed port number: it would add a second port of the same name.
pub fn diff_service(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    Ok(Verdict::reset(live, &desired, "/spec", &["ports"]).unwrap_or(Verdict::Host))
}

pub fn service_monitor(namespace: &str) -> Value {
    let endpoint = json!({
        "port": "metrics",
        "path": "/metrics",
        "interval": "1m",
        "scheme": "https",
        "bearerTokenFile": "/var/run/secrets/kubernetes.io/serviceaccount/token",
        "tlsConfig": {
            "caFile": "/etc/prometheus/configmaps/serving-certs-ca-bundle/service-ca.crt",
            "serverName": format!("{METRICS}.{namespace}.svc"),
            // The original writes these two, so a takeover changes nothing.
            "ca": {},
            "cert": {},
        },
    });
    json!({
        "metadata": metrics_metadata(),
        "spec": {
            "selector": { "matchLabels": labels() },
            "namespaceSelector": { "matchNames": [namespace] },
            "endpoints": [endpoint],
        },
    })
}

pub fn daemon_set(discovery: &LocalVolumeDiscovery, settings: &Settings) -> Value {
    let affinity = discovery.spec.node_selector.as_ref().map(|selector| {
        json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": selector } })
    });
    let pod = json!({
        "metadata": {
            "labels": labels(),
            "annotations": {
                "target.workload.openshift.io/management":
                    r#"{"effect": "PreferredDuringScheduling"}"#,
            },
        },
        "spec": {
            "containers": [
                diskmaker(discovery, &settings.diskmaker_image),
                proxy(&settings.rbac_proxy_image),
            ],
            "volumes": volumes(),
            "hostPID": true,
            "serviceAccountName": "local-storage-admin",
            "priorityClassName": Some(&settings.priority_class_name).filter(|name| !name.is_empty()),
            "tolerations": discovery.spec.tolerations,
            "affinity": affinity,
        },
    });
    let spec = json!({
        "selector": { "matchLabels": labels() },
        "template": pod,
        "updateStrategy": {
            "type": "RollingUpdate",
            "rollingUpdate": { "maxSurge": 0, "maxUnavailable": "10%" },
        },
    });
    json!({
        "metadata": { "labels": labels(), "annotations": { SPEC_DIGEST: digest(&spec) } },
        "spec": spec,
    })
}

/// Whether the live DaemonSet has been given the desired spec. Until then, its counts describe an
/// older one.
pub fn is_current(live: &DaemonSet, desired: &Value) -> bool {
    live.annotation(SPEC_DIGEST) == desired["metadata"]["annotations"][SPEC_DIGEST].as_str()
}

/// The host repairs the fields that we set. In these ones, whatever others add goes too.
pub fn diff_daemon_set(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    let fields = ["containers", "volumes", "tolerations", "affinity", "priorityClassName"];
    Ok(Verdict::reset(live, &desired, "/spec/template/spec", &fields).unwrap_or(Verdict::Host))
}

fn diskmaker(discovery: &LocalVolumeDiscovery, image: &str) -> Value {
    let from_field = |name: &str, path: &str| {
        let field = json!({ "apiVersion": "v1", "fieldPath": path });
        json!({ "name": name, "valueFrom": { "fieldRef": field } })
    };
    let mounts = HOST_PATHS.map(|(name, path, _)| {
        json!({ "name": name, "mountPath": path, "mountPropagation": "HostToContainer" })
    });
    container(json!({
        "name": DAEMONS,
        "image": image,
        "args": ["discover"],
        "env": [
            from_field("MY_NODE_NAME", "spec.nodeName"),
            from_field("WATCH_NAMESPACE", "metadata.namespace"),
            from_field("POD_NAME", "metadata.name"),
            { "name": "DISCOVERY_OBJECT_UID", "value": discovery.uid() },
            { "name": "DISCOVERY_OBJECT_NAME", "value": discovery.name() },
        ],
        "securityContext": { "privileged": true },
        "resources": { "requests": { "cpu": "10m", "memory": "50Mi" } },
        "volumeMounts": mounts,
    }))
}

fn proxy(image: &str) -> Value {
    container(json!({
        "name": "kube-rbac-proxy",
        "image": image,
        "args": [
            "--logtostderr=true",
            "--secure-listen-address=0.0.0.0:9393",
            "--upstream=http://127.0.0.1:8383/",
            "--tls-cert-file=/etc/tls/private/tls.crt",
            "--tls-private-key-file=/etc/tls/private/tls.key",
        ],
        "ports": [{ "name": "metrics", "protocol": "TCP", "containerPort": 9393 }],
        "resources": { "requests": { "cpu": "10m", "memory": "20Mi" } },
        "volumeMounts": [{ "name": "metrics-serving-cert", "mountPath": "/etc/tls/private" }],
    }))
}

/// Spells out the API server's defaults, because `diff_daemon_set` compares containers whole.
fn container(mut container: Value) -> Value {
    container["imagePullPolicy"] = "IfNotPresent".into();
    container["terminationMessagePolicy"] = "File".into();
    container["terminationMessagePath"] = "/dev/termination-log".into();
    container
}

fn volumes() -> Vec<Value> {
    let host_paths = HOST_PATHS.map(
        |(name, path, type_)| json!({ "name": name, "hostPath": { "path": path, "type": type_ } }),
    );
    let certificate = json!({
        "name": "metrics-serving-cert",
        "secret": { "secretName": CERTIFICATE, "defaultMode": 0o644 },
    });
    host_paths.into_iter().chain([certificate]).collect()
}
