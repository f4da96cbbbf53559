use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::database::APPROVE_REMOVAL;
use kubegraft_sdk::prelude::*;

use super::world::{World, disturbances};
use crate::view::{Node, Slots, View};

/// The server comes back on a new volume. The others still know the old one.
fn lose_volume(world: &mut World, name: &str) {
    let me = Node { id: "new".into(), address: "10.9.9.9:6379@16379".into(), ..Node::default() };
    world.views.values_mut().for_each(|view| view.peers.push(me.clone()));
    let mut peers = world.view(name).peers.clone();
    peers.pop();
    *world.view(name) = View { me, peers, ..View::default() };
}

#[test]
fn a_healthy_cluster_is_left_alone_and_its_roles_come_from_the_servers() {
    let mut world = World::healthy(2, 1);
    world.set_primary("db-1-1", Slots(vec![(8192, 16383)]));
    let run = world.run();
    assert_eq!((&run.result, disturbances(&run)), (&Ok(Outcome::Done), vec![]));
    assert_eq!(
        run.status["shards"][1],
        json!({ "index": 1, "primary": "db-1-1", "replicas": ["db-1-0"], "slots": 8192, "slotRanges": "8192-16383" })
    );
    assert!(run.condition("Available").unwrap().is_true() && run.requeue_after.is_some());
}

#[test]
fn a_new_cluster_starts_on_one_server_once_all_have_answered() {
    let mut world = World::unformed(2, 1);
    assert_eq!(disturbances(&world.run()), ["take-all-slots db-0-0"]);
    world.views.remove("db-1-1");
    world.assert_only_waits("waiting for db-1-1: it timed out");
}

#[test]
fn servers_that_have_moved_are_introduced_again() {
    let mut world = World::healthy(1, 1);
    world.view("db-0-1").me.address = "10.7.7.7:6379@16379".into();
    let run = world.run();
    assert_eq!(disturbances(&run), ["meet db-0-0"]);
    assert_eq!(run.actions()[0].arguments["with"], json!(["10.7.7.7:6379@16379"]));
}

#[test]
fn a_replica_on_a_new_volume_is_attached_and_then_the_old_one_is_forgotten() {
    let mut world = World::healthy(1, 1);
    lose_volume(&mut world, "db-0-1");
    assert_eq!(disturbances(&world.run()), ["replicate db-0-1"]);
    world.view("db-0-1").me.replica_of = Some("db-0-0".into());
    let run = world.run();
    assert_eq!(disturbances(&run), ["forget db-0-0"]);
    assert_eq!(run.actions()[0].arguments["with"], json!(["db-0-1"]));
}

#[test]
fn a_server_with_keys_is_never_made_a_replica() {
    let mut world = World::healthy(1, 1);
    world.view("db-0-1").me.replica_of = None;
    world.assert_only_waits("db-0-1 should be a replica of db-0-0, but holds other data");
}

#[test]
fn a_lost_primary_is_replaced_only_with_approval_and_by_the_replica_that_has_most() {
    let mut world = World::healthy(1, 2);
    lose_volume(&mut world, "db-0-0");
    world.view("db-0-1").stalled_at = Some(900);
    world.view("db-0-2").stalled_at = Some(800);
    world.assert_only_waits(
        "shard 0 has lost its primary, and db-0-1 may lack the last writes. To go ahead anyway: \
         kubectl annotate valkeycluster db -n default --overwrite \
         kubegraft.dev/approve-removal=primary@db-0-0",
    );
    world.parent["metadata"]["annotations"] = json!({ APPROVE_REMOVAL: "primary@db-0-0" });
    assert_eq!(disturbances(&world.run()), ["take-over db-0-1"]);
}

#[test]
fn the_slots_of_a_lost_shard_are_not_given_to_an_empty_server() {
    let mut world = World::healthy(2, 0);
    lose_volume(&mut world, "db-1-0");
    world.assert_only_waits("8192 slots have no primary that answers");
    assert!(!world.run().condition("Available").unwrap().is_true());
}

#[test]
fn a_server_whose_claim_is_left_is_not_forgotten() {
    let mut world = World::healthy(1, 1);
    world.remove::<Pod>("db-0-1");
    world.assert_only_waits("waiting for db-0-1: it has no Pod");
    let run = world.run();
    assert!(run.child::<Pod>("db-0-1").is_some());
    assert!(run.child::<PersistentVolumeClaim>("db-0-1").is_none());
}
