//! Targets that misbehave, drivers that do, and calls that are not granted.

use super::helpers::load;
use crate::rig::*;
use crate::support::server::Server;

#[test]
fn each_bad_target_gives_a_typed_error_and_a_warning_and_nothing_is_deleted() {
    let (t, server) = (Rig::shared(), Server::start());
    let host = t.host();
    load(&t, &[]).ok();
    t.run_probe("a", json!({ "plan": [{ "apply": config_map("data", json!({})) }] }));

    let queries = json!({
        "hang": server.query("hasty", "/hang"),
        "reset": server.query("ask", "/reset"),
        "flood": server.query("ask", "/flood"),
        "garbage": server.query("ask", "/garbage"),
        "sound": server.query("ask", "/sound"),
    });
    let answers = t.run_probe("a", json!({ "queries": queries }))["status"]["queries"].take();
    let errors = ["hang", "reset", "flood", "garbage"].map(|name| answers[name]["error"].clone());
    assert_eq!(errors, ["timedOut", "unreachable", "failed", "failed"], "{answers:#}");
    assert_eq!(answers["sound"], "/sound");
    let warning = t.wait_event("Probe", "a", "no answer within 1 s");
    assert_eq!((&warning["type"], &warning["reason"]), (&json!("Warning"), &json!("QueryFailed")));
    t.get("ConfigMap", "data");
    let timeouts = [("call", "hasty"), ("result", "TimedOut")];
    assert!(host.metrics().sum("kubegraft_calls_total", &timeouts) >= 1.0);
    assert!(host.metrics().sum("kubegraft_call_time_seconds_sum", &[("call", "hasty")]) >= 1.0);

    t.run_probe("a", json!({ "queries": { "sound": server.query("ask", "/sound") } }));
    t.wait_gone("ConfigMap", "data");
}

#[test]
fn a_hundred_targets_that_hang_delay_no_other_parent() {
    let (t, server) = (Rig::shared(), Server::start());
    let _host = t.host();
    load(&t, &[]).ok();
    for number in 0..100 {
        let script = json!({ "queries": { "one": server.query("ask", "/hang") } });
        t.set_probe(&format!("hangs-{number}"), script);
    }
    wait_for("all hundred to hang at once", || server.paths().len() == 100);

    let script = json!({ "queries": { "one": server.query("ask", "/sound") } });
    assert_eq!(t.run_probe("sound", script)["status"]["queries"]["one"], "/sound");
    let served = t.list("Probe").into_iter().filter(|probe| !probe["status"].is_null());
    assert_eq!(names(&served.collect::<Vec<_>>()), ["sound"]);
}

#[test]
fn a_driver_that_panics_or_loops_fails_only_its_call() {
    let (t, server) = (Rig::shared(), Server::start());
    let _host = t.host();
    load(&t, &[]).ok();
    let misbehaving = |how| {
        let mut query = server.query("ask", "/never");
        query["with"]["misbehave"] = json!(how);
        query
    };
    let queries = json!({
        "panic": misbehaving("panic"),
        "loop": misbehaving("loop"),
        "sound": server.query("ask", "/sound"),
    });
    let answers = t.run_probe("a", json!({ "queries": queries }))["status"]["queries"].take();
    assert!(answers["panic"]["message"].as_str().unwrap().contains("misbehave.rs"), "{answers:#}");
    assert_eq!(
        (&answers["loop"]["error"], &answers["sound"]),
        (&json!("failed"), &json!("/sound"))
    );
    t.wait_event("Probe", "a", "DriverTrapped");
    assert!(!server.paths().contains(&"/never".into()));
}

#[test]
fn an_undeclared_call_or_host_is_refused_by_name_until_the_host_is_allowed() {
    let (t, server) = (Rig::shared(), Server::start());
    let _host = t.host();
    load(&t, &[]).ok();
    let mut by_name = server.query("ask", "/by-name");
    by_name["targets"][0] = server.url().replace("127.0.0.1", "localhost").into();
    let script = json!({ "queries": { "call": server.query("other", "/"), "host": by_name } });
    let answers = t.run_probe("a", script)["status"]["queries"].take();
    for (name, cause) in
        [("call", "other is not in the manifest"), ("host", "--allow-host localhost")]
    {
        assert_eq!(answers[name]["error"], "refused");
        assert!(answers[name]["message"].as_str().unwrap().contains(cause), "{answers:#}");
    }
    t.wait_event("Probe", "a", "QueryRefused");
    assert_eq!(server.paths(), [""; 0]);

    t.run_probe("a", json!({ "queries": { "host": by_name } }));
    // The parent may still be listed as failing when this returns.
    _ = load(&t, &["--allow-host", "localhost"]);
    t.wait_until("Probe", "a", |probe| probe["status"]["queries"]["host"] == "/by-name");
}
