//! Settings and passwords.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::Signal;

use super::database::{Database, KIND, NAME, Transport};
use crate::rig::*;

const SERVERS: [&str; 2] = ["store-0-0", "store-0-1"];
/// Each has what a shell, the kubelet or Valkey's own files would read as something else.
const PASSWORDS: [&str; 2] = ["first \"horse\" $(POD_IP) battery", "--second 'staple' \\n >x"];

#[test]
fn settings_and_the_password_change_live_and_no_password_is_shown() {
    change_settings_and_password(Transport::Direct);
}

#[test]
fn the_same_through_the_api_server() {
    change_settings_and_password(Transport::PortForward);
}

fn change_settings_and_password(transport: Transport) {
    let db = Database::create(transport, json!({ "shards": 1, "passwordSecretName": "mine" }));
    db.wait_state("waiting for Secret mine to have a password");
    set_password(&db, PASSWORDS[0]);
    db.wait_ready();
    let (writes, pods) = (db.fill(), db.uids("Pod"));

    a_setting_changes_live(&db);
    let recording = a_refused_setting_does_no_harm(&db);
    the_password_changes_live(&db);
    assert_eq!(db.uids("Pod"), pods);
    a_start_only_setting_takes_a_restart(&db);
    db.assert_intact(&writes);
    no_password_is_shown(&db, recording);
}

fn set_password(db: &Database, password: &str) {
    db.t.apply(json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "mine" },
        "stringData": { "password": password },
    }));
}

#[track_caller]
fn assert_setting(db: &Database, name: &str, value: &str) {
    for pod in SERVERS {
        assert_eq!(db.send(pod, &format!("CONFIG GET {name}")), format!("{name}\n{value}"));
    }
}

fn about_the_parent(db: &Database, command: &str) -> Output {
    let (parent, module) = (format!("{KIND}/{NAME}"), db.t.name("valkey"));
    db.t.kubegraft(&[command, &parent, "-n", db.t.namespace(), "--name", &module])
}

fn a_setting_changes_live(db: &Database) {
    db.edit(json!({ "config": { "maxclients": "777", "save": "60 1 30 9" } }));
    db.wait_ready();
    assert_setting(db, "maxclients", "777");
    assert_setting(db, "save", "60 1 30 9");
}

/// Returns a recording of a pass that follows the failure.
fn a_refused_setting_does_no_harm(db: &Database) -> String {
    db.edit(json!({ "config": { "maxclients": "888", "maxmemory-policy": "nonsense" } }));
    db.wait_state("CONFIG SET failed (possibly related to argument 'maxmemory-policy')");
    db.t.wait_event(KIND, NAME, "ActionFailed");
    assert_setting(db, "maxclients", "777");

    let recording = about_the_parent(db, "record").ok();
    let replayed = offline(&["replay", &db.t.file("pass.json", &recording), &module("valkey")]);
    assert!(replayed.text().contains("The recorded code gives the same plan"), "{replayed:?}");

    db.t.signal_container("store-0-1", "valkey", Signal::KILL);
    db.t.wait_until("Pod", "store-0-1", |pod| {
        let container = &pod["status"]["containerStatuses"][0];
        container["restartCount"] == 1 && container["ready"] == true
    });
    assert_setting(db, "maxclients", "777");

    db.edit(json!({ "config": { "maxmemory-policy": null } }));
    db.wait_ready();
    assert_setting(db, "maxclients", "888");
    recording
}

fn the_password_changes_live(db: &Database) {
    let old = db.client();
    set_password(db, PASSWORDS[1]);
    for pod in SERVERS {
        wait_for("the new password to work", || db.try_send(&db.client(), pod, "PING").success);
        db.try_send(&old, pod, "PING").fails(&["WRONGPASS"]);
    }
    db.wait_ready();
}

fn a_start_only_setting_takes_a_restart(db: &Database) {
    db.edit(json!({ "config": { "tcp-backlog": "99" } }));
    db.wait_ready();
    assert_setting(db, "tcp-backlog", "99");
    assert_setting(db, "maxclients", "888");
    assert_eq!(db.shards("primary"), json!(["store-0-1"]));
}

fn no_password_is_shown(db: &Database, recording: String) {
    let t = &db.t;
    // With the host down, the previews have actions to show.
    db.host.kill();
    db.edit(json!({ "config": { "maxclients": "999" } }));
    let diff = t.kubegraft(&["diff", &module("valkey"), "--name", &t.name("valkey")]).text();
    let explanation = about_the_parent(db, "explain").ok();
    assert!(diff.contains("configure") && explanation.contains("configure"), "{diff}{explanation}");
    assert_setting(db, "maxclients", "888");

    let mut shown = vec![db.host.log(), diff, explanation, recording];
    shown
        .extend([KIND, "Event", "Pod", "PolicyModule"].map(|kind| json!(t.list(kind)).to_string()));
    shown.extend(SERVERS.map(|pod| t.kubectl(&["logs", pod]).ok()));
    let operators = db.password_in("store-operator");
    let encoded = [PASSWORDS[0], PASSWORDS[1], &operators].map(|text| BASE64_STANDARD.encode(text));
    // Quoting changes a password's punctuation, and leaves its words.
    for secret in
        ["horse", "staple", &operators].into_iter().chain(encoded.iter().map(|text| &**text))
    {
        let leak = shown.iter().flat_map(|text| text.lines()).find(|line| line.contains(secret));
        assert_eq!(leak, None);
    }
}
