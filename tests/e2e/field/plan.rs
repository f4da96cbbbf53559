//! What each outcome, entry, option and verdict of the contract does.

use super::*;

#[test]
fn each_outcome_writes_and_prunes_what_the_contract_says() {
    let f = Field::start();
    // Whether the new child is made, the old one pruned, and the status and the event written.
    for (outcome, made, pruned, reported, warning) in [
        ("done", true, true, true, None),
        ("waiting", true, false, true, None),
        ("retry", false, false, true, Some("Retrying")),
        ("invalid", false, false, true, Some("Invalid")),
        ("ignore", false, false, false, None),
        ("panic", false, false, false, Some("Trapped")),
    ] {
        let (old, new) = (format!("{outcome}-old"), format!("{outcome}-new"));
        f.want(outcome, &[map(&old)]);
        let script = json!({
            "plan": [{ "apply": map(&new) }], "outcome": outcome, "misbehave": outcome,
            "status": { "new": true }, "events": [{ "reason": "Said", "message": "m" }],
            "logs": [format!("ran {outcome}.")],
        });
        f.set_probe(outcome, script);
        f.host.wait_log(&format!("ran {outcome}."));
        f.host.settle();
        let reasons: Vec<_> =
            f.events("Probe", outcome).iter().map(|it| it["reason"].clone()).collect();
        assert_eq!(
            (f.has("ConfigMap", &new), !f.has("ConfigMap", &old)),
            (made, pruned),
            "{outcome}"
        );
        assert_eq!(f.get("Probe", outcome)["status"]["new"] == true, reported, "{outcome}");
        assert_eq!(reasons.contains(&json!("Said")), reported, "{outcome}");
        assert_eq!(reasons.len(), usize::from(reported) + warning.iter().len(), "{outcome}");
        assert!(warning.is_none_or(|it| reasons.contains(&json!(it))), "{outcome}");
    }
    let passes = |outcome| f.host.log().matches(&format!("ran {outcome}.")).count();
    let resting = || ["done", "waiting", "invalid", "ignore"].map(passes);
    let (before, retries, traps) = (resting(), passes("retry"), passes("panic"));
    wait_for("the retries", || passes("retry") > retries && passes("panic") > traps);
    assert_eq!(resting(), before);
}

#[test]
fn our_own_status_write_does_not_cut_a_backoff_short() {
    let f = Field::start();
    let status = json!({ "now": { "$": "/now" }, "before": { "$": "/parent/status/now" } });
    f.set_probe("a", json!({ "outcome": "retry", "status": status }));
    // A slow machine can only make this come true sooner.
    f.wait_until("Probe", "a", |it| {
        let time = |key: &str| it["status"][key].as_u64();
        time("now").zip(time("before")).is_some_and(|(now, before)| now > before + 700)
    });
    assert!(f.host.passes() < 10);
}

#[test]
fn a_failed_write_ends_the_plan_unless_it_is_independent() {
    let f = Field::start();
    f.want("a", &[map("old")]);
    let script = |independent| {
        json!({
            "plan": [
                { "apply": map("before") },
                { "apply": bad_map("bad"), "independent": independent },
                { "apply": map("after") },
            ],
            "status": { "failed": { "$": "/failures/0/name" } },
            "events": [{ "reason": "AllWritten", "message": "m" }],
        })
    };
    f.run("a", script(false));
    f.wait_until("Probe", "a", |it| it["status"]["failed"] == "bad");
    f.wait_failing("a", "WriteFailed: cannot create ConfigMap");
    assert_eq!(names(&f.list("ConfigMap")), ["before", "old"]);
    f.run("a", script(true));
    assert_eq!(names(&f.list("ConfigMap")), ["after", "before"]);
    assert!(f.events("Probe", "a").iter().all(|event| event["reason"] == "WriteFailed"));
}

#[test]
fn a_module_that_gives_up_on_a_failed_write_gets_to_try_again() {
    let f = Field::start();
    let refusal = f.proxy.on(Match::write().path("/configmaps/"), Fault::Status(422));
    for outcome in ["retry", "invalid"] {
        let script = json!({
            "plan": [{ "apply": map(outcome) }], "onFailure": { "outcome": outcome },
        });
        f.run_probe(outcome, script);
        f.wait_event("Probe", outcome, "the script says so");
    }
    refusal.lift();
    f.wait("ConfigMap", "retry");
    assert!(!f.has("ConfigMap", "invalid"));
    f.poke("invalid");
    f.wait("ConfigMap", "invalid");
}

#[test]
fn a_checkpoint_is_stored_before_what_follows_it() {
    let f = Field::start();
    let id = json!({ "$": "/parent/status/id", "or": { "$": "/seed" } });
    let child = with(map(""), json!({ "metadata": { "name": id } }));
    let refusal = f.proxy.on(Match::write().path("/status").path("/probes/"), Fault::Status(500));
    let crash =
        f.proxy.on(Match::write().path("/configmaps/").times(1), Fault::after(f.host.killer()));
    f.set_probe("a", json!({ "plan": [{ "checkpoint": { "id": id } }, { "apply": child }], "outcome": "waiting" }));
    refusal.wait_hits(2);
    assert_eq!(f.list("ConfigMap").len(), 0);
    refusal.lift();
    crash.wait_hits(1);
    f.host.start();
    f.poke("a");
    assert_eq!(names(&f.list("ConfigMap")), [text(&f.get("Probe", "a")["status"]["id"])]);
}

#[test]
fn a_checkpoint_that_the_schema_drops_stops_the_plan() {
    let f = Field::with(|manifest| {
        let known = json!({ "known": { "type": "string" } });
        let closed = json!({ "x-kubernetes-preserve-unknown-fields": null, "properties": known });
        let closed = json!({ "status": closed });
        let schema = json!({ "schema": { "openAPIV3Schema": { "properties": closed } } });
        manifest["crds"][0] = crd_like(manifest, "Mute", schema);
        manifest["parent"]["kind"] = "Mute".into();
        manifest["parent"]["plural"] = "mutes".into();
    });
    let mute =
        |name, spec| f.apply(object("test.example.com/v1", "Mute", name, json!({ "spec": spec })));
    let partly_known = json!({ "checkpoint": { "id": "x", "known": "y" } });
    mute("a", json!({ "plan": [partly_known, { "apply": map("a") }] }));
    f.wait_failing("a", "drops status.id");
    mute("b", json!({ "plan": [{ "apply": map("b") }], "status": { "id": "x" } }));
    f.wait("ConfigMap", "b");
    f.delete("Mute", "a");
    f.wait_no_failures();
    f.host.settle();
    let passes = f.host.passes();
    f.host.poke("Mute", "b");
    assert!(f.host.passes() <= passes + 3);
    assert_eq!(names(&f.list("ConfigMap")), ["b"]);
}

#[test]
fn create_only_keep_retain_and_owner_do_as_they_say() {
    let f = Field::start();
    let parent = f.run(
        "a",
        json!({ "plan": [
        { "apply": map("once"), "createOnly": true },
        { "apply": map("kept") },
        { "apply": map("retained"), "retain": true },
        { "apply": map("plain"), "owner": "plain" },
        { "apply": map("sibling"), "ownedBy": 0 },
    ] }),
    );
    let owners = |name| f.get("ConfigMap", name)["metadata"]["ownerReferences"].take();
    let plain = json!({ "apiVersion": parent["apiVersion"], "kind": "Probe", "name": "a", "uid": uid_of(&parent) });
    assert_eq!(
        owners("kept")[0],
        with(plain.clone(), json!({ "controller": true, "blockOwnerDeletion": true }))
    );
    assert_eq!((owners("plain"), owners("retained")), (json!([plain]), Value::Null));
    assert_eq!(owners("sibling")[0]["uid"], f.uid("ConfigMap", "once"));

    f.run(
        "a",
        json!({ "plan": [
        { "apply": config_map("once", json!({ "k": "new" })), "createOnly": true },
        { "keep": core("ConfigMap", "kept") },
        { "keep": core("ConfigMap", "never-made") },
        { "apply": map("plain"), "retain": true },
    ] }),
    );
    f.patch("ConfigMap", "kept", json!({ "data": { "k": "edited" } }));
    f.assert_quiet("a");
    assert_eq!(names(&f.list("ConfigMap")), ["kept", "once", "plain", "retained"]);
    assert_eq!(
        (f.get("ConfigMap", "once")["data"]["k"].take(), owners("plain")),
        (json!("v"), Value::Null)
    );
    f.delete("ConfigMap", "once");
    f.wait_until("ConfigMap", "once", |it| it["data"]["k"] == "new");
}

#[test]
fn a_protected_child_goes_only_by_an_explicit_delete() {
    let f = Field::start();
    f.want("a", &[claim("data")]);
    assert_eq!(f.get("PersistentVolumeClaim", "data")["metadata"]["ownerReferences"], Value::Null);
    f.want("a", &[]);
    f.set_probe(
        "a",
        with(applying(&[claim("data")]), json!({ "diff": { "data": { "verdict": "recreate" } } })),
    );
    f.wait_failing("a", "PlanRefused: diff asks to recreate PersistentVolumeClaim");
    assert!(f.has("PersistentVolumeClaim", "data"));
    f.run("a", json!({ "plan": [{ "delete": core("PersistentVolumeClaim", "data") }] }));
    f.wait_gone("PersistentVolumeClaim", "data");
}

#[test]
fn pruning_an_owner_never_takes_a_child_that_is_to_stay() {
    let f = Field::start();
    f.run(
        "a",
        json!({ "plan": [
        { "apply": map("top") },
        { "apply": map("middle"), "ownedBy": 0 },
        { "apply": map("kept"), "ownedBy": 1 },
        { "apply": map("over-claim") },
        { "apply": claim("data"), "ownedBy": 3 },
    ] }),
    );
    f.run("a", json!({ "plan": [{ "keep": core("ConfigMap", "kept") }] }));
    assert_eq!(names(&f.list("ConfigMap")), ["kept", "middle", "over-claim", "top"]);
    f.wait_event("Probe", "a", "over-claim is not pruned, because it owns PersistentVolumeClaim");

    f.want("a", &[map("kept"), claim("data")]);
    wait_for("the owners to go", || names(&f.list("ConfigMap")) == ["kept"]);
    assert!(f.has("PersistentVolumeClaim", "data"));
}

#[test]
fn nothing_is_pruned_while_a_kind_that_it_may_own_cannot_be_read() {
    let f = Field::with(|manifest| {
        manifest["owns"][2]["optional"] = true.into();
        manifest["reads"] = json!([]);
    });
    let dependent = json!({ "apply": service("kept", json!([{ "port": 80 }])), "ownedBy": 0 });
    f.run("a", json!({ "plan": [{ "apply": map("owner") }, dependent] }));
    f.run("a", json!({ "plan": [{ "keep": core("Service", "kept") }] }));

    let outage = f.proxy.on(Match::any().path("/services"), Fault::Status(500));
    f.proxy.cut_watches(Match::watch().path("/services"));
    f.wait_until("PolicyModule", &f.name("probe"), |module| {
        text(&condition(module, "Ready")["message"]).contains("optional: cannot")
    });
    f.poke("a");
    assert!(f.has("ConfigMap", "owner"));
    f.wait_event("Probe", "a", "which it may own, cannot be read");

    // Nor does a write to such a child pass for one to an absent child.
    let patch = json!({ "patch": core("Service", "kept"), "with": { "spec": { "selector": {} } } });
    for (verb, first) in
        [("patch", patch), ("delete", json!({ "delete": core("Service", "kept") }))]
    {
        f.run("a", json!({ "plan": [first, { "delete": core("ConfigMap", "owner") }] }));
        f.wait_failing("a", &format!("{verb} Service"));
        assert!(f.has("ConfigMap", "owner"));
    }

    f.run("a", json!({}));
    outage.lift();
    f.wait_gone("ConfigMap", "owner");
}

#[test]
fn each_diff_verdict_does_as_it_says() {
    let f = Field::start();
    let verdicts = ["host", "unchanged", "hold", "update", "recreate", "recreateOrphaning"];
    let script = |container: Value, judged: bool| {
        let set = |verdict: &str| {
            workload("StatefulSet", &verdict.to_lowercase(), container.clone(), json!({}))
        };
        let mut script = applying(&verdicts.map(set));
        for verdict in verdicts.iter().filter(|_| judged) {
            let at = "/spec/template/spec/containers/0/image";
            script["diff"][verdict.to_lowercase()] = json!({ "verdict": verdict, "at": at });
        }
        script
    };
    f.run("a", script(json!({}), false));
    let uids = verdicts.map(|verdict| f.uid("StatefulSet", &verdict.to_lowercase()));
    let mark = f.mark();
    f.run("a", script(json!({ "image": "app:2" }), true));
    for (verdict, uid) in verdicts.iter().zip(&uids) {
        let image = if matches!(*verdict, "unchanged" | "hold") { "app:1" } else { "app:2" };
        let set = f.wait_until("StatefulSet", &verdict.to_lowercase(), |it| {
            container(it)["image"] == image
        });
        assert_eq!(uid_of(&set) != uid, verdict.starts_with("recreate"), "{verdict}");
    }
    f.wait_event("Probe", "a", "hold is left as it is: the script says so");
    f.wait_write(mark, "update statefulsets update 200");
    let deletes = f.proxy.requests(Match::write().method("DELETE").path("/recreateorphaning"));
    assert!(String::from_utf8_lossy(&deletes[0].body).contains("Orphan"));
    f.assert_quiet("a");

    // What an update wrote can be dropped by a later apply.
    let at = "/spec/template/spec/containers/0/env";
    let env = |names: &[&str]| json!({ "env": names.iter().map(|it| json!({ "name": it })).collect::<Vec<_>>() });
    let set = |names| applying(&[workload("StatefulSet", "s", env(names), json!({}))]);
    f.run("b", set(&["A"]));
    f.run(
        "b",
        with(set(&["A", "B"]), json!({ "diff": { "s": { "verdict": "update", "at": at } } })),
    );
    f.run("b", set(&["A"]));
    assert_eq!(container(&f.get("StatefulSet", "s"))["env"], json!([{ "name": "A" }]));
}

#[test]
fn one_odd_parent_is_named_and_harms_no_other() {
    let f = Field::start();
    let nested = |depth| "{\"a\":".repeat(depth) + "1" + &"}".repeat(depth);
    let deep = format!(
        r#"{{"apiVersion":"test.example.com/v1","kind":"Probe","metadata":{{"name":"deep"}},"spec":{}}}"#,
        nested(300)
    );
    f.kubectl(&["create", "--validate=false", "-f", &f.file("deep.json", deep)]).ok();
    let long = "n".repeat(253);
    f.want(&long, &[map("of-long")]);
    f.run(
        "huge",
        json!({ "padding": "x".repeat(1_200_000), "plan": [{ "apply": map("of-huge") }] }),
    );
    let twice =
        json!({ "a": { "$": "/parent/spec/padding" }, "b": { "$": "/parent/spec/padding" } });
    f.set_probe("too-huge", json!({ "padding": "x".repeat(700_000), "status": twice }));
    f.run(&long, json!({ "outcome": "invalid" }));

    f.host.restart();
    f.want("plain", &[map("of-plain")]);
    f.wait_failing("deep", "recursion limit");
    f.wait_failing("too-huge", "cannot write the status");
    f.wait_event("Probe", &long, "the script says so");
    assert_eq!(names(&f.list("ConfigMap")), ["of-huge", "of-long", "of-plain"]);
    assert_eq!(condition(&f.module(), "Ready")["status"], "True");
    f.kubectl(&["delete", "probes.test.example.com", "deep", "huge", "too-huge"]).ok();
}
