//! Parents for a rollout to move, and ways to follow it.

use crate::rig::*;

pub const STAGES: &str = "test-stages";
pub const FAULTS: &str = "test-faults";

/// Loads a sound revision, and waits for widgets of these sizes, named `w0`, `w1` and so on. Each
/// has its size as a label.
pub fn widgets(t: &Rig, host: &Host, sizes: &[u32], args: &[&str]) {
    t.create(yaml("{apiVersion: v1, kind: Secret, metadata: {name: license}}"));
    t.load(FAULTS, args).ok();
    for (index, size) in sizes.iter().enumerate() {
        t.create(json!({
            "apiVersion": "faults.kubegraft.dev/v1",
            "kind": "Widget",
            "metadata": { "name": format!("w{index}"), "labels": { "size": size.to_string() } },
            "spec": { "size": size },
        }));
    }
    wait_for("every widget's child", || widget_children(t).len() == sizes.len());
    host.settle();
}

pub fn widget_children(t: &Rig) -> Vec<String> {
    names(&t.select("ConfigMap", "kubegraft.dev/module"))
}

/// Loads the first revision, and waits for this many tenants, named `t0`, `t1` and so on.
pub fn tenants(t: &Rig, host: &Host, count: usize, args: &[&str]) {
    t.load(STAGES, &[&["--set", "tag=1"], args].concat()).ok();
    (0..count).for_each(|index| tenant(t, index));
    wait_for("every tenant's child", || tagged(t, 1).len() == count);
    host.settle();
}

pub fn tenant(kube: &Kube, index: usize) {
    kube.create(json!({
        "apiVersion": "test.kubegraft.dev/v1",
        "kind": "Tenant",
        "metadata": { "name": format!("t{index}"), "labels": { "ring": (index % 2).to_string() } },
        "spec": { "value": 0 },
    }));
}

/// The tenants whose child was last written by the revision with this tag.
pub fn tagged(t: &Rig, tag: usize) -> Vec<String> {
    let mut maps = t.list("ConfigMap");
    maps.retain(|map| map["data"]["tag"].as_str() == Some(&tag.to_string()));
    names(&maps)
}

pub fn policy(t: &Rig) -> Value {
    t.get("PolicyModule", &t.name(STAGES))
}

/// Edits the spec as a GitOps tool would, with no `load`.
pub fn edit_spec(t: &Rig, spec: Value) {
    t.patch("PolicyModule", &t.name(STAGES), json!({ "spec": spec }));
}

/// Waits until the host has seen the spec, and gives this reason for the module's state.
pub fn wait_state(t: &Rig, reason: &str) -> Value {
    t.wait_until("PolicyModule", &t.name(STAGES), |module| {
        module["status"]["observedGeneration"] == module["metadata"]["generation"]
            && condition(module, "Ready")["reason"] == reason
    })
}

pub fn message(module: &Value) -> &str {
    condition(module, "Ready")["message"].as_str().unwrap()
}

/// The host's writes to anything in the test's namespace.
pub fn writes_here(t: &Rig, host: &Host, mark: Mark) -> Vec<Call> {
    host.writes_since(mark).into_iter().filter(|call| call.namespace == t.namespace()).collect()
}
