//! Creation, upgrades, removals and takeover.

use std::sync::Arc;

use parking_lot::Mutex;

use super::helpers::{
    CLAIM, KIND, NEW, OLD, add_account, approve, blocked, cascading, cluster, completed, deleted,
    each, edit, garble, held, start, uids,
};
use crate::rig::*;

#[test]
fn seven_pods_spread_over_three_racks_and_then_nothing_is_written() {
    let racks = json!([
        { "id": 1, "zone": "zone-a" }, { "id": 2, "zone": "zone-b" }, { "id": 3, "zone": "zone-c" },
    ]);
    let (t, host, _servers) = start(json!({
        "size": 7,
        "rackConfig": { "racks": racks },
        "seedsFinderServices": { "loadBalancer": {} },
    }));
    let pods = t.list("Pod");
    let placed = pods
        .iter()
        .map(|pod| format!("{} {}", name_of(pod), pod["spec"]["nodeName"].as_str().unwrap()));
    assert_eq!(
        placed.collect::<Vec<_>>(),
        [
            "db-1-0 node-1",
            "db-1-1 node-1",
            "db-1-2 node-1",
            "db-2-0 node-2",
            "db-2-1 node-2",
            "db-3-0 node-3",
            "db-3-1 node-3",
        ]
    );
    assert_eq!(t.list("Service").len(), 9);
    let data = &t.get("ConfigMap", "db-3")["data"];
    assert_eq!(data["peers"].as_str().unwrap().lines().count(), 7);
    assert!(data["aerospike.template.conf"].as_str().unwrap().contains("rack-id    3\n"));
    let cluster = t.wait_condition(KIND, "db", "Ready", "True");
    assert_eq!(cluster["spec"]["rackConfig"]["racks"][2]["effectiveStorage"]["cleanupThreads"], 1);
    t.assert_at_rest(&host, KIND, "db");
    assert_eq!(modules_that_own_spec(&t, KIND, "db"), [""; 0]);

    edit(&t, json!({ "seedsFinderServices": null }));
    t.wait_gone("Service", "db-lb");
    t.delete("ConfigMap", "db-3");
    assert_eq!(t.wait("ConfigMap", "db-3")["data"], *data);
}

#[test]
fn an_upgrade_never_has_two_pods_down_even_across_a_crash() {
    let (t, host, _servers) = start(json!({}));
    let starting = Arc::new(Mutex::new(vec!["db-1-1", "db-1-0", "db-2-0"]));
    let names_of_starting = starting.clone();
    let is_starting = move |pod: &Value| {
        pod["spec"]["containers"][0]["image"] == NEW
            && names_of_starting.lock().contains(&name_of(pod))
    };
    t.pods_where(is_starting, Fate::Creating);
    let mark = t.mark();
    edit(&t, json!({ "image": NEW }));

    let order = ["db-1-1", "db-1-0", "db-2-0"];
    for (done, pod) in order.into_iter().enumerate() {
        t.wait_until("Pod", pod, |pod| pod["spec"]["containers"][0]["image"] == NEW);
        if done == 1 {
            host.kill();
            host.start();
        }
        host.poke(KIND, "db");
        assert_eq!(deleted(&host, mark, "pods"), order[..=done]);
        let mut down = t.list("Pod");
        down.retain(|pod| condition(pod, "Ready")["status"] != "True");
        assert_eq!(names(&down), [pod]);
        starting.lock().retain(|name| *name != pod);
        t.patch("Pod", pod, json!({ "metadata": { "annotations": { "started": "true" } } }));
    }
    completed(&t, "db");
    assert_eq!(deleted(&host, mark, "pods"), order);
    t.wait_event(KIND, "db", "PodImageUpdated");
}

#[test]
fn no_pod_can_be_evicted_onto_an_image_that_wipes_it() {
    let (t, _host, _servers) =
        start(json!({ "image": "aerospike/aerospike-server-enterprise:5.7.0.0" }));
    let evict = |pod: &str| {
        let body =
            json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": pod } });
        let path = format!("/api/v1/namespaces/{}/pods/{pod}/eviction?dryRun=All", t.namespace());
        t.kubectl(&["create", "--raw", &path, "-f", &t.file("eviction.json", body.to_string())])
    };
    let wait_budget = |allowed: u8| {
        t.wait_until("PodDisruptionBudget", "db", |budget| {
            let status = &budget["status"];
            status["observedGeneration"] == budget["metadata"]["generation"]
                && [&status["currentHealthy"], &status["disruptionsAllowed"]] == [3, allowed]
        })
    };
    edit(&t, json!({ "image": NEW }));
    for pod in ["db-1-1", "db-1-0", "db-2-0"] {
        let command = held(&t, pod);
        wait_budget(0);
        evict("db-2-0").fails(&["disruption budget"]);
        t.kubectl(&command.split(' ').collect::<Vec<_>>()).ok();
    }
    completed(&t, "db");
    wait_budget(1);
    evict("db-2-0").ok();
}

#[test]
fn a_failed_pod_halts_an_upgrade_until_the_spec_is_reverted() {
    let (t, host, _servers) = start(json!({}));
    t.pods_with_image(NEW, Fate::ErrImagePull);
    let (mark, claims) = (t.mark(), uids(&t, CLAIM));
    edit(&t, json!({ "image": NEW }));
    t.wait_event(KIND, "db", "pod db-1-1 failed: container");
    host.poke(KIND, "db");
    let status = &t.get(KIND, "db")["status"];
    assert_eq!([&status["phase"], &status["image"]], ["Error", OLD]);
    assert_eq!(deleted(&host, mark, "pods"), ["db-1-1"]);

    edit(&t, json!({ "image": OLD }));
    assert_eq!(blocked(&completed(&t, "db")), "");
    assert_eq!(deleted(&host, mark, "pods"), ["db-1-1"; 2]);
    assert_eq!(t.get("Pod", "db-1-1")["spec"]["containers"][0]["image"], OLD);
    assert_eq!(uids(&t, CLAIM), claims);
}

#[test]
fn a_removed_rack_holds_then_empties_and_its_claims_follow_its_own_policy() {
    let keeper = json!({ "id": 2, "storage": example("aerospike")["spec"]["storage"] });
    let racks = json!([{ "id": 1 }, keeper, { "id": 3 }]);
    let (t, host, servers) =
        start(json!({ "storage": cascading(), "rackConfig": { "racks": racks } }));
    garble(&servers);
    let mark = t.mark();
    edit(&t, json!({ "size": 2, "rackConfig": { "racks": [{ "id": 1 }] } }));

    let command = held(&t, "db-2-0");
    let cluster = t.wait_condition(KIND, "db", "RemovalHeld", "True");
    assert!(condition(&cluster, "RemovalHeld")["message"].as_str().unwrap().ends_with(&command));
    host.poke(KIND, "db");
    assert_eq!(names(&t.list("Pod")), ["db-1-0", "db-1-1", "db-2-0", "db-3-0"]);
    approve(&t, "db-2-0");

    // While the pod is stopping, its claim, StatefulSet and ConfigMap all stay.
    let command = held(&t, "db-3-0");
    let stopping = t.pod_named("db-3-0", Fate::Held);
    t.kubectl(&command.split(' ').collect::<Vec<_>>()).ok();
    t.wait_until("Pod", "db-3-0", |pod| pod["metadata"]["deletionTimestamp"].is_string());
    host.poke(KIND, "db");
    for (kind, name) in [(CLAIM, "work-db-3-0"), ("StatefulSet", "db-3"), ("ConfigMap", "db-3")] {
        assert!(t.get(kind, name)["metadata"]["deletionTimestamp"].is_null(), "{kind}");
    }
    host.kill();
    stopping.lift();
    t.wait_gone("Pod", "db-3-0");
    host.start();

    completed(&t, "db");
    t.wait_gone(CLAIM, "work-db-3-0");
    assert_eq!(deleted(&host, mark, "persistentvolumeclaims"), ["work-db-3-0"]);
    assert_eq!(names(&t.list(CLAIM)), ["work-db-1-0", "work-db-1-1", "work-db-2-0"]);
    assert_eq!(names(&t.list("StatefulSet")), ["db-1"]);
    assert_eq!(names(&t.select("ConfigMap", "app=aerospike-cluster")), ["db-1"]);
    assert_eq!(names(&t.list("Service")), ["db", "db-1-0", "db-1-1"]);

    // Deleting the cluster takes the claims that cascade, and still spares the removed rack's.
    t.delete(KIND, "db");
    t.wait_gone(KIND, "db");
    wait_for("the claims to go", || names(&t.list(CLAIM)) == ["work-db-2-0"]);
    assert!(t.get(CLAIM, "work-db-2-0")["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn deletion_keeps_claims_by_default() {
    let (t, _host, _servers) = start(json!({ "size": 1 }));
    t.delete(KIND, "db");
    for (kind, name) in [(KIND, "db"), ("Pod", "db-1-0"), ("Service", "db"), ("ConfigMap", "db-1")]
    {
        t.wait_gone(kind, name);
    }
    let metadata = &t.get(CLAIM, "work-db-1-0")["metadata"];
    assert!(metadata["deletionTimestamp"].is_null() && metadata["ownerReferences"].is_null());
}

#[test]
fn a_foreign_mount_survives_edits_and_a_removed_one_goes() {
    let (t, host, _servers) =
        start(json!({ "size": 1, "podSpec": { "sidecars": [{ "name": "s", "image": "s:1" }] } }));
    let pod = "/spec/template/spec";
    let add =
        |path: &str, value| json!({ "op": "add", "path": format!("{pod}/{path}"), "value": value });
    let mount = json!({ "name": "logs", "mountPath": "/logs" });
    t.as_manager("injector").patch(
        "StatefulSet",
        "db-1",
        json!([
            add("volumes/-", json!({ "name": "logs", "emptyDir": {} })),
            add("containers/0/volumeMounts/-", mount.clone()),
            add("containers/1/volumeMounts", json!([mount])),
        ]),
    );
    let mounts = |pod: &Value| each(&pod["containers"][0]["volumeMounts"], "name");
    t.wait_until("StatefulSet", "db-1", |set| {
        mounts(pod_of(set)) == ["confdir", "license", "logs", "work"]
    });

    let work = &example("aerospike")["spec"]["storage"]["volumes"][0];
    edit(
        &t,
        json!({
            "size": 2,
            "image": NEW,
            "storage": { "volumes": [work] },
            "podSpec": { "sidecars": null },
            "aerospikeConfig": { "service": null },
        }),
    );
    completed(&t, "db");
    let pod = &t.get("Pod", "db-1-0")["spec"];
    assert_eq!(each(&pod["containers"], "image"), [NEW]);
    assert_eq!(mounts(pod)[..3], ["confdir", "logs", "work"]);
    let set = t.get("StatefulSet", "db-1");
    assert_eq!(each(&pod_of(&set)["volumes"], "name"), ["confdir", "initconfigs", "logs"]);
    t.assert_at_rest(&host, KIND, "db");
}

#[test]
fn an_invalid_or_refused_edit_changes_no_child() {
    let (t, host, _servers) = start(json!({ "size": 2 }));
    host.poke(KIND, "db");
    let (mark, good) = (t.mark(), t.get(KIND, "db")["spec"].clone());
    let mut volumes = good["storage"]["volumes"].clone();
    volumes[0]["source"]["persistentVolume"]["size"] = json!("8Gi");
    for (patch, saying) in [
        (json!({ "image": NEW, "storage": { "volumes": volumes } }), "work cannot be changed"),
        (json!({ "aerospikeConfig": { "service": { "pidfile": "a\n}" } } }), "cannot quote"),
        (
            json!({ "podSpec": { "sidecars": [{ "name": "s", "image": "s", "args": 1 }] } }),
            "container s",
        ),
    ] {
        edit(&t, patch);
        assert_eq!(t.wait_event(KIND, "db", saying)["type"], "Warning");
        let says = |cluster: &Value| {
            condition(cluster, "Ready")["message"].as_str().unwrap().contains(saying)
        };
        assert_eq!(t.wait_until(KIND, "db", says)["status"]["phase"], "Error");
        t.edit(KIND, "db", |cluster| cluster["spec"] = good.clone());
        completed(&t, "db");
    }
    let mut writes = host.writes_since(mark);
    writes.retain(|call| call.resource != "events" && !call.resource.ends_with("/status"));
    assert_eq!(writes, []);
}

#[test]
fn a_refused_stateful_set_is_an_error_that_clears() {
    let t = Rig::shared();
    let host = t.host();
    t.load("aerospike", &[]).ok();
    add_account(&t);
    // Older API servers check a template's metadata, but not its spec.
    let metadata = json!({ "labels": { "team": "not a label value" } });
    t.apply(cluster(json!({ "size": 1, "podSpec": { "metadata": metadata } })));
    t.wait_event(KIND, "db", "[rack-1] cannot create StatefulSet db-1");
    t.wait_until(KIND, "db", |cluster| cluster["status"]["phase"] == "Error");
    edit(&t, json!({ "podSpec": { "metadata": null } }));
    completed(&t, "db");
    assert_eq!(deleted(&host, Mark::default(), "statefulsets"), [""; 0]);
}

#[test]
fn taking_over_restarts_no_pod_and_finishes_what_the_original_left() {
    let (t, host, _servers) = start(json!({ "seedsFinderServices": { "loadBalancer": {} } }));
    host.stop();

    // The same cluster again, as the original operator would have written it.
    let kinds = ["Service", "ConfigMap", "PodDisruptionBudget", "StatefulSet"];
    let parent = t.get(KIND, "db");
    let mut children: Vec<_> = kinds
        .iter()
        .flat_map(|kind| t.list(kind).into_iter().map(move |child| (*kind, child)))
        .collect();
    children.retain(|(_, child)| child["metadata"]["ownerReferences"][0]["uid"] == uid_of(&parent));
    let original = t.as_manager("manager");
    for (kind, child) in &children {
        t.delete(kind, name_of(child));
        t.wait_gone(kind, name_of(child));
    }
    wait_for("the pods to go", || t.list("Pod").is_empty());
    for (kind, mut child) in children {
        let mut labels = child["metadata"]["labels"].take();
        labels.as_object_mut().unwrap().retain(|key, _| !key.contains("kubegraft"));
        let owners = child["metadata"]["ownerReferences"].take();
        child["metadata"] =
            json!({ "name": name_of(&child), "labels": labels, "ownerReferences": owners });
        match kind {
            "StatefulSet" => child["spec"]["template"]["metadata"]["annotations"] = json!({}),
            "ConfigMap" => child["data"]["initialize.sh"] = json!("exit 0"),
            _ => {}
        }
        original.create(child);
    }
    for (set, pods) in [("db-1", 2), ("db-2", 1)] {
        t.wait_until("StatefulSet", set, |set| set["status"]["readyReplicas"] == pods);
    }
    let racks = [&parent["spec"]["rackConfig"]["racks"][0]];
    edit(&t, json!({ "size": 2, "rackConfig": { "racks": racks }, "seedsFinderServices": null }));

    let (mark, pods) = (t.mark(), uids(&t, "Pod"));
    host.start();
    completed(&t, "db");
    assert_eq!(uids(&t, "Pod"), pods[..2]);
    assert_eq!(deleted(&host, mark, "pods"), [""; 0]);
    assert_eq!(names(&t.select("ConfigMap", "app=aerospike-cluster")), ["db-1"]);
    wait_for("the Services to go", || names(&t.list("Service")) == ["db", "db-1-0", "db-1-1"]);
    t.assert_at_rest(&host, KIND, "db");

    edit(&t, json!({ "aerospikeConfig": { "service": { "proto-fd-max": 9000 } } }));
    t.wait_event(KIND, "db", "RackRollingRestarted");
    assert_eq!(deleted(&host, mark, "pods"), ["db-1-1", "db-1-0"]);
}

#[test]
fn everyday_kubectl_commands_are_honoured_or_explained() {
    let (t, host, servers) = start(json!({ "size": 2 }));
    let (mark, pod) = (t.mark(), uid_of(&t.get("Pod", "db-2-0")).to_owned());
    t.kubectl(&["rollout", "restart", "statefulset", "db-2"]).ok();
    t.wait_until("Pod", "db-2-0", |successor| uid_of(successor) != pod);
    completed(&t, "db");
    assert_eq!(servers.database().unquiesced_stops, [""; 0]);

    t.kubectl(&["scale", "statefulset", "db-1", "--replicas=0"]).ok();
    t.wait_event(KIND, "db", "Change spec.size");
    t.wait_until("StatefulSet", "db-1", |set| set["spec"]["replicas"] == 1);

    let mut volumes = example("aerospike")["spec"]["storage"]["volumes"].take();
    volumes[0]["source"]["persistentVolume"]["metadata"] = json!({ "labels": { "team": "a" } });
    edit(&t, json!({ "storage": { "volumes": volumes } }));
    t.wait_until(CLAIM, "work-db-2-0", |claim| claim["metadata"]["labels"]["team"] == "a");
    completed(&t, "db");
    assert_eq!(deleted(&host, mark, "pods"), ["db-2-0"]);
}
