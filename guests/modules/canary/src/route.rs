//! The Route, and the condition that describes it.

use k8s::api::core::v1::Service;
use kubegraft_sdk::Failure;
use kubegraft_sdk::prelude::*;

use crate::api::{IngressController, Route};
use crate::names;

pub const NAME: &str = "canary";
const CHECKS: &str = "CanaryChecksSucceeding";
const ROTATE: &str = "ingress.operator.openshift.io/rotate-canary-route";

/// A cluster that is not OpenShift has no Routes at all.
pub fn live(pass: &Pass) -> Result<Option<Route>> {
    match pass.child(NAME) {
        Err(ReadError::NotInstalled) => Ok(None),
        route => Ok(route?),
    }
}

/// The Route's present port if the Service has it, or else the Service's first.
pub fn target_port(service: &Service, route: Option<&Route>) -> Option<Value> {
    let ports = service.spec.as_ref()?.ports.iter().flatten();
    let ports: Vec<Value> = ports.map(|port| json!(port.target_port)).collect();
    let present = route.map(|route| &route.spec["port"]["targetPort"]);
    present.filter(|port| ports.contains(port)).or(ports.first()).cloned()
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
    let update = Verdict::reset(live, &desired, "/spec", &["port", "to", "tls"]);
    Ok(update.unwrap_or(Verdict::Unchanged))
}

/// Always `Unknown`: only a request to the Route could tell more, and a module has no network.
pub fn condition(ingress: &IngressController, route: Option<&Route>) -> Condition {
    let rotate =
        matches!(ingress.annotation(ROTATE), Some("1" | "t" | "T" | "true" | "True" | "TRUE"));
    let (reason, message) = match route {
        None => ("CanaryRouteDoesNotExist", "Canary route does not exist"),
        Some(route) if !is_admitted(route) => (
            "CanaryRouteNotAdmitted",
            "Canary route is not admitted by the default ingress controller",
        ),
        Some(_) if rotate => (
            "CanaryChecksNotRun",
            "Canary route is admitted; this controller neither probes it nor rotates its port",
        ),
        Some(_) => {
            ("CanaryChecksNotRun", "Canary route is admitted; this controller does not probe it")
        }
    };
    Condition::unknown(CHECKS).reason(reason).message(message)
}

/// The condition while the canary is someone else's. Its Route may well exist, and cannot be seen.
pub fn unmanaged(taken: &Failure) -> Condition {
    Condition::unknown(CHECKS).reason("CanaryNotManaged").message(taken.to_string())
}

fn is_admitted(route: &Route) -> bool {
    let routers = route.status.iter().filter_map(|status| status["ingress"].as_array()).flatten();
    routers
        .filter(|router| router["routerName"] == "default")
        .filter_map(|router| router["conditions"].as_array())
        .flatten()
        .any(|condition| condition["type"] == "Admitted" && condition["status"] == "True")
}
