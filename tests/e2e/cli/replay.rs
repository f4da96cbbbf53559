//! `explain`, `record` and `replay`.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::rig::*;

const PASSWORD: &str = "correct-horse-battery";

#[test]
fn explain_gives_the_revision_the_reads_the_writes_and_the_last_failure() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    let mut script = json!({
        "reads": { "input": { "get": { "apiVersion": "v1", "kind": "ConfigMap", "name": "input" } } },
        "plan": [{ "apply": config_map("out", json!({ "k": "v" })) }],
        "outcome": "invalid",
    });
    t.set_probe("a", script.clone());
    t.wait_event("Probe", "a", "the script says so");
    script["outcome"].take();
    t.run_probe("a", script);
    host.stop();
    t.patch("ConfigMap", "out", json!({ "data": { "k": "edited" } }));

    let (ns, name) = (t.namespace(), t.name("probe"));
    let said = t.kubegraft(&["explain", "probes/a", "-n", ns, "--name", &name]).ok();
    let revision = t.get("PolicyModule", &name)["status"]["activeRevision"].clone();
    for part in [
        &format!("{name}, revision {}", revision.as_str().unwrap()),
        "Last failure: Invalid: the script says so",
        "Outcome:      done",
        "ConfigMap children: out",
        &format!("ConfigMap {ns}/input: absent"),
        &format!("update ConfigMap {ns}/out, as data.k was changed"),
        "- edited",
    ] {
        assert!(said.contains(part), "{part:?} is not in:\n{said}");
    }
    t.kubegraft(&["explain", "probe/b", "-n", ns, "--name", &name]).fails(&["does not exist"]);
    t.kubegraft(&["explain", "gadget/a"])
        .fails(&["no module in service has parents of kind gadget"]);
}

#[test]
fn a_recorded_failure_replays_to_the_same_plan_and_holds_no_secret_or_seed() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "db" }, "stringData": { "password": PASSWORD } });
    t.kubectl(&["apply", "-n", t.namespace(), "-f", &t.file("secret.json", secret.to_string())])
        .ok();
    let of_secret = json!({ "apiVersion": "v1", "kind": "Secret", "name": "db" });
    let mut script = json!({
        // The probe also copies each read into its status.
        "reads": { "password": { "get": of_secret, "pick": "/data/password" } },
        "plan": [{ "apply": config_map("first", json!({ "k": "v" })) }],
    });
    t.run_probe("a", script.clone());
    t.apply(config_map("theirs", json!({})));
    script["plan"] =
        json!([{ "apply": config_map("theirs", json!({ "seed": { "$": "/seed" } })) }]);
    t.set_probe("a", script);
    t.wait_event("Probe", "a", "already exists");

    let target = ["probe/a", "-n", t.namespace(), "--name", &t.name("probe")];
    let live = t.kubegraft(&[&["explain", "-o", "json"], &target[..]].concat()).json();
    let recorded = t.kubegraft(&[&["record"], &target[..]].concat());
    assert!(!recorded.stderr.contains("warning"), "{recorded:?}");
    let text = recorded.ok();
    assert!(
        !text.contains(PASSWORD) && !text.contains(&BASE64_STANDARD.encode(PASSWORD)),
        "{text}"
    );
    let fields: Value = serde_json::from_str(&text).unwrap();
    assert!(fields.as_object().unwrap().keys().all(|key| !key.contains("seed")));

    let (file, probe) = (t.file("recording.json", &text), module("test-probe"));
    let replayed = offline(&["replay", &file, &probe, "-o", "json"]);
    assert!(replayed.stderr.contains("The recorded code gives the same plan"), "{replayed:?}");
    let replayed = replayed.json();
    assert!(replayed["parent"]["failure"].as_str().unwrap().contains("already exists"));
    for part in ["outcome", "reads", "parent"] {
        assert_eq!(replayed[part], live[part]);
    }

    let changed = offline(&["replay", &file, &probe, "--set", "misbehave=panic"]).text();
    assert!(
        changed.contains("gives another plan") && changed.contains("misbehave.rs"),
        "{changed}"
    );
    offline(&["replay", &file, &module("app")]).fails(&["the recording is of a Probe"]);
    let newer =
        t.file("newer.json", text.replace("\"recordingVersion\": 1", "\"recordingVersion\": 2"));
    offline(&["replay", &newer, &probe]).fails(&["recordingVersion is 2"]);
}

#[test]
fn a_recording_replays_with_other_code_and_becomes_a_scenario_that_passes() {
    let t = Rig::shared();
    let _host = t.host();
    t.load("app", &[]).ok();
    t.apply(example("app"));
    t.wait_condition("App", "hello", "Ready", "True");
    let recorded =
        t.kubegraft(&["record", "app/hello", "-n", t.namespace(), "--name", &t.name("app")]);
    let file = t.file("recording.json", recorded.ok());

    let other = offline(&["replay", &file, &module("test-app-v2")]).text();
    assert!(other.contains("This other code gives another plan"), "{other}");
    let scenario =
        t.file("scenario.yaml", offline(&["replay", &file, &module("app"), "--scenario"]).ok());
    let quiet = std::fs::read_to_string(scenario).unwrap().replace("outcome: done", "writes: []");
    assert!(quiet.contains("writes: []"), "{quiet}");
    offline(&["test", &t.file("quiet.yaml", quiet), "--module", &module("app")]).ok();
}

#[test]
fn a_child_secret_that_needs_no_write_needs_none_in_the_recording() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    let secret = json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "s" }, "stringData": { "k": PASSWORD } });
    t.run_probe("a", json!({ "plan": [{ "apply": secret }] }));
    host.settle();
    let recorded =
        t.kubegraft(&["record", "probe/a", "-n", t.namespace(), "--name", &t.name("probe")]);
    assert!(!recorded.stderr.contains("warning"), "{recorded:?}");
    let hash = &t.get("Secret", "s")["metadata"]["annotations"]["kubegraft.dev/hash"];
    assert!(!recorded.stdout.contains(hash.as_str().unwrap()));
    assert_eq!(recorded.json()["result"]["writes"], json!([]));
}

#[test]
fn a_recorded_prune_happens_in_its_scenario_too() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    t.run_probe("a", json!({ "plan": [{ "apply": config_map("data", json!({})) }] }));
    host.stop();
    t.set_probe("a", json!({}));
    let recorded =
        t.kubegraft(&["record", "probe/a", "-n", t.namespace(), "--name", &t.name("probe")]);
    let (file, probe) = (t.file("recording.json", recorded.ok()), module("test-probe"));
    let scenario = t.file("scenario.yaml", offline(&["replay", &file, &probe, "--scenario"]).ok());
    let said = offline(&["test", &scenario, "--module", &probe]).text();
    assert!(said.contains("check `prune`") && said.contains("/data"), "{said}");
}

#[test]
fn a_read_of_metadata_does_not_answer_other_code_that_reads_the_whole_object() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    let web = json!({ "apiVersion": "v1", "kind": "Service", "name": "web" });
    t.create(yaml(
        "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}",
    ));
    t.run_probe("a", json!({ "reads": { "web": { "get": web } } }));
    let recorded =
        t.kubegraft(&["record", "probe/a", "-n", t.namespace(), "--name", &t.name("probe")]);
    let file = t.file("recording.json", recorded.ok());

    let whole = t.probe_variant(|manifest| manifest["reads"][2]["mode"] = "whole".into());
    let said = offline(&["replay", &file, &whole]).text();
    assert!(said.contains("the recording has no such read of Service"), "{said}");
}
