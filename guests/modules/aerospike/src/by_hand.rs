//! What an administrator does to a StatefulSet with `kubectl`: it is honoured, or it is explained.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::json::text;
use crate::live::{Live, LiveRack};
use crate::workload::RESTARTED_AT;

/// What `kubectl rollout restart` last wrote on a StatefulSet's template, or the empty text.
pub fn restart_request(set: Option<&Value>) -> &str {
    set.map_or("", |set| text(&set["spec"]["template"]["metadata"]["annotations"][RESTARTED_AT]))
}

/// Says why a `kubectl scale` of a StatefulSet does not last.
pub fn explain_scaling(live: &Live, plan: &mut Plan) {
    let was_scaled = |rack: &&LiveRack| rack.lacks_members() || rack.replicas > rack.scale.members;
    for rack in live.racks.iter().filter(|rack| rack.set.is_some()).filter(was_scaled) {
        if rack.replicas != rack.size {
            plan.warn(
                "ScaledByHand",
                format!(
                    "[rack-{}] statefulSet {} was scaled to {} pods, and goes back to {}. Change \
                     spec.size of the AerospikeCluster instead",
                    rack.id, rack.name, rack.replicas, rack.size
                ),
            );
        }
    }
}

/// Names the StatefulSets whose template has changed in a way that restarts no pod, as it does with
/// `kubectl set env`.
pub fn unrolled(live: &Live) -> Option<String> {
    let is_ahead = |rack: &&LiveRack| {
        let latest = rack.set.as_ref().and_then(|set| set["status"]["updateRevision"].as_str());
        let is_behind = |pod: &Pod| {
            pod.label("controller-revision-hash")
                .zip(latest)
                .is_some_and(|(own, latest)| own != latest)
        };
        rack.members.values().any(|member| is_behind(&member.pod))
    };
    let names: Vec<_> = live.racks.iter().filter(is_ahead).map(|rack| &*rack.name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "some are older than their template, and get it with: kubectl rollout restart \
             statefulset {} -n {}",
            names.join(" "),
            live.cluster.namespace
        )
    })
}
