//! The kinds and the settings.

use k8s::api::core::v1::{NodeSelector, Toleration};
use kubegraft_sdk::prelude::*;

resource!(
    /// Runs a daemon that lists the unused disks of each selected node.
    LocalVolumeDiscovery, "local.storage.openshift.io", "v1alpha1", "localvolumediscoveries",
    Namespaced, spec: Spec, status: Status
);

resource!(
    /// The disks of one node. Its daemon writes this.
    LocalVolumeDiscoveryResult, "local.storage.openshift.io", "v1alpha1",
    "localvolumediscoveryresults", Namespaced, spec: ResultSpec, status: Value
);

resource!(
    ServiceMonitor, "monitoring.coreos.com", "v1", "servicemonitors", Namespaced,
    spec: Value, status: Value
);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The nodes to examine. Default: all.
    pub node_selector: Option<NodeSelector>,
    /// The daemons' tolerations.
    pub tolerations: Option<Vec<Toleration>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// `Discovering` or `DiscoveryFailed`.
    pub phase: Option<String>,
    /// Exactly one of `Available`, `Progressing` and `Degraded`.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The generation that this describes.
    pub observed_generation: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResultSpec {
    /// The node that has the disks.
    pub node_name: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    /// The image of the discovery daemon.
    #[schemars(length(min = 1))]
    pub diskmaker_image: String,
    /// The image of the proxy that guards the daemon's metrics.
    #[schemars(length(min = 1))]
    pub rbac_proxy_image: String,
    /// The daemons' priority class. Empty is none.
    pub priority_class_name: String,
    /// The namespaces in which a resource gets its daemons, which are privileged.
    pub allowed_namespaces: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            diskmaker_image: "quay.io/openshift/origin-local-storage-diskmaker".into(),
            rbac_proxy_image: "quay.io/openshift/origin-kube-rbac-proxy:latest".into(),
            priority_class_name: String::new(),
            allowed_namespaces: vec!["openshift-local-storage".into(), "default".into()],
        }
    }
}
