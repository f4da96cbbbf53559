//! What a pod's status says.

use k8s::api::core::v1::{ContainerStatus, Pod, PodCondition};
use kubegraft_sdk::prelude::*;

use crate::workload::SERVER;

const IMAGE_FAILURES: [&str; 4] =
    ["ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "InvalidImageName"];

fn phase(pod: &Pod) -> Option<&str> {
    pod.status.as_ref()?.phase.as_deref()
}

fn condition<'a>(pod: &'a Pod, type_: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == type_)
}

fn containers(pod: &Pod) -> &[ContainerStatus] {
    pod.status.as_ref().and_then(|status| status.container_statuses.as_deref()).unwrap_or_default()
}

/// Each waiting container with its reason.
fn waiting(pod: &Pod) -> impl Iterator<Item = (&str, &str)> {
    let inits =
        pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    inits.chain(containers(pod)).filter_map(|container| {
        Some((
            container.name.as_str(),
            container.state.as_ref()?.waiting.as_ref()?.reason.as_deref()?,
        ))
    })
}

pub fn is_running(pod: &Pod) -> bool {
    phase(pod) == Some("Running")
}

pub fn is_ready(pod: &Pod) -> bool {
    let ready = condition(pod, "Ready").map(|ready| ready.status == "True");
    !pod.is_deleting()
        && is_running(pod)
        && containers(pod).iter().all(|container| container.ready)
        && ready.unwrap_or(!containers(pod).is_empty())
}

/// Whether the server takes connections, even if a sidecar keeps its pod from being ready.
pub fn has_ready_server(pod: &Pod) -> bool {
    let is_up = |container: &ContainerStatus| container.name == SERVER && container.ready;
    is_ready(pod) || (is_running(pod) && !is_lost(pod) && containers(pod).iter().any(is_up))
}

/// When a node stops answering, its pods turn unready while their containers still look fine.
pub fn is_lost(pod: &Pod) -> bool {
    is_running(pod)
        && !containers(pod).is_empty()
        && containers(pod).iter().all(|container| container.ready)
        && condition(pod, "Ready").is_some_and(|ready| ready.status != "True")
}

pub fn node(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

pub fn server_image(pod: &Pod) -> Option<&str> {
    let mut containers = pod.spec.as_ref()?.containers.iter();
    containers.find(|container| container.name == SERVER)?.image.as_deref()
}

/// Whether the pod has yet to be given a node.
pub fn is_unplaced(pod: &Pod) -> bool {
    node(pod).is_none() && matches!(phase(pod), None | Some("Pending"))
}

pub fn is_unschedulable(pod: &Pod) -> bool {
    let reason = condition(pod, "PodScheduled").and_then(|scheduled| scheduled.reason.as_deref());
    phase(pod) == Some("Pending") && matches!(reason, Some("Unschedulable" | "SchedulerError"))
}

/// The scheduler calls such a pod unschedulable, but every new pod passes through this state.
pub fn awaits_claims(pod: &Pod) -> bool {
    let message = condition(pod, "PodScheduled").and_then(|scheduled| scheduled.message.as_deref());
    is_unschedulable(pod)
        && message
            .is_some_and(|message| message.to_ascii_lowercase().contains("persistentvolumeclaim"))
}

pub fn has_image_failure(pod: &Pod) -> bool {
    !pod.is_deleting() && waiting(pod).any(|(_, reason)| IMAGE_FAILURES.contains(&reason))
}

/// Why the pod will not become ready by itself. The text holds still while the kubelet retries.
pub fn failure(pod: &Pod) -> Option<String> {
    if pod.is_deleting() {
        return None;
    }
    if phase(pod) == Some("Failed") {
        return Some("its phase is Failed".into());
    }
    if is_unschedulable(pod) && !awaits_claims(pod) {
        return Some("it cannot be scheduled".into());
    }
    waiting(pod).find_map(|(name, reason)| match IMAGE_FAILURES.contains(&reason) {
        true => Some(format!("container {name} cannot pull its image")),
        false => (reason.starts_with("Crash") || reason.ends_with("Error"))
            .then(|| format!("container {name} is in {reason}")),
    })
}
