//! `call`, `explain`, `record` and `replay`, and that none of them shows a password.

use super::helpers::{PASSWORD, calling_probe, load, password_secret};
use crate::rig::*;
use crate::support::folder::Folder;
use crate::support::server::Server;

#[test]
fn a_pass_with_queries_and_a_failed_action_replays_with_no_network_and_shows_no_password() {
    let (t, server) = (Rig::shared(), Server::start());
    let host = t.host();
    load(&t, &[]).ok();
    t.create(password_secret());
    // The server repeats the path in its answer, and so the password.
    let logging_in = |mut call: Value| {
        call["with"]["secret"] = json!(["login", "password"]);
        call["with"]["log"] = json!("logging in with {secret}");
        call
    };
    let script = json!({
        "queries": { "one": logging_in(server.query("ask", "/health?{secret}")) },
        "plan": [
            { "apply": config_map("c", json!({ "said": { "$": "/queries/one" } })) },
            logging_in(server.action("sync", "/fail?{secret}")),
        ],
        "status": { "last": { "$": "/actionResults/0/error", "or": "none" } },
    });
    t.set_probe("a", script);
    let probe = t.wait_until("Probe", "a", |probe| probe["status"]["last"] == "failed");
    t.wait_event("Probe", "a", "ActionFailed");
    t.wait_until("PolicyModule", &t.name("probe"), |module| module["status"]["failing"] == 1);
    assert!(server.paths().contains(&format!("/fail?{PASSWORD}")));
    host.wait_log("logging in with");

    let target = ["probe/a", "-n", t.namespace(), "--name", &t.name("probe")];
    let live = t.kubegraft(&[&["explain", "-o", "json"], &target[..]].concat()).json();
    let recording = t.kubegraft(&[&["record"], &target[..]].concat()).ok();
    let (file, module) =
        (t.file("recording.json", &recording), t.file("probe.wasm", calling_probe()));
    let diff = t.kubegraft(&["diff", &module, "--name", &t.name("probe")]).text();
    host.kill();

    let connections = server.paths().len();
    let replayed = offline(&["replay", &file, &module, "-o", "json"]);
    assert!(replayed.stderr.contains("The recorded code gives the same plan"), "{replayed:?}");
    let replayed = replayed.json();
    assert!(replayed["queries"][0].as_str().unwrap().contains("/health?"), "{replayed:#}");
    assert!(
        replayed["actionResults"][0].as_str().unwrap().contains("Failed: /fail?"),
        "{replayed:#}"
    );
    let scenario = offline(&["replay", &file, &module, "--scenario"]).ok();
    assert!(scenario.contains("query: ask") && scenario.contains("action: sync"), "{scenario}");
    assert_eq!(server.paths().len(), connections);

    let stored = json!([probe, t.get("ConfigMap", "c"), t.events("Probe", "a"), live, replayed]);
    for text in [stored.to_string(), recording, diff, scenario, host.log()] {
        assert!(!text.contains(PASSWORD), "{text}");
    }
}

#[test]
fn call_runs_a_driver_against_a_server_with_no_cluster() {
    let (folder, server) = (Folder::new(), Server::start());
    std::fs::write(folder.path("probe.wasm"), calling_probe()).unwrap();
    folder.write("secret.json", &password_secret().to_string());
    let call = |name: &str, target: &str, arguments: Value| {
        let arguments = arguments.to_string();
        let flags = ["--target", target, "--arguments", &arguments, "-f", "secret.json"];
        folder.kubegraft(&[&["call", name, "probe.wasm"], &flags[..]].concat())
    };
    let (address, url) = (server.address(), format!("http://{}/base", server.address()));
    assert_eq!(call("ask", &address, json!({ "port": 6379, "get": "/a" })).json(), "/a");
    assert_eq!(call("wipe", &url, json!({ "get": "/b" })).json(), "/base/b");

    let logs_in = json!({ "port": 6379, "get": "/fail?{secret}", "secret": ["login", "password"] });
    assert!(!call("ask", &address, logs_in).fails(&["ask: Failed: /fail?"]).contains(PASSWORD));
    assert_eq!(server.paths()[2], format!("/fail?{PASSWORD}"));
    call("other", &address, json!({})).fails(&["no query or action \"other\""]);
    assert_eq!(server.paths().len(), 3);
}
