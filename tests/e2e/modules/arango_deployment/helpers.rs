//! Steps that the ArangoDB tests share.

use crate::rig::*;

pub const MODULE: &str = "arango-deployment";
pub const KIND: &str = "ArangoDeployment";
pub const CLAIM: &str = "PersistentVolumeClaim";
pub const CHILDREN: [&str; 6] =
    ["ArangoMember", "Service", "Secret", CLAIM, "Pod", "PodDisruptionBudget"];

pub fn start() -> (Rig, Host) {
    let t = Rig::shared();
    let host = t.host();
    t.load(MODULE, &[]).ok();
    (t, host)
}

/// With no external Service, which would change its type after a minute.
pub fn deployment(name: &str, mut spec: Value) -> Value {
    spec["externalAccess"] = json!({ "type": "None" });
    json!({ "apiVersion": "database.arangodb.com/v1", "kind": KIND, "metadata": { "name": name }, "spec": spec })
}

pub fn parts(t: &Kube, kind: &str, name: &str) -> Vec<Value> {
    t.select(kind, &format!("arango_deployment={name}"))
}

/// Waits until exactly this many members are ready and nothing is left to do.
pub fn wait_ready(t: &Kube, name: &str, members: usize) -> Value {
    t.wait_until(KIND, name, |parent| {
        condition(parent, "Ready")["message"] == format!("{members} of {members} members are ready")
            && condition(parent, "UpToDate")["status"] == "True"
            && parts(t, "Pod", name).len() == members
    })
}

pub fn wait_message(t: &Kube, name: &str, which: &str, part: &str) -> String {
    let message =
        |parent: &Value| condition(parent, which)["message"].as_str().unwrap_or("").to_owned();
    message(&t.wait_until(KIND, name, |parent| message(parent).contains(part)))
}

pub fn uids(objects: &[Value]) -> Vec<Value> {
    objects.iter().map(|object| object["metadata"]["uid"].clone()).collect()
}

/// The host's writes to children since the mark.
pub fn child_writes(host: &Host, mark: Mark) -> Vec<Call> {
    let is_child = |call: &Call| {
        !["arangodeployments", "policymodules", "events", "podtemplates"]
            .iter()
            .any(|resource| call.resource.starts_with(resource))
    };
    host.writes_since(mark).into_iter().filter(is_child).collect()
}
