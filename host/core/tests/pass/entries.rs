//! What each outcome, entry and option of a plan does.

use kubegraft_core::model::{Deletion, Entry, Event, Outcome, Owner, Plan, Verdict};
use kubegraft_core::pass::Next;
use serde_json::{Value, json};

use crate::harness::{Harness, assert_problem};
use crate::plans::*;

#[test]
fn only_done_prunes_and_only_retry_backs_off() {
    let why = || "the test says so".to_owned();
    for (outcome, children, reported, next) in [
        (Outcome::Done, &["new"][..], true, Next::OnChange),
        (Outcome::Waiting(why()), &["new", "old"], true, Next::OnChange),
        (Outcome::Retry(why()), &["old"], true, Next::Backoff),
        (Outcome::Invalid(why()), &["old"], true, Next::OnChange),
        (Outcome::Ignore, &["old"], false, Next::OnChange),
    ] {
        let mut host = Harness::new();
        host.want("a", &[apply(config_map("old"))]);
        let plan = Plan {
            events: vec![Event::normal("Said", "something")],
            ..plan_with_status(&[apply(config_map("new"))], json!({ "new": true }))
        };
        let returned = outcome.clone();
        let report = host.run("a", move |_, _| (returned.clone(), plan.clone()));
        assert_eq!(host.cluster.config_maps(), children, "{outcome:?}");
        assert_eq!(
            host.cluster.get("Probe", "a")["status"]["new"] == true,
            reported,
            "{outcome:?}"
        );
        assert_eq!(host.events.iter().any(|event| event.reason == "Said"), reported, "{outcome:?}");
        assert_eq!(report.next, next, "{outcome:?}");
    }
}

#[test]
fn create_only_keep_retain_and_owner_do_as_they_say() {
    let mut host = Harness::new();
    let once = |value: &str| {
        apply_with(config_map_with("once", json!({ "k": value })), |child| child.create_only = true)
    };
    host.want(
        "a",
        &[
            once("first"),
            apply(config_map("kept")),
            retained(config_map("retained")),
            apply_with(config_map("plain"), |child| child.owner = Some(Owner::Plain)),
            owned_by(0, config_map("sibling")),
        ],
    );
    let owners = |name| host.cluster.owners("ConfigMap", name);
    let uid = host.cluster.uid("Probe", "a");
    let plain =
        json!({ "apiVersion": "test.example.com/v1", "kind": "Probe", "name": "a", "uid": uid });
    let controller = with(plain.clone(), json!({ "controller": true, "blockOwnerDeletion": true }));
    assert_eq!(owners("kept"), json!([controller]));
    assert_eq!((owners("plain"), owners("retained")), (json!([plain]), Value::Null));
    assert_eq!(owners("sibling")[0]["uid"], host.cluster.uid("ConfigMap", "once"));

    host.want(
        "a",
        &[once("second"), keep("kept"), keep("never-made"), retained(config_map("plain"))],
    );
    host.cluster.patch("ConfigMap", "kept", json!({ "data": { "k": "edited" } }));
    host.assert_quiet("a");
    assert_eq!(host.cluster.config_maps(), ["kept", "once", "plain", "retained"]);
    assert_eq!(host.cluster.get("ConfigMap", "kept")["data"]["k"], "edited");
    assert_eq!(host.cluster.get("ConfigMap", "once")["data"]["k"], "first");
    assert_eq!(host.cluster.owners("ConfigMap", "plain"), Value::Null);

    host.cluster.delete("ConfigMap", "once");
    host.settle("a");
    assert_eq!(host.cluster.get("ConfigMap", "once")["data"]["k"], "second");
}

#[test]
fn a_protected_child_goes_only_by_an_explicit_delete() {
    let mut host = Harness::new();
    host.want("a", &[apply(claim("data"))]);
    assert_eq!(host.cluster.owners(CLAIM, "data"), Value::Null);
    host.want("a", &[]);
    assert!(host.cluster.has(CLAIM, "data"));

    host.verdict = Verdict::Recreate(Deletion::default());
    let report = host.want("a", &[apply(claim("data"))]);
    assert_problem(&report, "PlanRefused", "diff asks to recreate PersistentVolumeClaim");
    assert!(host.cluster.has(CLAIM, "data"));

    host.want("a", &[delete(CLAIM, "data")]);
    assert_eq!(host.cluster.find(CLAIM, "data"), None);
}

#[test]
fn pruning_an_owner_never_takes_a_child_that_is_to_stay() {
    let mut host = Harness::new();
    host.want(
        "a",
        &[
            apply(config_map("top")),
            owned_by(0, config_map("middle")),
            owned_by(1, config_map("kept")),
            apply(config_map("over-claim")),
            owned_by(3, claim("data")),
        ],
    );
    host.want("a", &[keep("kept")]);
    assert_eq!(host.cluster.config_maps(), ["kept", "middle", "over-claim", "top"]);
    host.assert_event("Held", "over-claim is not pruned, because it owns PersistentVolumeClaim");

    host.want("a", &[apply(config_map("kept")), apply(claim("data"))]);
    assert_eq!(host.cluster.config_maps(), ["kept"]);
    assert!(host.cluster.has(CLAIM, "data"));
}

#[test]
fn a_plan_touches_another_writers_object_only_if_the_pass_read_it() {
    let mut host = Harness::new();
    host.cluster.create(config_map("theirs"));
    host.want("a", &[delete("ConfigMap", "theirs")]);
    assert!(host.cluster.has("ConfigMap", "theirs"));

    host.run("a", |world, _| {
        world.get(&target("ConfigMap", "theirs")).unwrap();
        (Outcome::Done, plan(&[delete("ConfigMap", "theirs")]))
    });
    assert_eq!(host.cluster.find("ConfigMap", "theirs"), None);
}

#[test]
fn nothing_is_deleted_for_a_parent_that_has_changed_since() {
    let mut host = Harness::new();
    host.want("a", &[apply(config_map("c"))]);
    let uid = host.cluster.uid("ConfigMap", "c");
    // The user undoes the edit while its first write is on its way.
    host.cluster.intercept(|cluster, id, _| {
        if &*id.key.name == "first" {
            cluster.patch("Probe", "a", json!({ "spec": { "undone": true } }));
        }
        Ok(())
    });
    host.run("a", |world, _| {
        let undone = world.inputs().parent.field("spec").unwrap()["undone"] == true;
        let child = apply(config_map(if undone { "c" } else { "first" }));
        (Outcome::Done, plan_with_status(&[child], json!({ "undone": undone })))
    });
    assert_eq!(host.cluster.get("Probe", "a")["status"]["undone"], true);
    assert_eq!(host.cluster.uid("ConfigMap", "c"), uid);
}

#[test]
fn nothing_is_deleted_while_a_child_that_may_replace_it_is_terminating() {
    let mut host = Harness::new();
    host.want("a", &["new", "pruned", "deleted"].map(|name| apply(config_map(name))));
    let finalizers = |names: Value| json!({ "metadata": { "finalizers": names } });
    host.cluster.patch("ConfigMap", "new", finalizers(json!(["example.com/theirs"])));
    host.cluster.delete("ConfigMap", "new");
    let checkpoint = Entry::Checkpoint(json!({ "moved": true }));
    host.want("a", &[apply(config_map("new")), delete("ConfigMap", "deleted"), checkpoint]);
    assert!(host.cluster.has("ConfigMap", "pruned") && host.cluster.has("ConfigMap", "deleted"));
    assert_eq!(host.cluster.get("Probe", "a")["status"]["moved"], Value::Null);
    host.assert_event("Held", "is not deleted until ConfigMap");

    host.cluster.patch("ConfigMap", "new", finalizers(Value::Null));
    host.settle("a");
    assert_eq!(host.cluster.config_maps(), ["new"]);
}
