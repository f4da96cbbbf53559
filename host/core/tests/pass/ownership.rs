//! Whose an object is, and what may therefore be pruned.

use kubegraft_core::model::json::text;
use kubegraft_core::model::{Outcome, tracking};
use serde_json::json;

use crate::harness::{Harness, assert_problem};
use crate::plans::*;

#[test]
fn a_name_stays_with_its_first_owner() {
    let mut host = Harness::new();
    host.want("first", &[apply(config_map("shared"))]);
    let shared = host.cluster.get("ConfigMap", "shared");
    let theirs = config_map_with("theirs", json!({ "k": "theirs", "more": "theirs" }));
    let theirs = host.cluster.create(theirs);

    let second = host.want("second", &[apply(config_map_with("shared", json!({ "k": "second" })))]);
    assert_problem(&second, "Conflict", "belongs to Probe test/first");
    assert_problem(&host.want("third", &[apply(config_map("theirs"))]), "Conflict", "--adopt");
    host.want("second", &[delete("ConfigMap", "shared")]);
    host.cluster.delete("Probe", "second");
    host.settle("first");
    assert_eq!(host.cluster.get("ConfigMap", "shared"), shared);
    assert_eq!(host.cluster.get("ConfigMap", "theirs"), theirs);

    host.context.adopt.unowned = true;
    host.settle("third");
    let adopted = host.cluster.get("ConfigMap", "theirs");
    assert_eq!(adopted["data"], json!({ "k": "v", "more": "theirs" }));
    let fourth = host.want("fourth", &[apply(config_map("shared"))]);
    assert_problem(&fourth, "Conflict", "belongs to Probe");
}

#[test]
fn a_child_that_loses_its_annotations_is_not_pruned_until_it_is_planned_again() {
    let mut host = Harness::new();
    host.want("a", &[retained(config_map("c"))]);
    host.want("a", &[]);
    host.cluster.patch("ConfigMap", "c", json!({ "metadata": { "annotations": null } }));
    host.settle("a");
    assert!(host.cluster.has("ConfigMap", "c"));

    host.want("a", &[apply(config_map("c"))]);
    host.want("a", &[]);
    assert_eq!(host.cluster.find("ConfigMap", "c"), None);
}

#[test]
fn a_copy_of_a_child_or_a_forged_label_is_never_pruned() {
    let mut host = Harness::new();
    host.want("a", &[apply(config_map("original"))]);
    host.want("b", &[]);
    let original = host.cluster.get("ConfigMap", "original");
    let managers = host.cluster.field_managers("ConfigMap", "original");
    let managers = json!({ "metadata": { "managedFields": managers } });
    let server = json!({ "uid": null, "resourceVersion": null, "managedFields": null });
    let copies = [
        json!({ "name": "by-kubectl" }),
        json!({ "name": "by-program", "ownerReferences": [] }),
        json!({ "namespace": "other", "ownerReferences": null }),
    ];
    let copies = copies.map(|metadata| {
        let mut copy = with(original.clone(), json!({ "metadata": server }));
        json_patch::merge(&mut copy["metadata"], &metadata);
        let metadata = &host.cluster.create(copy)["metadata"];
        let name = format!("{}/{}", text(&metadata["namespace"]), text(&metadata["name"]));
        // Some restore tools put the field managers back.
        host.cluster.patch("ConfigMap", &name, managers.clone());
        let stored = host.cluster.get("ConfigMap", &name);
        let restored = host.cluster.field_managers("ConfigMap", &name);
        assert!(restored.to_string().contains("kubegraft/probe"));
        (name, stored)
    });

    let forged = json!({ "labels": { tracking::PARENT_UID: host.cluster.uid("Probe", "b") } });
    host.cluster.patch("ConfigMap", "original", json!({ "metadata": forged }));
    host.restart();
    host.settle("b");
    host.settle("a");
    let repaired = host.cluster.get("ConfigMap", "original");
    assert_eq!(repaired["metadata"]["labels"], original["metadata"]["labels"]);
    assert_eq!(repaired["metadata"]["uid"], original["metadata"]["uid"]);

    host.run("a", |world, _| {
        let children = world.children("v1", "ConfigMap").unwrap().len();
        (Outcome::Done, plan_with_status(&[], json!({ "children": children })))
    });
    assert_eq!(host.cluster.get("Probe", "a")["status"]["children"], 0);
    for (name, copy) in copies {
        assert_eq!(host.cluster.get("ConfigMap", &name), copy);
    }
}
