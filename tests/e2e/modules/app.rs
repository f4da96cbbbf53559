//! The host's main job, shown with the `app` module.

use std::collections::BTreeSet;

use crate::rig::*;
use crate::support::app::{CHILDREN, container, serving, wait_ready};

#[test]
fn children_are_made_and_go_with_their_parent() {
    let (t, _host) = serving();
    let app = t.get("App", "hello");
    let [config, service, deployment] = CHILDREN.map(|kind| t.get(kind, "hello"));
    assert_eq!(config["data"], json!({ "GREETING": "hello" }));
    assert_eq!(service["spec"]["ports"][0]["port"], 80);
    assert_eq!(deployment["spec"]["replicas"], 2);
    assert_eq!(container(&deployment)["image"], "nginx:1.27");
    for child in [config, service, deployment] {
        let metadata = &child["metadata"];
        assert_eq!(metadata["labels"]["kubegraft.dev/module"], t.name("app"));
        assert_eq!(metadata["ownerReferences"][0]["uid"], app["metadata"]["uid"]);
        assert_eq!(metadata["ownerReferences"][0]["controller"], true);
    }

    t.delete("App", "hello");
    CHILDREN.iter().for_each(|kind| t.wait_gone(kind, "hello"));
}

#[test]
fn status_follows_the_spec_and_the_pods() {
    let (t, _host) = serving();
    let pull = t.pods_with_image("nginx:next", Fate::ErrImagePull);
    t.patch("App", "hello", json!({ "spec": { "image": "nginx:next", "replicas": 3 } }));
    t.wait_until("Deployment", "hello", |deployment| {
        deployment["status"]["observedGeneration"] == 2
    });
    let stuck = t.wait_condition("App", "hello", "Ready", "False");
    assert_eq!(stuck["status"]["observedGeneration"], 2);
    assert_eq!(condition(&stuck, "Ready")["reason"], "Progressing");
    assert!(condition(&stuck, "Ready")["lastTransitionTime"].is_string());

    pull.lift();
    assert_eq!(wait_ready(&t)["status"]["readyReplicas"], 3);
}

#[test]
fn hand_edits_and_deletions_are_repaired() {
    let (t, _host) = serving();
    t.kubectl(&["set", "image", "deployment/hello", "app=nginx:oops"]).ok();
    t.wait_until("Deployment", "hello", |deployment| {
        container(deployment)["image"] == "nginx:1.27"
    });
    t.kubectl(&["scale", "deployment/hello", "--replicas=0"]).ok();
    t.wait_until("Deployment", "hello", |deployment| deployment["spec"]["replicas"] == 2);
    t.wait_event("App", "hello", "set those in the App");
    t.edit("ConfigMap", "hello", |config| config["data"] = json!({}));
    t.wait_until("ConfigMap", "hello", |config| config["data"]["GREETING"] == "hello");

    let old = t.get("Service", "hello");
    t.delete("Service", "hello");
    t.wait_until("Service", "hello", |new| new["metadata"]["uid"] != old["metadata"]["uid"]);
}

#[test]
fn what_others_add_stays_and_what_the_spec_drops_goes() {
    let (t, host) = serving();
    let other = t.as_manager("other");
    let addition = json!({ "metadata": { "labels": { "team": "a" } }, "data": { "THEIRS": "1" } });
    host.poke("App", "hello");
    let mark = t.mark();
    other.patch("ConfigMap", "hello", addition);
    host.poke("App", "hello");
    assert_eq!(host.writes_since(mark), []);

    let audited = json!({ "type": "Audited", "status": "True", "reason": "Fine", "message": "",
        "lastTransitionTime": "2020-01-01T00:00:00Z" });
    let ready = condition(&t.get("App", "hello"), "Ready").clone();
    other.patch_status("App", "hello", json!({ "conditions": [ready, audited] }));
    t.patch("App", "hello", json!({ "spec": { "config": { "GREETING": null, "NEW": "2" } } }));

    let config = t.wait_until("ConfigMap", "hello", |config| config["data"]["NEW"] == "2");
    assert_eq!(config["data"], json!({ "NEW": "2", "THEIRS": "1" }));
    assert_eq!(config["metadata"]["labels"]["team"], "a");
    assert_eq!(condition(&wait_ready(&t), "Audited"), &audited);
}

#[test]
fn ten_no_op_edits_and_a_restart_cause_no_write() {
    let (t, host) = serving();
    host.poke("App", "hello");
    let passes = host.passes();
    assert!(!host.writes_since(Mark::default()).is_empty(), "the audit log misses this host");

    let mark = t.mark();
    for _ in 0..10 {
        host.poke("App", "hello");
    }
    assert!(host.passes() >= passes + 10);
    assert!(host.stop().success());
    host.start();
    wait_for("a pass after the restart", || host.passes() > 0);
    host.poke("App", "hello");
    assert_eq!(host.writes_since(mark), []);
}

#[test]
fn the_host_acts_as_the_modules_account_and_has_no_such_rights_itself() {
    let (t, host) = serving();
    let account = format!("system:serviceaccount:kubegraft-modules:{}", t.name("app"));
    let resources = ["apps", "apps/status", "configmaps", "deployments", "services"];
    let mut calls = host.writes_since(Mark::default());
    calls.extend(host.watches_since(Mark::default()));
    calls.retain(|c| resources.contains(&c.resource.as_str()) && c.namespace != "kubegraft-system");
    assert_eq!(BTreeSet::from_iter(calls.iter().map(|c| c.resource.as_str())), resources.into());
    assert_eq!(BTreeSet::from_iter(calls.iter().map(|c| &c.user)), [&account].into());

    let may = |user: &str, namespace: &str, verb: &str, group: &str, resource: &str| {
        let attributes =
            json!({ "namespace": namespace, "verb": verb, "group": group, "resource": resource });
        let review = t.create(json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": { "user": user, "resourceAttributes": attributes },
        }));
        review["status"]["allowed"] == true
    };
    let (own, here) = ("system:serviceaccount:kubegraft-system:kubegraft", t.namespace());
    assert!(may(&account, here, "create", "apps", "deployments"));
    assert!(!may(&account, "default", "create", "apps", "deployments"));
    assert!(!may(&account, here, "get", "", "secrets"));
    assert!(!may(own, here, "create", "apps", "deployments"));
    assert!(!may(own, here, "get", "", "secrets"));
}

#[test]
fn a_parent_that_does_not_fit_its_type_is_named_and_harms_no_other() {
    // Under a looser CRD than the module's own, the API server lets such a parent through.
    let t = Rig::bare();
    let mut crd = yaml_file(repo("crds/app.yaml")).remove(0);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    t.create(crd);
    let _host = t.host();
    t.load("app", &[]).ok();

    let mut odd = example("app");
    odd["metadata"]["name"] = json!("odd");
    odd["spec"]["replicas"] = json!("two");
    t.apply(odd);
    t.apply(example("app"));
    assert_eq!(t.wait_event("App", "odd", "spec.replicas")["type"], "Warning");
    t.wait("Deployment", "hello");
    assert_eq!(CHILDREN.map(|kind| t.find(kind, "odd")), [None, None, None]);

    t.patch("App", "odd", json!({ "spec": { "replicas": 2 } }));
    t.wait("Deployment", "odd");
}
