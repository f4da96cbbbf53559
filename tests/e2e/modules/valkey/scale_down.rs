//! Removing a shard whose data has nowhere to go.

use rustix::process::Signal;

use super::database::{Database, KIND, NAME, Transport};
use crate::rig::*;

#[test]
fn a_shard_that_cannot_be_drained_stays_and_the_status_says_why() {
    scale_down_with_obstacles(Transport::Direct);
}

#[test]
fn the_same_through_the_api_server() {
    scale_down_with_obstacles(Transport::PortForward);
}

fn scale_down_with_obstacles(transport: Transport) {
    let db = Database::create(transport, json!({ "shards": 2, "replicasPerShard": 0 }));
    db.wait_ready();
    let writes = db.fill();
    let (t, mark) = (&db.t, db.t.mark());

    db.edit(json!({ "shards": 1, "config": { "maxmemory": "1" } }));
    let cause = "the last migration failed: Ran out of memory";
    let state = db.wait_state(cause);
    assert!(state.starts_with("moving 8192 slots from shard 1 to shard 0"), "{state}");
    assert_eq!(t.wait_event(KIND, NAME, cause)["type"], "Warning");
    db.assert_intact(&writes);

    t.signal_container("store-1-0", "valkey", Signal::STOP);
    db.wait_state("waiting for store-1-0: ");
    assert_eq!(t.wait_event(KIND, NAME, "QueryFailed")["type"], "Warning");
    let mut requests = db.host.writes_since(mark);
    requests.retain(|request| request.verb == "delete");
    assert_eq!(requests, []);

    t.signal_container("store-1-0", "valkey", Signal::CONT);
    db.edit(json!({ "config": { "maxmemory": "256mb" } }));
    db.wait_ready();
    for kind in ["Pod", "PersistentVolumeClaim"] {
        assert_eq!(names(&t.list(kind)), ["store-0-0"]);
    }
    t.wait_gone("PodDisruptionBudget", "store-1");
    db.assert_intact(&writes);
}
