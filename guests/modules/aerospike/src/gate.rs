//! The scheduling gate that keeps a pod from starting on a template that would lose its data.
//!
//! A StatefulSet has one template for all its pods, and makes a pod again whoever deleted it. While
//! that template would cost some pod its data, every new pod waits until the module lets it start.

use k8s::api::core::v1::{Pod, PodSchedulingGate};
use kubegraft_sdk::prelude::*;

use crate::json::some;

const NAME: &str = "kubegraft.dev/approval";

fn gates(pod: &Pod) -> impl Iterator<Item = &PodSchedulingGate> {
    pod.spec.iter().flat_map(|spec| spec.scheduling_gates.iter().flatten())
}

pub fn add(template: &mut Value) {
    template["spec"]["schedulingGates"] = json!([{ "name": NAME }]);
}

pub fn holds(pod: &Pod) -> bool {
    gates(pod).any(|gate| gate.name == NAME)
}

/// The merge patch that takes this gate off a pod, and leaves any other.
pub fn removal(pod: &Pod) -> Value {
    let others: Vec<_> = gates(pod).filter(|gate| gate.name != NAME).collect();
    json!({ "spec": { "schedulingGates": some(&others) } })
}
