//! The Route.

use kubegraft_sdk::prelude::*;

use crate::api::Route;
use crate::{edits, names};

pub const NAME: &str = "canary";

/// A cluster that is not OpenShift has no Routes at all.
pub fn live(pass: &Pass) -> Result<Option<Route>> {
    match pass.child(NAME) {
        Err(ReadError::NotInstalled) => Ok(None),
        route => Ok(route?),
    }
}

pub fn host(route: &Route) -> &str {
    route.spec["host"].as_str().unwrap_or_default()
}

fn port(route: &Route) -> &Value {
    &route.spec["port"]["targetPort"]
}

pub fn port_text(route: &Route) -> String {
    port(route).as_str().map_or_else(|| port(route).to_string(), String::from)
}

/// The Route's present port if it is one of the Service's `ports`, or else the first of those.
pub fn target_port(ports: &[Value], route: Option<&Route>) -> Option<Value> {
    route.map(port).filter(|port| ports.contains(port)).or(ports.first()).cloned()
}

/// The port that follows the Route's in `ports`, if there is another.
pub fn next_port(ports: &[Value], route: &Route) -> Option<Value> {
    let index = ports.iter().rposition(|other| other == port(route))?;
    ports[index..].iter().chain(ports).find(|other| *other != port(route)).cloned()
}

pub fn desired(target_port: Value) -> Value {
    json!({
        "metadata": {
            "labels": names::labels(),
            "annotations": { "haproxy.router.openshift.io/balance": "roundrobin" },
        },
        "spec": {
            "to": { "kind": "Service", "name": names::NAME, "weight": 100 },
            "port": { "targetPort": target_port },
            "tls": { "termination": "edge", "insecureEdgeTerminationPolicy": "Redirect" },
            "wildcardPolicy": "None",
        },
    })
}

pub fn diff(live: Value, desired: Value, _: &Pass) -> Result<Verdict> {
    Ok(edits::verdict(&live, corrected(&live, &desired)))
}

pub fn corrected(live: &Value, desired: &Value) -> Value {
    let mut updated = match Verdict::reset(live.clone(), desired, "/spec", &["port", "to", "tls"]) {
        Some(Verdict::Update(updated)) => updated,
        _ => live.clone(),
    };
    edits::restore_metadata(&mut updated, desired);
    updated
}

pub fn is_admitted(route: &Route) -> bool {
    let routers = route.status.iter().filter_map(|status| status["ingress"].as_array()).flatten();
    routers
        .filter(|router| router["routerName"] == "default")
        .filter_map(|router| router["conditions"].as_array())
        .flatten()
        .any(|condition| condition["type"] == "Admitted" && condition["status"] == "True")
}
