//! Writes that the API server refuses, and modules whose output never settles.

use kubegraft_core::model::json::text;
use kubegraft_core::model::{ApiError, Entry, Event, Outcome, Plan, World, Write};
use kubegraft_core::pass::Next;
use serde_json::{Value, json};

use crate::harness::{Harness, assert_problem};
use crate::plans::*;

#[test]
fn a_failed_write_ends_the_plan_unless_it_is_independent() {
    let mut host = Harness::new();
    host.want("a", &[apply(config_map("old"))]);
    for (independent, children) in [(false, ["before", "old"]), (true, ["after", "before"])] {
        let report = host.run("a", move |world, _| {
            let bad =
                apply_with(invalid_config_map("bad"), |child| child.independent = independent);
            let entries = [apply(config_map("before")), bad, apply(config_map("after"))];
            let failed = world.inputs().failures.first().map(|failure| &failure.name);
            let plan = plan_with_status(&entries, json!({ "failed": failed }));
            (Outcome::Done, Plan { events: vec![Event::normal("AllWritten", "done")], ..plan })
        });
        assert_problem(&report, "WriteFailed", "cannot create ConfigMap");
        assert_eq!(report.next, Next::Backoff);
        host.settle("a");
        assert_eq!(host.cluster.get("Probe", "a")["status"]["failed"], "bad");
        assert_eq!(host.cluster.config_maps(), children);
    }
    assert!(host.events.iter().all(|event| event.reason == "WriteFailed"), "{:?}", host.events);
}

#[test]
fn a_module_that_gives_up_on_a_failed_write_gets_to_try_again() {
    let why = || "it was refused".to_owned();
    for (outcome, reason) in
        [(Outcome::Retry(why()), "Retrying"), (Outcome::Invalid(why()), "Invalid")]
    {
        let mut host = Harness::new();
        host.cluster.intercept(|_, _, _| Err(ApiError::new(422, "Invalid", "not now")));
        host.run("a", move |world, _| {
            let gives_up = !world.inputs().failures.is_empty();
            (
                if gives_up { outcome.clone() } else { Outcome::Done },
                plan(&[apply(config_map("c"))]),
            )
        });
        host.settle("a");
        host.assert_event(reason, &why());

        host.cluster.stop_intercepting();
        host.settle("a");
        assert_eq!(host.cluster.has("ConfigMap", "c"), reason == "Retrying");
        host.cluster.patch("Probe", "a", json!({ "metadata": { "annotations": { "k": "v" } } }));
        host.settle("a");
        assert!(host.cluster.has("ConfigMap", "c"));
    }
}

#[test]
fn a_checkpoint_is_stored_before_what_follows_it() {
    let mut host = Harness::new();
    host.cluster.intercept(|_, _, write| match write {
        Write::Status { .. } => Err(ApiError::new(500, "InternalError", "etcd is away")),
        _ => Ok(()),
    });
    host.run("a", |world, _| {
        let id = status_of(world)["id"].as_str().map_or_else(|| random_name(world), String::from);
        (waiting(), plan(&[Entry::Checkpoint(json!({ "id": id })), apply(config_map(&id))]))
    });
    assert_problem(&host.settle("a").unwrap(), "WriteFailed", "etcd is away");
    assert_eq!(host.cluster.config_maps().len(), 0);

    // The host dies as it writes the child, so nothing that it sends later arrives.
    host.cluster.intercept(|cluster, _, _| match cluster.config_maps().len() {
        0 => Ok(()),
        _ => Err(ApiError::new(0, "", "the host is dead")),
    });
    host.pass("a");
    assert_eq!(host.cluster.config_maps().len(), 1);
    host.cluster.stop_intercepting();
    host.restart();
    host.settle("a");
    let parent = host.cluster.get("Probe", "a");
    assert_eq!(host.cluster.config_maps(), [text(&parent["status"]["id"])]);
}

#[test]
fn a_checkpoint_that_the_schema_drops_stops_the_plan() {
    let mut host = Harness::new();
    let schema = json!({ "type": "object", "properties": {
        "spec": { "type": "object", "x-kubernetes-preserve-unknown-fields": true },
        "status": { "type": "object", "properties": { "known": { "type": "string" } } },
    } });
    let version = json!({
        "name": "v1", "subresources": { "status": {} }, "schema": { "openAPIV3Schema": schema },
    });
    let spec =
        json!({ "group": "test.example.com", "names": { "kind": "Probe" }, "versions": [version] });
    host.cluster.store.catalog(|catalog| catalog.add_crd(json!({ "spec": spec })));

    let partly_known = Entry::Checkpoint(json!({ "id": "x", "known": "y" }));
    let report = host.want("a", &[partly_known, apply(config_map("a"))]);
    assert_problem(&report, "WriteFailed", "drops status.id");

    // A final status that the schema drops is no failure, and is not sent over and over.
    let report = host.run("b", |_, _| {
        (Outcome::Done, plan_with_status(&[apply(config_map("b"))], json!({ "id": "x" })))
    });
    assert_eq!((report.problem, report.next), (None, Next::OnChange));
    let writes = host.cluster.writes();
    host.pass("b");
    assert_eq!(host.cluster.writes(), writes);
    assert_eq!(host.cluster.config_maps(), ["b"]);
}

#[test]
fn a_revision_that_returns_does_not_prune_what_a_failed_plan_wrote_meanwhile() {
    let mut host = Harness::new();
    host.promote("first");
    host.want("a", &[apply(config_map("old"))]);
    host.promote("second");
    host.want("a", &[apply(config_map("new")), apply(invalid_config_map("refused"))]);
    host.promote("first");
    host.want("a", &[apply(config_map("old"))]);
    assert_eq!(host.cluster.config_maps(), ["new", "old"]);
    host.assert_event("PruneNeedsApproval", "new");
}

#[test]
fn a_parent_whose_write_failed_is_not_ready() {
    let mut host = Harness::new();
    let mut ready_after = |child: Value, on_failure: Outcome| {
        host.run("a", move |world, _| {
            let failed = !world.inputs().failures.is_empty();
            let status = json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
            let plan = plan_with_status(&[apply(child.clone())], status);
            (if failed { on_failure.clone() } else { Outcome::Done }, plan)
        });
        host.cluster.get("Probe", "a")["status"]["conditions"][0].clone()
    };
    assert_eq!(ready_after(config_map("c"), Outcome::Done)["status"], "True");

    let ready = ready_after(invalid_config_map("c"), Outcome::Done);
    assert_eq!((text(&ready["status"]), text(&ready["reason"])), ("False", "WriteFailed"));
    assert!(text(&ready["message"]).contains(INVALID_KEY), "{ready}");

    // A module that gives up on the write cannot claim to be ready either.
    let retry = Outcome::Retry("it was refused".into());
    assert_eq!(ready_after(invalid_config_map("c"), retry)["status"], "False");

    assert_eq!(ready_after(config_map("c"), Outcome::Done)["status"], "True");
}

#[test]
fn a_failed_write_takes_back_what_an_earlier_pass_said_and_not_what_another_writer_did() {
    let mut host = Harness::new();
    let ready = || json!({ "conditions": [{ "type": "Ready", "status": "True" }] });
    let says_ready = move |_: &dyn World, _| (Outcome::Done, plan_with_status(&[], ready()));
    let status_of = |host: &Harness, parent| {
        host.cluster.get("Probe", parent)["status"]["conditions"][0]["status"].clone()
    };
    host.run("silent", says_ready);
    host.want("theirs", &[]);
    host.cluster.patch_status("theirs", ready());
    for (parent, status) in [("silent", "False"), ("theirs", "True")] {
        host.want(parent, &[apply(invalid_config_map("c"))]);
        assert_eq!(status_of(&host, parent), status);
    }

    host.run("adopts", says_ready);
    let owner = json!({
        "apiVersion": "test.example.com/v1", "kind": "Probe", "name": "adopts",
        "uid": host.cluster.uid("Probe", "adopts"), "controller": true,
    });
    host.cluster
        .create(with(config_map("old"), json!({ "metadata": { "ownerReferences": [owner] } })));
    host.cluster.intercept(|_, id, write| match write {
        Write::Create(_) => Ok(()),
        _ if &*id.key.name == "old" => Err(ApiError::new(403, "Forbidden", "not now")),
        _ => Ok(()),
    });
    let report = host.run("adopts", move |_, _| {
        (Outcome::Done, plan_with_status(&[apply(config_map("old"))], ready()))
    });
    assert_problem(&report, "WriteFailed", "cannot adopt");
    assert_eq!(status_of(&host, "adopts"), "False");
}

#[test]
fn output_that_changes_on_every_pass_is_slowed_and_reported() {
    let mut host = Harness::new();
    let child = host.run("child", |world, _| {
        (Outcome::Done, plan(&[apply(config_map_with("c", json!({ "k": random_name(world) })))]))
    });
    let status = host.run("status", |world, _| {
        (Outcome::Done, plan_with_status(&[], json!({ "k": random_name(world) })))
    });
    for (report, what) in [(child, "ConfigMap"), (status, "the status")] {
        assert_problem(&report, "Unstable", &format!("the module's output for {what}"));
        assert!(matches!(report.next, Next::Cooldown(_)), "{:?}", report.next);
    }
    assert_eq!(host.want("child", &[apply(config_map("c"))]).problem, None);
    assert_eq!(host.want("status", &[]).problem, None);
}
