//! Whether a pod runs what the spec asks for.

use k8s::api::core::v1::Pod;
use kubegraft_sdk::prelude::*;

use crate::json::text;
use crate::revision::{REVISION, Revision};
use crate::workload::{INIT, SERVER, Workload, container};
use crate::{config, health, image};

/// Why a pod must be replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Stale {
    BlockedNode,
    Image,
    Other,
}

pub fn staleness(
    pod: &Pod,
    workload: &Workload,
    set: Option<&Value>,
    entry: Option<&Value>,
    completed: Option<&Revision>,
) -> Option<Stale> {
    let (cluster, wanted) = (workload.cluster, &workload.revision);
    let outdated = match pod.annotation(REVISION) {
        Some(revision) => revision != wanted.id,
        // The original operator started this pod. Its init container noted two hashes that can be
        // recomputed; for the rest, the pod runs what the status says was rolled out.
        None => {
            let noted =
                |key: &str| entry.map(|entry| text(&entry[key])).filter(|hash| !hash.is_empty());
            let was = completed.unwrap_or(wanted);
            noted("aerospikeConfigHash").unwrap_or(&was.conf_hash) != wanted.conf_hash
                || noted("networkPolicyHash").unwrap_or(&was.network_hash) != wanted.network_hash
                || was.pod_hash != wanted.pod_hash
                || was.storage_hash != wanted.storage_hash
        }
    };

    // A pod from the latest template would come back the same, whatever a webhook made of it.
    let latest = set.and_then(|set| set["status"]["updateRevision"].as_str());
    let from_latest =
        pod.label("controller-revision-hash").zip(latest).map(|(own, latest)| own == latest);
    if !outdated && from_latest == Some(true) {
        return None;
    }
    let spec = json!(pod.spec);
    let other_image = |name: &str| {
        let image =
            |spec| container(spec, name).map(|found| image::canonical(text(&found["image"])));
        image(&spec).zip(image(&workload.template["spec"])).is_some_and(|(is, should)| is != should)
    };
    let containers = pod
        .spec
        .iter()
        .flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let probe =
        container(&spec, SERVER).map(|server| &server["readinessProbe"]["tcpSocket"]["port"]);
    let other_probe = probe
        .is_some_and(|port| !port.is_null() && *port != json!(config::probe_port(&cluster.config)));
    let blocked = &cluster.spec.k8s_node_block_list;

    if blocked.iter().any(|node| Some(node.as_str()) == health::node(pod)) {
        Some(Stale::BlockedNode)
    } else if containers
        .filter(|container| container.name != INIT)
        .any(|container| other_image(&container.name))
    {
        Some(Stale::Image)
    } else {
        // A change that restarts no healthy pod, such as another init image, may mend a failed one.
        let mendable = from_latest == Some(false) && health::failure(pod).is_some();
        (outdated || other_probe || mendable).then_some(Stale::Other)
    }
}
