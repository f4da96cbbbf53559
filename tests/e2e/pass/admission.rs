//! A module's `default` and `validate` hooks as webhooks of the real API server.

use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::support::revisions::assert_says;

const CONFIGURATIONS: [&str; 2] =
    ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub(super) fn reviewing(manifest: &mut Value) {
    json_patch::merge(&mut manifest["parent"], &json!({ "default": true, "validate": true }));
}

pub(super) fn failing_closed(manifest: &mut Value) {
    reviewing(manifest);
    manifest["parent"]["failurePolicy"] = "Fail".into();
}

/// The host has a loopback address of its own, so that it gets the same port after a restart.
pub(super) fn start(edit: impl FnOnce(&mut Value), run: &[&str]) -> ProbeRig {
    let address = format!("127.78.{}.{}:9443", fastrand::u8(..), fastrand::u8(1..255));
    let webhooks = ["--webhook-listen", &address, "--webhook-url", &format!("https://{address}")];
    ProbeRig::on(Rig::shared(), &[&webhooks, run].concat(), edit, &[])
}

pub(super) fn probe(name: &str, script: Value) -> Value {
    object("test.example.com/v1", "Probe", name, json!({ "spec": script }))
}

pub(super) fn kubectl_apply(t: &Rig, object: &Value) -> Output {
    let file = t.file("object.json", object.to_string());
    t.kubectl(&["apply", "--server-side", "-f", &file])
}

#[test]
fn a_bad_resource_is_refused_by_its_field_and_a_good_one_is_stored_with_its_defaults() {
    let t = start(reviewing, &[]);
    let bad = probe("a", json!({ "refuse": { "spec.size": "it must be odd" } }));
    kubectl_apply(&t, &bad).fails(&["spec.size: it must be odd"]);
    assert_eq!(t.find("Probe", "a"), None);

    let script = json!({ "defaults": { "size": 3 }, "warn": ["size is old"], "frozen": 1 });
    let applied = kubectl_apply(&t, &probe("a", script.clone()));
    assert_says(&applied.stderr, &["Warning: size is old"]);
    applied.ok();
    t.host.poke("Probe", "a");
    let stored = t.get("Probe", "a");
    assert_eq!(stored["spec"]["size"], 3);
    kubectl_apply(&t, &probe("a", script.clone())).ok();
    assert_eq!(t.get("Probe", "a"), stored);

    // No one owns a default, so the user can set it later.
    kubectl_apply(&t, &probe("a", with(script.clone(), json!({ "size": 5 })))).ok();
    kubectl_apply(&t, &probe("a", with(script, json!({ "frozen": 2 }))))
        .fails(&["spec.frozen: it cannot change"]);
    let metrics = t.host.metrics();
    assert_eq!(metrics.sum("kubegraft_reviews_total", &[("result", "refused")]), 2.0);
    let timed = metrics.sum("controller_runtime_webhook_latency_seconds_count", &[]);
    assert_eq!(timed, metrics.sum("kubegraft_reviews_total", &[]));
}

#[test]
fn the_webhooks_come_and_go_with_the_hooks_and_with_the_module() {
    let t = start(reviewing, &[]);
    let name = format!("kubegraft-module-{}", t.name("probe"));
    let registered = || CONFIGURATIONS.map(|kind| t.find(kind, &name).is_some());
    assert_eq!(registered(), [true, true]);
    let host = "--as=system:serviceaccount:kubegraft-system:kubegraft";
    assert!(!t.kubectl(&["auth", "can-i", host, "patch", "mutatingwebhookconfigurations"]).success);

    t.swap(|manifest| manifest["parent"]["validate"] = true.into(), &[]);
    assert_eq!(registered(), [false, true]);
    t.kubegraft(&["rollback", &t.name("probe"), "--yes"]).ok();
    assert_eq!(registered(), [true, true]);
    t.kubegraft(&["unload", &t.name("probe")]).ok();
    assert_eq!(registered(), [false, false]);
}

#[test]
fn a_new_webhook_needs_consent_and_a_preview_shows_it() {
    let t = start(|_| {}, &[]);
    let (name, file) = (t.name("probe"), t.probe_variant(failing_closed));
    let powers = ["change the spec of each Probe", "refuse any Probe", "while no host answers"];
    assert_says(&t.kubegraft(&["diff", &file, "--name", &name]).text(), &powers);
    assert_says(&t.load_file("probe", &file, &[]).fails(&["--yes"]), &powers);
    t.swap(failing_closed, &[]);
    t.load_file("probe", &t.probe_variant(reviewing), &[]).ok();
}

#[test]
fn webhooks_that_an_edit_has_outdated_are_reported_and_a_paused_module_locks_no_one_out() {
    let t = start(failing_closed, &[]);
    let name = t.name("probe");
    let is_outdated = || t.kubegraft(&["status", &name]).stderr.contains("missing or out of date");
    assert!(!is_outdated());
    t.delete(CONFIGURATIONS[0], &format!("kubegraft-module-{name}"));
    t.delete(CONFIGURATIONS[1], &format!("kubegraft-module-{name}"));
    assert!(is_outdated());
    t.kubegraft(&["load", "--name", &name]).ok();
    assert!(!is_outdated());

    t.patch("PolicyModule", &name, json!({ "spec": { "className": t.name("next") } }));
    wait_for("the old class to refuse", || {
        kubectl_apply(&t, &probe("a", json!({ "n": fastrand::u32(..) })))
            .stderr
            .contains("failed calling webhook")
    });
    t.swap(failing_closed, &["--mode", "Paused"]);
    t.host.kill();
    kubectl_apply(&t, &probe("b", json!({}))).ok();
}

#[test]
fn with_no_host_a_parent_can_be_labelled_and_deleted_even_if_the_module_fails_closed() {
    let t = start(failing_closed, &[]);
    t.run("a", json!({}));
    t.host.kill();
    kubectl_apply(&t, &probe("b", json!({}))).fails(&["failed calling webhook"]);
    t.kubectl(&["label", "probe", "a", "team=blue"]).ok();
    t.kubectl(&["delete", "probe", "a"]).ok();
    t.host.start();
    t.run("b", json!({}));
}

#[test]
fn a_bad_resource_that_got_in_with_no_host_changes_no_child_and_blocks_no_swap() {
    let t = start(reviewing, &[]);
    t.want("a", &[map("c")]);
    t.host.kill();
    let bad = json!({ "refuse": { "spec.size": "it must be odd" } });
    t.set_probe("a", with(applying(&[map("d")]), bad));
    let sized = applying(&[config_map("e", json!({ "size": { "$text": "/parent/spec/size" } }))]);
    t.set_probe("b", with(sized, json!({ "defaults": { "size": 3 } })));
    t.host.start();

    let ready = t.wait_condition("Probe", "a", "Ready", "False");
    assert_says(text(&condition(&ready, "Ready")["message"]), &["spec.size: it must be odd"]);
    // The pass sees the defaults, and the stored spec stays the user's.
    assert_eq!(t.wait("ConfigMap", "e")["data"]["size"], "3");
    assert_eq!(t.get("Probe", "b")["spec"]["size"], Value::Null);

    let before = t.module()["status"]["activeRevision"].take();
    t.patch(
        "PolicyModule",
        &t.name("probe"),
        json!({ "spec": { "settings": { "variant": "next" } } }),
    );
    t.wait_until("PolicyModule", &t.name("probe"), |module| {
        module["status"]["activeRevision"] != before
    });
    t.host.settle();
    assert!(t.has("ConfigMap", "c") && !t.has("ConfigMap", "d"));
    t.kubectl(&["label", "probe", "a", "team=blue"]).ok();
    t.kubectl(&["delete", "probe", "a"]).ok();
}

#[test]
fn a_revision_that_would_newly_refuse_a_live_object_is_blocked_and_names_it() {
    let t = start(reviewing, &[]);
    let script =
        json!({ "variants": { "strict": { "refuse": { "spec.size": "it must be odd" } } } });
    t.run("a", script.clone());
    t.run("b", json!({}));
    let (file, object) = (t.probe_variant(reviewing), format!("Probe {}/a", t.namespace()));
    let strict = ["--set", "variant=strict"];
    let preview =
        t.kubegraft(&[&["diff", &file, "--name", &t.name("probe")], &strict[..]].concat());
    assert_eq!(preview.code, Some(3));
    t.load_file("probe", &file, &strict).fails(&[
        "is blocked",
        &object,
        "spec.size: it must be odd",
    ]);
    // The revision in service still reviews.
    kubectl_apply(&t, &probe("c", script)).ok();
}

#[test]
fn the_certificate_is_renewed_and_the_module_swapped_under_load_with_no_failed_request() {
    let t = start(failing_closed, &["--webhook-certificate-lifetime", "8"]);
    let script = json!({ "defaults": { "by": "first" }, "variants": { "second": { "defaults": { "by": "second" } } } });
    let object = probe("a", script);
    let path = t.api().path_of(&object, t.namespace(), false).unwrap() + "?dryRun=All";
    let review = || t.api().request("POST", &path, Some(("application/json", &object)));
    let by = || review().unwrap()["spec"]["by"].take();
    let renewals = || t.host.log().matches("renewed the webhooks' certificate").count();

    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let client = || {
            let answers = std::iter::from_fn(|| (!stop.load(Ordering::SeqCst)).then(review));
            Vec::from_iter(answers.filter_map(Result::err))
        };
        let clients = [scope.spawn(client), scope.spawn(client)];
        let _stop = StopOnDrop(&stop);
        assert_eq!(by(), "first");
        let newer = |manifest: &mut Value| {
            failing_closed(manifest);
            manifest["version"] = "2.0.0".into();
        };
        t.swap(newer, &["--set", "variant=second"]);
        wait_for("the new revision's defaults", || by() == "second");
        // By the second renewal, the first certificate has expired.
        wait_for("two renewals", || renewals() >= 2);
        t.kubegraft(&["rollback", &t.name("probe")]).ok();
        wait_for("the old revision's defaults", || by() == "first");
        stop.store(true, Ordering::SeqCst);
        let failures = clients.map(|client| client.join().unwrap()).concat();
        assert!(failures.is_empty(), "{failures:?}");
    });
}

/// Ends the threads of a scope, also when the test fails.
pub(super) struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}
