//! What each outcome, entry, option and verdict of the contract does.

use super::*;

#[test]
fn each_outcome_writes_and_prunes_what_the_contract_says() {
    let t = ProbeRig::start();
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
        t.want(outcome, &[map(&old)]);
        let script = json!({
            "plan": [{ "apply": map(&new) }], "outcome": outcome, "misbehave": outcome,
            "status": { "new": true }, "events": [{ "reason": "Said", "message": "m" }],
            "logs": [format!("ran {outcome}.")],
        });
        t.set_probe(outcome, script);
        t.host.wait_log(&format!("ran {outcome}."));
        t.host.settle();
        let reasons: Vec<_> =
            t.events("Probe", outcome).iter().map(|event| event["reason"].clone()).collect();
        assert_eq!(
            (t.has("ConfigMap", &new), !t.has("ConfigMap", &old)),
            (made, pruned),
            "{outcome}"
        );
        assert_eq!(t.get("Probe", outcome)["status"]["new"] == true, reported, "{outcome}");
        assert_eq!(reasons.contains(&json!("Said")), reported, "{outcome}");
        assert_eq!(reasons.len(), usize::from(reported) + warning.iter().len(), "{outcome}");
        assert!(warning.is_none_or(|reason| reasons.contains(&json!(reason))), "{outcome}");
    }
    let passes = |outcome| t.host.log().matches(&format!("ran {outcome}.")).count();
    let resting = || ["done", "waiting", "invalid", "ignore"].map(passes);
    let (before, retries, traps) = (resting(), passes("retry"), passes("panic"));
    wait_for("the retries", || passes("retry") > retries && passes("panic") > traps);
    assert_eq!(resting(), before);
}

#[test]
fn our_own_status_write_does_not_cut_a_backoff_short() {
    let t = ProbeRig::start();
    let status = json!({ "now": { "$": "/now" }, "before": { "$": "/parent/status/now" } });
    t.set_probe("a", json!({ "outcome": "retry", "status": status }));
    // A slow machine can only make this come true sooner.
    t.wait_until("Probe", "a", |probe| {
        let time = |key: &str| probe["status"][key].as_u64();
        time("now").zip(time("before")).is_some_and(|(now, before)| now > before + 700)
    });
    assert!(t.host.passes() < 10);
}

/// The other tests here use the options that this one leaves out.
#[test]
fn the_options_of_a_plan_cross_the_sandbox() {
    let t = ProbeRig::start();
    let conditions = json!([{ "type": "Old", "status": "True" }]);
    let plan = json!([{ "apply": map("owner") }, { "apply": map("dependent"), "ownedBy": 0 }]);
    t.run("a", json!({ "plan": plan, "status": { "conditions": conditions } }));
    let plan = json!([
        { "checkpoint": { "id": "x" } },
        { "apply": bad_map("bad"), "independent": true },
        { "apply": map("plain"), "owner": "plain" },
        { "keep": core("ConfigMap", "dependent") },
        { "delete": core("ConfigMap", "owner"), "orphan": true },
    ]);
    let script = json!({
        "plan": plan, "removeConditions": ["Old"],
        "status": { "failed": { "$": "/failures/0/name" } },
    });
    t.run("a", script);
    let status =
        t.wait_until("Probe", "a", |probe| probe["status"]["failed"] == "bad")["status"].take();
    assert_eq!((&status["id"], &status["conditions"]), (&json!("x"), &json!([])));
    t.wait_failing("a", "WriteFailed: cannot create ConfigMap");
    t.wait_gone("ConfigMap", "owner");
    let owners = |name| t.get("ConfigMap", name)["metadata"]["ownerReferences"].take();
    assert_eq!(owners("dependent"), Value::Null);
    let plain = owners("plain")[0].take();
    assert_eq!((&plain["name"], &plain["controller"]), (&json!("a"), &Value::Null));
}

#[test]
fn nothing_is_pruned_while_a_kind_that_it_may_own_cannot_be_read() {
    let t = ProbeRig::with(|manifest| {
        manifest["owns"][2]["optional"] = true.into();
        manifest["reads"] = json!([]);
    });
    let dependent = json!({ "apply": service("kept", json!([{ "port": 80 }])), "ownedBy": 0 });
    t.run("a", json!({ "plan": [{ "apply": map("owner") }, dependent] }));
    t.run("a", json!({ "plan": [{ "keep": core("Service", "kept") }] }));

    let outage = t.proxy.on(Match::any().path("/services"), Fault::Status(500));
    t.proxy.cut_watches(Match::watch().path("/services"));
    t.wait_until("PolicyModule", &t.name("probe"), |module| {
        text(&condition(module, "Ready")["message"]).contains("optional: cannot")
    });
    t.poke("a");
    assert!(t.has("ConfigMap", "owner"));
    t.wait_event("Probe", "a", "which it may own, cannot be read");

    // Nor does a write to such a child pass for one to an absent child.
    let patch = json!({ "patch": core("Service", "kept"), "with": { "spec": { "selector": {} } } });
    for (verb, first) in
        [("patch", patch), ("delete", json!({ "delete": core("Service", "kept") }))]
    {
        t.run("a", json!({ "plan": [first, { "delete": core("ConfigMap", "owner") }] }));
        t.wait_failing("a", &format!("{verb} Service"));
        assert!(t.has("ConfigMap", "owner"));
    }

    t.run("a", json!({}));
    outage.lift();
    t.wait_gone("ConfigMap", "owner");
}

#[test]
fn each_diff_verdict_does_as_it_says() {
    let t = ProbeRig::start();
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
    t.run("a", script(json!({}), false));
    let uids = verdicts.map(|verdict| t.uid("StatefulSet", &verdict.to_lowercase()));
    let mark = t.mark();
    t.run("a", script(json!({ "image": "app:2" }), true));
    for (verdict, uid) in verdicts.iter().zip(&uids) {
        let image = if matches!(*verdict, "unchanged" | "hold") { "app:1" } else { "app:2" };
        let set = t.wait_until("StatefulSet", &verdict.to_lowercase(), |set| {
            container(set)["image"] == image
        });
        assert_eq!(uid_of(&set) != uid, verdict.starts_with("recreate"), "{verdict}");
    }
    t.wait_event("Probe", "a", "hold is left as it is: the script says so");
    t.wait_write(mark, "update statefulsets update 200");
    let deletes = t.proxy.requests(Match::write().method("DELETE").path("/recreateorphaning"));
    assert!(String::from_utf8_lossy(&deletes[0].body).contains("Orphan"));
    t.assert_quiet("a");

    // What an update wrote can be dropped by a later apply.
    let at = "/spec/template/spec/containers/0/env";
    let env = |names: &[&str]| json!({ "env": names.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>() });
    let set = |names| applying(&[workload("StatefulSet", "s", env(names), json!({}))]);
    t.run("b", set(&["A"]));
    t.run(
        "b",
        with(set(&["A", "B"]), json!({ "diff": { "s": { "verdict": "update", "at": at } } })),
    );
    t.run("b", set(&["A"]));
    assert_eq!(container(&t.get("StatefulSet", "s"))["env"], json!([{ "name": "A" }]));
}

#[test]
fn one_odd_parent_is_named_and_harms_no_other() {
    let t = ProbeRig::start();
    let nested = |depth| "{\"a\":".repeat(depth) + "1" + &"}".repeat(depth);
    let deep = format!(
        r#"{{"apiVersion":"test.example.com/v1","kind":"Probe","metadata":{{"name":"deep"}},"spec":{}}}"#,
        nested(300)
    );
    t.kubectl(&["create", "--validate=false", "-f", &t.file("deep.json", deep)]).ok();
    let long = "n".repeat(253);
    t.want(&long, &[map("of-long")]);
    t.run(
        "huge",
        json!({ "padding": "x".repeat(1_200_000), "plan": [{ "apply": map("of-huge") }] }),
    );
    let twice =
        json!({ "a": { "$": "/parent/spec/padding" }, "b": { "$": "/parent/spec/padding" } });
    t.set_probe("too-huge", json!({ "padding": "x".repeat(700_000), "status": twice }));
    t.run(&long, json!({ "outcome": "invalid" }));

    t.host.restart();
    t.want("plain", &[map("of-plain")]);
    t.wait_failing("deep", "recursion limit");
    t.wait_failing("too-huge", "cannot write the status");
    t.wait_event("Probe", &long, "the script says so");
    assert_eq!(names(&t.list("ConfigMap")), ["of-huge", "of-long", "of-plain"]);
    assert_eq!(condition(&t.module(), "Ready")["status"], "True");
    t.kubectl(&["delete", "probes.test.example.com", "deep", "huge", "too-huge"]).ok();
}
