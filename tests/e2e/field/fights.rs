//! Other writers, and modules whose output never settles.

use super::webhook::Webhook;
use super::*;

#[test]
fn case_06_a_mutating_webhook_causes_no_loop() {
    let f = Field::start();
    let _webhook = Webhook::start(&f, |deployment| {
        container_mut(deployment)["image"] = "mirror/app:1".into();
        let pod = &mut deployment["spec"]["template"]["spec"];
        pod["tolerations"] = json!([{ "key": "ours", "operator": "Exists" }, { "key": "injected", "operator": "Exists" }]);
        if pod["containers"][1].is_null() {
            push(&mut pod["containers"], json!({ "name": "sidecar", "image": "sidecar:1" }));
        }
    });
    let tolerations = json!({ "tolerations": [{ "key": "ours", "operator": "Exists" }] });
    let mark = f.mark();
    f.want("a", &[workload("Deployment", "d", json!({}), tolerations.clone())]);
    f.want("a", &[workload("Deployment", "d", json!({ "args": ["new"] }), tolerations)]);
    f.assert_quiet_over_restart("a");
    assert_eq!(f.child_writes(mark).iter().filter(|write| !write.ends_with("409")).count(), 2);
    let stored = f.get("Deployment", "d");
    assert_eq!(pod_of(&stored)["containers"][1]["name"], "sidecar");
    assert_eq!(
        (text(&container(&stored)["image"]), &container(&stored)["args"]),
        ("mirror/app:1", &json!(["new"]))
    );
}

#[test]
fn a_webhook_that_strips_our_label_is_reported() {
    let f = Field::start();
    let _webhook = Webhook::start(&f, |it| it["metadata"]["labels"] = json!({}));
    f.set_probe("a", applying(&[plain("Deployment", "d")]));
    f.wait_failing("a", "something removes its kubegraft.dev labels");
    f.want("b", &[map("c")]);
}

#[test]
fn case_06_a_fight_is_slowed_and_names_the_field_and_the_manager() {
    let f = Field::start();
    f.want("a", &[map("c")]);
    let rival = f.as_manager("rival");
    let fight = wait_for("the fight to be reported", || {
        rival.patch("ConfigMap", "c", json!({ "data": { "k": "theirs" } }));
        f.events("Probe", "a").into_iter().find(|event| event["reason"] == "Fight")
    });
    let said = r#"field manager "rival" keeps changing data.k of ConfigMap"#;
    assert!(text(&fight["message"]).starts_with(said), "{fight}");
    assert!(
        f.host.metrics().sum("controller_runtime_reconcile_total", &[("result", "requeue_after")])
            > 0.0
    );
    f.wait_until("ConfigMap", "c", |it| it["data"]["k"] == "v");
    f.wait_no_failures();
}

#[test]
fn case_04_output_that_changes_on_every_pass_is_slowed_and_reported() {
    let f = Field::start();
    f.set_probe("child", applying(&[config_map("c", json!({ "k": { "$": "/seed" } }))]));
    f.set_probe("status", json!({ "status": { "k": { "$": "/seed" } } }));
    f.wait_failing("child", "Unstable: the module's output for ConfigMap");
    f.wait_failing("status", "Unstable: the module's output for the status");
    f.want("child", &[map("c")]);
    f.run("status", json!({}));
    f.wait_no_failures();
}
