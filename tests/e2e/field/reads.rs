//! What a pass can read, and which parents a change wakes.

use super::*;

#[test]
fn a_change_wakes_exactly_the_parents_that_read_it() {
    let f = Field::start();
    let readers = [
        ("by-name", json!({ "get": core("ConfigMap", "input"), "pick": "/data/k" })),
        ("by-label", json!({ "list": core("ConfigMap", ""), "selector": "tier in (a,b)" })),
        ("bystander", json!({ "get": core("ConfigMap", "other") })),
    ];
    for (name, read) in &readers {
        f.run(name, json!({ "reads": { "it": read }, "logs": [format!("ran {name}.")] }));
    }
    let passes = |name| f.host.log().matches(&format!("ran {name}.")).count();
    let sees = |name, answer: Value| {
        f.wait_until("Probe", name, |it| it["status"]["reads"]["it"] == answer);
        f.host.settle();
    };
    let label = |labels| f.patch("ConfigMap", "input", json!({ "metadata": { "labels": labels } }));
    sees("by-name", json!("absent"));
    let (by_label, bystander) = (passes("by-label"), passes("bystander"));

    f.create(map("input"));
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
    f.delete("ConfigMap", "input");
    sees("by-name", json!("absent"));
    sees("by-label", json!([]));
    assert_eq!(passes("bystander"), bystander);
}

#[test]
fn absent_not_installed_out_of_scope_and_unavailable_are_four_answers() {
    let f = Field::start();
    f.create(object("v1", "Secret", "s", json!({})));
    f.proxy.on(Match::read().path("/secrets/s"), Fault::Status(500));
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
    f.run("a", json!({ "reads": reads }));
    f.wait_until("Probe", "a", |it| it["status"]["reads"] == expected);
}

#[test]
fn metadata_and_on_demand_kinds_cache_no_content() {
    let f = Field::start();
    f.create(object("v1", "Secret", "s", json!({ "data": { "k": "b25l" } })));
    f.create(service("web", json!([{ "port": 80 }])));
    let reads = json!({
        "secret": { "get": core("Secret", "s"), "pick": "/data/k" },
        "secrets": { "list": core("Secret", ""), "pick": "/data" },
        "name": { "get": core("Service", "web") },
        "spec": { "get": core("Service", "web"), "pick": "/spec" },
    });
    let expected = |value| json!({ "secret": value, "secrets": ["lacking"], "name": "web", "spec": "lacking" });
    f.run("a", json!({ "reads": reads }));
    f.wait_until("Probe", "a", |it| it["status"]["reads"] == expected("b25l"));
    f.patch("Secret", "s", json!({ "data": { "k": "dHdv" } }));
    f.wait_until("Probe", "a", |it| it["status"]["reads"] == expected("dHdv"));

    let unlabelled = Match::watch().path("/secrets").when(|it| !it.uri.contains("labelSelector"));
    let watches = f.proxy.requests(unlabelled);
    assert!(!watches.is_empty());
    assert!(watches.iter().all(|it| it.headers["accept"].to_str().unwrap().contains("Metadata")));
}

#[test]
fn a_plan_touches_another_writers_object_only_if_the_pass_read_it() {
    let f = Field::start();
    f.create(map("theirs"));
    let (target, delete) =
        (core("ConfigMap", "theirs"), json!([{ "delete": core("ConfigMap", "theirs") }]));
    f.run("a", json!({ "plan": delete }));
    assert!(f.has("ConfigMap", "theirs"));
    f.run("a", json!({ "plan": delete, "reads": { "it": { "get": target } } }));
    f.wait_gone("ConfigMap", "theirs");
}
