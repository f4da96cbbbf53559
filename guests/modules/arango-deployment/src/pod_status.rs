//! What a pod's status says about its server.

use k8s::api::core::v1::{Container, ContainerStatus, Pod};
use kubegraft_sdk::prelude::*;

use crate::container::{SERVER, UPGRADE};

fn phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or("Pending")
}

pub fn server_spec(pod: &Pod) -> Option<&Container> {
    pod.spec.as_ref()?.containers.iter().find(|container| container.name == SERVER)
}

pub fn server(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status
        .as_ref()?
        .container_statuses
        .as_ref()?
        .iter()
        .find(|container| container.name == SERVER)
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    !pod.is_deleting()
        && !has_ended(pod)
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Whether the server has passed its start-up probe and has not stopped since.
pub fn has_started(pod: &Pod) -> bool {
    !pod.is_deleting()
        && !is_idle(pod)
        && server(pod).is_some_and(|server| server.started == Some(true))
}

/// Whether the pod will never run again, as after an eviction by its node. In a pod of
/// kube-arangodb's the server is never restarted, while a sidecar may live on.
pub fn has_ended(pod: &Pod) -> bool {
    let policy = pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref());
    let exit = server(pod).and_then(|server| server.state.as_ref()?.terminated.as_ref());
    matches!(phase(pod), "Failed" | "Succeeded") || (policy == Some("Never") && exit.is_some())
}

/// Whether no server runs in the pod, so that deleting it stops nothing.
pub fn is_idle(pod: &Pod) -> bool {
    let state = server(pod).and_then(|server| server.state.as_ref());
    !is_ready(pod)
        && (has_ended(pod)
            || state.map_or(phase(pod) == "Pending", |state| state.running.is_none()))
}

/// Whether `arangod` is rewriting its data for a new version right now.
pub fn is_upgrading(pod: &Pod) -> bool {
    let init = pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    let mut states = init.filter(|it| it.name == UPGRADE).filter_map(|it| it.state.as_ref());
    states.any(|state| state.running.is_some())
}
