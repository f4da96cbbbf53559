//! Steps that would cost a pod its data.

use super::*;
use crate::approval::BLOCKED;
use crate::retired::RETIRED;

const BEFORE_SIX: &str = "aerospike-server-enterprise:5.7.0.0";
const CLAIM: &str = "PersistentVolumeClaim";

fn label() -> Value {
    json!({ "podSpec": { "metadata": { "labels": { "team": "a" } } } })
}

fn in_memory() -> Value {
    namespace(json!({}))
}

fn erasing() -> Value {
    json!({ "storage": { "filesystemVolumePolicy": { "initMethod": "deleteFiles" } } })
}

fn image_of(world: &mut World, pod: &str) -> Value {
    world.get("Pod", pod)["spec"]["containers"][0]["image"].clone()
}

#[track_caller]
fn assert_holds(world: &mut World, saying: &str) {
    let restarts = world.restarts.len();
    assert!(!world.settle().condition("Ready").unwrap().is_true());
    assert!(world.blocked().contains(saying), "{:?} does not say {saying:?}", world.blocked());
    assert_eq!(world.restarts.len(), restarts);
}

#[test]
fn a_pod_with_a_namespace_in_memory_needs_approval_unless_the_database_confirms() {
    // The second change makes the namespace safe, but the running pods still have it in memory.
    for change in [label(), in_files(&["a"])] {
        let mut world = World::running(in_memory());
        assert_holds(world.garble().edit(change), "empties namespace test");
        assert_eq!(world.approve_all(), ["db-0-2", "db-0-1", "db-0-0"]);
    }
}

#[test]
fn a_pod_with_nothing_in_memory_yet_restarts_without_approval() {
    let mut world = World::running(json!({}));
    let mut both = in_files(&["test.dat"]);
    both["aerospikeConfig"]["namespaces"].as_array_mut().unwrap().push(memory("cache"));
    assert_eq!(world.edit(both).settle().result, Ok(Outcome::Done));

    world.restarts.clear();
    world.fail("db-0-1", "ErrImagePull");
    world.garble().edit(label()).settle();
    assert_eq!(world.restarts, [["db-0-1"]]);
}

#[test]
fn no_pod_is_evicted_with_a_namespace_in_memory_or_from_a_removed_rack() {
    let mut world = World::running(in_memory());
    assert_eq!(world.evictions_allowed(), 0);
    let why = &world.get("PodDisruptionBudget", "db")["metadata"]["annotations"][BLOCKED];
    assert!(text(why).contains("only in memory"));
    world.edit(in_files(&["a"])).approve_all();
    assert_eq!(world.evictions_allowed(), 1);

    let mut world = World::running(racks(json!([{ "id": 1 }, { "id": 2 }])));
    world.garble().edit(racks(json!([{ "id": 1 }]))).settle();
    assert_eq!(world.evictions_allowed(), 0);
    world.approve_all();
    assert_eq!(world.evictions_allowed(), 1);
}

#[test]
fn a_change_of_stores_reaches_no_child_before_it_is_approved() {
    let engine = |patch: Value| {
        let base = json!({ "type": "device", "files": ["/opt/aerospike/a"], "filesize": 8 });
        namespace(json!({ "storage-engine": with(base, patch) }))
    };
    let mounts = |work: &str, spare: &str| {
        let both = [claim("work", work, "Filesystem"), claim("spare", spare, "Filesystem")];
        json!({ "storage": { "volumes": both } })
    };
    let start = || World::running(with(engine(json!({})), mounts("/opt/aerospike", "/spare")));
    for (change, saying) in [
        (in_files(&["b"]), "drops the records that namespace test has in /a of volume work"),
        (in_memory(), "drops the records"),
        (mounts("/spare", "/opt/aerospike"), "drops the records"),
        (config(json!({ "namespaces": [memory("other")] })), "drops namespace test"),
        (engine(json!({ "type": "pmem" })), "changes the storage engine"),
        (engine(json!({ "filesize": 4 })), "cut short"),
        (config(json!({ "service": { "work-directory": "/spare" } })), "leaves its users"),
    ] {
        let mut world = start();
        let children = |world: &mut World| {
            ["ConfigMap", "StatefulSet"].map(|kind| world.get(kind, "db-0").clone())
        };
        let before = children(&mut world);
        assert_holds(world.edit(change), saying);
        assert_eq!(children(&mut world), before);
        assert_eq!(world.approve_all(), ["db-0-2", "db-0-1", "db-0-0"]);
    }
    let more = json!({ "filesize": 16, "files": ["/opt/aerospike/a", "/opt/aerospike/b"] });
    assert_eq!(start().edit(engine(more)).settle().result, Ok(Outcome::Done));
}

#[test]
fn a_store_that_was_taken_out_is_reused_only_on_approval() {
    let mut world = World::running(in_files(&["a", "b"]));
    world.edit(in_files(&["a"])).approve_all();
    assert_eq!(world.edit(label()).settle().result, Ok(Outcome::Done));
    assert_holds(world.edit(in_files(&["a", "b"])), "reuses /b of volume work");
    assert_eq!(world.approve_all().len(), 3);
    assert_eq!(world.edit(json!({ "image": NEWER })).settle().result, Ok(Outcome::Done));
}

#[test]
fn an_approval_across_version_six_puts_no_other_pod_at_risk() {
    let two = racks(json!([{ "id": 1 }, { "id": 2 }]));
    let mut world = World::running(with(two, json!({ "image": BEFORE_SIX })));
    world.edit(json!({ "image": IMAGE })).settle();
    world.follow_command().settle();
    assert_eq!(image_of(&mut world, "db-1-1"), IMAGE);

    // Nodes fail under a pod that has crossed, one of its rack that has not, and one of another.
    for pod in world.names("Pod") {
        world.remove("Pod", &pod);
    }
    assert_holds(&mut world, "starting pod db-1-0 takes it across server version 6.0");
    assert_eq!(image_of(&mut world, "db-2-0"), BEFORE_SIX);
    assert_eq!(["db-1-0", "db-1-1", "db-2-0"].map(|pod| world.is_gated(pod)), [true, false, false]);
    assert_eq!(world.approve_all(), ["db-1-0", "db-2-0"]);
    assert_eq!(
        world.get("StatefulSet", "db-1")["spec"]["template"]["spec"].get("schedulingGates"),
        None
    );
}

#[test]
fn a_gated_pod_gets_its_data_back_when_the_change_is_taken_back() {
    let mut world = World::running(json!({}));
    world.edit(in_files(&["other"])).settle();
    world.follow_command().settle();
    world.remove("Pod", "db-0-0");
    world.settle();
    assert!(world.is_gated("db-0-0"));
    assert_eq!(world.edit(in_files(&["test.dat"])).approve_all(), ["db-0-2"]);
}

#[test]
fn a_pod_that_is_missing_when_the_spec_changes_comes_back_whole() {
    let mut world = World::running(json!({ "image": BEFORE_SIX, "size": 1 }));
    world.remove("Pod", "db-0-0");
    assert_holds(world.edit(json!({ "image": IMAGE })), "wipes its data");
    assert_eq!(image_of(&mut world, "db-0-0"), BEFORE_SIX);
}

#[test]
fn a_paused_cluster_is_left_alone() {
    let mut world = World::running(json!({}));
    let run = world.edit(with(label(), json!({ "paused": true, "size": 5 }))).settle();
    assert_eq!(run.entries, []);
    assert_eq!(run.condition("Ready").unwrap().reason.unwrap(), "Paused");
    assert_eq!(world.edit(json!({ "paused": false })).settle().result, Ok(Outcome::Done));
    assert_eq!(world.restarts.len(), 3);
}

#[test]
fn a_restore_over_kept_claims_starts_no_pod_that_would_erase_them() {
    let restored = |keeps_status: bool| {
        let mut world = World::running(erasing());
        world.objects.retain(|(kind, _), _| kind == CLAIM);
        for name in world.claims() {
            let copy = json!({ "metadata": { "uid": format!("new-{name}"), "labels": null } });
            merge(world.get(CLAIM, &name), &copy);
        }
        if !keeps_status {
            world.parent["status"] = Value::Null;
        }
        assert_holds(&mut world, "starting db-0-0, db-0-1, db-0-2 erases claims");
        assert!(world.names("Pod").is_empty());
        world
    };
    let keep = json!({ "storage": { "filesystemVolumePolicy": { "initMethod": "none" } } });
    assert_eq!(restored(false).edit(keep).settle().result, Ok(Outcome::Done));
    assert_eq!(restored(true).follow_command().settle().result, Ok(Outcome::Done));
}

/// A cluster that has shrunk from three pods to two, and has kept the third one's claim.
fn shrunk(patch: Value) -> World {
    let mut world = World::running(patch);
    world.edit(json!({ "size": 2 })).approve_all();
    world
}

#[test]
fn growth_over_a_removed_pods_records_waits_for_approval_or_an_empty_claim() {
    let regrown = || {
        let mut world = shrunk(json!({}));
        assert_holds(world.edit(json!({ "size": 4 })), "db-0-2 brings back records");
        assert!(world.blocked().contains("(work-db-0-2)"), "{}", world.blocked());
        assert_eq!(world.names("Pod").len(), 2);
        world
    };
    let mut approved = regrown();
    assert_eq!(approved.approve_all(), ["db-0-2"]);
    assert_eq!(approved.get(CLAIM, "work-db-0-2")["metadata"]["annotations"][RETIRED], Value::Null);

    let mut emptied = regrown();
    emptied.remove(CLAIM, "work-db-0-2");
    assert_eq!(emptied.settle().result, Ok(Outcome::Done));
}

#[test]
fn a_claim_that_holds_no_records_does_not_hold_growth() {
    let mut world = shrunk(in_memory());
    assert_eq!(world.edit(json!({ "size": 3 })).settle().result, Ok(Outcome::Done));
}

#[test]
fn a_recreated_cluster_starts_on_its_members_claims_and_not_on_a_retired_one() {
    let recreated = |size: u32| {
        let mut world = shrunk(json!({}));
        world.objects.retain(|(kind, _), _| kind == CLAIM);
        world.parent["status"] = Value::Null;
        world.edit(json!({ "size": size }));
        world
    };
    assert_eq!(recreated(2).settle().result, Ok(Outcome::Done));
    assert_holds(&mut recreated(3), "starting db-0-2 brings back records");
}

#[test]
fn a_rack_that_returns_holds_even_if_release_1_removed_it() {
    let both = racks(json!([{ "id": 1 }, { "id": 2 }]));
    let mut world = World::running(both.clone());
    world.edit(racks(json!([{ "id": 1 }]))).approve_all();
    let unmarked = json!({ "metadata": { "annotations": { RETIRED: null } } });
    merge(world.get(CLAIM, "work-db-2-0"), &unmarked);
    world.settle();
    assert_holds(world.edit(both), "starting db-2-0 brings back records");
}

#[test]
fn the_claims_of_running_pods_are_listed_again_before_any_eviction() {
    let mut world = World::running(erasing());
    let outdated = json!({ "initializedVolumes": ["work@old", "other@1"] });
    world.parent["status"] = json!({ "pods": { "db-0-0": outdated } });
    world.pass();
    let mut item = |claim| format!("work@{}", text(&world.get(CLAIM, claim)["metadata"]["uid"]));
    let (first, second) = (item("work-db-0-0"), item("work-db-0-1"));
    let entries = &world.parent["status"]["pods"];
    assert_eq!(entries["db-0-0"]["initializedVolumes"], json!(["other@1", first]));
    assert_eq!(entries["db-0-1"]["initializedVolumes"], json!([second]));
}
