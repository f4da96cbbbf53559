//! Defaults that keep the database closed and its data whole.

use super::helpers::{
    KIND, NEW, add_account, blocked, cluster, completed, deleted, edit, held, start,
};
use crate::rig::*;

/// Runs the command at the end of the blocked message, once that message has these words.
#[track_caller]
fn follow_command(kube: &Kube, saying: &str) {
    let cluster = kube.wait_until(KIND, "db", |cluster| blocked(cluster).contains(saying));
    let command = blocked(&cluster).rsplit_once("kubectl ").unwrap().1;
    kube.kubectl(&command.split(' ').collect::<Vec<_>>()).ok();
}

fn server_image(pod: &Value) -> &Value {
    &pod["spec"]["containers"][0]["image"]
}

#[test]
fn a_database_is_published_only_once_its_password_is_confirmed() {
    let t = Rig::shared();
    let host = t.host();
    t.load("aerospike", &[]).ok();
    add_account(&t);
    t.apply(example("aerospike"));
    completed(&t, "db");
    assert_eq!(names(&t.list("Service")), ["db"]);

    edit(
        &t,
        json!({
            "aerospikeConfig": { "security": {} },
            "aerospikeAccessControl": { "users": [{ "name": "admin", "secretName": "admin" }] },
            "aerospikeNetworkPolicy": { "alternateAccess": "hostExternal" },
            "seedsFinderServices": { "loadBalancer": {} },
        }),
    );
    t.wait_until(KIND, "db", |cluster| {
        condition(cluster, "Ready")["reason"] == "AccessControlNotApplied"
    });
    t.assert_at_rest(&host, KIND, "db");
    t.wait_condition(KIND, "db", "Ready", "False");
    assert_eq!(names(&t.list("Service")), ["db"]);

    follow_command(&t, "default admin password");
    completed(&t, "db");
    assert_eq!(names(&t.list("Service")), ["db", "db-1-0", "db-1-1", "db-2-0", "db-lb"]);
}

#[test]
fn a_pod_that_is_lost_on_the_way_across_version_six_is_not_wiped() {
    let before_six = "aerospike/aerospike-server-enterprise:5.7.0.0";
    let (t, host) = start(json!({ "image": before_six }));
    edit(&t, json!({ "image": NEW }));
    follow_command(&t, "=db-1-1@");
    held(&t, "db-1-0");

    let lost = uid_of(&t.get("Pod", "db-2-0")).to_owned();
    t.delete("Pod", "db-1-0");
    t.delete("Pod", "db-2-0");
    let successor = t.wait_until("Pod", "db-2-0", |pod| uid_of(pod) != lost);
    assert_eq!(server_image(&successor), before_six);
    t.wait_until("Pod", "db-1-0", |pod| server_image(pod) == NEW);
    host.poke(KIND, "db");
    let gated = &t.get("Pod", "db-1-0")["spec"];
    assert!(gated["nodeName"].is_null() && gated["schedulingGates"].is_array(), "{gated}");

    follow_command(&t, "] starting pod db-1-0");
    follow_command(&t, "=db-2-0@");
    completed(&t, "db");
    for set in t.list("StatefulSet") {
        assert_eq!(pod_of(&set)["schedulingGates"], Value::Null);
    }
    t.assert_at_rest(&host, KIND, "db");
}

#[test]
fn a_restore_over_kept_claims_waits_until_init_method_is_off() {
    let init = |method: &str| json!({ "size": 1, "storage": { "filesystemVolumePolicy": { "initMethod": method } } });
    let (t, host) = start(init("deleteFiles"));
    t.delete(KIND, "db");
    t.wait_gone(KIND, "db");
    t.wait_gone("Pod", "db-1-0");
    t.apply(cluster(init("deleteFiles")));
    t.wait_until(KIND, "db", |cluster| blocked(cluster).contains("db-1-0 erases claims"));
    host.poke(KIND, "db");
    assert_eq!(t.get("StatefulSet", "db-1")["spec"]["replicas"], 0);
    edit(&t, init("none"));
    completed(&t, "db");
}

#[test]
fn no_pod_stops_for_a_successor_that_the_quota_would_refuse() {
    let memory = |limit: &str| {
        let resources = json!({ "resources": { "limits": { "memory": limit } } });
        let pod = json!({ "aerospikeContainer": resources, "aerospikeInitContainer": resources });
        json!({ "size": 1, "podSpec": pod })
    };
    let (t, host) = start(memory("2Gi"));
    t.create(json!({
        "apiVersion": "v1", "kind": "ResourceQuota", "metadata": { "name": "ram" },
        "spec": { "hard": { "limits.memory": "2Gi" } },
    }));
    t.wait_until("ResourceQuota", "ram", |quota| quota["status"]["used"]["limits.memory"] == "2Gi");

    let mark = t.mark();
    edit(&t, memory("8Gi"));
    t.wait_event(KIND, "db", "ResourceQuota ram");
    t.wait_condition(KIND, "db", "Ready", "False");
    assert_eq!(deleted(&host, mark, "pods"), [""; 0]);

    // The quota has no slack, but the successor fits once the old pod has gone.
    edit(&t, memory("2Gi"));
    edit(&t, json!({ "image": NEW }));
    completed(&t, "db");
    assert_eq!(server_image(&t.get("Pod", "db-1-0")), NEW);
}
