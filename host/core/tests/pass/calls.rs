//! Queries and actions within a pass. Drivers and connections are in `tests/e2e/calls/`.

use std::time::Duration;

use kubegraft_core::model::{
    CallAnswer, CallError, CallRequest, CallTarget, Entry, Hook, Outcome, Plan, TargetRef, World,
    Write,
};
use kubegraft_core::pass::Next;
use serde_json::{Value, json};

use crate::harness::{Harness, assert_problem};
use crate::plans::*;

/// Longer than the passes of any test take on the cluster's clock.
const INTERVAL: u64 = 1000;

/// A host whose module may reach the Pods `db-0` and `db-1`.
fn host() -> Harness {
    let host = Harness::with_manifest(json!({
        "parent": { "finalize": true },
        "reads": [{ "apiVersion": "v1", "kind": "Pod", "plural": "pods" }],
        "calls": {
            "queries": [{ "name": "health" }, { "name": "keys", "maxAgeSeconds": INTERVAL }],
            "actions": [
                { "name": "sync", "safe": true, "repeatAfterSeconds": INTERVAL },
                { "name": "wipe", "repeatAfterSeconds": INTERVAL },
            ],
            "ports": [80],
        },
    }));
    for name in ["db-0", "db-1"] {
        host.cluster.create(object("v1", "Pod", name));
    }
    host
}

fn request(name: &str, pod: &str, arguments: Value) -> CallRequest {
    let targets = vec![TargetRef::Pod { namespace: None, name: pod.into() }];
    CallRequest { name: name.into(), targets, arguments }
}

fn query(world: &dyn World, name: &str, pod: &str) -> CallAnswer {
    world.get(&target("Pod", pod)).unwrap();
    world.query(request(name, pod, Value::Null))
}

fn act(world: &dyn World, name: &str) -> Entry {
    world.get(&target("Pod", "db-0")).unwrap();
    Entry::Act { request: request(name, "db-0", Value::Null), independent: false }
}

fn done(entries: &[Entry]) -> (Outcome, Plan) {
    (Outcome::Done, plan(entries))
}

#[test]
fn pending_queries_run_together_and_the_plan_that_lacked_their_answers_is_discarded() {
    let mut host = host();
    host.application.answer("health", json!("good"));
    host.set("a", |world, _| match ["db-0", "db-1"].map(|pod| query(world, "health", pod)) {
        [Ok(first), Ok(second)] => {
            done(&[apply(config_map_with("c", json!({ "said": first + &second })))])
        }
        _ => done(&[apply(config_map("too-early"))]),
    });
    host.pass("a");
    assert_eq!(host.application.rounds().iter().map(Vec::len).collect::<Vec<_>>(), [2]);
    assert_eq!(host.cluster.config_maps(), ["c"]);
    assert_eq!(host.cluster.get("ConfigMap", "c")["data"]["said"], r#""good""good""#);
}

#[test]
fn a_module_that_never_stops_asking_traps_after_five_rounds() {
    let mut host = host();
    let report = host.run("a", |world, _| {
        world.get(&target("Pod", "db-0")).unwrap();
        let mut number = 0;
        while world.query(request("health", "db-0", json!(number))).is_ok() {
            number += 1;
        }
        done(&[apply(config_map("c"))])
    });
    assert_problem(&report, "Trapped", "after 5 rounds");
    assert_eq!((host.application.count("health"), host.cluster.config_maps().len()), (5, 0));
}

#[test]
fn a_failed_query_is_a_warning_and_is_asked_again_with_backoff() {
    let mut host = host();
    host.application.fail("health", CallError::TimedOut("no answer in 5 s".into()));
    let report = host.run("a", |world, _| match query(world, "health", "db-0") {
        Err(CallError::TimedOut(why)) => (Outcome::Waiting(why), plan(&[])),
        _ => done(&[]),
    });
    assert_eq!(report.decision.result.to_string(), "waiting: no answer in 5 s");
    assert_eq!((report.next, report.problem), (Next::Backoff, None));
    host.assert_event("QueryFailed", "health on Pod test/db-0: no answer in 5 s");
}

#[test]
fn nothing_is_pruned_while_a_query_has_no_answer() {
    let mut host = host();
    host.want("a", &[apply(config_map("data"))]);
    host.application.fail("health", CallError::Unreachable("refused".into()));
    let report = host.run("a", |world, _| {
        _ = query(world, "health", "db-0");
        done(&[apply(config_map("new"))])
    });
    assert_eq!(report.next, Next::Backoff);
    assert_eq!(host.cluster.config_maps(), ["data", "new"]);

    host.application.answer("health", json!("good"));
    host.settle("a");
    assert_eq!(host.cluster.config_maps(), ["new"]);
}

#[test]
fn an_undeclared_call_and_an_unread_pod_are_refused_by_name() {
    let mut host = host();
    let report = host.run("a", |world, _| {
        assert!(matches!(query(world, "wipe", "db-0"), Err(CallError::Refused(_))));
        done(&[])
    });
    assert_problem(&report, "QueryRefused", "wipe is not in the manifest's `calls.queries`");
    let report = host.run("a", |world, _| {
        world.query(request("health", "db-1", Value::Null)).unwrap_err();
        done(&[])
    });
    assert_problem(&report, "QueryRefused", "test/db-1: this pass did not read it");
    let report = host.run("a", |world, _| done(&[apply(config_map("c")), act(world, "health")]));
    assert_problem(&report, "PlanRefused", "health is not in the manifest's `calls.actions`");
    assert!(host.application.rounds().is_empty() && host.cluster.config_maps().is_empty());
}

#[test]
fn an_answer_is_reused_until_it_expires_but_never_for_a_deletion() {
    let mut host = host();
    let hooks = |prunes: bool| {
        move |world: &dyn World, _| match query(world, "keys", "db-0") {
            Ok(keys) if prunes && keys == "0" => done(&[]),
            _ => done(&[apply(config_map("data"))]),
        }
    };
    host.application.answer("keys", json!(0));
    host.run("a", hooks(false));
    host.pass("a");
    assert_eq!(host.application.count("keys"), 1);
    host.cluster.advance_clock(INTERVAL);
    host.pass("a");
    assert_eq!(host.application.count("keys"), 2);

    host.application.answer("keys", json!(7));
    host.run("a", hooks(true));
    assert!(host.cluster.has("ConfigMap", "data"));
}

#[test]
fn an_action_is_not_repeated_within_its_interval_and_what_follows_it_waits() {
    let mut host = host();
    host.want("a", &[apply(config_map("old"))]);
    host.run("a", |world, _| done(&[act(world, "sync"), keep("old")]));
    let report = host.run("a", |world, _| done(&[act(world, "sync"), apply(config_map("new"))]));
    assert_eq!(host.application.count("sync"), 1);
    assert_eq!(host.cluster.config_maps(), ["old"]);
    assert!(matches!(report.next, Next::After(delay) if delay > Duration::ZERO));

    host.cluster.advance_clock(INTERVAL);
    host.pass("a");
    assert_eq!(host.application.count("sync"), 2);
    assert_eq!(host.cluster.config_maps(), ["new"]);
}

#[test]
fn a_later_pod_of_the_same_name_is_another_target() {
    let mut host = host();
    host.run("a", |world, _| done(&[act(world, "sync")]));
    host.cluster.delete("Pod", "db-0");
    let uid = host.cluster.create(object("v1", "Pod", "db-0"))["metadata"]["uid"].clone();
    host.pass("a");
    let rounds = host.application.rounds();
    assert_eq!(rounds.len(), 2);
    assert!(matches!(&rounds[1][0].targets[0], CallTarget::Pod { uid: sent, .. } if uid == **sent));
}

#[test]
fn a_failed_action_ends_the_plan_and_the_next_pass_learns_of_it() {
    let mut host = host();
    host.want("a", &[apply(config_map("old"))]);
    host.application.fail("sync", CallError::Failed("the disk is full".into()));
    let report = host.run("a", |world, _| {
        let last = world.inputs().action_results.first();
        let why = last.and_then(|result| result.answer.clone().err()).map(|why| why.to_string());
        let entries = [apply(config_map("before")), act(world, "sync"), apply(config_map("after"))];
        (Outcome::Done, plan_with_status(&entries, json!({ "why": why })))
    });
    assert_problem(&report, "ActionFailed", "sync: the disk is full");
    host.pass("a");
    assert_eq!(host.cluster.get("Probe", "a")["status"]["why"], "the disk is full");
    assert_eq!(host.cluster.config_maps(), ["before", "old"]);
    assert_eq!(host.application.count("sync"), 1);
}

#[test]
fn a_destructive_action_is_not_sent_once_the_parent_has_changed() {
    let mut host = host();
    host.want("a", &[]);
    host.cluster.intercept(|cluster, id, write| {
        if &*id.key.name == "c" && matches!(write, Write::Create(_)) {
            cluster.patch("Probe", "a", json!({ "spec": { "spare": true } }));
        }
        Ok(())
    });
    host.run("a", |world, _| match world.inputs().parent.field("spec").unwrap().get("spare") {
        None => done(&[apply(config_map("c")), act(world, "wipe")]),
        Some(_) => done(&[apply(config_map("c"))]),
    });
    assert!(host.cluster.has("ConfigMap", "c"));
    assert_eq!(host.application.count("wipe"), 0);
}

#[test]
fn orphaning_skips_destructive_actions_only() {
    for (orphans, wipes) in [(false, 1), (true, 0)] {
        let mut host = host();
        host.run("a", |world, hook| match hook {
            Hook::Reconcile => done(&[]),
            Hook::Finalize => done(&[act(world, "sync"), act(world, "wipe")]),
        });
        match orphans {
            true => host.cluster.delete_orphaning("Probe", "a"),
            false => host.cluster.delete("Probe", "a"),
        }
        assert!(host.settle("a").is_none(), "the parent is still there");
        assert_eq!((host.application.count("sync"), host.application.count("wipe")), (1, wipes));
    }
}
