//! Removals that the database does not confirm, and the claims that go with a pod.

use kubegraft_sdk::database::APPROVE_REMOVAL as APPROVE;

use super::*;

/// A running cluster whose answers the driver does not know, so that each removal needs approval.
fn running(patch: Value) -> World {
    let mut world = World::running(patch);
    world.garble();
    world
}

fn size(size: u32) -> Value {
    json!({ "size": size })
}

fn doomed(world: &World) -> Vec<String> {
    let run = world.test().finalize();
    assert_eq!(run.result, Ok(Outcome::Done));
    run.deleted::<PersistentVolumeClaim>().into_iter().map(Into::into).collect()
}

/// The cluster's claims cascade, and so do those of rack 1. Rack 2 keeps its own.
fn mixed() -> World {
    let keeper = json!({ "id": 2, "storage": { "volumes": [work()] } });
    running(with(with(cascading(), size(3)), racks(json!([{ "id": 1 }, keeper, { "id": 3 }]))))
}

#[test]
fn shrinking_takes_one_approved_pod_at_a_time() {
    let mut world = running(with(cascading(), size(4)));
    world.parent["status"]["pods"] = json!({ "db-0-0": {}, "db-0-3": {} });
    let held = world.edit(size(2)).settle().condition("RemovalHeld").unwrap();
    let uid = text(&world.get("Pod", "db-0-3")["metadata"]["uid"])[..8].to_owned();
    let command =
        format!("kubectl annotate aerospikecluster db -n ns --overwrite {APPROVE}=db-0-3@{uid}");
    assert!(held.is_true() && held.message.as_deref() == Some(world.blocked()));
    assert!(world.blocked().ends_with(&command) && world.blocked().contains("(work-db-0-3)"));
    assert!(world.saw("ApprovalRequired [rack-0]"));
    assert_eq!(world.names("Pod").len(), 4);

    world.approve();
    assert_eq!(world.pass().applied::<StatefulSet>("db-0")["spec"]["replicas"], 3);
    assert!(world.pass().deleted::<PersistentVolumeClaim>().is_empty(), "the pod is still there");
    world.settle();
    assert_eq!(world.claims(), ["work-db-0-0", "work-db-0-1", "work-db-0-2"]);
    assert_eq!(world.parent["status"]["pods"], json!({ "db-0-0": {} }));
    assert_eq!(world.approve_all(), ["db-0-2"]);
    assert_eq!(world.parent["metadata"]["annotations"][APPROVE], Value::Null);
}

#[test]
fn claims_stay_without_cascade_delete_and_are_not_deleted_later() {
    let mut world = running(json!({}));
    world.edit(size(2)).approve_all();
    world.edit(cascading()).settle();
    assert_eq!((world.names("Pod").len(), world.claims().len()), (2, 3));
}

#[test]
fn a_removed_rack_empties_before_it_goes_under_its_own_policy() {
    let mut world = mixed();
    world.edit(racks(json!([{ "id": 1 }]))).settle();
    assert_eq!(world.names("Pod").len(), 5, "rack 1 grows first");
    world.approve();
    assert!(world.pass().deleted::<StatefulSet>().is_empty());
    world.approve_all();
    assert_eq!([world.names("StatefulSet"), world.names("ConfigMap")], [["db-1"]; 2]);
    assert_eq!(world.claims(), ["work-db-1-0", "work-db-1-1", "work-db-1-2", "work-db-2-0"]);
    assert!(!doomed(&world).contains(&"work-db-2-0".into()));
}

#[test]
fn turning_cascade_delete_off_in_time_spares_the_claims() {
    let off = json!({ "storage": { "filesystemVolumePolicy": null } });
    let mut world = mixed();
    world.edit(racks(json!([{ "id": 1 }]))).settle();
    world.edit(off.clone()).approve_all();
    assert!(world.claims().contains(&"work-db-3-0".into()));

    for change_of_mind in [off, size(3)] {
        let mut world = running(cascading());
        world.edit(size(2)).settle();
        world.approve();
        world.pass();
        let uid = world.get("PersistentVolumeClaim", "work-db-0-2")["metadata"]["uid"].clone();
        world.control();
        assert_eq!(world.edit(change_of_mind).settle().result, Ok(Outcome::Done));
        assert_eq!(world.get("PersistentVolumeClaim", "work-db-0-2")["metadata"]["uid"], uid);
    }
}

#[test]
fn an_old_approval_never_covers_a_later_removal() {
    let mut world = running(json!({}));
    world.edit(size(2)).settle();
    let used = world.approve();
    world.settle();
    world.edit(size(3)).approve_all();
    for name in [used.as_str(), "db-0-2", "*"] {
        world.set_approval(name);
        world.edit(size(2)).settle();
        assert_eq!(world.names("Pod").len(), 3);
    }

    // This one is given, but the shrink is taken back before it is used.
    world.approve();
    world.edit(size(3)).settle();
    world.edit(size(2)).settle();
    assert_eq!(world.names("Pod").len(), 3);
}

#[test]
fn an_approved_pod_stays_while_another_is_down() {
    let mut world = running(size(4));
    world.edit(size(2)).settle();
    let uid = text(&world.get("Pod", "db-0-2")["metadata"]["uid"])[..8].to_owned();
    let both = format!("db-0-2@{uid}, {}", world.approve());
    world.set_approval(&both);
    world.unready("db-0-0");
    world.settle();
    assert_eq!(world.names("Pod").len(), 4);
    world.mend("db-0-0");
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.names("Pod").len(), 2);
}

#[test]
fn a_pod_that_never_had_a_node_or_a_volume_goes_without_approval() {
    let mut world = running(json!({}));
    merge(
        world.get("Pod", "db-0-2"),
        &json!({ "spec": { "nodeName": null }, "status": { "phase": "Pending" } }),
    );
    world.edit(size(2)).settle();
    assert!(world.blocked().contains("db-0-2"), "its claim is bound");
    world.get("PersistentVolumeClaim", "work-db-0-2")["spec"]["volumeName"] = Value::Null;
    assert_eq!(world.settle().result, Ok(Outcome::Done));
}

#[test]
fn a_missing_pod_is_waited_for_or_held() {
    let mut world = running(json!({}));
    world.remove("Pod", "db-0-2");
    world.edit(size(2)).pass();
    assert!(world.blocked().contains("approve-removal=db-0-2@"));
    world.remove("Pod", "db-0-0");
    assert!(matches!(world.pass().result, Ok(Outcome::Waiting(why)) if why.contains("db-0-0")));
}

#[test]
fn scaling_or_deleting_the_stateful_set_by_hand_costs_no_claim_or_pod() {
    let mut world = running(cascading());
    world.edit(size(2)).settle();
    world.remove("StatefulSet", "db-0");
    world.settle();
    assert_eq!(world.names("Pod").len(), 3);

    world.get("StatefulSet", "db-0")["spec"]["replicas"] = json!(0);
    let claims = world.claims();
    world.control();
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.claims(), claims);
}

#[test]
fn deletion_takes_only_the_claims_that_cascade() {
    let kept = with(claim("kept", "/k", "Filesystem"), json!({ "cascadeDelete": false }));
    let mut world = running(with(with(cascading(), size(1)), volumes(&[kept])));
    let template = world.get("PersistentVolumeClaim", "work-db-0-0").clone();
    for (name, mode, annotations) in [
        ("a-untied", "Filesystem", json!({})),
        ("b-older", "Filesystem", json!({ "storage-path": "/k" })),
        ("c-older", "Filesystem", json!({ "storage-path": "/opt/aerospike" })),
        ("d-unknown", "Filesystem", json!({ "storage-volume": "gone" })),
        ("e-unknown", "Block", json!({ "storage-volume": "gone" })),
        ("kept-db-0-1", "Filesystem", json!({ "storage-volume": "overwritten" })),
    ] {
        let mut claim = with(
            template.clone(),
            json!({ "metadata": { "name": name }, "spec": { "volumeMode": mode } }),
        );
        claim["metadata"]["annotations"] = annotations;
        world.insert(claim);
    }
    assert_eq!(doomed(&world), ["c-older", "d-unknown", "work-db-0-0"]);
}

#[test]
fn an_invalid_spec_cannot_doom_a_claim_or_block_deletion() {
    let mut world = running(json!({}));
    assert_eq!(doomed(world.edit(cascading())).len(), 3);
    assert!(doomed(world.edit(size(999))).is_empty());
    assert!(doomed(world.edit(json!({ "size": "many" }))).is_empty());
}

#[test]
fn a_lost_status_deletes_nothing() {
    let mut world = running(cascading());
    world.parent["status"] = Value::Null;
    for pod in world.names("Pod") {
        world.fail(&pod, "CrashLoopBackOff");
    }
    let uids = |world: &World| {
        Vec::from_iter(world.objects.values().map(|object| object["metadata"]["uid"].clone()))
    };
    let before = uids(&world);
    world.settle();
    assert_eq!(uids(&world), before);
}

#[test]
fn a_restart_after_a_lost_status_does_not_erase_volumes() {
    let mut world = running(
        json!({ "storage": { "filesystemVolumePolicy": { "initMethod": "deleteFiles" } } }),
    );
    let own = json!({ "initializedVolumes": [format!("work@{}", text(&world.get("PersistentVolumeClaim", "work-db-0-0")["metadata"]["uid"]))] });
    world.parent["status"] = json!({ "pods": { "db-0-0": own } });
    world.edit(json!({ "image": NEWER })).approve_all();
    let uid =
        text(&world.get("PersistentVolumeClaim", "work-db-0-1")["metadata"]["uid"]).to_owned();
    let entries = &world.parent["status"]["pods"];
    assert_eq!(entries["db-0-1"]["initializedVolumes"], json!([format!("work@{uid}")]));
    assert_eq!(entries["db-0-0"], own);
}

#[test]
fn a_claim_is_judged_by_its_rack_and_kept_when_unsure() {
    let mut world = mixed();
    world.get("PersistentVolumeClaim", "work-db-2-0")["metadata"]["labels"]["extra"] = json!("x");
    assert_eq!(doomed(&world), ["work-db-1-0", "work-db-3-0"]);
    world.get("PersistentVolumeClaim", "work-db-3-0")["metadata"]["labels"]["aerospike.com/rack-id"] =
        json!("9");
    assert_eq!(doomed(&world), ["work-db-1-0"]);
}

#[test]
fn a_refused_edit_cannot_doom_a_claim() {
    let kept = with(claim("kept", "/k", "Filesystem"), json!({ "cascadeDelete": false }));
    let mut world = running(with(with(cascading(), size(1)), volumes(&[kept])));
    assert_invalid(&world.edit(volumes(&[])).pass(), "kept cannot be removed");
    assert_eq!(doomed(&world), ["work-db-0-0"]);
}
