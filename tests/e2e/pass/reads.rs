//! What a pass can read, and which parents a change wakes.

use super::*;

#[test]
fn a_change_wakes_exactly_the_parents_that_read_it() {
    let t = ProbeRig::start();
    let readers = [
        ("by-name", json!({ "get": core("ConfigMap", "input"), "pick": "/data/k" })),
        ("by-label", json!({ "list": core("ConfigMap", ""), "selector": "tier in (a,b)" })),
        ("bystander", json!({ "get": core("ConfigMap", "other") })),
    ];
    for (name, read) in &readers {
        t.run(name, json!({ "reads": { "answer": read }, "logs": [format!("ran {name}.")] }));
    }
    let passes = |name| t.host.log().matches(&format!("ran {name}.")).count();
    let sees = |name, answer: Value| {
        t.wait_until("Probe", name, |probe| probe["status"]["reads"]["answer"] == answer);
        t.host.settle();
    };
    let label = |labels| t.patch("ConfigMap", "input", json!({ "metadata": { "labels": labels } }));
    sees("by-name", json!("absent"));
    let (by_label, bystander) = (passes("by-label"), passes("bystander"));

    t.create(map("input"));
    sees("by-name", json!("v"));
    assert_eq!(passes("by-label"), by_label);
    label(json!({ "tier": "a" }));
    sees("by-label", json!(["input"]));
    label(json!({ "tier": "c" }));
    sees("by-label", json!([]));
    // The manifest's selector leaves these out.
    label(json!({ "hidden": "yes" }));
    sees("by-name", json!("absent"));
    label(json!({ "hidden": null, "tier": "b" }));
    sees("by-label", json!(["input"]));
    t.delete("ConfigMap", "input");
    sees("by-name", json!("absent"));
    sees("by-label", json!([]));
    assert_eq!(passes("bystander"), bystander);
}

#[test]
fn absent_not_installed_out_of_scope_and_unavailable_are_four_answers() {
    let t = ProbeRig::start();
    t.create(object("v1", "Secret", "s", json!({})));
    t.proxy.on(Match::read().path("/secrets/s"), Fault::Status(500));
    let widget = json!({ "apiVersion": "test.example.com/v1", "kind": "Widget", "name": "w" });
    let reads = json!({
        "absent": { "get": core("ConfigMap", "none") },
        "notInstalled": { "get": widget },
        "undeclared": { "get": core("Node", "node-1") },
        "elsewhere": { "get": with(core("ConfigMap", "c"), json!({ "namespace": "default" })) },
        "unavailable": { "get": core("Secret", "s") },
        "malformed": { "list": core("ConfigMap", ""), "selector": "a b" },
    });
    let error = |name| json!({ "error": name });
    let expected = json!({
        "absent": "absent", "notInstalled": error("notInstalled"), "undeclared": error("outOfScope"),
        "elsewhere": error("outOfScope"), "unavailable": error("unavailable"), "malformed": error("other"),
    });
    t.run("a", json!({ "reads": reads }));
    t.wait_until("Probe", "a", |probe| probe["status"]["reads"] == expected);
}

#[test]
fn metadata_and_on_demand_kinds_cache_no_content() {
    let t = ProbeRig::start();
    t.create(object("v1", "Secret", "s", json!({ "data": { "k": "b25l" } })));
    t.create(service("web", json!([{ "port": 80 }])));
    let reads = json!({
        "secret": { "get": core("Secret", "s"), "pick": "/data/k" },
        "secrets": { "list": core("Secret", ""), "pick": "/data" },
        "name": { "get": core("Service", "web") },
        "spec": { "get": core("Service", "web"), "pick": "/spec" },
    });
    let expected = |value| json!({ "secret": value, "secrets": ["lacking"], "name": "web", "spec": "lacking" });
    t.run("a", json!({ "reads": reads }));
    t.wait_until("Probe", "a", |probe| probe["status"]["reads"] == expected("b25l"));
    t.patch("Secret", "s", json!({ "data": { "k": "dHdv" } }));
    t.wait_until("Probe", "a", |probe| probe["status"]["reads"] == expected("dHdv"));

    let unlabelled =
        Match::watch().path("/secrets").when(|request| !request.uri.contains("labelSelector"));
    let watches = t.proxy.requests(unlabelled);
    assert!(!watches.is_empty());
    assert!(
        watches
            .iter()
            .all(|request| request.headers["accept"].to_str().unwrap().contains("Metadata"))
    );
}
