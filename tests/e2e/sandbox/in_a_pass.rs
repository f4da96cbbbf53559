//! Passes that exceed a limit or overstep the manifest.

use super::helpers::{assert_each_child_is_written_once, assert_serving, capped_host, limit};
use crate::rig::*;

fn claim(name: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": { "name": name },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } },
    })
}

/// Gives each script to a parent that has two children. The script also changes one child and
/// leaves out the other, so any part of it that got through would show.
fn assert_each_refused(t: &Rig, host: &Host, cases: Vec<(Value, &str)>) {
    for (index, (mut script, cause)) in cases.into_iter().enumerate() {
        let name = format!("p{index}");
        let child = |suffix: &str, k| json!({ "apply": config_map(&format!("{name}{suffix}"), json!({ "k": k })) });
        let mut plan = vec![child("", "before"), child("-second", "before")];
        plan.extend(script["diff"].is_object().then(|| script["plan"][0].clone()));
        t.run_probe(&name, json!({ "plan": plan }));
        host.settle();

        let mark = t.mark();
        let rest = script["plan"].as_array().cloned().unwrap_or_default();
        script["plan"] = [vec![child("", "after")], rest].concat().into();
        t.set_probe(&name, script);
        t.wait_event("Probe", &name, cause);
        t.wait_until("PolicyModule", &t.name("probe"), |module| {
            let failing = &module["status"]["failingParents"][0];
            failing["name"] == format!("{}/{name}", t.namespace())
                && failing["message"].as_str().unwrap().contains(cause)
        });
        let mut writes = host.writes_since(mark);
        writes.retain(|call| {
            call.resource != "events" && !call.resource.starts_with("policymodules")
        });
        assert_eq!(writes, [], "{cause}");
        t.delete("Probe", &name);
    }
    assert_serving(t, "still");
}

#[test]
fn endless_work_and_floods_are_stopped_by_name_and_change_no_child() {
    let t = Rig::shared();
    let host = capped_host(&t);
    t.load_probe(&[]).ok();
    // Long enough that, in an unoptimised host too, a flood meets its own limit first.
    limit(&t, json!({ "passMillis": 30_000, "memoryMiB": 64 }));
    let cases = [
        ("allocate", "memory limit of 64 MiB"),
        ("recurse", "overflowed its stack"),
        ("panic", "misbehave.rs"),
        ("floodLogs", "logged more than 10,000 lines"),
        ("floodReads", "more than 50,000 reads"),
        ("floodPlan", "more than 20,000 entries"),
        ("floodEvents", "more than 100 events"),
        ("floodMetrics", "more than 100 metric samples"),
    ];
    assert_each_refused(
        &t,
        &host,
        cases.map(|(how, cause)| (json!({ "misbehave": how }), cause)).into(),
    );
    assert!(!host.log().contains("flood 100\n"));
}

#[test]
fn an_endless_loop_in_reconcile_or_diff_meets_the_time_limit() {
    let t = Rig::shared();
    let host = capped_host(&t);
    t.load_probe(&[]).ok();
    limit(&t, json!({ "passMillis": 300 }));
    let in_diff =
        json!({ "plan": [{ "apply": claim("a") }], "diff": { "a": { "verdict": "loop" } } });
    let cases = vec![
        (json!({ "misbehave": "loop" }), "reconcile: the module exceeded its time limit of 300 ms"),
        (in_diff, "diff: the module exceeded its time limit"),
    ];
    assert_each_refused(&t, &host, cases);
}

#[test]
fn a_plan_that_oversteps_is_refused_whole() {
    let t = Rig::shared();
    let host = capped_host(&t);
    t.load_probe(&[]).ok();
    t.apply(config_map("theirs", json!({})));
    let plan = |entry: Value| json!({ "plan": [entry] });
    let with = |metadata: Value| {
        let mut object = config_map("x", json!({}));
        json_patch::merge(&mut object["metadata"], &metadata);
        plan(json!({ "apply": object }))
    };
    let named = |kind: &str, namespace: Option<&str>| json!({ "apiVersion": "v1", "kind": kind, "metadata": { "name": "x", "namespace": namespace } });
    let theirs = json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "theirs" });
    let node = json!({ "apiVersion": "v1", "kind": "Node", "name": "node-1", "uid": "x" });
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let deep = |depth| {
        format!(
            r#"{{"apiVersion":"v1","kind":"ConfigMap","metadata":{{"name":"x"}},"a":{}}}"#,
            nested(depth)
        )
    };
    let copies: Value =
        (0..40).map(|n| (n.to_string(), json!({ "$": "/parent/spec/filler" }))).collect();
    let mut huge = plan(json!({ "apply": config_map("x", copies) }));
    huge["filler"] = "x".repeat(100_000).into();
    let mut relabel = plan(
        json!({ "patch": theirs, "with": { "metadata": { "labels": { "kubegraft.dev/module": "x" } } } }),
    );
    relabel["reads"] = json!({ "it": { "get": theirs } });
    let mut recreate = plan(json!({ "apply": claim("data") }));
    recreate["diff"] = json!({ "data": { "verdict": "recreate" } });
    let twice = json!({ "apply": config_map("x", json!({})) });

    let cases = vec![
        (plan(json!({ "raw": "{\"kind\":" })), "a child is invalid JSON"),
        (plan(json!({ "raw": "[]" })), "must be a JSON object"),
        (plan(json!({ "raw": deep(110) })), "nests more than 100 levels deep"),
        (plan(json!({ "raw": deep(100_000) })), "nests more than 100 levels deep"),
        (huge, "larger than the limit of 3 MiB"),
        (plan(json!({ "apply": named("ServiceAccount", None) })), "not in the manifest's `owns`"),
        (
            plan(json!({ "apply": named("Secret", Some("default")) })),
            "does not list namespace default",
        ),
        (with(json!({ "namespace": "default" })), "namespace default is not granted"),
        (with(json!({ "namespace": "kubegraft-system" })), "kubegraft-system is not granted"),
        (with(json!({ "name": "../secrets/x" })), "without / or %"),
        (
            with(json!({ "labels": { "kubegraft.dev/parent-uid": "another" } })),
            "sets kubegraft.dev/parent-uid",
        ),
        (
            with(json!({ "annotations": { "kubegraft.dev/parent": "a/b" } })),
            "sets kubegraft.dev/parent,",
        ),
        (with(json!({ "ownerReferences": [node] })), "sets an owner reference"),
        (relabel, "sets kubegraft.dev/module"),
        (plan(json!({ "delete": node })), "does not set `delete`"),
        (json!({ "plan": [twice, twice] }), "twice"),
        (recreate, "could destroy data"),
        (json!({ "status": { "conditions": "fine" } }), "status.conditions must be a list"),
        (json!({ "metrics": [{ "name": "other" }] }), "metric other is not in the manifest"),
    ];
    assert_each_refused(&t, &host, cases);
}

#[test]
fn metric_series_are_bounded_across_parents() {
    let t = Rig::shared();
    let host = capped_host(&t);
    t.load_probe(&[]).ok();
    for parent in 0..11 {
        let samples =
            (0..100).map(|n| json!({ "name": "probe_level", "label": format!("{parent}\"\n{n}") }));
        t.run_probe(&format!("p{parent}"), json!({ "metrics": Value::from_iter(samples) }));
        host.settle();
    }
    t.wait_event("Probe", "p10", "1000 metric series");
    assert_eq!(host.metrics().sum("probe_level", &[]), 1000.0);
}

#[test]
fn other_parents_and_modules_are_served_while_many_parents_spin() {
    let t = Rig::shared();
    let host = capped_host(&t);
    t.load_probe(&[]).ok();
    t.load("app", &[]).ok();
    limit(&t, json!({ "passMillis": 100 }));
    for index in 0..20 {
        t.set_probe(&format!("spin{index}"), json!({ "misbehave": "loop" }));
    }
    t.apply(example("app"));
    (0..3).for_each(|round| assert_serving(&t, &round.to_string()));
    t.wait("Deployment", "hello");
    t.wait_until("PolicyModule", &t.name("probe"), |module| module["status"]["failing"] == 20);
    assert_eq!(host.http("/readyz").0, 200);
}

#[test]
fn a_parent_can_have_hundreds_of_children() {
    assert_each_child_is_written_once(&Rig::shared(), 300);
}
