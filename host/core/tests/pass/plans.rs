//! The module's manifest, and the parts of its plans.

use kubegraft_core::model::{
    Child, Deletion, Entry, Manifest, Outcome, Owner, Plan, Target, World,
};
use serde_json::{Value, json};

pub const MODULE: &str = "probe";
pub const CLAIM: &str = "PersistentVolumeClaim";
/// The API server refuses a ConfigMap with this key.
pub const INVALID_KEY: &str = "not a key";

pub fn manifest(patch: Value) -> Manifest {
    let usual = json!({
        "manifestVersion": 1,
        "name": MODULE,
        "parent": { "apiVersion": "test.example.com/v1", "kind": "Probe", "plural": "probes" },
        "owns": [
            { "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps", "namespaces": ["*"] },
            { "apiVersion": "v1", "kind": CLAIM, "plural": "persistentvolumeclaims", "customDiff": true },
            { "apiVersion": "apps/v1", "kind": "StatefulSet", "plural": "statefulsets", "customDiff": true },
            {
                "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole",
                "plural": "clusterroles", "clusterScoped": true,
            },
        ],
        "reads": [{ "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps", "delete": true }],
    });
    Manifest::parse(&with(usual, patch).to_string()).unwrap()
}

/// A value with a merge patch applied.
pub fn with(mut value: Value, patch: Value) -> Value {
    json_patch::merge(&mut value, &patch);
    value
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": name } })
}

pub fn config_map_with(name: &str, data: Value) -> Value {
    with(object("v1", "ConfigMap", name), json!({ "data": data }))
}

pub fn config_map(name: &str) -> Value {
    config_map_with(name, json!({ "k": "v" }))
}

pub fn config_map_in(namespace: &str, name: &str) -> Value {
    with(config_map(name), json!({ "metadata": { "namespace": namespace } }))
}

pub fn invalid_config_map(name: &str) -> Value {
    config_map_with(name, json!({ INVALID_KEY: "v" }))
}

pub fn claim(name: &str) -> Value {
    with(object("v1", CLAIM, name), json!({ "spec": { "accessModes": ["ReadWriteOnce"] } }))
}

pub fn target(kind: &str, name: &str) -> Target {
    Target { api_version: "v1".into(), kind: kind.into(), namespace: None, name: name.into() }
}

pub fn apply_with(object: Value, options: impl FnOnce(&mut Child)) -> Entry {
    let mut child = Child { object, ..Child::default() };
    options(&mut child);
    Entry::Apply(child)
}

pub fn apply(object: Value) -> Entry {
    apply_with(object, |_| {})
}

pub fn retained(object: Value) -> Entry {
    apply_with(object, |child| child.retain = true)
}

/// A child whose owner is the plan's entry with this index.
pub fn owned_by(index: usize, object: Value) -> Entry {
    apply_with(object, |child| child.owned_by = Some(index))
}

/// A child that only the host's finalizer removes.
pub fn unowned(object: Value) -> Entry {
    apply_with(object, |child| child.owner = Some(Owner::None))
}

pub fn keep(name: &str) -> Entry {
    Entry::Keep(target("ConfigMap", name))
}

pub fn delete(kind: &str, name: &str) -> Entry {
    Entry::Delete(target(kind, name), Deletion::default())
}

pub fn plan(entries: &[Entry]) -> Plan {
    Plan { entries: entries.to_vec(), ..Plan::default() }
}

pub fn plan_with_status(entries: &[Entry], status: Value) -> Plan {
    Plan { statuses: vec![status], ..plan(entries) }
}

pub fn waiting() -> Outcome {
    Outcome::Waiting("the test says so".into())
}

/// The parent's stored status, as the pass sees it.
pub fn status_of(world: &dyn World) -> Value {
    world.inputs().parent.field("status").unwrap()
}

/// A name that differs in each pass.
pub fn random_name(world: &dyn World) -> String {
    hex::encode(&world.inputs().seed[..8])
}
