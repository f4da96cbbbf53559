//! Rollouts during which the parents, the rights or the spec change.

use super::helpers::{STAGES, edit_spec, message, tagged, tenant, tenants, wait_state};
use crate::rig::*;

const LONG: &str = "3600";

fn end_the_soak(t: &Rig, host: &Host) {
    host.settle();
    edit_spec(t, json!({ "rollout": { "soakSeconds": 0 } }));
}

#[test]
fn a_child_that_appears_in_mid_rollout_is_not_pruned_without_approval() {
    let t = Rig::shared();
    let host = t.host();
    // The name is taken, so `t0` has no second child for the first preview to see.
    t.create(config_map("t0-extra", json!({})));
    tenants(&t, &host, 1, &["--set", "extra=true", "--step", "ring=0", "--soak", LONG]);
    edit_spec(&t, json!({ "settings": { "tag": 2, "extra": false } }));
    wait_for("the first step", || tagged(&t, 2) == ["t0"]);
    tenant(&t, 1);
    t.wait("ConfigMap", "t1-extra");

    end_the_soak(&t, &host);
    let blocked = wait_state(&t, "Blocked");
    assert!(message(&blocked).contains("t1-extra"), "{blocked}");
    wait_for("the canary to return", || tagged(&t, 1) == ["t0", "t1"]);
    t.get("ConfigMap", "t1-extra");

    let id = &blocked["status"]["rollout"]["revision"]["id"];
    edit_spec(&t, json!({ "rollout": { "approved": id } }));
    t.wait_gone("ConfigMap", "t1-extra");
}

#[test]
fn a_load_whose_rollout_is_paused_does_not_report_success() {
    let t = Rig::shared();
    let host = t.host();
    tenants(&t, &host, 2, &["--step", "ring=0", "--soak", LONG]);
    std::thread::scope(|scope| {
        let load = scope.spawn(|| t.load(STAGES, &["--set", "tag=2"]));
        wait_for("the first step", || tagged(&t, 2) == ["t0"]);
        edit_spec(&t, json!({ "mode": "Paused" }));
        load.join().unwrap().fails(&["was set to mode Paused meanwhile"]);
    });
}

#[test]
fn a_host_that_restarts_in_mid_rollout_serves_the_namespaces_that_it_can() {
    let t = Rig::shared();
    let (host, other) = (t.host(), t.in_namespace(&t.name("other")));
    let both = format!("{},{}", t.namespace(), other.namespace());
    tenants(&t, &host, 2, &["--namespaces", &both, "--step", "ring=0", "--soak", LONG]);
    edit_spec(&t, json!({ "settings": { "tag": 2 } }));
    wait_for("the first step", || tagged(&t, 2) == ["t0"]);

    host.stop();
    other
        .list("RoleBinding")
        .iter()
        .for_each(|binding| other.delete("RoleBinding", name_of(binding)));
    host.start();
    wait_state(&t, "KindUnavailable");
    t.patch("Tenant", "t1", json!({ "spec": { "value": 1 } }));
    t.wait_until("ConfigMap", "t1", |child| child["data"]["value"] == "1");
}
