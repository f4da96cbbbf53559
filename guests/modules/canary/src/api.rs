//! The kinds and the settings.

use kubegraft_sdk::prelude::*;

resource!(
    /// An OpenShift router. The canary reads nothing from its spec.
    IngressController, "operator.openshift.io", "v1", "ingresscontrollers", Namespaced,
    spec: Spec, status: Status
);

// As plain JSON, a DaemonSet needs far less code than as its type.
resource!(DaemonSet, "apps", "v1", "daemonsets", Namespaced, spec: Value, status: Value);

resource!(Route, "route.openshift.io", "v1", "routes", Namespaced, spec: Value, status: Value);

/// The router's configuration, which belongs to other controllers.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Spec {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// `CanaryChecksSucceeding`, among the conditions of other controllers.
    pub conditions: Option<Vec<Condition>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    /// The ingress operator's image, which holds the canary server. Empty turns the module off.
    pub image: String,
    /// The time from the end of one check to the start of the next.
    #[schemars(range(min = 1, max = 3600))]
    pub check_interval_seconds: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { image: String::new(), check_interval_seconds: 60 }
    }
}

/// Stores every field of the original, and serves `kubectl scale` as it does.
pub fn crd() -> Crd {
    Crd::of::<IngressController>().preserve_unknown_fields().edit(|crd| {
        crd["spec"]["versions"][0]["subresources"]["scale"] = json!({
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.availableReplicas",
            "labelSelectorPath": ".status.selector",
        });
    })
}
