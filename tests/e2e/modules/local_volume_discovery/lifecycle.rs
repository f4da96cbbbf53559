//! Its children and status, under our own CRDs.

use super::helpers::{
    DAEMONS, FAILED, KIND, METRICS, MODULE, NAME, RESULT, UNSCHEDULED, create_result, start,
    wait_available, wait_rolled_out, wait_status,
};
use crate::rig::*;

fn on_nodes(name: &str, nodes: &[&str]) -> Value {
    let mut discovery = example(MODULE);
    discovery["metadata"]["name"] = name.into();
    discovery["spec"]["nodeSelector"]["nodeSelectorTerms"][0]["matchExpressions"][0] =
        json!({ "key": "kubernetes.io/hostname", "operator": "In", "values": nodes });
    discovery
}

#[test]
fn status_and_clean_up_follow_the_daemons() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let host = start(&t, Some(&proxy), &[]);
    ["gone", "node-1", "node-3"].iter().for_each(|node| create_result(&t, node));
    let devices = json!({ "discoveredDevices": [{ "path": "/dev/sdb", "status": { "state": "Available" } }] });
    assert_eq!(t.patch_status(RESULT, "node-1", devices.clone())["status"], devices);

    t.apply(example(MODULE));
    wait_status(&t, NAME, UNSCHEDULED);
    let slow = t.pods_where(|pod| pod["spec"]["nodeName"] == "node-2", Fate::Unready);
    t.apply(on_nodes(NAME, &["node-1", "node-2"]));
    wait_status(&t, NAME, "Discovering Progressing=False running 1 out of 2 discovery daemons");
    host.poke(KIND, NAME);
    assert_eq!(t.list(RESULT).len(), 3);

    let refusal = proxy.on(Match::write().method("DELETE"), Fault::Status(403));
    slow.lift();
    t.wait_event(KIND, NAME, r#"failed to delete orphan discovery result "gone" in node "gone""#);
    assert_eq!(t.list(RESULT).len(), 3);
    refusal.lift();
    wait_for("the orphans to go", || names(&t.list(RESULT)) == ["node-1"]);
    create_result(&t, "node-3");
    t.wait_gone(RESULT, "node-3");

    // `observedGeneration` follows an edit that leaves the message as it is.
    t.patch(KIND, NAME, json!({ "spec": { "tolerations": null } }));
    assert_eq!(wait_available(&t, NAME, 2)["status"]["observedGeneration"], 3);
    wait_rolled_out(&t);
    t.assert_at_rest(&host, KIND, NAME);
}

#[test]
fn children_are_repaired_and_others_keys_stay() {
    let t = Rig::shared();
    let host = start(&t, None, &["--set", "priorityClassName=system-node-critical"]);
    let parent = t.apply(on_nodes(NAME, &["node-1"]));
    wait_available(&t, NAME, 1);
    let (daemons, service) = (t.get("DaemonSet", DAEMONS), t.get("Service", METRICS));
    let owners = json!([{
        "apiVersion": parent["apiVersion"], "kind": KIND, "name": NAME,
        "uid": uid_of(&parent), "controller": true,
    }]);
    assert_eq!(daemons["metadata"]["ownerReferences"], owners);
    assert_eq!(service["metadata"]["ownerReferences"], owners);
    assert_eq!(pod_of(&daemons)["priorityClassName"], "system-node-critical");

    t.edit("Service", METRICS, |live| {
        live["metadata"]["annotations"]["theirs"] = "kept".into();
        live["spec"]["ports"][0]["port"] = 1.into();
        live["spec"]["selector"]["app"] = "other".into();
    });
    let repaired = t.wait_until("Service", METRICS, |live| live["spec"] == service["spec"]);
    assert_eq!(repaired["metadata"]["annotations"]["theirs"], "kept");

    t.edit("DaemonSet", DAEMONS, |live| {
        live["metadata"]["labels"]["theirs"] = "kept".into();
        let pod = &mut live["spec"]["template"]["spec"];
        pod["hostPID"] = false.into();
        pod["volumes"][0] = json!({ "name": "local-disks", "emptyDir": {} });
        pod["containers"][0]["command"] = json!(["sh"]);
        pod["containers"].as_array_mut().unwrap().push(json!({ "name": "extra", "image": "x" }));
    });
    let repaired = t.wait_until("DaemonSet", DAEMONS, |live| live["spec"] == daemons["spec"]);
    assert_eq!(repaired["metadata"]["labels"]["theirs"], "kept");

    t.patch(KIND, NAME, json!({ "spec": { "nodeSelector": null, "tolerations": null } }));
    t.load(MODULE, &["--set", "priorityClassName="]).ok();
    let gone = ["affinity", "tolerations", "priorityClassName"];
    t.wait_until("DaemonSet", DAEMONS, |live| {
        gone.iter().all(|field| pod_of(live)[field].is_null())
    });

    t.delete("DaemonSet", DAEMONS);
    t.wait_until("DaemonSet", DAEMONS, |live| uid_of(live) != uid_of(&daemons));
    wait_rolled_out(&t);
    let parent = wait_available(&t, NAME, 3);
    assert_eq!(parent["metadata"]["finalizers"], Value::Null);
    t.assert_at_rest(&host, KIND, NAME);
}

#[test]
fn a_refused_write_stops_the_pass() {
    let t = Rig::shared();
    let proxy = t.proxy();
    let host = start(&t, Some(&proxy), &[]);
    let refusal = proxy.on(Match::write().path("/services"), Fault::Status(403));
    t.apply(on_nodes(NAME, &["node-1"]));
    refusal.wait_hits(3);
    assert_eq!(t.find("DaemonSet", DAEMONS), None);
    wait_status(&t, NAME, &format!("{FAILED}cannot create Service"));
    refusal.lift();
    wait_available(&t, NAME, 1);

    // The CRD accepts this toleration, and the DaemonSet's validation does not.
    t.patch(KIND, NAME, json!({ "spec": { "tolerations": [{ "key": "a", "operator": "Near" }] } }));
    let failed = wait_status(&t, NAME, FAILED);
    assert!(failed["status"]["conditions"][0]["message"].as_str().unwrap().contains("Near"));
    let mark = t.mark();
    wait_for("two more attempts", || {
        host.writes_since(mark).iter().filter(|call| call.code == 422).count() >= 2
    });
    assert_eq!(
        t.get(KIND, NAME)["metadata"]["resourceVersion"],
        failed["metadata"]["resourceVersion"]
    );

    t.apply(on_nodes(NAME, &["node-1"]));
    wait_available(&t, NAME, 1);
}

#[test]
fn the_first_owner_keeps_a_name() {
    let t = Rig::shared();
    let host = start(&t, None, &[]);
    let spec = json!({ "ports": [{ "port": 1 }] });
    let foreign = t.apply(json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": METRICS }, "spec": spec }));
    t.apply(on_nodes("first", &["node-1"]));
    wait_status(&t, "first", FAILED);
    assert_eq!(t.get("Service", METRICS), foreign);
    t.delete("Service", METRICS);
    wait_available(&t, "first", 1);
    create_result(&t, "node-1");

    let children = || [wait_rolled_out(&t), t.get("Service", METRICS), t.get(RESULT, "node-1")];
    let before = children();
    t.apply(on_nodes("second", &["node-2"]));
    let second = wait_status(&t, "second", FAILED);
    assert!(second["status"]["conditions"][0]["message"].as_str().unwrap().contains(METRICS));
    t.delete(KIND, "second");
    t.wait_gone(KIND, "second");
    host.poke(KIND, "first");
    assert_eq!(children(), before);
    wait_available(&t, "first", 1);
}
