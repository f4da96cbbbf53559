//! No output shows a Secret's value, wherever a module has copied it to.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use crate::rig::*;

const OLD: &str = "tr0ub4dor \"&3\"";
const NEW: &str = "correct \"horse\"?";
/// The probe cannot sign, so this constant stands for a token that is derived from the Secret.
const TOKEN: &str = "bearer signed-with-it";

fn secret(name: &str, password: &str) -> Value {
    let values = json!({ "password": password, "pin": "q7Z", "shards": "1" });
    json!({ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": name }, "stringData": values })
}

/// Reads the Secret `db`. The probe also copies each read into its status.
fn reads() -> Value {
    let db = json!({ "apiVersion": "v1", "kind": "Secret", "name": "db" });
    json!({ "copy": { "get": db, "pick": "/data/password" }, "pin": { "get": db, "pick": "/data/pin" } })
}

fn copy() -> Value {
    json!({ "$": "/reads/copy" })
}

/// Copies the Secret into a ConfigMap and a Deployment.
fn copying(level: &str) -> Value {
    let headers = json!([{ "name": "X-Signature", "value": TOKEN }]);
    let container = json!({
        "name": "app", "image": "app:1",
        "env": [{ "name": "DB", "value": copy() }, { "name": "LEVEL", "value": level }],
        "readinessProbe": { "httpGet": { "port": 80, "httpHeaders": headers } },
    });
    let labels = json!({ "app": "web" });
    let deployment = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
        "spec": {
            "replicas": 1, "selector": { "matchLabels": labels },
            "template": {
                "metadata": { "labels": labels, "annotations": { "db": copy() } },
                "spec": { "containers": [container] },
            },
        },
    });
    let data = json!({ "db": copy(), "pin": { "$": "/reads/pin" } });
    json!({ "reads": reads(), "plan": [{ "apply": config_map("conf", data) }, { "apply": deployment }] })
}

#[track_caller]
fn assert_hidden(shown: &str) {
    let encoded = [OLD, NEW, "q7Z"].map(|value| BASE64_URL_SAFE_NO_PAD.encode(value));
    let encoded = encoded.iter().map(|encoded| &encoded[..encoded.len().min(12)]);
    let hex = [OLD, NEW].map(hex::encode);
    for spelling in ["tr0ub4dor", "horse", "q7Z", &hex[0], &hex[1]].into_iter().chain(encoded) {
        assert!(!shown.contains(spelling), "{spelling} is in:\n{shown}");
    }
}

fn on_parent(t: &Rig, command: &[&str]) -> Output {
    t.kubegraft(&[command, &["probe/a", "-n", t.namespace(), "--name", &t.name("probe")]].concat())
}

fn diff(t: &Rig, args: &[&str]) -> String {
    let (file, name) = (module("test-probe"), t.name("probe"));
    let command = ["diff", &file, "--name", &name, "--namespaces", t.namespace()];
    let output = t.kubegraft(&[&command, args].concat());
    assert_eq!(output.code, Some(1), "{output:?}");
    output.text()
}

/// Records the parent, and checks that the recording replays and has the live pass's writes.
fn record(t: &Rig) -> String {
    let recorded = on_parent(t, &["record"]);
    assert!(!recorded.stderr.contains("warning"), "{recorded:?}");
    let recording = recorded.ok();
    let file = t.file("recording.json", &recording);
    let replayed = offline(&["replay", &file, &module("test-probe")]).text();
    assert!(replayed.contains("gives the same plan"), "{replayed}");
    recording
}

#[test]
fn previews_and_recordings_show_neither_side_of_a_rotation() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    t.apply(secret("db", OLD));
    t.run_probe("a", copying("info"));
    host.stop();
    let at_rest = record(&t);
    assert_hidden(&at_rest);
    let hash = &t.get("ConfigMap", "conf")["metadata"]["annotations"]["kubegraft.dev/hash"];
    assert!(!at_rest.contains(hash.as_str().unwrap()) && !at_rest.contains(TOKEN), "{at_rest}");
    assert_eq!(serde_json::from_str::<Value>(&at_rest).unwrap()["result"]["writes"], json!([]));

    t.apply(secret("db", NEW));
    t.set_probe("a", copying("debug"));
    for shown in [
        diff(&t, &[]),
        diff(&t, &["-o", "json"]),
        on_parent(&t, &["explain"]).ok(),
        on_parent(&t, &["explain", "-o", "json"]).ok(),
    ] {
        assert_hidden(&shown);
        for part in ["data.db", "env[DB].value", "(hidden, old)", "debug"] {
            assert!(shown.contains(part), "{part} is not in:\n{shown}");
        }
    }
    assert_hidden(&record(&t));

    t.delete("Deployment", "web");
    t.wait_gone("Deployment", "web");
    let created = diff(&t, &[]);
    assert_hidden(&created);
    assert!(created.contains("replicas: 1") && !created.contains(TOKEN), "{created}");
}

#[test]
fn a_revision_that_stops_reading_a_secret_shows_its_other_changes_and_not_the_value() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    t.apply(secret("db", OLD));
    let plan = |data| json!([{ "apply": config_map("conf", data) }]);
    t.run_probe(
        "a",
        json!({
            "reads": reads(), "plan": plan(json!({ "db": copy(), "level": "info" })),
            "variants": { "next": { "reads": {}, "plan": plan(json!({ "level": "debug" })) } },
        }),
    );
    let shown = diff(&t, &["--set", "variant=next"]);
    assert_hidden(&shown);
    assert!(shown.contains("- (hidden)") && shown.contains("- info\n        + debug"), "{shown}");
}

#[test]
fn a_secret_that_the_plan_generates_is_hidden_before_it_exists() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    t.run_probe("a", json!({}));
    host.stop();
    let copies = json!({
        "url": format!("db://app:{}@db", form_urlencoded::byte_serialize(NEW.as_bytes()).collect::<String>()),
        "json": json!({ "pw": NEW }).to_string(),
        "basic": BASE64_STANDARD.encode(format!("app:{NEW}")),
        "hex": hex::encode(NEW),
        "short": "q7Z",
    });
    let plan =
        json!([{ "apply": secret("made", NEW) }, { "apply": config_map("conf", copies.clone()) }]);
    t.set_probe("a", json!({ "plan": plan }));
    for shown in [diff(&t, &[]), on_parent(&t, &["explain"]).ok(), record(&t)] {
        assert_hidden(&shown);
        assert!(shown.contains("db://app:") && !shown.contains(copies["basic"].as_str().unwrap()));
    }
}

#[test]
fn a_refusal_a_log_line_and_an_event_do_not_quote_a_value() {
    let t = Rig::shared();
    let host = t.host();
    t.load_probe(&[]).ok();
    t.apply(secret("db", NEW));
    let mut child = config_map("conf", json!({}));
    child["metadata"]["labels"] = json!({ "plain": NEW, "encoded": copy() });
    t.set_probe(
        "a",
        json!({
            "reads": reads(), "plan": [{ "apply": child }],
            "logs": [copy(), format!("connecting with {NEW}"), format!("{}{NEW}", " ".repeat(4082))],
            "events": [{ "warning": true, "reason": "Rejected", "message": format!("login {NEW} failed") }],
        }),
    );
    t.wait_event("Probe", "a", "Invalid value: \"(hidden)\"");
    t.wait_event("Probe", "a", "login (hidden) failed");
    host.wait_log("connecting with (hidden)");
    let module = t.wait_until("PolicyModule", &t.name("probe"), |module| {
        module["status"]["failingParents"].to_string().contains("(hidden)")
    });
    let (events, explained) = (json!(t.events("Probe", "a")), on_parent(&t, &["explain"]).ok());
    assert_hidden(&format!("{events} {} {} {explained}", module["status"], host.log()));
}

#[test]
fn a_recording_is_private_and_replaces_only_a_recording() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    t.run_probe("a", json!({}));
    let notes = t.file("notes.txt", "mine");
    on_parent(&t, &["record", "-f", &notes]).fails(&["is not a recording"]);
    assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");

    let file = format!("{notes}.json");
    let mode = || fs::metadata(&file).unwrap().permissions().mode() & 0o777;
    for _new_then_existing in 0..2 {
        on_parent(&t, &["record", "-f", &file]).ok();
        assert_eq!(mode(), 0o600);
        fs::set_permissions(&file, Permissions::from_mode(0o644)).unwrap();
    }

    let mut redirected = std::process::Command::new(BINARY);
    redirected.args(["record", "probe/a", "-n", t.namespace(), "--name", &t.name("probe")]);
    redirected.env("KUBECONFIG", t.plane().kubeconfig()).stdout(fs::File::create(&file).unwrap());
    assert!(run(&mut redirected).success);
    assert_eq!(mode(), 0o600);
    offline(&["replay", &file, &module("test-probe")]).ok();
}

#[test]
fn the_plan_hash_of_a_replay_covers_its_events_as_the_module_wrote_them() {
    let t = Rig::shared();
    let _host = t.host();
    t.load_probe(&[]).ok();
    t.apply(secret("db", NEW));
    t.run_probe(
        "a",
        json!({ "reads": reads(), "events": [{ "reason": "Seen", "message": copy() }] }),
    );
    let file = t.file("recording.json", record(&t));
    let replayed = offline(&["replay", &file, &module("test-probe"), "-o", "json"]).json();
    let event = replayed["events"][0].as_str().unwrap().strip_prefix("Seen: ").unwrap();
    assert!(BASE64_STANDARD.decode(event).unwrap().starts_with(b"redacted-"), "{event}");
}
