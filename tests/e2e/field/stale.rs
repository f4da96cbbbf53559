//! Caches that lag, and writes that arrive late.

use super::*;

#[test]
fn case_17_a_lagging_or_unfilled_cache_repeats_no_step() {
    let f = Field::start();
    let lag = f.proxy.on(Match::watch().path("/secrets"), Fault::Hold);
    let secret = object("v1", "Secret", "", json!({ "metadata": { "name": { "$": "/seed" } } }));
    let mark = f.mark();
    let script = json!({
        "reads": { "mine": { "children": core("Secret", "") } },
        "plan": [{ "apply": secret, "unless": { "$": "/reads/mine" } }],
        "outcome": "waiting",
    });
    f.run("a", script);
    lag.wait_hits(1);
    f.poke("a");
    lag.lift();

    f.host.stop();
    let slow = f.proxy.on(Match::read().path("/secrets"), Fault::Hold);
    let restarted = f.mark();
    f.host.spawn();
    slow.wait_hits(1);
    wait_for("the other caches", || {
        f.host.watches_since(restarted).iter().any(|it| it.resource == "probes")
    });
    assert_eq!(f.host.passes(), 0);
    slow.lift();
    wait_for("a pass", || f.host.passes() > 0);
    f.poke("a");
    assert_eq!((f.child_writes(mark).len(), f.list("Secret").len()), (1, 1));
}

#[test]
fn case_18_a_late_delete_or_apply_leaves_a_replacement_alone() {
    let f = Field::start();
    for (name, next, refused) in [
        ("pruned", vec![], "delete configmaps pruned 409"),
        (
            "changed",
            vec![config_map("changed", json!({ "k": "new" }))],
            "patch configmaps changed 4",
        ),
    ] {
        f.want(name, &[map(name)]);
        let (mark, held) = (f.mark(), f.proxy.on(Match::write().path("/configmaps/"), Fault::Hold));
        f.set_probe(name, applying(&next));
        held.wait_hits(1);
        f.delete("ConfigMap", name);
        let replacement = f.create(config_map(name, json!({ "k": "theirs" })));
        held.lift();
        f.wait_write(mark, refused);
        f.want(name, &[]);
        assert_eq!(f.get("ConfigMap", name), replacement);
    }
}

#[test]
fn case_18_a_late_status_or_finalizer_write_never_lands_on_a_recreated_parent() {
    let f = Field::with(finalizing);
    let free = || f.patch("Probe", "a", json!({ "metadata": { "finalizers": null } }));
    f.run("a", json!({}));
    let (mark, held) = (f.mark(), f.proxy.on(Match::write().path("/probes/a"), Fault::Hold));
    f.set_probe("a", json!({ "status": { "of": "the first" } }));
    held.wait_hits(1);
    free();
    f.delete("Probe", "a");
    f.set_probe("a", json!({}));
    held.lift();
    f.wait_write(mark, "patch probes/status a 409");
    assert_eq!(f.run("a", json!({}))["status"]["of"], Value::Null);

    let held = f.proxy.on(Match::write().path("/probes/a"), Fault::Hold);
    f.delete("Probe", "a");
    held.wait_hits(1);
    free();
    held.lift();
    f.wait_write(mark, "patch probes a 404");
    f.host.settle();
    assert_eq!(f.find("Probe", "a"), None);
}

#[test]
fn a_late_apply_does_not_tie_an_orphaned_child_to_its_dead_parent() {
    let f = Field::start();
    f.want("a", &[map("c")]);
    let (mark, held) = (f.mark(), f.proxy.on(Match::write().path("/configmaps/"), Fault::Hold));
    f.set_probe("a", applying(&[config_map("c", json!({ "k": "new" }))]));
    held.wait_hits(1);
    f.delete_with("Probe", "a", "Orphan");
    f.wait_gone("Probe", "a");
    held.lift();
    f.wait_write(mark, "patch configmaps c 409");
    f.host.settle();
    assert_eq!(f.get("ConfigMap", "c")["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn nothing_is_deleted_for_a_parent_that_has_changed_since() {
    let f = Field::start();
    let wanted = applying(&[map("c")]);
    f.run("a", wanted.clone());
    let uid = f.uid("ConfigMap", "c");
    let held = f.proxy.on(Match::write().path("/configmaps/first"), Fault::Hold);
    f.set_probe("a", applying(&[map("first")]));
    held.wait_hits(1);
    let lag = f.proxy.on(Match::watch().path("/probes"), Fault::Hold);
    f.set_probe("a", with(wanted, json!({ "status": { "undone": true } })));
    lag.wait_hits(1);
    held.lift();
    f.wait_until("Probe", "a", |it| it["status"]["undone"] == true);
    assert_eq!(f.uid("ConfigMap", "c"), uid);
}

#[test]
fn a_conflict_reruns_the_pass_on_fresh_reads() {
    let f = Field::start();
    f.create(config_map("counter", json!({ "k": "one" })));
    let target = core("ConfigMap", "counter");
    let held = f.proxy.on(Match::write().path("/counter"), Fault::Hold);
    let script = json!({
        "reads": { "k": { "get": target, "pick": "/data/k" } },
        "plan": [{ "patch": target, "with": { "data": { "copy": { "$": "/reads/k" } } } }],
    });
    f.set_probe("a", script);
    held.wait_hits(1);
    let lag = f.proxy.on(Match::watch().path("/configmaps"), Fault::Hold);
    let mark = f.mark();
    f.patch("ConfigMap", "counter", json!({ "data": { "k": "two" } }));
    held.lift();
    f.wait_until("ConfigMap", "counter", |it| it["data"]["copy"] == "two");
    f.host.settle();
    assert_eq!(
        f.child_writes(mark),
        ["patch configmaps counter 409", "patch configmaps counter 200"]
    );
    assert_eq!(f.events("Probe", "a"), [] as [Value; 0]);
    lag.lift();
}

#[test]
fn a_not_found_that_is_not_the_api_servers_hides_no_child() {
    let f = Field::start();
    let script = |size| {
        let claim = with(claim("data"), json!({ "metadata": { "labels": { "size": size } } }));
        json!({
            "reads": { "mine": { "children": core("PersistentVolumeClaim", "") } },
            "plan": [{ "apply": map("missed"), "unless": { "$": "/reads/mine" } }, { "apply": claim }],
        })
    };
    f.run("a", script("small"));
    f.wait_gone("ConfigMap", "missed");
    let mark = f.mark();
    let lie = f.proxy.on(Match::any().path("/persistentvolumeclaims/"), Fault::Status(404));
    f.set_probe("a", script("large"));
    lie.wait_hits(4);
    lie.lift();
    f.wait_until("PersistentVolumeClaim", "data", |it| it["metadata"]["labels"]["size"] == "large");
    assert!(f.writes(mark).iter().all(|write| !write.contains("missed")));
}
