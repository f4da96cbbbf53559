//! Metadata that follows the spec, and what administrators do to children with `kubectl`.

use super::takeover::inherited;
use super::*;
use crate::workload::RESTARTED_AT;

const CLAIM: &str = "PersistentVolumeClaim";

fn claim_metadata(metadata: Value) -> Value {
    let source = json!({ "source": { "persistentVolume": { "metadata": metadata } } });
    json!({ "storage": { "volumes": [with(work(), source)] } })
}

fn rollout_restart(world: &mut World, at: &str) {
    let template = &mut world.get("StatefulSet", "db-0")["spec"]["template"];
    template["metadata"]["annotations"][RESTARTED_AT] = json!(at);
}

#[test]
fn the_metadata_of_claims_follows_the_spec_and_restarts_no_pod() {
    let first = json!({ "labels": { "team": "a" }, "annotations": { "old": "1" } });
    let mut world = World::running(claim_metadata(first.clone()));
    world.get(CLAIM, "work-db-0-0")["metadata"]["annotations"]["theirs"] = json!("stays");
    let second = json!({ "labels": { "team": "b", "app": "x" }, "annotations": { "new": "2" } });
    for (metadata, expected) in
        [(second, json!(["b", null, "2"])), (first, json!(["a", "1", null]))]
    {
        world.edit(claim_metadata(metadata)).edit(json!({ "size": 4 }));
        assert_eq!(world.settle().result, Ok(Outcome::Done));
        for name in world.claims() {
            let metadata = &world.get(CLAIM, &name)["metadata"];
            let (labels, annotations) = (&metadata["labels"], &metadata["annotations"]);
            assert_eq!(json!([labels["team"], annotations["old"], annotations["new"]]), expected);
            assert_eq!(labels["app"], "aerospike-cluster");
        }
    }
    assert_eq!(world.get(CLAIM, "work-db-0-0")["metadata"]["annotations"]["theirs"], "stays");
    assert!(world.restarts.is_empty());
}

#[test]
fn an_annotation_that_leaves_the_spec_leaves_the_pods_and_the_load_balancer() {
    let annotated = |value: Value| {
        let metadata = json!({ "annotations": { "note": value } });
        json!({ "podSpec": { "metadata": metadata }, "seedsFinderServices": { "loadBalancer": metadata } })
    };
    let mut world = World::running(annotated(json!("remove me")));
    assert_eq!(world.edit(annotated(Value::Null)).settle().result, Ok(Outcome::Done));
    assert!(!json!(Vec::from_iter(world.objects.values())).to_string().contains("remove me"));
}

#[test]
fn a_rollout_restart_drains_each_pod_unless_it_is_older_than_the_takeover() {
    let mut world = inherited(json!({}));
    rollout_restart(&mut world, "earlier");
    assert_eq!((world.settle().result, world.restarts.len()), (Ok(Outcome::Done), 0));
    world.database().unquiesced_stops.clear();
    rollout_restart(&mut world, "later");
    assert_eq!(world.settle().result, Ok(Outcome::Done));
    assert_eq!(world.restarts, [["db-0-2"], ["db-0-1"], ["db-0-0"]]);
    assert_eq!(world.database().unquiesced_stops, [""; 0]);
}

#[test]
fn scaling_a_stateful_set_is_taken_back_and_explained() {
    for replicas in [2, 4] {
        let mut world = World::running(json!({}));
        world.get("StatefulSet", "db-0")["spec"]["replicas"] = json!(replicas);
        world.control();
        assert_eq!((world.settle().result, world.names("Pod").len()), (Ok(Outcome::Done), 3));
        assert!(
            world.saw(&format!("ScaledByHand [rack-0] statefulSet db-0 was scaled to {replicas}"))
        );
    }
}

#[test]
fn an_addition_to_the_template_says_how_to_roll_it_out() {
    let mut world = World::running(json!({}));
    world.get("StatefulSet", "db-0")["spec"]["template"]["spec"]["priorityClassName"] =
        json!("high");
    let message = world.settle().condition("Ready").unwrap().message.unwrap();
    assert!(message.ends_with("kubectl rollout restart statefulset db-0 -n ns"), "{message}");
    assert!(world.restarts.is_empty());
}

#[test]
fn a_claim_that_is_deleted_under_its_pod_is_drained_and_then_held() {
    let mut world = World::running(json!({}));
    let deleted = json!({ "deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["in-use"] });
    merge(&mut world.get(CLAIM, "work-db-0-1")["metadata"], &deleted);
    world.settle();
    assert!(world.blocked().contains("completes the deletion of its claims (work-db-0-1)"));
    assert!(world.database().nodes["db-0-1"].quiesced && world.restarts.is_empty());
    assert_eq!(world.evictions_allowed(), 0);
}
