use k8s::api::core::v1::{PersistentVolumeClaim, Pod};
use kubegraft_sdk::prelude::*;

use super::world::{World, disturbances};
use crate::view::Slots;

/// Two shards, of which the spec wants one, and the other has been drained.
fn drained() -> World {
    let mut world = World::healthy(2, 1);
    world.parent["spec"]["shards"] = json!(1);
    world.set_primary("db-0-0", Slots(vec![(0, 16383)]));
    world.set_primary("db-1-0", Slots::default());
    world
}

/// Carries out each migration that the module starts, and gives how many there were.
fn migrate_until_balanced(world: &mut World) -> usize {
    for count in 0..100 {
        let run = world.run();
        let Some(action) = run.actions().pop() else { return count };
        assert_eq!(disturbances(&run).len(), 1);
        let (from, with) = (action.targets[0].name(), &action.arguments["with"]);
        let (to, slots) =
            (with["to"].as_str().unwrap(), Slots::deserialize(&with["slots"]).unwrap());
        let is_moved =
            |slot: &u16| slots.0.iter().any(|(first, last)| (first..=last).contains(&slot));
        let left = world.views[from].me.slots.iter().filter(|slot| !is_moved(slot)).collect();
        let mut gained: Vec<_> = world.views[to].me.slots.iter().chain(slots.iter()).collect();
        gained.sort_unstable();
        world.set_primary(from, left);
        world.set_primary(to, gained.into_iter().collect());
    }
    panic!("the slots never come to rest");
}

#[test]
fn the_slots_end_up_evenly_on_the_wanted_shards_in_few_migrations() {
    let mut world = World::unformed(5, 0);
    world.set_primary("db-0-0", Slots(vec![(0, 16383)]));
    let counts =
        |world: &World| Vec::from_iter(world.views.values().map(|view| view.me.slots.len()));
    assert_eq!(migrate_until_balanced(&mut world), 4);
    assert_eq!(counts(&world), [3277, 3277, 3277, 3277, 3276]);

    world.parent["spec"]["shards"] = json!(3);
    assert_eq!(migrate_until_balanced(&mut world), 4);
    assert_eq!(counts(&world), [5462, 5461, 5461, 0, 0]);
    assert_eq!(world.run().deleted::<PersistentVolumeClaim>(), ["db-3-0", "db-4-0"]);
}

#[test]
fn a_drained_shard_goes_with_its_replicas_first() {
    let run = drained().run();
    assert_eq!(run.deleted::<Pod>(), ["db-1-1", "db-1-0"]);
    assert_eq!(run.deleted::<PersistentVolumeClaim>(), ["db-1-1", "db-1-0"]);
}

#[test]
fn any_doubt_keeps_a_drained_shard() {
    type Doubt = fn(&mut World);
    let doubts: [(Doubt, &str); 7] = [
        (|world| world.view("db-1-1").has_keys = true, "db-1-1 still holds slots or keys"),
        (|world| world.view("db-1-0").migrating = true, "slots are moving on db-1-0"),
        (|world| _ = world.views.remove("db-1-0"), "waiting for db-1-0: it timed out"),
        (|world| _ = world.views.remove("db-0-1"), "waiting for db-0-1: it timed out"),
        (|world| world.remove::<Pod>("db-1-0"), "waiting for db-1-0: it has no Pod"),
        (
            |world| world.view("db-0-1").syncing = true,
            "waiting for db-0-1: it is not in sync with its primary",
        ),
        (
            |world| world.view("db-0-1").peers[1].slots = Slots(vec![(1, 1)]),
            "waiting for db-0-1: it has old news of db-1-0",
        ),
    ];
    for (doubt, reason) in doubts {
        let mut world = drained();
        doubt(&mut world);
        world.assert_only_waits(reason);
    }
}

#[test]
fn a_failed_migration_is_explained_and_tried_again() {
    let mut world = World::healthy(2, 1);
    world.parent["spec"]["shards"] = json!(1);
    world.view("db-1-0").migration_error = Some("Connection lost".into());
    world.view("db-0-0").migration_error = Some("Out of memory".into());
    let run = world.run();
    assert_eq!(disturbances(&run), ["move-slots db-1-0"]);
    assert_eq!(
        run.condition("Ready").unwrap().message.unwrap(),
        "moving 8192 slots from shard 1 to shard 0; the last migration failed: Out of memory"
    );
    assert!(run.events[0].warning);
}

#[test]
fn a_surplus_server_that_is_the_primary_hands_over_before_it_goes() {
    let mut world = World::healthy(1, 2);
    world.parent["spec"]["replicasPerShard"] = json!(0);
    world.set_primary("db-0-2", Slots(vec![(0, 16383)]));
    assert_eq!(disturbances(&world.run()), ["fail-over db-0-0"]);
    world.set_primary("db-0-0", Slots(vec![(0, 16383)]));
    assert_eq!(world.run().deleted::<PersistentVolumeClaim>(), ["db-0-1", "db-0-2"]);
}

#[test]
fn a_surplus_server_that_cannot_start_goes_only_if_it_never_had_a_volume() {
    let mut world = drained();
    world.set_container("db-1-1", json!({ "waiting": { "reason": "ErrImagePull" } }));
    world.child::<PersistentVolumeClaim>("db-1-1")["status"] = json!({ "phase": "Bound" });
    world.assert_only_waits("waiting for db-1-1: its Pod is in ErrImagePull");
    world.child::<PersistentVolumeClaim>("db-1-1")["status"] = json!({ "phase": "Pending" });
    assert_eq!(disturbances(&world.run()), ["delete Pod db-1-1", "delete claim db-1-1"]);
}
