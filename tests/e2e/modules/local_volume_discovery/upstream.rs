//! Under the original's CRDs, with its sample and with what it was recorded to leave behind.

use super::helpers::{
    DAEMONS, FAILED, KIND, METRICS, MODULE, NAME, RESULT, UNSCHEDULED, create_account,
    create_result, start, wait_available, wait_rolled_out, wait_status,
};
use crate::rig::*;

const OLD_MANAGER: &str = "local-storage-operator";
const SETTINGS: [&str; 4] = [
    "--set",
    "diskmakerImage=example.com/diskmaker:1",
    "--set",
    "rbacProxyImage=example.com/rbac-proxy:1",
];

/// A recorded file, moved to this namespace.
fn recorded(ns: &Kube, file: &str) -> String {
    let text =
        std::fs::read_to_string(shared(&format!("upstream/{MODULE}/recorded/{file}"))).unwrap();
    let namespace = ns.namespace();
    text.replace("\"local-storage\"", &format!("\"{namespace}\""))
        .replace(".local-storage.svc", &format!(".{namespace}.svc"))
}

fn recorded_parent(ns: &Kube) -> Value {
    serde_json::from_str(&recorded(ns, "parent.json")).unwrap()
}

/// The recorded children, as if the parent had had this UID.
fn recorded_children(ns: &Kube, uid: &str) -> Vec<Value> {
    let text = recorded(ns, "children.json").replace(uid_of(&recorded_parent(ns)), uid);
    serde_json::from_str::<Value>(&text).unwrap()["items"].as_array().unwrap().clone()
}

/// Creates a recorded object, under a new UID and with the recorded field managers.
fn restore(ns: &Kube, mut object: Value) -> Value {
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !["uid", "resourceVersion"].contains(&key.as_str()));
    let managers = json!({ "metadata": { "managedFields": metadata.remove("managedFields") } });
    let created = ns.create(object);
    ns.patch(created["kind"].as_str().unwrap(), name_of(&created), managers)
}

fn live(ns: &Kube, like: &Value) -> Value {
    ns.wait(like["kind"].as_str().unwrap(), name_of(like))
}

fn has_manager(object: &Value, manager: &str) -> bool {
    object["metadata"]["managedFields"]
        .as_array()
        .unwrap()
        .iter()
        .any(|entry| entry["manager"] == manager)
}

#[track_caller]
fn assert_as_recorded(ns: &Kube, parent: &Value) {
    for expected in recorded_children(ns, uid_of(parent)) {
        let mut found = live(ns, &expected);
        found["spec"].as_object_mut().unwrap().retain(|key, _| !key.starts_with("clusterIP"));
        // Older API servers print `creationTimestamp: null` in a template.
        if let Some(Value::Object(metadata)) = found.pointer_mut("/spec/template/metadata") {
            metadata.retain(|key, value| !(key == "creationTimestamp" && value.is_null()));
        }
        assert_eq!(found["spec"], expected["spec"]);
        assert_eq!(found["metadata"]["ownerReferences"], expected["metadata"]["ownerReferences"]);
        for part in ["labels", "annotations"] {
            for (key, value) in expected["metadata"][part].as_object().unwrap() {
                assert!(
                    key.starts_with("deprecated.") || found["metadata"][part][key] == *value,
                    "{key}"
                );
            }
        }
    }
}

/// Waits until the old manager has no fields left, and checks that no child was replaced.
#[track_caller]
fn wait_taken_over(ns: &Kube, children: &[Value]) {
    for child in children {
        assert!(has_manager(child, OLD_MANAGER));
        let kind = child["kind"].as_str().unwrap();
        let taken = ns.wait_until(kind, name_of(child), |live| !has_manager(live, OLD_MANAGER));
        assert_eq!(uid_of(&taken), uid_of(child));
        assert_eq!(taken["spec"]["clusterIP"], child["spec"]["clusterIP"]);
    }
}

#[test]
#[ignore = "needs make test SHARED=DIR"]
fn the_module_succeeds_the_original() {
    let t = Rig::dedicated();
    t.install_crds(shared(&format!("upstream/{MODULE}/crds")));
    t.install_kind("monitoring.coreos.com", "ServiceMonitor");
    for node in ["node-1", "node-2"] {
        t.patch("Node", node, json!({ "metadata": { "labels": { "disks": "yes" } } }));
    }
    let host = takeover_restarts_no_pod(&t);
    a_new_resource_gets_the_recorded_children(&t.in_namespace("local-storage"));
    the_sample_runs_once_a_node_matches(&t);
    t.assert_at_rest(&host, KIND, NAME);
    a_restore_without_owners_needs_adopt(&t, &host);
}

fn takeover_restarts_no_pod(t: &Rig) -> Host {
    create_account(t);
    let parent = restore(t, recorded_parent(t));
    let status = t.patch_status(KIND, NAME, recorded_parent(t)["status"].clone())["status"].clone();
    let children: Vec<_> =
        recorded_children(t, uid_of(&parent)).into_iter().map(|child| restore(t, child)).collect();
    t.patch("DaemonSet", DAEMONS, json!({ "metadata": { "labels": { "theirs": "kept" } } }));
    t.wait_until("DaemonSet", DAEMONS, |daemons| daemons["status"]["numberAvailable"] == 2);
    let pods = t.list("Pod");

    let host = start(t, None, &SETTINGS);
    wait_taken_over(t, &children);
    host.poke(KIND, NAME);
    assert_as_recorded(t, &parent);
    let daemons = t.get("DaemonSet", DAEMONS);
    assert_eq!(daemons["metadata"]["generation"], 1);
    assert_eq!(daemons["metadata"]["labels"]["theirs"], "kept");
    assert_eq!(t.list("Pod"), pods);
    assert_eq!(t.get(KIND, NAME)["status"], status);

    // A field that the old manager set can now go.
    t.patch(KIND, NAME, json!({ "spec": { "tolerations": null } }));
    t.wait_until("DaemonSet", DAEMONS, |daemons| pod_of(daemons)["tolerations"].is_null());
    wait_rolled_out(t);
    wait_available(t, NAME, 2);
    host
}

fn a_new_resource_gets_the_recorded_children(ns: &Kube) {
    create_account(ns);
    let parent = restore(ns, recorded_parent(ns));
    let mut status = wait_available(ns, NAME, 2)["status"].clone();
    assert_as_recorded(ns, &parent);
    let expected = &recorded_parent(ns)["status"];
    let time = &mut status["conditions"][0]["lastTransitionTime"];
    assert!(time.is_string());
    *time = expected["conditions"][0]["lastTransitionTime"].clone();
    assert_eq!(status, *expected);
}

fn the_sample_runs_once_a_node_matches(t: &Rig) {
    let ns = t.in_namespace("sample");
    create_account(&ns);
    let sample =
        shared(&format!("upstream/{MODULE}/samples/local_v1alpha1_localvolumediscovery.yaml"));
    ns.apply(yaml_file(sample).remove(0));
    wait_status(&ns, NAME, UNSCHEDULED);
    t.nodes().add("ip-10-0-142-242", &[]).unwrap();
    wait_available(&ns, NAME, 1);
}

/// Backup tools drop owner references, whose UIDs would be wrong.
fn a_restore_without_owners_needs_adopt(t: &Rig, host: &Host) {
    let ns = t.in_namespace("restored");
    create_account(&ns);
    let restore_orphan = |mut child: Value| {
        child["metadata"].as_object_mut().unwrap().remove("ownerReferences");
        restore(&ns, child)
    };
    let old_uid = uid_of(&recorded_parent(&ns)).to_owned();
    let children: Vec<_> =
        recorded_children(&ns, &old_uid).into_iter().map(restore_orphan).collect();
    let parent = restore(&ns, recorded_parent(&ns));
    wait_status(&ns, NAME, FAILED);
    assert!(children.iter().all(|child| has_manager(&live(&ns, child), OLD_MANAGER)));

    t.load(MODULE, &[&SETTINGS[..], &["--adopt"]].concat()).ok();
    wait_taken_over(&ns, &children);
    wait_available(&ns, NAME, 2);
    host.settle();
    assert_as_recorded(&ns, &parent);
    // The pods carry the parent's UID, so they change once.
    assert_eq!(ns.get("DaemonSet", DAEMONS)["metadata"]["generation"], 2);
}

/// With no garbage collector, children whose owner has a stale UID last until the host sees them.
#[test]
#[ignore = "needs make test SHARED=DIR"]
fn a_restore_that_changed_every_uid_is_taken_over() {
    let t = Rig::bare();
    t.install_crds(shared(&format!("upstream/{MODULE}/crds")));
    let parent = restore(&t, recorded_parent(&t));
    let stale = recorded_children(&t, uid_of(&recorded_parent(&t)));
    let children: Vec<_> = stale[..2].iter().map(|child| restore(&t, child.clone())).collect();
    create_result(&t, "node-3");

    let host = start(&t, None, &SETTINGS);
    wait_taken_over(&t, &children);
    t.install_kind("monitoring.coreos.com", "ServiceMonitor");
    t.wait("ServiceMonitor", METRICS);
    t.patch_status("DaemonSet", DAEMONS, stale[0]["status"].clone());
    wait_status(&t, NAME, "Discovering Progressing=False running 2 out of 2");
    assert_as_recorded(&t, &parent);
    assert_eq!(t.list(RESULT).len(), 1);

    t.patch_status("DaemonSet", DAEMONS, json!({ "observedGeneration": 2 }));
    wait_available(&t, NAME, 2);
    t.wait_gone(RESULT, "node-3");
    t.assert_at_rest(&host, KIND, NAME);
}
