//! Other writers: webhooks and rival controllers.

use super::webhook::Webhook;
use super::*;

#[test]
fn a_mutating_webhook_causes_no_loop() {
    let t = ProbeRig::start();
    let _webhook = Webhook::start(&t, |deployment| {
        container_mut(deployment)["image"] = "mirror/app:1".into();
        let pod = &mut deployment["spec"]["template"]["spec"];
        pod["tolerations"] = json!([{ "key": "ours", "operator": "Exists" }, { "key": "injected", "operator": "Exists" }]);
        if pod["containers"][1].is_null() {
            push(&mut pod["containers"], json!({ "name": "sidecar", "image": "sidecar:1" }));
        }
    });
    let tolerations = json!({ "tolerations": [{ "key": "ours", "operator": "Exists" }] });
    let mark = t.mark();
    t.want("a", &[workload("Deployment", "d", json!({}), tolerations.clone())]);
    t.want("a", &[workload("Deployment", "d", json!({ "args": ["new"] }), tolerations)]);
    t.assert_quiet_over_restart("a");
    assert_eq!(t.child_writes(mark).iter().filter(|write| !write.ends_with("409")).count(), 2);
    let stored = t.get("Deployment", "d");
    assert_eq!(pod_of(&stored)["containers"][1]["name"], "sidecar");
    assert_eq!(
        (text(&container(&stored)["image"]), &container(&stored)["args"]),
        ("mirror/app:1", &json!(["new"]))
    );
}

#[test]
fn a_webhook_that_strips_our_label_is_reported() {
    let t = ProbeRig::start();
    let _webhook = Webhook::start(&t, |deployment| deployment["metadata"]["labels"] = json!({}));
    t.set_probe("a", applying(&[plain("Deployment", "d")]));
    t.wait_failing("a", "something removes its kubegraft.dev labels");
    t.want("b", &[map("c")]);
}

#[test]
fn a_fight_is_slowed_and_names_the_field_and_the_manager() {
    let t = ProbeRig::start();
    t.want("a", &[map("c")]);
    let rival = t.as_manager("rival");
    let fight = wait_for("the fight to be reported", || {
        rival.patch("ConfigMap", "c", json!({ "data": { "k": "theirs" } }));
        t.events("Probe", "a").into_iter().find(|event| event["reason"] == "Fight")
    });
    let said = r#"field manager "rival" keeps changing data.k of ConfigMap"#;
    assert!(text(&fight["message"]).starts_with(said), "{fight}");
    assert!(
        t.host.metrics().sum("controller_runtime_reconcile_total", &[("result", "requeue_after")])
            > 0.0
    );
    t.wait_until("ConfigMap", "c", |map| map["data"]["k"] == "v");
    t.wait_no_failures();
}
