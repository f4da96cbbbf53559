//! What happens to a cluster without the module's doing.

use super::database::{Database, KIND, NAME, Transport};
use crate::rig::*;

#[test]
fn a_cluster_survives_new_addresses_a_lost_volume_and_its_own_deletion() {
    recover(Transport::Direct);
}

#[test]
fn the_same_through_the_api_server() {
    recover(Transport::PortForward);
}

fn recover(transport: Transport) {
    let db = Database::create(transport, json!({ "shards": 2 }));
    db.wait_ready();
    let writes = db.fill();
    roles_and_slots_are_in_the_status(&db);
    every_pod_gets_a_new_address(&db);
    db.assert_intact(&writes);
    a_primary_loses_its_volume(&db);
    db.assert_intact(&writes);
    the_parent_is_deleted_and_comes_back_smaller(&db);
    db.assert_intact(&writes);
}

fn roles_and_slots_are_in_the_status(db: &Database) {
    assert_eq!(db.shards("primary"), json!(["store-0-0", "store-1-0"]));
    assert_eq!(db.shards("slotRanges"), json!(["0-8191", "8192-16383"]));
    db.send("store-1-1", "CLUSTER FAILOVER");
    wait_for("the status to follow", || {
        db.shards("replicas") == json!([["store-0-1"], ["store-1-0"]])
    });
    assert_eq!(db.shards("primary"), json!(["store-0-0", "store-1-1"]));
    db.wait_ready();
}

/// With the host down, all go before any returns, so no server can find another by itself.
fn every_pod_gets_a_new_address(db: &Database) {
    let (t, pods) = (&db.t, names(&db.t.list("Pod")));
    let identities =
        || pods.iter().map(|pod| (t.pod_address(pod, 6379), db.send(pod, "CLUSTER MYID")));
    let before: Vec<_> = identities().collect();
    db.host.kill();
    pods.iter().for_each(|pod| t.delete("Pod", pod));
    pods.iter().for_each(|pod| t.wait_gone("Pod", pod));
    db.host.start();
    wait_for("the module to notice", || db.state() != "Ready");
    db.wait_ready();
    for ((old_address, old_id), (address, id)) in before.into_iter().zip(identities()) {
        assert!(address != old_address && id == old_id);
    }
}

/// One primary of two is no majority, so Valkey promotes no replica.
fn a_primary_loses_its_volume(db: &Database) {
    let t = &db.t;
    db.host.kill();
    t.delete("PersistentVolumeClaim", "store-0-0");
    t.delete("Pod", "store-0-0");
    db.host.start();
    let state =
        db.wait_state("shard 0 has lost its primary, and store-0-1 may lack the last writes");
    assert!(db.send("store-0-1", "ROLE").starts_with("slave"));

    let (_, command) = state.split_once("To go ahead anyway: kubectl ").unwrap();
    t.kubectl(&command.split(' ').collect::<Vec<_>>()).ok();
    db.wait_ready();
    assert_eq!(db.shards("primary")[0], "store-0-1");
    assert_eq!(db.shards("replicas")[0], json!(["store-0-0"]));
    assert_eq!(db.send("store-1-0", "CLUSTER NODES").lines().count(), 4);
}

/// The new parent finds the claims of a shard that it does not want, and drains them first.
fn the_parent_is_deleted_and_comes_back_smaller(db: &Database) {
    let (t, mut parent) = (&db.t, example("valkey"));
    parent["spec"] = t.get(KIND, NAME)["spec"].take();
    parent["spec"]["shards"] = json!(1);
    t.delete(KIND, NAME);
    let kinds = ["Pod", "Secret", "Service", "PodDisruptionBudget"];
    wait_for("the children to go", || kinds.iter().all(|kind| t.list(kind).is_empty()));
    assert_eq!(t.list("PersistentVolumeClaim").len(), 4);

    t.apply(parent);
    db.wait_ready();
    assert_eq!(names(&t.list("PersistentVolumeClaim")), ["store-0-0", "store-0-1"]);
}
