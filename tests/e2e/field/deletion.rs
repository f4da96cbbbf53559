//! The end of a parent.

use super::*;

const THEIRS: &str = "example.com/theirs";

fn finalizers(object: &Value) -> Vec<&str> {
    object["metadata"]["finalizers"].as_array().into_iter().flatten().map(text).collect()
}

fn set_theirs(f: &Field, kind: &str, name: &str, present: bool) {
    f.edit(kind, name, |it| {
        let mut all = finalizers(it);
        all.retain(|name| *name != THEIRS);
        all.extend(present.then_some(THEIRS));
        it["metadata"]["finalizers"] = json!(all);
    });
}

/// A child that only the host's finalizer removes.
fn unowned(name: &str) -> Value {
    json!({ "apply": map(name), "owner": "none" })
}

#[test]
fn case_08_a_parent_being_deleted_and_an_idle_one_both_get_passes() {
    let f = Field::with(finalizing);
    let finalize = json!({
        "status": { "left": { "$": "/parent/metadata/finalizers" } },
        "outcome": { "$": "/parent/status/outcome", "or": "waiting" },
    });
    f.run("a", json!({ "finalize": finalize }));
    set_theirs(&f, "Probe", "a", true);
    f.delete("Probe", "a");
    f.wait_until("Probe", "a", |it| it["status"]["left"][1] == THEIRS);
    set_theirs(&f, "Probe", "a", false);
    f.wait_until("Probe", "a", |it| it["status"]["left"][1].is_null());
    f.patch_status("Probe", "a", json!({ "outcome": "done" }));
    f.wait_gone("Probe", "a");

    f.run_probe("idle", json!({ "requeueMs": 100, "logs": ["resync"] }));
    wait_for("resyncs", || f.host.log().matches("resync").count() >= 8);
}

#[test]
fn case_22_our_finalizer_comes_once_and_leaves_theirs_and_the_spec_alone() {
    let f = Field::with(finalizing);
    let ours = format!("kubegraft.dev/{}", f.name("probe"));
    let parent =
        |n: u32| object("test.example.com/v1", "Probe", "a", json!({ "spec": { "n": n } }));
    let held = f.proxy.on(Match::write().path("/probes/a"), Fault::Hold);
    f.as_manager("user").apply(parent(1));
    held.wait_hits(1);
    set_theirs(&f, "Probe", "a", true);
    held.lift();
    f.wait_until("Probe", "a", |it| finalizers(it) == [THEIRS, &ours]);
    let file = f.file("probe.json", parent(2).to_string());
    f.kubectl(&["apply", "--server-side", "--field-manager=user", "-f", &file]).ok();

    f.host.settle();
    set_theirs(&f, "Probe", "a", true);
    let held = f.proxy.on(Match::write().path("/probes/a"), Fault::Hold);
    f.delete("Probe", "a");
    held.wait_hits(1);
    set_theirs(&f, "Probe", "a", false);
    held.lift();
    f.wait_gone("Probe", "a");

    // Nothing is added once deletion has begun.
    let held = f.proxy.on(Match::write().path("/probes/a"), Fault::Hold);
    let theirs = json!({ "metadata": { "finalizers": [THEIRS] }, "spec": applying(&[map("c")]) });
    f.create(with(parent(1), theirs));
    held.wait_hits(1);
    f.delete("Probe", "a");
    held.lift();
    f.poke("a");
    assert_eq!(finalizers(&f.get("Probe", "a")), [THEIRS]);
    assert_eq!(f.find("ConfigMap", "c"), None);
}

#[test]
fn case_23_clean_up_needs_no_render_and_unloading_frees_the_parents() {
    let f = Field::start();
    for name in ["a", "b"] {
        f.run(name, json!({ "plan": [unowned(name)] }));
    }
    f.run("a", json!({ "outcome": "invalid" }));
    f.delete("Probe", "a");
    f.wait_gone("Probe", "a");
    assert_eq!(names(&f.list("ConfigMap")), ["b"]);

    f.kubegraft(&["unload", &f.name("probe")]).ok();
    f.delete("Probe", "b");
    f.wait_gone("Probe", "b");
    assert!(f.has("ConfigMap", "b"));
}

#[test]
fn case_23_a_clean_up_that_a_terminating_namespace_refuses_does_not_keep_it() {
    let everywhere = |manifest: &mut Value| {
        finalizing(manifest);
        manifest["parent"]["selector"] = "doomed".into();
    };
    let f = Field::on(Rig::shared(), &[], everywhere, &["--namespaces", "*"]);
    let doomed = f.in_namespace(&f.name("doomed"));
    let finalize = with(applying(&[map("clean-up")]), json!({ "outcome": "waiting" }));
    doomed.set_probe("a", json!({ "finalize": finalize }));
    doomed.patch("Probe", "a", json!({ "metadata": { "labels": { "doomed": "yes" } } }));
    doomed.wait_until("Probe", "a", |it| !finalizers(it).is_empty());
    f.delete("Namespace", doomed.namespace());
    doomed.wait_gone("Probe", "a");
}

#[test]
fn case_24_an_outage_releases_nothing_and_a_real_deletion_releases_children_first() {
    let f = Field::with(finalizing);
    let guarded = with(claim("data"), json!({ "metadata": { "finalizers": [THEIRS] } }));
    let target = core("PersistentVolumeClaim", "data");
    let release = json!({ "patch": target, "with": { "metadata": { "finalizers": [] } } });
    let plan = json!([{ "apply": guarded }, unowned("c")]);
    f.run("a", json!({ "plan": plan, "finalize": { "plan": [release] } }));

    let mark = f.mark();
    for code in [404, 403, 500] {
        let outage = f.proxy.on(Match::any().path("test.example.com"), Fault::Status(code));
        f.proxy.cut_watches(Match::watch().path("/probes"));
        f.wait_condition("PolicyModule", &f.name("probe"), "Ready", "False");
        f.patch("ConfigMap", "c", json!({ "data": { "wake": code.to_string() } }));
        outage.wait_hits(outage.hits() + 1);
        outage.lift();
        f.wait_condition("PolicyModule", &f.name("probe"), "Ready", "True");
    }
    // No parent is released while the children of an optional kind cannot be seen.
    f.wait_until("PolicyModule", &f.name("probe"), |module| {
        let ready = condition(module, "Ready");
        ready["status"] == "True" && !ready["message"].as_str().unwrap().contains("cannot")
    });
    f.poke("a");
    assert_eq!(f.writes(mark), NONE);

    f.run("a", json!({ "outcome": "invalid", "finalize": { "plan": [release] } }));
    let mark = f.mark();
    f.delete("Probe", "a");
    f.wait_write(mark, "patch probes a 200");
    let mut writes = f.writes(mark);
    writes.retain(|write| write.ends_with("200"));
    let expected =
        ["patch persistentvolumeclaims data 200", "delete configmaps c 200", "patch probes a 200"];
    assert_eq!(writes, expected);
    assert!(f.has("PersistentVolumeClaim", "data"));
}

#[test]
fn each_cascade_is_honoured_and_protected_and_retained_children_outlive_all() {
    let f = Field::with(finalizing);
    let cascades =
        [("background", "Background"), ("foreground", "Foreground"), ("orphan", "Orphan")];
    for (name, _) in cascades {
        let part = |part| format!("{name}-{part}");
        let script = json!({
            "plan": [
                { "apply": map(&part("owned")) },
                { "apply": map(&part("sibling")), "ownedBy": 0 },
                { "apply": map(&part("retained")), "retain": true },
                unowned(&part("unowned")),
                { "apply": map(&part("asked")), "retain": true },
                { "apply": claim(name) },
            ],
            "finalize": { "plan": [{ "delete": core("ConfigMap", &part("asked")) }] },
        });
        f.run(name, script);
    }
    set_theirs(&f, "ConfigMap", "foreground-owned", true);
    cascades.iter().for_each(|(name, cascade)| f.delete_with("Probe", name, cascade));

    f.wait_until("ConfigMap", "foreground-owned", |it| {
        it["metadata"]["deletionTimestamp"].is_string()
    });
    f.wait_until("Probe", "foreground", |it| finalizers(it) == ["foregroundDeletion"]);
    set_theirs(&f, "ConfigMap", "foreground-owned", false);
    cascades.iter().for_each(|(name, _)| f.wait_gone("Probe", name));
    let left = [
        "background-retained",
        "foreground-retained",
        "orphan-asked",
        "orphan-owned",
        "orphan-retained",
        "orphan-sibling",
        "orphan-unowned",
    ];
    wait_for("the cascades", || match names(&f.list("ConfigMap")) {
        names if names == left => Ok(()),
        names => Err(format!("{names:?}")),
    });
    assert!(cascades.iter().all(|(name, _)| f.has("PersistentVolumeClaim", name)));
}

#[test]
fn a_clean_up_that_applies_an_orphaned_child_does_not_tie_it_to_the_parent_again() {
    let f = Field::with(finalizing);
    let mut script = applying(&[map("c")]);
    script["finalize"] = applying(&[config_map("c", json!({ "k": "drained" }))]);
    script["finalize"]["outcome"] = json!({ "$": "/parent/status/outcome", "or": "waiting" });
    f.run("a", script);
    f.delete_with("Probe", "a", "Orphan");
    f.wait_until("Probe", "a", |it| !finalizers(it).contains(&"orphan"));
    f.wait_until("ConfigMap", "c", |it| it["data"]["k"] == "drained");
    f.assert_quiet_over_restart("a");
    f.patch_status("Probe", "a", json!({ "outcome": "done" }));
    f.wait_gone("Probe", "a");
    assert_eq!(f.get("ConfigMap", "c")["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn orphaning_in_the_middle_of_a_pass_is_honoured_even_if_the_watch_lags() {
    let f = Field::start();
    for (name, lags) in [("a", false), ("b", true)] {
        f.run(name, json!({ "plan": [unowned(name)] }));
        let path = format!("/probes/{name}");
        let held = f.proxy.on(Match::write().path(&path), Fault::Hold);
        f.set_probe(name, json!({ "plan": [unowned(name)], "status": { "next": true } }));
        held.wait_hits(1);
        let lag = lags.then(|| f.proxy.on(Match::watch().path("/probes"), Fault::Hold));
        f.delete_with("Probe", name, "Orphan");
        f.wait_until("Probe", name, |it| !finalizers(it).contains(&"orphan"));
        held.lift();
        if let Some(lag) = lag {
            wait_for("the pass to get ahead of the watch", || {
                let reads = f.proxy.requests(Match::read().path(&path)).len();
                reads > 1 || f.find("Probe", name).is_none()
            });
            lag.lift();
        }
        f.wait_gone("Probe", name);
        assert!(f.has("ConfigMap", name), "with a lagging watch: {lags}");
    }
}

/// A clean-up that deletes the claim `data`, and waits for `status.outcome`.
fn slow_clean_up() -> Value {
    json!({
        "plan": [{ "delete": core("PersistentVolumeClaim", "data") }],
        "status": { "finalizers": { "$": "/parent/metadata/finalizers" } },
        "outcome": { "$": "/parent/status/outcome", "or": "waiting" },
    })
}

#[test]
fn orphaning_is_remembered_over_a_restart() {
    let f = Field::with(finalizing);
    let mut finalize = slow_clean_up();
    finalize["plan"][0]["if"] = json!({ "$": "/parent/status/outcome" });
    f.run("a", json!({ "plan": [{ "apply": claim("data") }, unowned("c")], "finalize": finalize }));
    f.delete_with("Probe", "a", "Orphan");
    let ours = json!([format!("kubegraft.dev/{}", f.name("probe"))]);
    f.wait_until("Probe", "a", |it| it["status"]["finalizers"] == ours);
    f.host.restart();
    f.patch_status("Probe", "a", json!({ "outcome": "done" }));
    f.wait_gone("Probe", "a");
    assert!(f.has("PersistentVolumeClaim", "data") && f.has("ConfigMap", "c"));
}

#[test]
fn a_child_without_annotations_does_not_cut_the_clean_up_short() {
    let f = Field::with(finalizing);
    f.want("a", &[claim("data")]);
    f.run("a", json!({ "finalize": slow_clean_up() }));
    let bare = json!({ "metadata": { "annotations": null } });
    f.host.settle_after(|| f.patch("PersistentVolumeClaim", "data", bare));
    f.delete("Probe", "a");
    f.wait_gone("PersistentVolumeClaim", "data");
    f.poke("a");
}

#[test]
fn a_child_is_retained_even_if_its_content_is_held_or_refused() {
    let f = Field::start();
    let plan = json!([{ "apply": plain("StatefulSet", "held") }, unowned("refused")]);
    f.run("a", json!({ "plan": plan }));
    let retained = [plain("StatefulSet", "held"), bad_map("refused")];
    let plan = retained.map(|it| json!({ "apply": it, "retain": true }));
    f.run("a", json!({ "plan": plan, "diff": { "held": { "verdict": "hold" } } }));
    f.wait_failing("a", "not a key");
    f.delete("Probe", "a");
    f.wait_gone("Probe", "a");
    assert_eq!(f.get("StatefulSet", "held")["metadata"]["ownerReferences"], Value::Null);
    assert!(f.has("ConfigMap", "refused"));

    // Nor is retention for ever.
    f.want("a", &[map("refused")]);
    f.run("a", json!({}));
    f.wait_gone("ConfigMap", "refused");
}

#[test]
fn a_child_that_a_sibling_orphaned_does_not_cut_the_clean_up_short() {
    let f = Field::start();
    let dependent = json!({ "apply": map("dependent"), "ownedBy": 0 });
    f.run("a", json!({ "plan": [{ "apply": map("owner") }, dependent, unowned("c")] }));
    let delete = json!({ "delete": core("ConfigMap", "owner"), "orphan": true });
    f.run(
        "a",
        json!({ "plan": [delete, { "keep": core("ConfigMap", "dependent") }, unowned("c")] }),
    );
    f.wait_gone("ConfigMap", "owner");
    f.poke("a");
    f.delete("Probe", "a");
    f.wait_gone("Probe", "a");
    assert_eq!(names(&f.list("ConfigMap")), ["dependent"]);
}

#[test]
fn a_parent_that_leaves_the_filter_is_finalized_and_keeps_its_children() {
    let f = Field::with(|manifest| {
        finalizing(manifest);
        manifest["parent"]["selector"] = "chosen".into();
    });
    let choose =
        |value| f.patch("Probe", "a", json!({ "metadata": { "labels": { "chosen": value } } }));
    let plan = json!([{ "apply": map("owned") }, unowned("unowned")]);
    let script = json!({
        "plan": plan, "status": { "state": "served" }, "finalize": { "status": { "state": "left" } },
    });
    f.set_probe("never", script.clone());
    f.set_probe("a", script);
    for stopped in [false, true] {
        choose(json!("yes"));
        f.wait_until("Probe", "a", |it| it["status"]["state"] == "served");
        stopped.then(|| f.host.stop());
        choose(Value::Null);
        stopped.then(|| f.host.start());
        f.wait_until("Probe", "a", |probe| probe["status"]["state"] == "left");
        f.assert_quiet_over_restart("a");
        assert_eq!(names(&f.list("ConfigMap")), ["owned", "unowned"]);
    }
    assert_eq!(f.get("Probe", "never")["status"], Value::Null);

    // With no child left that needs it, the finalizer goes.
    f.delete("ConfigMap", "unowned");
    let released = f.wait_until("Probe", "a", |probe| finalizers(probe).is_empty());
    assert_eq!(released["metadata"]["labels"], Value::Null);
}

#[test]
fn no_child_outlives_a_parent_that_had_left_the_filter() {
    let f = Field::with(|manifest| manifest["parent"]["selector"] = "chosen".into());
    let choose =
        |value| f.patch("Probe", "a", json!({ "metadata": { "labels": { "chosen": value } } }));
    f.set_probe("a", json!({ "plan": [unowned("copy")] }));
    choose(json!("yes"));
    f.wait("ConfigMap", "copy");
    f.host.settle_after(|| choose(Value::Null));
    f.host.restart();
    assert!(f.has("ConfigMap", "copy"));
    f.delete("Probe", "a");
    f.wait_gone("Probe", "a");
    assert_eq!(f.find("ConfigMap", "copy"), None);
}

#[test]
fn a_deletion_while_no_host_runs_keeps_its_cascade() {
    let f = Field::with(finalizing);
    let cascades =
        [("background", "Background"), ("foreground", "Foreground"), ("orphan", "Orphan")];
    for (name, _) in cascades {
        let finalize = json!({ "plan": [{ "delete": core("PersistentVolumeClaim", name) }] });
        let plan = json!([unowned(name), { "apply": claim(name) }]);
        f.run(name, json!({ "plan": plan, "finalize": finalize }));
    }
    f.host.stop();
    for (name, cascade) in cascades {
        // Neither a PUT nor another writer's finalizer may disturb the host's record.
        set_theirs(&f, "Probe", name, true);
        f.delete_with("Probe", name, cascade);
        set_theirs(&f, "Probe", name, false);
    }
    for (name, _) in cascades {
        f.wait_until("Probe", name, |probe| finalizers(probe).len() == 1);
    }
    f.host.start();
    for (name, _) in cascades {
        f.wait_gone("Probe", name);
        let kept = [f.has("ConfigMap", name), f.has("PersistentVolumeClaim", name)];
        assert_eq!(kept, [name == "orphan"; 2], "{name}");
    }
}

#[test]
fn nothing_is_deleted_while_a_child_that_may_replace_it_is_terminating() {
    let f = Field::start();
    f.want("a", &[map("new"), map("pruned"), map("deleted")]);
    set_theirs(&f, "ConfigMap", "new", true);
    f.host.settle_after(|| f.delete("ConfigMap", "new"));
    let delete = json!({ "delete": core("ConfigMap", "deleted") });
    let checkpoint = json!({ "checkpoint": { "moved": true } });
    let probe = f.run("a", json!({ "plan": [{ "apply": map("new") }, delete, checkpoint] }));
    assert!(f.has("ConfigMap", "pruned") && f.has("ConfigMap", "deleted"));
    assert_eq!(probe["status"]["moved"], Value::Null);
    f.wait_event("Probe", "a", "is not deleted until ConfigMap");

    set_theirs(&f, "ConfigMap", "new", false);
    f.wait_gone("ConfigMap", "pruned");
    assert_eq!(names(&f.list("ConfigMap")), ["new"]);
}

#[test]
fn a_parent_that_a_put_takes_out_of_the_filter_is_still_finalized() {
    let f = Field::with(|manifest| {
        finalizing(manifest);
        manifest["parent"]["selector"] = "chosen".into();
    });
    for (name, stopped) in [("a", false), ("b", true)] {
        let finalize = json!({ "plan": [{ "delete": core("ConfigMap", name) }] });
        f.set_probe(name, json!({ "plan": [unowned(name)], "finalize": finalize }));
        f.patch("Probe", name, json!({ "metadata": { "labels": { "chosen": "yes" } } }));
        f.wait("ConfigMap", name);
        stopped.then(|| f.host.stop());
        f.edit("Probe", name, |probe| {
            json_patch::merge(
                &mut probe["metadata"],
                &json!({ "labels": null, "finalizers": null }),
            );
        });
        stopped.then(|| f.host.start());
        f.wait_gone("ConfigMap", name);
        f.wait_until("Probe", name, |probe| finalizers(probe).is_empty());
    }
}
