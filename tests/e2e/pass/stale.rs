//! Caches that lag, and writes that arrive late.

use super::*;

#[test]
fn a_lagging_or_unfilled_cache_repeats_no_step() {
    let t = ProbeRig::start();
    let lag = t.proxy.on(Match::watch().path("/secrets"), Fault::Hold);
    let secret = object("v1", "Secret", "", json!({ "metadata": { "name": { "$": "/seed" } } }));
    let mark = t.mark();
    let script = json!({
        "reads": { "mine": { "children": core("Secret", "") } },
        "plan": [{ "apply": secret, "unless": { "$": "/reads/mine" } }],
        "outcome": "waiting",
    });
    t.run("a", script);
    lag.wait_hits(1);
    t.poke("a");
    lag.lift();

    t.host.stop();
    let slow = t.proxy.on(Match::read().path("/secrets"), Fault::Hold);
    let restarted = t.mark();
    t.host.spawn();
    slow.wait_hits(1);
    wait_for("the other caches", || {
        t.host.watches_since(restarted).iter().any(|call| call.resource == "probes")
    });
    assert_eq!(t.host.passes(), 0);
    slow.lift();
    wait_for("a pass", || t.host.passes() > 0);
    t.poke("a");
    assert_eq!((t.child_writes(mark).len(), t.list("Secret").len()), (1, 1));
}

#[test]
fn a_late_delete_or_apply_leaves_a_replacement_alone() {
    let t = ProbeRig::start();
    for (name, next, refused) in [
        ("pruned", vec![], "delete configmaps pruned 409"),
        (
            "changed",
            vec![config_map("changed", json!({ "k": "new" }))],
            "patch configmaps changed 4",
        ),
    ] {
        t.want(name, &[map(name)]);
        let (mark, held) = (t.mark(), t.proxy.on(Match::write().path("/configmaps/"), Fault::Hold));
        t.set_probe(name, applying(&next));
        held.wait_hits(1);
        t.delete("ConfigMap", name);
        let replacement = t.create(config_map(name, json!({ "k": "theirs" })));
        held.lift();
        t.wait_write(mark, refused);
        t.want(name, &[]);
        assert_eq!(t.get("ConfigMap", name), replacement);
    }
}

#[test]
fn a_late_status_or_finalizer_write_never_lands_on_a_recreated_parent() {
    let t = ProbeRig::with(finalizing);
    let free = || t.patch("Probe", "a", json!({ "metadata": { "finalizers": null } }));
    t.run("a", json!({}));
    let (mark, held) = (t.mark(), t.proxy.on(Match::write().path("/probes/a"), Fault::Hold));
    t.set_probe("a", json!({ "status": { "of": "the first" } }));
    held.wait_hits(1);
    free();
    t.delete("Probe", "a");
    t.set_probe("a", json!({}));
    held.lift();
    t.wait_write(mark, "patch probes/status a 409");
    assert_eq!(t.run("a", json!({}))["status"]["of"], Value::Null);

    let held = t.proxy.on(Match::write().path("/probes/a"), Fault::Hold);
    t.delete("Probe", "a");
    held.wait_hits(1);
    free();
    held.lift();
    t.wait_write(mark, "patch probes a 404");
    t.host.settle();
    assert_eq!(t.find("Probe", "a"), None);
}

#[test]
fn a_late_apply_does_not_tie_an_orphaned_child_to_its_dead_parent() {
    let t = ProbeRig::start();
    t.want("a", &[map("c")]);
    let (mark, held) = (t.mark(), t.proxy.on(Match::write().path("/configmaps/"), Fault::Hold));
    t.set_probe("a", applying(&[config_map("c", json!({ "k": "new" }))]));
    held.wait_hits(1);
    t.delete_with("Probe", "a", "Orphan");
    t.wait_gone("Probe", "a");
    held.lift();
    t.wait_write(mark, "patch configmaps c 409");
    t.host.settle();
    assert_eq!(t.get("ConfigMap", "c")["metadata"]["ownerReferences"], Value::Null);
}

#[test]
fn a_conflict_reruns_the_pass_on_fresh_reads() {
    let t = ProbeRig::start();
    t.create(config_map("counter", json!({ "k": "one" })));
    let target = core("ConfigMap", "counter");
    let held = t.proxy.on(Match::write().path("/counter"), Fault::Hold);
    let script = json!({
        "reads": { "k": { "get": target, "pick": "/data/k" } },
        "plan": [{ "patch": target, "with": { "data": { "copy": { "$": "/reads/k" } } } }],
    });
    t.set_probe("a", script);
    held.wait_hits(1);
    let lag = t.proxy.on(Match::watch().path("/configmaps"), Fault::Hold);
    let mark = t.mark();
    t.patch("ConfigMap", "counter", json!({ "data": { "k": "two" } }));
    held.lift();
    t.wait_until("ConfigMap", "counter", |map| map["data"]["copy"] == "two");
    t.host.settle();
    assert_eq!(
        t.child_writes(mark),
        ["patch configmaps counter 409", "patch configmaps counter 200"]
    );
    assert_eq!(t.events("Probe", "a"), [] as [Value; 0]);
    lag.lift();
}

#[test]
fn a_not_found_that_is_not_the_api_servers_hides_no_child() {
    let t = ProbeRig::start();
    let script = |size| {
        let claim = with(claim("data"), json!({ "metadata": { "labels": { "size": size } } }));
        json!({
            "reads": { "mine": { "children": core("PersistentVolumeClaim", "") } },
            "plan": [{ "apply": map("missed"), "unless": { "$": "/reads/mine" } }, { "apply": claim }],
        })
    };
    t.run("a", script("small"));
    t.wait_gone("ConfigMap", "missed");
    let mark = t.mark();
    let lie = t.proxy.on(Match::any().path("/persistentvolumeclaims/"), Fault::Status(404));
    t.set_probe("a", script("large"));
    lie.wait_hits(4);
    lie.lift();
    t.wait_until("PersistentVolumeClaim", "data", |claim| {
        claim["metadata"]["labels"]["size"] == "large"
    });
    assert!(t.writes(mark).iter().all(|write| !write.contains("missed")));
}
