//! The names, labels and ports that several children share.

use kubegraft_sdk::prelude::*;

pub const NAMESPACE: &str = "openshift-ingress-canary";
/// The name of both the DaemonSet and the Service.
pub const NAME: &str = "ingress-canary";
pub const PORTS: [u16; 2] = [8080, 8888];

pub fn labels() -> Value {
    json!({ "ingress.openshift.io/canary": "canary_controller" })
}

pub fn pod_labels() -> Value {
    json!({ "ingresscanary.operator.openshift.io/daemonset-ingresscanary": "canary_controller" })
}
