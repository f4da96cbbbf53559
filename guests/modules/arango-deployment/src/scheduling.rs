//! Where a group's pods may run.

use kubegraft_sdk::prelude::*;

use crate::deployment::Deployment;
use crate::group::Group;
use crate::json::{list, objects};
use crate::mode::Mode;
use crate::spec::{NodeTerm, Spec};

/// How long a pod stays on a node that has gone silent. A user's toleration of the same key wins.
pub fn tolerations(spec: &Spec, group: Group) -> Vec<Value> {
    let seconds = match group {
        Group::Agents => None,
        Group::Single if spec.mode() == Mode::Single => None,
        Group::Single | Group::DbServers => Some(300),
        Group::Coordinators => Some(15),
    };
    let mut all: Vec<Value> = objects(&spec.servers(group).tolerations).collect();
    for key in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        if all.iter().all(|toleration| toleration["key"] != key) {
            all.push(json!({ "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds }));
        }
    }
    all
}

pub fn affinity(deployment: &Deployment, group: Group) -> Value {
    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let (spec, servers) = (&deployment.spec, deployment.spec.servers(group));
    let apart = json!({
        "labelSelector": { "matchLabels": deployment.selector(Some(group)) },
        "topologyKey": "kubernetes.io/hostname",
    });
    let (mut required, mut preferred) =
        (servers.anti_affinity.required.clone(), servers.anti_affinity.preferred.clone());
    if spec.is_production() {
        required.insert(0, apart);
    } else {
        preferred.insert(0, json!({ "weight": 1, "podAffinityTerm": apart }));
    }

    let architecture = (spec.architecture.first())
        .map(|name| json!({ "key": "kubernetes.io/arch", "operator": "In", "values": [name] }));
    let term = |term: &NodeTerm| {
        let expressions = list(architecture.iter().chain(&term.match_expressions).cloned());
        json!({ "matchExpressions": expressions, "matchFields": term.match_fields })
    };
    let mut terms: Vec<Value> =
        servers.node_affinity.required.node_selector_terms.iter().map(term).collect();
    if terms.is_empty() && architecture.is_some() {
        terms.push(term(&NodeTerm::default()));
    }
    let terms = (!terms.is_empty()).then(|| json!({ "nodeSelectorTerms": terms }));
    let nodes = (terms.is_some() || servers.node_affinity.preferred.is_some())
        .then(|| json!({ REQUIRED: terms, PREFERRED: servers.node_affinity.preferred }));
    json!({
        "podAntiAffinity": { REQUIRED: list(required), PREFERRED: list(preferred) },
        "podAffinity": servers.affinity,
        "nodeAffinity": nodes,
    })
}
