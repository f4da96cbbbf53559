use kubegraft_sdk::testing::Test;

use super::*;

fn app(spec: Value) -> Test {
    app_after(2, spec)
}

/// An App of generation 3, whose status describes this generation.
fn app_after(observed: i64, spec: Value) -> Test {
    let (metadata, status) =
        (json!({ "name": "web", "generation": 3 }), json!({ "observedGeneration": observed }));
    Test::new(module(), json!({ "metadata": metadata, "spec": spec, "status": status }))
}

fn is_ready(app: Test, observed: i64, updated: i32) -> bool {
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment",
        "metadata": { "name": "web", "generation": 2 },
        "spec": { "replicas": 2 },
        "status": {
            "observedGeneration": observed, "replicas": 2,
            "readyReplicas": 2, "updatedReplicas": updated,
        },
    });
    app.child(deployment).reconcile().condition("Ready").unwrap().is_true()
}

#[test]
fn an_image_is_enough() {
    let run = app(json!({ "image": "nginx" })).reconcile();
    assert_eq!(run.result, Ok(Outcome::Done));
    assert_eq!(run.applied::<Service>("web")["spec"]["ports"][0]["port"], 8080);
    assert_eq!(run.applied::<Deployment>("web")["spec"]["replicas"], Value::Null);
    assert_eq!(run.status["observedGeneration"], 3);
    assert_eq!(run.condition("Ready").unwrap().status, "False");
}

/// The labels that the Service selects, which must be those of the Deployment and its pods.
fn selected(app: Test) -> Value {
    let run = app.reconcile();
    let labels = run.applied::<Service>("web")["spec"]["selector"].clone();
    let deployment = &run.applied::<Deployment>("web")["spec"];
    assert_eq!(deployment["selector"]["matchLabels"], labels);
    assert_eq!(deployment["template"]["metadata"]["labels"], labels);
    labels
}

#[test]
fn the_service_selects_no_pod_that_only_shares_the_name() {
    assert_eq!(selected(app(json!({ "image": "nginx" })))["examples.kubegraft.dev/app"], "web");
}

#[test]
fn a_deployment_of_release_1_keeps_its_selector_and_its_pods() {
    let labels = json!({ "app.kubernetes.io/name": "web" });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
        "spec": { "selector": { "matchLabels": labels } },
    });
    assert_eq!(selected(app(json!({ "image": "nginx" })).child(deployment)), labels);
}

#[test]
fn a_config_change_changes_the_pods() {
    let template = |value| {
        let run = app(json!({ "image": "nginx", "config": { "A": value } })).reconcile();
        assert_eq!(run.applied::<ConfigMap>("web")["data"]["A"], value);
        run.applied::<Deployment>("web")["spec"]["template"].clone()
    };
    assert_ne!(template("1"), template("2"));
}

#[test]
fn ready_follows_the_deployment() {
    let ready =
        |observed, updated| is_ready(app_after(3, json!({ "image": "nginx" })), observed, updated);
    assert!(ready(2, 2));
    assert!(!ready(1, 2));
    assert!(!ready(2, 1));
}

#[test]
fn the_old_pods_do_not_make_a_new_spec_ready() {
    let spec = json!({ "image": "nginx:next" });
    assert!(!is_ready(app_after(2, spec.clone()), 2, 2));
    let refused = json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "web" });
    assert!(!is_ready(app_after(3, spec).failure(refused), 2, 2));
}

#[test]
fn a_parent_of_the_wrong_shape_is_invalid_with_the_path() {
    let run = app(json!({ "image": "nginx", "config": { "A": 1 } })).reconcile();
    let Err(Error::Invalid(message)) = run.result else { panic!("{:?}", run.result) };
    assert!(message.starts_with("spec.config.A: invalid type"), "{message}");
    assert!(run.entries.is_empty());
}
