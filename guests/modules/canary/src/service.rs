//! The Service, whose spec is set only once.

use k8s::api::core::v1::Service;
use kubegraft_sdk::prelude::*;

use crate::edits;
use crate::names::{PORTS, labels, pod_labels};

pub fn desired() -> Value {
    let ports = PORTS.map(|port| {
        let name = format!("{port}-tcp");
        json!({ "name": name, "protocol": "TCP", "port": port, "targetPort": port })
    });
    json!({
        "metadata": { "labels": labels() },
        "spec": { "type": "ClusterIP", "selector": pod_labels(), "ports": ports },
    })
}

pub fn diff(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    Ok(edits::verdict(&live, corrected(&live, &desired)))
}

pub fn corrected(live: &Value, desired: &Value) -> Value {
    let mut updated = live.clone();
    edits::restore_metadata(&mut updated, desired);
    updated
}

pub fn target_ports(service: &Service) -> Vec<Value> {
    let ports = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
    ports.map(|port| json!(port.target_port)).collect()
}
