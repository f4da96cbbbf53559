use k8s::api::core::v1::PersistentVolumeClaim;

use super::*;

fn single() -> World {
    running(json!({ "mode": "Single" }))
}

fn counts(world: &World) -> [f64; 5] {
    ["_created", "_modified", "_failed", "_deleted", ""]
        .map(|suffix| world.metric(&format!("deployments{suffix}")))
}

#[test]
fn a_failed_read_is_retried_and_releases_nothing() {
    let test =
        single().test().failing::<PersistentVolumeClaim>(ReadError::Unavailable("down".into()));
    for run in [test.reconcile(), test.finalize()] {
        assert_eq!((run.result, run.entries), (Err(retry("down")), vec![]));
    }
}

#[test]
fn the_status_tells_added_from_modified() {
    let mut world = single();
    assert_eq!(counts(&world), [1.0, 0.0, 0.0, 0.0, 1.0]);
    world.edit(json!({ "image": NEXT })).converge();
    assert_eq!(counts(&world), [1.0, 1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn deletion_needs_nothing_but_the_name() {
    let mut world = single();
    world.parent["spec"] = json!([1]);
    world.parent["status"] = json!({ "members": "garbled" });
    assert_eq!(world.finalize().result, Ok(Outcome::Done));
    assert_eq!(finalizers(&world.all(CLAIM)[0]), [""; 0]);
}

#[test]
fn a_failed_deployment_is_left_alone() {
    let mut world = single();
    world.parent["status"]["phase"] = "Failed".into();
    let run = world.edit(json!({ "image": NEXT })).settle();
    let message = "ignore failed deployment (db). Please delete its CR";
    assert_eq!((run.result, run.entries), (Ok(Outcome::Waiting(message.into())), vec![]));
    assert_eq!(world.condition("Ready", "message"), message);
}

#[test]
fn failures_and_their_deletion_are_counted_once() {
    let mut world = single();
    world.parent["status"]["phase"] = "Failed".into();
    world.settle();
    world.settle();
    assert_eq!(counts(&world), [1.0, 0.0, 1.0, 0.0, 1.0]);
    world.finalize();
    assert_eq!(counts(&world), [1.0, 0.0, 1.0, 1.0, 0.0]);
    assert_eq!(finalizers(&world.all(CLAIM)[0]), [""; 0]);
}

#[test]
fn an_invalid_deployment_is_not_tracked_until_it_is_corrected() {
    let mut world = World::new(json!({ "mode": "Bad" }));
    let Err(Error::Invalid(message)) = world.settle().result else { panic!() };
    assert!(message.starts_with(
        "invalid deployment spec. please fix the following problem with the deployment spec: "
    ));
    assert_eq!(world.condition("SpecAccepted", "message"), message);
    assert_eq!((counts(&world), world.objects.len()), ([0.0; 5], 0));
    world.edit(json!({ "mode": "Single" })).converge();
    assert_eq!(counts(&world), [1.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_child_that_cannot_be_created_is_reported_and_retried() {
    let mut world = World::new(json!({ "mode": "Single" }));
    world.refuses = |object| object["kind"] == "Pod";
    world.settle();
    assert_eq!(world.condition("UpToDate", "reason"), "WriteFailed");
    world.refuses = |_| false;
    world.converge();
    assert_eq!(world.condition("UpToDate", "status"), "True");
    assert_eq!(counts(&world), [1.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn only_changes_to_the_spec_count_as_modifications() {
    let mut world = single();
    world.set_state(&world.members("single")[0], "Unready");
    world.settle();
    assert_eq!(world.condition("Ready", "status"), "False");
    assert_eq!(world.metric("deployments_modified"), 0.0);
}

#[test]
fn deletion_is_counted_and_deletes_nothing_itself() {
    let mut world = single();
    world.finalize();
    assert_eq!(counts(&world), [1.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(world.deleted, [""; 0]);
}

#[test]
fn deleting_a_deployment_that_never_started_is_no_error() {
    let mut world = World::new(json!({ "mode": "Bad" }));
    assert_eq!(world.finalize().result, Ok(Outcome::Done));
    assert_eq!(counts(&world), [0.0; 5]);
}

#[test]
fn the_metrics_have_the_original_names() {
    let metrics = crate::module().manifest()["metrics"].clone();
    let declared: Vec<String> = (metrics.as_array().unwrap().iter())
        .map(|metric| {
            format!("{} {} {}", text(&metric["type"]), text(&metric["name"]), metric["labels"])
        })
        .collect();
    let counter = |what| format!("counter arangodb_operator_controller_deployments_{what} []");
    assert_eq!(declared[..4], ["created", "modified", "failed", "deleted"].map(counter));
    assert_eq!(declared[4..], ["gauge arangodb_operator_controller_deployments []"]);
}

#[test]
fn an_invalid_edit_is_reported_once_and_changes_no_child() {
    let mut world = running(json!({}));
    let objects = world.objects.clone();
    world.edit(json!({ "image": NEXT, "dbservers": { "count": 1 } })).settle();
    assert_eq!(world.objects, objects);
    assert_eq!(world.events, ["InvalidSpec"]);
    assert_eq!(world.condition("SpecAccepted", "status"), "False");
    assert_eq!(world.parent["spec"]["dbservers"]["count"], 1);
    assert_eq!(world.finalize().result, Ok(Outcome::Done));
}

#[test]
fn the_accepted_spec_keeps_running() {
    let mut world = single();
    let pod = world.pod("single");
    world.delete("Pod", &name(&pod));
    world.edit(json!({ "image": NEXT, "single": { "count": "one" } })).converge();
    assert_eq!(world.pod("single"), pod);
    assert_eq!(world.metric("deployments"), 1.0);
}

#[test]
fn a_successor_of_the_same_name_is_a_new_deployment() {
    let mut world = single();
    world.recreate(json!({ "mode": "Single" }));
    world.converge();
    assert_eq!(counts(&world), [2.0, 0.0, 0.0, 1.0, 1.0]);
    assert_eq!(world.all("ArangoMember")[0]["spec"]["deploymentUID"], "after-first");
}

#[test]
fn a_secret_that_cannot_be_read_is_retried_and_not_generated() {
    let mut world = World::new(json!({}));
    world.pass();
    let run = world.test().failing::<Secret>(ReadError::Unavailable("not yet".into())).reconcile();
    assert_eq!(run.result, Err(retry("not yet")));
    assert_eq!(run.status["members"], Value::Null);
}

#[test]
fn a_restart_counts_nothing_as_created() {
    let mut world = single();
    world.counters.clear();
    world.settle();
    assert_eq!(counts(&world), [0.0, 0.0, 0.0, 0.0, 1.0]);
}

#[test]
fn running_does_not_mean_ready_and_deletion_releases_the_children() {
    let mut world = World::new(json!({ "mode": "Single" }));
    world.settle();
    assert_eq!(world.parent["status"]["phase"], "Running");
    assert_eq!(world.condition("Ready", "message"), "0 of 1 members are ready");
    assert_eq!(
        crate::module().manifest()["parent"]["finalizer"],
        "database.arangodb.com/remove-child-finalizers"
    );

    let (pod, claim) = (world.names("Pod").remove(0), world.names(CLAIM).remove(0));
    world.get_mut("Pod", &pod)["metadata"]["finalizers"] =
        json!(["database.arangodb.com/graceful-shutdown", "other/one"]);
    let metadata = &mut world.get_mut(CLAIM, &claim)["metadata"];
    metadata["finalizers"].as_array_mut().unwrap().push("other/one".into());
    metadata["ownerReferences"] = json!([{ "apiVersion": "database.arangodb.com/v1", "kind": "ArangoDeployment", "name": "db", "uid": "first" }]);
    world.finalize();
    assert_eq!(world.get("Pod", &pod)["metadata"]["finalizers"], json!(["other/one"]));
    assert_eq!(finalizers(world.get(CLAIM, &claim)), ["other/one"]);
}

#[test]
fn a_terminating_claim_that_kube_arangodb_owns_stops_neither_passes_nor_the_deletion() {
    let mut world = running(json!({}));
    let claim = world.members("dbservers").remove(0);
    let owner = json!({ "apiVersion": "database.arangodb.com/v1", "kind": "ArangoDeployment", "name": "db", "uid": "first" });
    let theirs = json!({ "metadata": { "labels": { "kubegraft.dev/module": null }, "ownerReferences": [owner], "finalizers": [crate::claims::FINALIZER, "other/one"] } });
    merge(world.get_mut(CLAIM, &claim), &theirs);
    world.delete(CLAIM, &claim);
    let lost = name(&world.pod("agents"));
    world.delete("Pod", &lost);
    world.converge();
    assert_eq!(world.all("Pod").len(), 9);
    assert_eq!(world.finalize().result, Ok(Outcome::Done));
    let metadata = &world.get(CLAIM, &claim)["metadata"];
    assert_eq!(metadata["finalizers"], json!(["other/one"]));
    assert_eq!(metadata["ownerReferences"], json!([owner]));
}
