//! The harness, on a module that keeps a ConfigMap for each of its parent's keys.

#![cfg(not(target_arch = "wasm32"))]

use k8s::api::core::v1::{ConfigMap, Pod};
use kubegraft_harness::{Change, Cluster};
use kubegraft_sdk::prelude::*;

resource!(Shelf, "example.com", "v1", "shelves", Namespaced, spec: Value, status: Value);

const FULL: Query<(), bool> = Query::new("full", "Asks if it is full.", |_, ()| Ok(false));
const EMPTY: Action<()> = Action::new("empty", "Empties it.", |_, ()| Ok(()));

fn reconcile(shelf: &Shelf, pass: &Pass, plan: &mut Plan) -> Result<Outcome> {
    for (name, value) in shelf.spec.as_object().into_iter().flatten() {
        plan.child::<ConfigMap>(name, json!({ "data": { "value": value } }));
    }
    for pod in pass.list::<Pod>(&Selector::all())? {
        if pass.query(&FULL, &pod, &()) == Ok(true) {
            plan.act(&EMPTY, &pod, &());
        }
    }
    plan.status(json!({ "emptied": pass.results(&EMPTY).len() }));
    plan.condition(Condition::new("Ready", true).reason("Stocked"));
    Ok(Outcome::Done)
}

export!(
    Module::new(reconcile).owns::<ConfigMap>().reads::<Pod>().port(80).query(FULL).action(EMPTY)
);

fn cluster() -> Cluster {
    Cluster::new(module, json!({ "metadata": { "name": "s" }, "spec": { "a": "1", "b": "2" } }))
}

fn key(kind: &str, name: &str) -> (String, String) {
    (kind.into(), name.into())
}

#[test]
fn a_hand_edit_is_repaired_and_a_child_that_left_the_plan_is_pruned() {
    let mut cluster = cluster();
    cluster.pass();
    assert_eq!(cluster.parent["status"]["conditions"][0]["reason"], "Stocked");
    assert_eq!(cluster.pass().changes, []);
    let edited = cluster.objects.get_mut(&key("ConfigMap", "a")).unwrap();
    edited["data"] = json!({ "value": "other", "theirs": "stays" });
    cluster.parent["spec"]["b"] = Value::Null;
    cluster.pass();
    let data: Vec<_> = cluster.objects.values().map(|object| &object["data"]).collect();
    assert_eq!(data, [&json!({ "value": "1", "theirs": "stays" })]);
}

#[test]
fn a_host_that_dies_writes_nothing_more() {
    let mut cluster = cluster();
    cluster.dies_after = Some(1);
    for made in 1..=2 {
        assert_eq!((cluster.pass().changes.len(), cluster.objects.len()), (1, made));
    }
}

#[test]
fn calls_reach_the_application_and_a_failed_query_prunes_nothing() {
    let mut cluster = cluster();
    cluster.pass();
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "p" } });
    cluster.objects.insert(key("Pod", "p"), pod);
    cluster.parent["spec"]["b"] = Value::Null;
    cluster.pass();
    assert!(cluster.objects.contains_key(&key("ConfigMap", "b")));

    cluster.serve(|call| Ok(if call.name == "full" { json!(true) } else { Value::Null }));
    let changes = cluster.pass().changes;
    assert!(matches!(&changes[0], Change::Action(call) if call.targets == ["p"]), "{changes:?}");
    assert!(!cluster.objects.contains_key(&key("ConfigMap", "b")));
    cluster.pass();
    assert_eq!(cluster.parent["status"]["emptied"], 1);
}
