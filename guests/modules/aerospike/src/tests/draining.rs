//! Restarts and removals that the database confirms, and those that it does not.

use kubegraft_harness::Change;

use super::*;

/// A namespace with one copy of each record, so that any pod that goes undrained loses some.
fn single_copy(engine: Value) -> Value {
    let mut patch = engine;
    patch["aerospikeConfig"]["namespaces"][0]["replication-factor"] = json!(1);
    with(patch, cascading())
}

fn stored() -> Value {
    single_copy(in_files(&["a"]))
}

fn in_memory() -> Value {
    single_copy(namespace(json!({})))
}

fn filled(patch: Value) -> World {
    let world = World::running(patch);
    world.database().write("test", 40);
    assert_eq!(world.database().written(), 40);
    world
}

fn size(size: u32) -> Value {
    json!({ "size": size })
}

fn roll() -> Value {
    config(json!({ "service": { "proto-fd-max": 9000 } }))
}

fn upgrade() -> Value {
    json!({ "image": NEWER })
}

#[track_caller]
fn assert_whole(world: &mut World) {
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    let database = world.database();
    assert_eq!((database.lost(), &database.unquiesced_stops), (vec![], &vec![]));
    assert!(database.nodes.values().all(|node| !node.pending_quiesce && !node.quiesced));
}

#[test]
fn a_forced_removal_really_loses_records() {
    let mut world = filled(stored());
    assert_eq!(world.garble().edit(size(2)).approve_all(), ["db-0-2"]);
    assert_ne!(world.database().lost(), [0; 0]);
}

#[test]
fn a_pod_is_quiesced_emptied_removed_and_then_forgotten() {
    let mut world = filled(stored());
    assert_whole(world.edit(size(2)));
    assert_eq!(world.claims(), ["work-db-0-0", "work-db-0-1"]);
    assert_eq!(
        world.database().orders,
        [
            "db-0-2 quiesce:",
            "db-0-2 recluster:",
            "db-0-0 tip-clear:host-port-list=db-0-2.db.ns:3002",
            "db-0-0 services-alumni-reset",
            "db-0-1 tip-clear:host-port-list=db-0-2.db.ns:3002",
            "db-0-1 services-alumni-reset",
        ]
    );
    assert!(!world.saw("ApprovalRequired"), "{:?}", world.events);
}

#[test]
fn no_record_is_lost_when_the_host_dies_after_each_write_and_each_action() {
    let mut strong = with(in_files(&["a"]), with(secure(), cascading()));
    strong["aerospikeConfig"]["namespaces"][0]["strong-consistency"] = json!(true);
    for start in [stored(), in_memory(), strong] {
        let mut world = filled(start);
        for edit in [size(4), size(2), roll(), upgrade()] {
            world.edit(edit).dies_after = Some(1);
            let mut deaths = 0;
            let is_done = (0..300).any(|_| {
                let is_done = world.pass().result == Ok(Outcome::Done) && world.changes.is_empty();
                deaths += world.changes.len();
                world.control();
                world.database().write("test", 1);
                is_done
            });
            assert!(is_done && deaths > 3, "{deaths} deaths, and {}", world.parent["status"]);
            assert_whole(&mut world);
        }
        assert_eq!(world.restarts.len(), 4);
    }
}

#[test]
fn nothing_stops_while_a_member_is_unreachable() {
    for edit in [size(2), roll(), upgrade()] {
        for pod in ["db-0-0", "db-0-2"] {
            let mut world = filled(stored());
            world.database().nodes.get_mut(pod).unwrap().answers = false;
            let held = world.edit(edit.clone()).settle().condition("RemovalHeld").unwrap();
            assert!(held.is_true() && world.blocked().contains(&format!("waiting for {pod}")));
            assert_eq!((world.names("Pod").len(), world.claims().len()), (3, 3));
            assert!(world.restarts.is_empty() && world.database().orders.is_empty());
            world.database().nodes.get_mut(pod).unwrap().answers = true;
            assert_whole(&mut world);
        }
    }
}

#[test]
fn an_answer_that_the_driver_does_not_know_is_not_a_yes() {
    let mut world = filled(stored());
    world.edit(size(2));
    for (garbled, saying) in [
        (
            ("partitions_remaining=0", "partitions_remaining=few"),
            "no valid migrate_partitions_remaining",
        ),
        (("effective_is_quiesced", "is_quiesced"), "no valid effective_is_quiesced"),
        (("C0DE", "stable "), "answered cluster-stable: with"),
    ] {
        world.database().garbled = Some(garbled);
        world.settle();
        assert!(world.blocked().contains(saying), "{}", world.blocked());
        assert_eq!(world.names("Pod").len(), 3);
    }
}

#[test]
fn a_server_whose_sidecar_is_not_ready_does_not_count_as_down() {
    let mut world = filled(stored());
    world.get("Pod", "db-0-1")["status"]["containerStatuses"] =
        json!([{ "name": "aerospike-server", "ready": true }, { "name": "s", "ready": false }]);
    world.garble().edit(upgrade()).settle();
    assert!(world.blocked().contains("db-0-1 must restart"), "{}", world.blocked());
    assert!(world.restarts.is_empty());
    world.database().garbled = None;
    assert_whole(&mut world);
}

#[test]
fn a_step_waits_for_migrations_and_a_quiesce_is_undone_with_it() {
    let mut world = filled(stored());
    world.database().pace = 0;
    let ready = world.edit(size(2)).settle().condition("Ready").unwrap();
    assert!(ready.message.unwrap().contains("partitions are migrating"));
    assert!(world.database().nodes["db-0-2"].quiesced && world.blocked().is_empty());
    world.database().pace = 5;
    assert_whole(world.edit(size(3)));
    assert_eq!(world.names("Pod").len(), 3);
}

#[test]
fn a_quiesce_that_someone_else_ordered_at_rest_stays() {
    let mut world = filled(secure());
    world.database().nodes.get_mut("db-0-1").unwrap().pending_quiesce = true;
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.database().orders, [""; 0]);
}

#[test]
fn the_only_copy_of_something_always_needs_approval() {
    let mut world = filled(with(in_memory(), size(1)));
    world.edit(roll()).settle();
    assert!(world.blocked().contains("the only copy"), "{}", world.blocked());

    let mut world = filled(in_memory());
    world.edit(config(json!({ "namespaces": [memory("other")] }))).settle();
    assert!(world.blocked().contains("the only copy") && world.restarts.is_empty());

    let own = json!({ "id": 2, "aerospikeConfig": { "namespaces": [memory("own")] } });
    let mut world = filled(racks(json!([{ "id": 1 }, own])));
    world.edit(racks(json!([{ "id": 1 }]))).settle();
    assert!(world.blocked().contains("no pod that stays has namespace own"), "{}", world.blocked());
    assert_eq!(world.approve_all(), ["db-2-0"]);
}

#[test]
fn a_pod_is_drained_before_the_user_is_asked_to_give_up_its_stores() {
    let mut world = filled(stored());
    world.edit(single_copy(in_files(&["b"]))).settle();
    assert!(world.blocked().contains("the other pods hold all its records"), "{}", world.blocked());
    assert_eq!(world.approve_all(), ["db-0-2", "db-0-1", "db-0-0"]);
    assert_whole(&mut world);
}

#[test]
fn forcing_a_restart_approves_no_loss_that_is_added_later() {
    let mut world = filled(stored());
    world.garble().edit(roll()).settle();
    assert!(world.approve().ends_with("/restart"));
    world.edit(single_copy(in_files(&["b"]))).settle();
    assert!(world.restarts.is_empty());
    // Without the loss, the approval holds again.
    assert_eq!(world.edit(stored()).approve_all(), ["db-0-1", "db-0-0"]);
    assert_eq!(world.restarts, [["db-0-2"], ["db-0-1"], ["db-0-0"]]);
}

#[test]
fn a_drained_pod_leaves_its_local_claims_behind_even_across_a_crash() {
    let local = json!({ "storage": { "localStorageClasses": ["ssd"] } });
    let mut world = filled(with(stored(), local));
    let node = world.get("Pod", "db-0-1")["spec"]["nodeName"].clone();
    world.get("Pod", "db-0-1")["metadata"]["finalizers"] = json!(["stopping"]);
    world.edit(json!({ "k8sNodeBlockList": [node] })).dies_after = Some(1);
    world.settle();
    assert_eq!(world.claims(), ["work-db-0-0", "work-db-0-2"]);
    world.remove("Pod", "db-0-1");
    assert_whole(&mut world);
}

#[test]
fn nothing_is_moved_to_a_server_that_is_full() {
    for edit in [size(2), roll()] {
        let mut world = filled(stored());
        world.database().nodes.get_mut("db-0-0").unwrap().full = true;
        world.edit(edit).settle();
        assert!(world.blocked().contains("test is full on db-0-0"), "{}", world.blocked());
        assert_eq!(world.database().orders, [""; 0]);
    }
}

#[test]
fn the_fill_delay_holds_for_a_restart_and_is_lifted_for_a_removal() {
    let delay = config(json!({ "service": { "migrate-fill-delay": 600 } }));
    let mut world = filled(with(stored(), delay));
    assert_whole(world.edit(upgrade()));
    assert!(!world.database().orders.concat().contains("set-config"));
    assert_whole(world.edit(size(2)));
    assert!(world.database().nodes.values().all(|node| node.fill_delay == 600));
}

#[test]
fn a_server_that_has_not_found_the_others_gets_a_tip() {
    let mut world = filled(stored());
    world.database().lacks_seeds = true;
    assert_whole(world.edit(size(4)));
    assert_eq!(world.database().orders, ["db-0-3 tip:host=db-0-0.db.ns;port=3002;tls=false"]);
}

#[test]
fn a_cluster_at_rest_is_not_asked_and_nothing_is_written() {
    let mut world = filled(stored());
    world.garble().restart_host();
    assert_eq!((world.pass().requeue_after, &world.events), (None, &vec![]));
    assert_eq!(world.changes, Vec::<Change>::new());
}
