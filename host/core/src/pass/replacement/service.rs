//! Whether a Service's replacement would get the cluster IPs and node ports that it names.

use serde_json::{Value, json};

use crate::model::json::items;
use crate::model::{ApiError, Object, Writer};

/// Checks a Service as if the old one had released what it holds. An answer from `dry_run` comes
/// last, so a refusal by a quota means that all else is in order.
pub(super) fn check(
    writer: &dyn Writer,
    old: &Object,
    new: &Value,
    dry_run: impl Fn(&Value) -> Result<(), ApiError>,
) -> Result<(), ApiError> {
    let (held, spec) = (old.field("spec").unwrap_or_default(), &new["spec"]);
    let allocate = |what: String, spec: Value| {
        let mut service = json!({ "apiVersion": "v1", "kind": "Service", "spec": spec });
        service["metadata"] = new["metadata"].clone();
        writer.try_allocate(&old.id, &service).map_err(|error| ApiError {
            message: format!("{what} cannot be allocated: {}", error.message),
            ..error
        })
    };
    for address in cluster_ips(spec).into_iter().filter(|ip| !cluster_ips(&held).contains(ip)) {
        let spec = json!({ "clusterIP": address, "ports": [{ "port": 1 }] });
        allocate(format!("cluster IP {address}"), spec)?;
    }
    let (held, wanted) = (node_ports(&held), node_ports(spec));
    let is_held = |port: u64| held.iter().any(|own| own.number == port);
    for (index, port) in wanted.iter().enumerate() {
        let clashes = |other: &NodePort| other.number == port.number && other.of != port.of;
        if wanted[..index].iter().any(clashes) {
            let why = format!("it uses node port {} for two different ports", port.number);
            return Err(ApiError::new(422, "Invalid", why));
        }
        if !is_held(port.number) {
            let ports = json!([{ "port": 1, "nodePort": port.number }]);
            let spec = json!({ "type": "NodePort", "ports": ports });
            allocate(format!("node port {}", port.number), spec)?;
        }
    }

    // A dry run would find the old Service's node ports taken, and stop before it validates.
    let mut new = new.clone();
    for port in wanted.iter().filter(|port| is_held(port.number)) {
        if let Some(field) = new["spec"].pointer_mut(&port.pointer) {
            *field = 0.into();
        }
    }
    dry_run(&new)
}

fn cluster_ips(spec: &Value) -> Vec<&str> {
    let all = [&spec["clusterIP"]].into_iter().chain(items(&spec["clusterIPs"]));
    let mut all: Vec<_> = all.filter_map(Value::as_str).collect();
    all.retain(|address| !matches!(*address, "" | "None"));
    all.dedup();
    all
}

struct NodePort {
    number: u64,
    /// The Service's port that it leads to, or `None` for the health check.
    of: Option<u64>,
    /// Where it is in the spec.
    pointer: String,
}

/// The node ports that a spec names, and that its type makes the API server allocate.
fn node_ports(spec: &Value) -> Vec<NodePort> {
    let is_balanced = spec["type"] == "LoadBalancer";
    let mut fields = vec![];
    if is_balanced || spec["type"] == "NodePort" {
        let ports = items(&spec["ports"]).iter().enumerate();
        fields.extend(
            ports.map(|(at, port)| (format!("/ports/{at}/nodePort"), port["port"].as_u64())),
        );
    }
    if is_balanced && spec["externalTrafficPolicy"] == "Local" {
        fields.push(("/healthCheckNodePort".to_owned(), None));
    }
    let named = fields.into_iter().filter_map(|(pointer, of)| {
        let number = spec.pointer(&pointer)?.as_u64().filter(|number| *number != 0)?;
        Some(NodePort { number, of, pointer })
    });
    named.collect()
}
