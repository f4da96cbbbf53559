use kubegraft_sdk::testing::Test;

use super::*;

fn app(spec: Value) -> Test {
    Test::new(module(), json!({ "metadata": { "name": "web", "generation": 3 }, "spec": spec }))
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
    let ready = |observed, updated| {
        let run = app(json!({ "image": "nginx" }))
            .child(json!({
                "apiVersion": "apps/v1", "kind": "Deployment",
                "metadata": { "name": "web", "generation": 2 },
                "spec": { "replicas": 2 },
                "status": {
                    "observedGeneration": observed, "replicas": 2,
                    "readyReplicas": 2, "updatedReplicas": updated,
                },
            }))
            .reconcile();
        run.condition("Ready").unwrap().is_true()
    };
    assert!(ready(2, 2));
    assert!(!ready(1, 2));
    assert!(!ready(2, 1));
}

#[test]
fn a_parent_of_the_wrong_shape_is_invalid_with_the_path() {
    let run = app(json!({ "image": "nginx", "config": { "A": 1 } })).reconcile();
    let Err(Error::Invalid(message)) = run.result else { panic!("{:?}", run.result) };
    assert!(message.starts_with("spec.config.A: invalid type"), "{message}");
    assert!(run.entries.is_empty());
}
