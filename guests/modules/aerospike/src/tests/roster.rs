//! The rosters of namespaces with strong consistency.

use super::*;

fn strong(more: Value) -> World {
    let mut patch = with(in_files(&["a"]), more);
    patch["aerospikeConfig"]["namespaces"][0]["strong-consistency"] = json!(true);
    let world = World::running(patch);
    world.database().write("test", 20);
    world
}

fn roster(world: &mut World) -> String {
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.database().lost(), [0; 0]);
    world.database().rosters["test"].active.join(",")
}

#[test]
fn the_roster_follows_the_pods() {
    let mut world = strong(json!({}));
    assert_eq!(roster(&mut world), "A0,A1,A2");
    assert_eq!(roster(world.edit(json!({ "size": 5 }))), "A0,A1,A2,A3,A4");
    assert_eq!(roster(world.edit(json!({ "size": 2 }))), "A0,A1");
}

#[test]
fn blocked_nodes_leave_one_at_a_time_and_enough_stay() {
    let mut world = strong(json!({ "size": 4 }));
    assert_eq!(roster(world.edit(json!({ "rosterNodeBlockList": ["a1", "A2"] }))), "A0,A3");
    let sets = world.database().orders.iter().filter(|order| order.contains("roster-set")).count();
    assert_eq!(sets, 2);
    let run = world.edit(json!({ "rosterNodeBlockList": ["A1", "A2", "A3"] })).settle();
    assert_eq!(run.condition("Ready").unwrap().reason.unwrap(), "RosterNotApplied");
    assert_eq!(world.database().rosters["test"].active, ["A0", "A3"]);
}

#[test]
fn a_pod_that_is_down_stays_on_the_roster_and_no_other_stops() {
    let mut world = strong(json!({ "rackConfig": { "maxIgnorablePods": 1 } }));
    world.fail("db-0-0", "CrashLoopBackOff");
    assert_eq!(roster(&mut world), "A0,A1,A2");
    world.edit(json!({ "image": NEWER })).settle();
    assert!(world.blocked().contains("node A0 of the roster of test is missing"));
    assert!(world.restarts.is_empty());
}

#[test]
fn a_roster_with_unavailable_partitions_is_left_alone() {
    let mut world = strong(json!({}));
    let gone = ["B0".to_owned(), "B1".to_owned()];
    world.database().rosters.get_mut("test").unwrap().active.extend(gone);
    world.settle();
    assert!(world.blocked().contains("unavailable or dead partitions"));
    assert_eq!(world.database().orders, [""; 0]);
}

#[test]
fn a_user_without_a_secret_does_not_stop_the_roster() {
    let mut world = strong(secure());
    let users = json!([admin("auth"), { "name": "app", "secretName": "app" }]);
    world.edit(json!({ "size": 4, "aerospikeAccessControl": { "users": users } })).settle();
    assert!(world.blocked().contains("create Secret app"), "{}", world.blocked());
    assert_eq!(world.database().rosters["test"].active, ["A0", "A1", "A2", "A3"]);
}

#[test]
fn a_new_namespace_gets_its_roster_once_every_pod_has_it() {
    let stored = |name: &str| {
        let engine = json!({ "type": "device", "files": [format!("/opt/aerospike/{name}.dat")] });
        json!({ "name": name, "storage-engine": engine })
    };
    let mut world = World::running(json!({}));
    world.database().write("test", 20);
    let added = with(stored("added"), json!({ "strong-consistency": true }));
    world.edit(config(json!({ "namespaces": [stored("test"), added] })));
    assert_eq!((world.settle().result, world.restarts.len()), (Ok(Outcome::Done), 3));
    assert_eq!(world.database().rosters["added"].active, ["A0", "A1", "A2"]);
    assert_eq!(world.database().unquiesced_stops, [""; 0]);
}

#[test]
fn no_pod_is_removed_from_a_roster_that_has_one_node_for_each_copy() {
    let mut world = strong(json!({}));
    assert_eq!(roster(world.edit(json!({ "rosterNodeBlockList": ["A0"] }))), "A1,A2");
    world.edit(json!({ "size": 2 })).settle();
    assert!(world.blocked().contains("fewer nodes than copies"), "{}", world.blocked());
    assert_eq!(world.names("Pod").len(), 3);
}
