//! The Secret replicator on a real control plane. Its scenarios cover the rest of its rules.

use crate::rig::*;

const REPLICATE: &str = "replicator.kubegraft.dev/replicate";
const TO: &str = "replicator.kubegraft.dev/to";

#[test]
fn copies_follow_the_source_and_the_consent_of_each_namespace() {
    let t = Rig::shared();
    let host = t.host();
    assert!(std::fs::metadata(module("secret-replicator")).unwrap().len() > 10 << 20);
    let (team, accept) =
        (t.name("web"), format!("from.replicator.kubegraft.dev/{}", t.namespace()));
    let label = |namespace: &Kube, labels: Value| {
        t.patch("Namespace", namespace.namespace(), json!({ "metadata": { "labels": labels } }));
    };
    // Copies are written in the order of their namespaces' names, so the conflict comes first.
    let [taken, willing, wary] = ["a", "b", "c"].map(|name| t.in_namespace(&t.name(name)));
    label(&taken, json!({ "team": team, &accept: "true" }));
    label(&willing, json!({ "team": team, &accept: "true" }));
    label(&wary, json!({ "team": team }));
    let theirs = taken.apply(json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "registry" }, "data": { "own": "b3du" },
    }));
    t.load("secret-replicator", &["--namespaces", "*"]).ok();

    let mut source = example("secret-replicator");
    source["metadata"]["annotations"][TO] = format!("team={team}").into();
    t.apply(source.clone());
    assert_eq!(willing.wait("Secret", "registry")["data"], source["data"]);
    t.wait_event("Secret", "registry", taken.namespace());
    assert_eq!(taken.get("Secret", "registry"), theirs);
    assert_eq!(wary.find("Secret", "registry"), None);

    label(&taken, json!({ &accept: null }));
    label(&wary, json!({ &accept: "true" }));
    wary.wait("Secret", "registry");
    t.patch("Secret", "registry", json!({ "data": { "token": "cm90YXRlZA==" } }));
    for namespace in [&willing, &wary] {
        namespace
            .wait_until("Secret", "registry", |secret| secret["data"]["token"] == "cm90YXRlZA==");
    }
    host.poke("Secret", "registry");
    let mark = t.mark();
    host.poke("Secret", "registry");
    assert_eq!(host.writes_since(mark), []);

    label(&wary, json!({ &accept: null }));
    wary.wait_gone("Secret", "registry");
    t.patch("Secret", "registry", json!({ "metadata": { "annotations": { TO: null } } }));
    willing.wait_gone("Secret", "registry");
    let offer = json!({ "metadata": { "annotations": source["metadata"]["annotations"] } });
    t.patch("Secret", "registry", offer);
    willing.wait("Secret", "registry");
    t.patch("Secret", "registry", json!({ "metadata": { "labels": { REPLICATE: null } } }));
    willing.wait_gone("Secret", "registry");
    let left =
        t.wait_until("Secret", "registry", |secret| secret["metadata"]["finalizers"].is_null());
    assert_eq!(left["data"]["token"], "cm90YXRlZA==");
    assert_eq!(taken.get("Secret", "registry"), theirs);

    let said = host.log() + &json!(t.list("Event")).to_string();
    assert!(!said.contains("cm90YXRlZA") && !said.contains("ZXhhbXBsZQ"), "{said}");
}

#[test]
fn its_scenarios_pass_in_memory_and_on_a_real_server() {
    let (project, module) =
        (repo("guests/examples/secret-replicator"), module("secret-replicator"));
    let test = ["test", project.to_str().unwrap(), "--module", &module];
    for place in [&[][..], &["--cluster"]] {
        assert!(offline(&[&test[..], place].concat()).ok().contains("10 scenarios passed"));
    }
}
