//! What wakes a parent, and which parent goes first.

use super::*;

/// Makes a parent fail so often in a row that its backoff is over a minute, and waits until the host
/// watches what is in its way.
#[track_caller]
fn back_off(t: &ProbeRig, name: &str, mark: Mark, blocker: &str) {
    (0..10).for_each(|_| t.poke(name));
    wait_for(&format!("a watch of {blocker}"), || {
        t.host
            .watches_since(mark)
            .iter()
            .any(|watch| watch.resource == blocker && watch.namespace == t.namespace())
    });
}

#[test]
fn a_write_is_tried_again_as_soon_as_what_was_in_its_way_changes() {
    let t = ProbeRig::start();
    t.create(map("taken"));
    let mark = t.mark();
    t.set_probe("a", applying(&[map("taken")]));
    t.wait_failing("a", "did not make it");
    back_off(&t, "a", mark, "configmaps");
    t.delete("ConfigMap", "taken");
    t.wait("ConfigMap", "taken");

    t.kubectl(&["create", "quota", "none", "--hard=count/secrets=0"]).ok();
    t.wait_until("ResourceQuota", "none", |quota| quota["status"]["used"].is_object());
    let secret = object("v1", "Secret", "s", json!({}));
    wait_for("the quota to be in force", || {
        let path = t.api().path_of(&secret, t.namespace(), false).unwrap() + "?dryRun=All";
        t.api().request("POST", &path, Some(("application/json", &secret))).is_err()
    });
    t.set_probe("b", applying(&[secret]));
    t.wait_failing("b", "quota");
    back_off(&t, "b", mark, "resourcequotas");
    t.delete("ResourceQuota", "none");
    t.wait("Secret", "s");
    t.wait_no_failures();
}

#[test]
fn a_parent_that_is_edited_during_every_pass_still_gets_its_status_and_no_warning() {
    let t = ProbeRig::start();
    t.run("a", json!({}));
    // The first status write of each pass arrives just after an edit.
    let is_first = |body: &[u8]| String::from_utf8_lossy(body).contains("resourceVersion");
    let kube = Kube::clone(&t);
    let edits = t.proxy.on(
        Match::write().path("/probes/a/status").when(move |request| is_first(&request.body)),
        Fault::before(move || {
            kube.patch("Probe", "a", json!({ "spec": { "noise": fastrand::u32(..) } }));
        }),
    );
    let edited = t.patch("Probe", "a", json!({ "spec": { "noise": 0 } }));
    let first = edited["metadata"]["generation"].as_u64().unwrap();
    t.wait_until("Probe", "a", |probe| probe["status"]["seen"].as_u64() > Some(first + 3));
    edits.lift();
    t.wait_until("Probe", "a", |probe| probe["status"]["seen"] == probe["metadata"]["generation"]);
    t.host.settle();
    assert_eq!(t.events("Probe", "a"), [Value::Null; 0]);
}

#[test]
fn a_warning_that_has_expired_is_sent_again() {
    let t = ProbeRig::on(Rig::shared(), &["--watch-timeout", "1"], |_| {}, &[]);
    t.run("a", json!({ "outcome": "invalid" }));
    let warning = t.wait_event("Probe", "a", "Invalid");
    t.delete("v1/Event", name_of(&warning));
    assert_ne!(uid_of(&t.wait_event("Probe", "a", "Invalid")), uid_of(&warning));
}

#[test]
fn after_a_restart_an_edited_parent_and_a_canary_go_before_the_resync() {
    let t = ProbeRig::start();
    t.patch("PolicyModule", &t.name("probe"), json!({ "spec": { "limits": { "workers": 1 } } }));
    let script = |child: &str| {
        let status = json!({ "observedGeneration": { "$": "/parent/metadata/generation" } });
        with(applying(&[map(child)]), json!({ "status": status }))
    };
    let names = ["a", "b", "c", "d", "e"];
    names.into_iter().for_each(|name| drop(t.run(name, script(name))));
    t.patch("Probe", "e", json!({ "metadata": { "labels": { "ring": "0" } } }));
    t.swap(|_| {}, &["--set", "variant=v", "--step", "ring=0", "--step", "pause", "--soak", "0"]);
    t.host.stop();
    names.into_iter().for_each(|name| t.delete("ConfigMap", name));
    t.set_probe("d", script("edited"));
    let mark = t.mark();
    t.host.start();
    ["a", "b", "c", "e"].into_iter().for_each(|name| drop(t.wait("ConfigMap", name)));
    t.host.settle();
    let writes = t.child_writes(mark);
    let place = |name| writes.iter().position(|write| write.contains(&format!("maps {name} ")));
    let first_resynced = ["a", "b", "c"].map(place).into_iter().min().flatten();
    assert!(place("edited") == Some(0) && place("e") < first_resynced, "{writes:?}");
}
