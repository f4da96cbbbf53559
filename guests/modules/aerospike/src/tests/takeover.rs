//! Clusters that the original operator started.

use super::*;
use crate::record::{RECORD, SCALE};

fn sidecar(more: Value) -> Value {
    json!({ "podSpec": { "sidecars": [with(json!({ "name": "s", "image": "helper" }), more)] } })
}

/// A running cluster with none of this module's annotations, and with the pods' own entries.
pub fn inherited(patch: Value) -> World {
    let mut world = World::running(patch);
    for name in world.names("StatefulSet") {
        // The host has adopted them, and the module has yet to write.
        let unmarked =
            json!({ "annotations": { RECORD: null, SCALE: null, "kubegraft.dev/hash": null } });
        let bare = json!({ "annotations": null });
        let patch = json!({ "metadata": unmarked, "spec": { "template": { "metadata": bare } } });
        merge(world.get("StatefulSet", &name), &patch);
    }
    for name in world.names("Pod") {
        world.remove("Pod", &name);
        let data = world.get("ConfigMap", name.rsplit_once('-').unwrap().0)["data"].clone();
        world.parent["status"]["pods"][name] = json!({
            "aerospikeConfigHash": data["aerospikeConfHash"],
            "networkPolicyHash": data["networkPolicyHash"],
            "podSpecHash": "of Go's JSON",
        });
    }
    world.control();
    world.control();
    world.annotate(crate::exposure::WITHOUT_PASSWORD, Value::Null);
    assert!(
        !json!(world.objects.values().collect::<Vec<_>>())
            .to_string()
            .contains("kubegraft.dev/aerospike")
    );
    world
}

#[test]
fn taking_over_restarts_nothing_even_if_the_spec_is_respelt() {
    let mut world = inherited(sidecar(json!({
        "resources": { "limits": { "cpu": "5" } }, "ports": [{ "containerPort": 1, "protocol": "TCP" }],
    })));
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    world.edit(sidecar(json!({
        "resources": { "limits": { "cpu": "5000m" }, "requests": {} }, "ports": [{ "containerPort": 1 }],
    })));
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    world.parent["status"] = Value::Null;
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert!(world.restarts.is_empty());
}

#[test]
fn inherited_pods_restart_for_a_real_change() {
    for change in [
        json!({ "image": NEWER }),
        config(json!({ "service": { "proto-fd-max": 9 } })),
        json!({ "aerospikeNetworkPolicy": { "access": "pod" } }),
        sidecar(json!({})),
        volumes(&[scratch("tmp", "/tmp")]),
    ] {
        let mut world = inherited(json!({}));
        assert_eq!(world.edit(change).settle().result, Ok(Outcome::Done));
        assert_eq!(world.restarts, [["db-0-2"], ["db-0-1"], ["db-0-0"]]);
    }
}

#[test]
fn a_rollout_that_the_original_left_unfinished_is_finished() {
    let mut world = inherited(json!({}));
    world.parent["status"]["pods"]["db-0-0"]["aerospikeConfigHash"] = json!("older");
    world.settle();
    assert_eq!(world.restarts, [["db-0-0"]]);
}

#[test]
fn the_status_stands_in_for_a_missing_record() {
    let port = config(json!({ "network": { "fabric": { "port": 4001 } } }));
    assert_invalid(&inherited(json!({})).edit(port).pass(), "the fabric port");

    let mut world = inherited(with(cascading(), racks(json!([{ "id": 1 }, { "id": 2 }]))));
    world.edit(with(racks(json!([{ "id": 1 }])), json!({ "size": 2 }))).approve_all();
    assert!(!world.claims().contains(&"work-db-2-0".into()));
}

#[test]
fn with_no_record_or_status_claims_are_kept_and_volumes_cannot_change() {
    let mut world = inherited(with(cascading(), racks(json!([{ "id": 1 }, { "id": 2 }]))));
    world.parent["status"] = Value::Null;
    assert_invalid(&world.edit(volumes(&[claim("data", "/d", "Block")])).pass(), "cannot be added");
    world
        .edit(volumes(&[]))
        .edit(with(racks(json!([{ "id": 1 }])), json!({ "size": 2 })))
        .approve_all();
    assert!(world.claims().contains(&"work-db-2-0".into()));
}

#[test]
fn stateful_sets_are_found_by_their_labels_and_adopted_first() {
    let mut world = inherited(racks(json!([{ "id": 1 }, { "id": 2 }])));
    let set = world.remove("StatefulSet", "db-2");
    world.edit(racks(json!([{ "id": 1 }])));
    let owned =
        |uid| with(set.clone(), json!({ "metadata": { "ownerReferences": [{ "uid": uid }] } }));

    let run = world.test().object(owned("first")).reconcile();
    assert_eq!(run.entries.len(), 1);
    assert!(run.child::<StatefulSet>("db-2").unwrap().create_only);
    let run = world.test().object(owned("another's")).reconcile();
    assert!(run.child::<StatefulSet>("db-2").is_none());
}
