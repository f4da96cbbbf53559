//! The end of a parent.

use kubegraft_core::model::{Deletion, Entry, Hook, Outcome, Verdict, World};
use serde_json::{Value, json};

use crate::harness::{Harness, assert_problem};
use crate::plans::*;

fn finalizing() -> Harness {
    Harness::with_manifest(json!({ "parent": { "finalize": true } }))
}

/// Waits until someone sets `status.finished`.
fn until_finished(world: &dyn World) -> Outcome {
    if status_of(world)["finished"] == true { Outcome::Done } else { waiting() }
}

#[track_caller]
fn finish(host: &mut Harness, parent: &str) {
    host.cluster.patch_status(parent, json!({ "finished": true }));
    assert!(host.settle(parent).is_none(), "the parent is still there");
}

#[track_caller]
fn delete_parent(host: &mut Harness, parent: &str) {
    host.cluster.delete("Probe", parent);
    assert!(host.settle(parent).is_none(), "the parent is still there");
}

#[test]
fn a_child_that_cannot_have_an_owner_reference_goes_by_finalizer() {
    let mut host = Harness::new();
    let role = apply(object("rbac.authorization.k8s.io/v1", "ClusterRole", "role"));
    let far = |name| config_map_in("other", name);
    host.want("a", &[role, apply(far("far")), retained(far("retained"))]);
    let parent = host.cluster.get("Probe", "a");
    assert_eq!(parent["metadata"]["finalizers"], json!(["kubegraft.dev/probe"]));
    assert_eq!(host.cluster.owners("ClusterRole", "role"), Value::Null);
    assert_eq!(host.cluster.owners("ConfigMap", "other/far"), Value::Null);

    host.restart();
    delete_parent(&mut host, "a");
    assert_eq!(host.cluster.find("ClusterRole", "role"), None);
    assert_eq!(host.cluster.config_maps(), ["other/retained"]);
}

#[test]
fn a_clean_up_that_applies_an_orphaned_child_does_not_tie_it_to_the_parent_again() {
    let mut host = finalizing();
    host.run("a", |world, hook| match hook {
        Hook::Reconcile => (Outcome::Done, plan(&[apply(config_map("c"))])),
        Hook::Finalize => {
            let drained = config_map_with("c", json!({ "k": "drained" }));
            (until_finished(world), plan(&[apply(drained)]))
        }
    });
    host.cluster.delete_orphaning("Probe", "a");
    host.settle("a");
    assert_eq!(host.cluster.get("ConfigMap", "c")["data"]["k"], "drained");
    host.assert_quiet("a");
    finish(&mut host, "a");
    assert_eq!(host.cluster.owners("ConfigMap", "c"), Value::Null);
}

#[test]
fn orphaning_is_remembered_over_a_restart() {
    for is_seen_before_the_collector in [true, false] {
        let mut host = finalizing();
        host.run("a", |world, hook| match (hook, until_finished(world)) {
            (Hook::Reconcile, _) => {
                (Outcome::Done, plan(&[apply(claim("data")), unowned(config_map("c"))]))
            }
            (Hook::Finalize, Outcome::Done) => (Outcome::Done, plan(&[delete(CLAIM, "data")])),
            (Hook::Finalize, waiting) => (waiting, plan(&[])),
        });
        host.cluster.delete_orphaning("Probe", "a");
        if is_seen_before_the_collector {
            host.pass("a");
        }
        host.settle("a");
        let parent = host.cluster.get("Probe", "a");
        assert_eq!(parent["metadata"]["finalizers"], json!(["kubegraft.dev/probe"]));

        host.restart();
        finish(&mut host, "a");
        assert!(host.cluster.has(CLAIM, "data") && host.cluster.has("ConfigMap", "c"));
    }
}

#[test]
fn a_child_without_annotations_does_not_cut_the_clean_up_short() {
    let mut host = finalizing();
    host.want("a", &[apply(claim("data"))]);
    host.run("a", |_, hook| match hook {
        Hook::Reconcile => (Outcome::Done, plan(&[])),
        Hook::Finalize => (waiting(), plan(&[delete(CLAIM, "data")])),
    });
    host.cluster.patch(CLAIM, "data", json!({ "metadata": { "annotations": null } }));
    host.settle("a");
    host.cluster.delete("Probe", "a");
    assert!(host.settle("a").is_some(), "the parent did not wait for its clean-up");
    assert_eq!(host.cluster.find(CLAIM, "data"), None);
}

#[test]
fn a_child_is_retained_even_if_its_content_is_held_or_refused() {
    let mut host = Harness::new();
    let held = object("apps/v1", "StatefulSet", "held");
    host.want("a", &[apply(held.clone()), unowned(config_map("refused"))]);
    host.verdict = Verdict::Hold("the test says so".into());
    let report = host.want("a", &[retained(held), retained(invalid_config_map("refused"))]);
    assert_problem(&report, "WriteFailed", INVALID_KEY);
    delete_parent(&mut host, "a");
    assert_eq!(host.cluster.owners("StatefulSet", "held"), Value::Null);
    assert!(host.cluster.has("ConfigMap", "refused"));

    // Nor is retention for ever.
    host.want("a", &[apply(config_map("refused"))]);
    host.want("a", &[]);
    assert_eq!(host.cluster.find("ConfigMap", "refused"), None);
}

#[test]
fn a_child_that_a_sibling_orphaned_does_not_cut_the_clean_up_short() {
    let mut host = Harness::new();
    let cleaned_up = unowned(config_map("c"));
    let dependent = owned_by(0, config_map("dependent"));
    host.want("a", &[apply(config_map("owner")), dependent, cleaned_up.clone()]);
    let orphaning = Deletion { orphan: true, ..Deletion::default() };
    let delete_owner = Entry::Delete(target("ConfigMap", "owner"), orphaning);
    host.want("a", &[delete_owner, keep("dependent"), cleaned_up]);
    assert_eq!(host.cluster.config_maps(), ["c", "dependent"]);

    delete_parent(&mut host, "a");
    assert_eq!(host.cluster.config_maps(), ["dependent"]);
}

#[test]
fn children_inside_a_kept_namespace_stay_with_it_and_are_named() {
    // With a cluster-scoped parent, every child could have an owner reference.
    let mut host = Harness::with_manifest(json!({
        "parent": { "clusterScoped": true },
        "owns": [
            { "apiVersion": "v1", "kind": "Namespace", "plural": "namespaces", "clusterScoped": true },
            { "apiVersion": "v1", "kind": "ConfigMap", "plural": "configmaps" },
        ],
        "reads": [],
    }));
    let namespace = apply(object("v1", "Namespace", "tenant"));
    let inside = |name| apply(config_map_in("tenant", name));
    host.want("a", &[namespace.clone(), inside("policy"), inside("surplus")]);
    host.want("a", &[namespace.clone(), inside("policy")]);
    assert_eq!(host.cluster.config_maps(), ["tenant/policy"]);

    // A plan that leaves the Namespace out keeps it, and so keeps what is in it.
    host.want("a", &[]);
    assert_eq!(host.cluster.config_maps(), ["tenant/policy"]);

    delete_parent(&mut host, "a");
    host.assert_event("Kept", "leaves Namespace tenant, ConfigMap tenant/policy in");
    assert_eq!(host.cluster.owners("ConfigMap", "tenant/policy"), Value::Null);

    host.want("a", &[namespace, inside("policy")]);
    host.assert_event("Inherited", "Namespace tenant");
}
