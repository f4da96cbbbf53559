//! Swapping a module's revision: preview, gate, stages and rollback.

mod gate;
mod preview;
mod stages;
mod stress;
mod upsets;

use crate::rig::*;

const STAGES: &str = "test-stages";

/// Loads the first revision, and waits for this many tenants, named `t0`, `t1` and so on.
fn tenants(t: &Rig, host: &Host, count: usize, args: &[&str]) {
    t.load(STAGES, &[&["--set", "tag=1"], args].concat()).ok();
    (0..count).for_each(|index| tenant(t, index));
    wait_for("every tenant's child", || tagged(t, 1).len() == count);
    host.settle();
}

fn tenant(kube: &Kube, index: usize) {
    kube.create(json!({
        "apiVersion": "test.kubegraft.dev/v1",
        "kind": "Tenant",
        "metadata": { "name": format!("t{index}"), "labels": { "ring": (index % 2).to_string() } },
        "spec": { "value": 0 },
    }));
}

/// The tenants whose child was last written by the revision with this tag.
fn tagged(t: &Rig, tag: usize) -> Vec<String> {
    let mut maps = t.list("ConfigMap");
    maps.retain(|map| map["data"]["tag"].as_str() == Some(&tag.to_string()));
    names(&maps)
}

fn policy(t: &Rig) -> Value {
    t.get("PolicyModule", &t.name(STAGES))
}

/// Edits the spec as a GitOps tool would, with no `load`.
fn edit_spec(t: &Rig, spec: Value) {
    t.patch("PolicyModule", &t.name(STAGES), json!({ "spec": spec }));
}

/// Waits until the host has seen the spec, and gives this reason for the module's state.
fn wait_state(t: &Rig, reason: &str) -> Value {
    t.wait_until("PolicyModule", &t.name(STAGES), |module| {
        module["status"]["observedGeneration"] == module["metadata"]["generation"]
            && condition(module, "Ready")["reason"] == reason
    })
}

fn message(module: &Value) -> &str {
    condition(module, "Ready")["message"].as_str().unwrap()
}

/// The host's writes to anything in the test's namespace.
fn writes_here(t: &Rig, host: &Host, mark: Mark) -> Vec<Call> {
    host.writes_since(mark).into_iter().filter(|call| call.namespace == t.namespace()).collect()
}
