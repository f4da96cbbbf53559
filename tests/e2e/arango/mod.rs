//! The `arango-deployment` module. Its finer points are tested natively, beside its source.

mod changes;
mod lifecycle;
mod password;
mod upstream;

use crate::rig::*;

const MODULE: &str = "arango-deployment";
const KIND: &str = "ArangoDeployment";
const CLAIM: &str = "PersistentVolumeClaim";
const CHILDREN: [&str; 6] =
    ["ArangoMember", "Service", "Secret", CLAIM, "Pod", "PodDisruptionBudget"];

fn start() -> (Rig, Host) {
    let t = Rig::shared();
    let host = t.host();
    t.load(MODULE, &[]).ok();
    (t, host)
}

/// With no external Service, which would change its type after a minute.
fn deployment(name: &str, mut spec: Value) -> Value {
    spec["externalAccess"] = json!({ "type": "None" });
    json!({ "apiVersion": "database.arangodb.com/v1", "kind": KIND, "metadata": { "name": name }, "spec": spec })
}

fn parts(t: &Kube, kind: &str, name: &str) -> Vec<Value> {
    t.select(kind, &format!("arango_deployment={name}"))
}

/// Waits until exactly this many members are ready and nothing is left to do.
fn wait_ready(t: &Kube, name: &str, members: usize) -> Value {
    t.wait_until(KIND, name, |parent| {
        condition(parent, "Ready")["message"] == format!("{members} of {members} members are ready")
            && condition(parent, "UpToDate")["status"] == "True"
            && parts(t, "Pod", name).len() == members
    })
}

fn wait_message(t: &Kube, name: &str, which: &str, part: &str) -> String {
    let message =
        |parent: &Value| condition(parent, which)["message"].as_str().unwrap_or("").to_owned();
    message(&t.wait_until(KIND, name, |parent| message(parent).contains(part)))
}

fn uids(objects: &[Value]) -> Vec<Value> {
    objects.iter().map(|object| object["metadata"]["uid"].clone()).collect()
}

/// The host's writes to children since the mark.
fn child_writes(host: &Host, mark: Mark) -> Vec<Call> {
    let is_child = |call: &Call| {
        !["arangodeployments", "policymodules", "events", "podtemplates"]
            .iter()
            .any(|resource| call.resource.starts_with(resource))
    };
    host.writes_since(mark).into_iter().filter(is_child).collect()
}
