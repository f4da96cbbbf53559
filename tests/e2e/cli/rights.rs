//! A module has the rights that its serving manifest needs, and no more.

use crate::rig::*;
use crate::support::revisions::wait_reason;

fn may(t: &Rig, verb: &str, resource: &str, namespace: &str) -> bool {
    let user = format!("--as=system:serviceaccount:kubegraft-modules:{}", t.name("probe"));
    let answer = t.kubectl(&["auth", "can-i", verb, resource, "--namespace", namespace, &user]);
    assert!(["yes", "no"].iter().any(|word| answer.stdout.starts_with(word)), "{answer:?}");
    answer.success
}

fn rules(t: &Rig) -> Option<Value> {
    let role = t.find("Role", &format!("kubegraft:module:{}", t.name("probe")));
    role.map(|role| role["rules"].clone())
}

/// A probe that also needs to update Secrets, which no watch would show.
fn wider(t: &Rig) -> String {
    t.probe_variant(|manifest| manifest["owns"][1]["customDiff"] = json!(true))
}

#[test]
fn a_kind_with_declared_namespaces_gets_rights_only_there() {
    let t = Rig::shared();
    let _host = t.host();
    let file = t.probe_variant(|manifest| {
        let owned = manifest["owns"].as_array_mut().unwrap();
        owned.retain(|owned| owned["kind"] == "ConfigMap");
        owned[0]["namespaces"] = json!(["agents"]);
        manifest["reads"] = json!([]);
        // The module serves every namespace, so it needs a parent kind that no other test uses.
        let renamed = manifest.to_string().replace("Probe", "Agent").replace("probes", "agents");
        *manifest = serde_json::from_str(&renamed).unwrap();
    });
    let load =
        |args: &[&str]| t.load_file("probe", &file, &[&["--namespaces", "*"], args].concat());
    load(&[]).fails(&["agents, which will be created", "--yes"]);
    assert_eq!(t.find("Namespace", "agents"), None);

    load(&["--yes"]).ok();
    let mut child = config_map("c", json!({}));
    child["metadata"]["namespace"] = json!("agents");
    t.create(json!({
        "apiVersion": "test.example.com/v1", "kind": "Agent", "metadata": { "name": "p" },
        "spec": { "plan": [{ "apply": child }] },
    }));
    t.in_namespace("agents").wait("ConfigMap", "c");
    assert!(may(&t, "create", "configmaps", "agents"));
    for elsewhere in ["kube-system", t.namespace()] {
        assert!(!may(&t, "create", "configmaps", elsewhere), "{elsewhere}");
    }

    t.kubegraft(&["unload", &t.name("probe")]).ok();
    assert!(t.get("Namespace", "agents")["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn a_blocked_revision_loses_its_new_rights_and_does_not_start_without_them() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    t.run_probe("p", json!({}));
    let (held, wider, name) = (rules(&t), wider(&t), t.name("probe"));

    t.load_file("probe", &wider, &["--yes", "--set", "misbehave=panic"])
        .fails(&["is blocked", "taken back"]);
    assert_eq!(rules(&t), held);
    t.run_probe("p", json!({ "status": { "still": "served" } }));

    t.patch("PolicyModule", &name, json!({ "spec": { "settings": null } }));
    assert!(wait_reason(&t, "RightsMissing").contains("may not update secrets"));
    t.load_file("probe", &wider, &["--yes"]).ok();
    assert_ne!(rules(&t), held);

    t.kubegraft(&["rollback", &name]).ok();
    assert_eq!(rules(&t), held);
}

#[test]
fn a_revision_that_was_rolled_back_loses_its_new_rights() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    let unwritable = json!({ "plan": [{ "apply": config_map("c", json!({ "not a key": "" })) }] });
    t.run_probe("p", json!({ "variants": { "bad": unwritable } }));
    let held = rules(&t);

    let args = ["--yes", "--set", "variant=bad", "--step", "100%", "--soak", "3"];
    t.load_file("probe", &wider(&t), &args).fails(&["was rolled back"]);
    assert_eq!(rules(&t), held);

    t.load_probe(&["--set", "variant-", "--step", "none"]).ok();
    assert_eq!(t.get("PolicyModule", &t.name("probe"))["spec"]["rollout"]["steps"], json!([]));
}

#[test]
fn the_rights_that_an_unfinished_load_leaves_are_of_no_use_and_go_when_it_is_repeated() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    let narrower = t.probe_variant(|manifest| {
        manifest["owns"].as_array_mut().unwrap().retain(|owned| owned["kind"] != "Secret");
    });
    host.stop();
    t.load_file("probe", &narrower, &["--timeout", "0"]).fails(&["no host"]);
    host.start();
    wait_reason(&t, "Active");
    assert!(may(&t, "create", "secrets", t.namespace()));

    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "s" } });
    t.set_probe("p", json!({ "plan": [{ "apply": secret }] }));
    t.wait_event("Probe", "p", "PlanRefused");
    assert_eq!(t.find("Secret", "s"), None);

    t.run_probe("p", json!({}));
    t.load_file("probe", &narrower, &[]).ok();
    wait_for("the right to go", || !may(&t, "create", "secrets", t.namespace()));
}

#[test]
fn a_load_that_fails_halfway_leaves_no_rights() {
    let t = Rig::shared();
    let namespaces = format!("{}, was-never-made", t.namespace());
    t.load_probe(&["--namespaces", &namespaces]).fails(&["cannot write", "was-never-made"]);
    assert_eq!(rules(&t), None);
    assert_eq!(t.find("ClusterRole", &format!("kubegraft:module:{}", t.name("probe"))), None);
}
