use k8s::api::core::v1::{PersistentVolumeClaim, Pod, Secret};
use kubegraft_sdk::Entry;
use kubegraft_sdk::prelude::*;

use super::world::{World, disturbances};
use crate::view::Slots;

fn with_new_image() -> World {
    let mut world = World::healthy(1, 1);
    world.parent["spec"]["image"] = json!("valkey:10");
    world
}

#[test]
fn the_replica_restarts_first_and_the_primary_only_after_a_failover() {
    let mut world = with_new_image();
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-1"]);
    world.restart("db-0-1");
    world.view("db-0-1").syncing = true;
    world.assert_only_waits("waiting for db-0-1: it is not in sync with its primary");
    world.view("db-0-1").syncing = false;
    assert_eq!(disturbances(&world.run()), ["fail-over db-0-1"]);
    world.set_primary("db-0-1", Slots(vec![(0, 16383)]));
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-0"]);
    world.restart("db-0-0");
    assert_eq!(world.run().result, Ok(Outcome::Done));
}

#[test]
fn an_image_that_does_not_start_reaches_one_server_and_a_correction_mends_it() {
    let mut world = with_new_image();
    world.restart("db-0-1");
    world.set_container("db-0-1", json!({ "waiting": { "reason": "ErrImagePull" } }));
    world.assert_only_waits("waiting for db-0-1: its Pod is in ErrImagePull");
    world.parent["spec"]["image"] = json!("valkey:9");
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-1"]);
}

#[test]
fn a_live_setting_is_recorded_on_each_pod_only_after_its_server_has_it() {
    let mut world = World::healthy(1, 1);
    world.parent["spec"]["config"] = json!({ "maxmemory": "1gb" });
    let run = world.run();
    assert_eq!(disturbances(&run), ["configure db-0-0", "configure db-0-1"]);
    let [.., Entry::Act(action), Entry::Patch(patch)] = &run.entries[..] else { panic!("{run:?}") };
    assert!(!action.independent && patch.target.name == "db-0-1");
    assert_eq!(action.arguments["with"]["settings"]["maxmemory"], "1gb");
}

#[test]
fn a_container_that_has_just_crashed_keeps_the_settings_that_it_had() {
    let mut world = World::healthy(1, 0);
    world.parent["spec"]["config"] = json!({ "maxmemory": "nonsense" });
    world.set_container("db-0-0", json!({ "terminated": { "exitCode": 137 } }));
    world.assert_only_waits("waiting for db-0-0: its Pod is not running");
}

#[test]
fn a_start_only_setting_and_a_removed_one_take_a_restart() {
    let mut world = World::healthy(1, 0);
    world.parent["spec"]["config"] = json!({ "tcp-backlog": "9", "maxmemory": "1gb" });
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-0"]);
    world.restart("db-0-0");
    assert_eq!(world.run().result, Ok(Outcome::Done));
    world.parent["spec"]["config"] = json!({ "tcp-backlog": "9" });
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-0"]);
}

#[test]
fn a_new_password_or_a_restarted_container_configures_the_server_again() {
    let mut world = World::healthy(1, 0);
    world.child::<Secret>("db-password")["metadata"]["resourceVersion"] = json!("2");
    assert_eq!(disturbances(&world.run()), ["configure db-0-0"]);

    let mut world = World::healthy(1, 0);
    world.child::<Pod>("db-0-0")["status"]["containerStatuses"][0]["restartCount"] = json!(1);
    assert_eq!(disturbances(&world.run()), ["configure db-0-0"]);
}

#[test]
fn a_server_whose_claim_was_deleted_stops_only_once_another_has_its_data() {
    let with_replicas = |replicas| {
        let mut world = World::healthy(1, replicas);
        let claim = world.child::<PersistentVolumeClaim>("db-0-0");
        claim["metadata"]["deletionTimestamp"] = json!("2030-01-01T00:00:00Z");
        world
    };
    with_replicas(0).assert_only_waits(
        "the claim of db-0-0 is being deleted, and has the only copy; add a replica",
    );
    let mut world = with_replicas(1);
    assert_eq!(disturbances(&world.run()), ["fail-over db-0-1"]);
    world.set_primary("db-0-1", Slots(vec![(0, 16383)]));
    assert_eq!(disturbances(&world.run()), ["delete Pod db-0-0"]);
}
