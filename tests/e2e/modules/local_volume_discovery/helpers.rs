//! Steps that the discovery tests share.

use crate::rig::*;

pub const MODULE: &str = "local-volume-discovery";
pub const KIND: &str = "LocalVolumeDiscovery";
pub const RESULT: &str = "LocalVolumeDiscoveryResult";
pub const NAME: &str = "auto-discover-devices";
pub const DAEMONS: &str = "diskmaker-discovery";
pub const METRICS: &str = "local-storage-discovery-metrics";
pub const UNSCHEDULED: &str =
    "DiscoveryFailed Degraded=False no discovery daemons are scheduled for running";
pub const FAILED: &str =
    "DiscoveryFailed Degraded=False failed to create discovery daemonset. Error ";

pub fn create_account(ns: &Kube) {
    let metadata = json!({ "name": "local-storage-admin" });
    ns.apply(json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata }));
}

pub fn start(t: &Rig, proxy: Option<&Proxy>, args: &[&str]) -> Host {
    create_account(t);
    let host = t.host_with(proxy, &[]);
    let allowed = json!([t.namespace(), "local-storage", "sample", "restored"]);
    t.load(MODULE, &[args, &["--set", &format!("allowedNamespaces={allowed}")]].concat()).ok();
    host
}

/// What a daemon would write.
pub fn create_result(ns: &Kube, node: &str) {
    ns.apply(json!({
        "apiVersion": "local.storage.openshift.io/v1alpha1", "kind": RESULT,
        "metadata": { "name": node }, "spec": { "nodeName": node },
    }));
}

/// Waits for a current status whose phase and only condition read as `PHASE TYPE=STATUS MESSAGE...`.
#[track_caller]
pub fn wait_status(ns: &Kube, name: &str, expected: &str) -> Value {
    ns.wait_until(KIND, name, |discovery| {
        let status = &discovery["status"];
        let only = &status["conditions"][0];
        let [phase, type_, holds, message] =
            [&status["phase"], &only["type"], &only["status"], &only["message"]]
                .map(|field| field.as_str().unwrap_or_default());
        format!("{phase} {type_}={holds} {message}").starts_with(expected)
            && status["conditions"][1].is_null()
            && status["observedGeneration"] == discovery["metadata"]["generation"]
    })
}

#[track_caller]
pub fn wait_available(ns: &Kube, name: &str, count: usize) -> Value {
    let message = format!("successfully running {count} out of {count} discovery daemons");
    wait_status(ns, name, &format!("Discovering Available=True {message}"))
}

/// Waits until the DaemonSet's controller has nothing left to do.
#[track_caller]
pub fn wait_rolled_out(ns: &Kube) -> Value {
    ns.wait_until("DaemonSet", DAEMONS, |daemons| {
        let status = &daemons["status"];
        let counts = ["updatedNumberScheduled", "numberAvailable", "currentNumberScheduled"];
        status["observedGeneration"] == daemons["metadata"]["generation"]
            && counts.iter().all(|count| status[count] == status["desiredNumberScheduled"])
    })
}
