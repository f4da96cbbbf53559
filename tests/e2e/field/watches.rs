//! Watches that break, lie or outlive their rights, and kinds that come and go.

use super::*;

#[test]
fn case_25_deletions_missed_by_a_watch_are_found_by_the_next_list() {
    let f = Field::start();
    let level = json!({ "metrics": [{ "name": "probe_level", "label": "x", "value": 1 }] });
    f.run("a", with(applying(&[map("c")]), level.clone()));
    f.run("b", level);
    assert_eq!(f.host.metrics().sum("probe_level", &[]), 2.0);

    let ours =
        Match::watch().when(|it| it.uri.contains("/configmaps") || it.uri.contains("/probes"));
    let stall = f.proxy.on(ours.clone(), Fault::Hold);
    f.delete("ConfigMap", "c");
    f.delete("Probe", "b");
    stall.wait_hits(3);
    f.proxy.expire_watches(ours);
    f.wait("ConfigMap", "c");
    wait_for("the parent to be forgotten", || f.host.metrics().sum("probe_level", &[]) == 1.0);
}

#[test]
fn case_26_throttled_refused_and_silent_requests_are_survived() {
    let f =
        Field::on(Rig::shared(), &["--watch-timeout", "2", "--request-timeout", "3"], |_| {}, &[]);
    f.want("a", &[map("c")]);
    let maps = || Match::watch().path("/configmaps");
    let repaired = || {
        f.patch("ConfigMap", "c", json!({ "data": { "k": "edited" } }));
        f.wait_until("ConfigMap", "c", |it| it["data"]["k"] == "v");
    };
    let throttle = f.proxy.on(maps(), Fault::Throttle(1));
    f.host.wait_log("cannot watch ConfigMap (v1) (HTTP 429)");
    throttle.lift();
    let refusal = f.proxy.on(maps(), Fault::Status(403));
    f.host.wait_log("cannot watch ConfigMap (v1) (HTTP 403): the fault proxy answered 403");
    refusal.lift();
    repaired();

    // The event never comes, and the stream never ends.
    f.host.settle();
    let open = f.proxy.requests(maps()).len();
    wait_for("a fresh watch", || f.proxy.requests(maps()).len() > open);
    f.proxy.on(maps(), Fault::Hold);
    repaired();
    f.proxy.heal();

    f.proxy.on(Match::write().path("/configmaps/").times(1), Fault::Hold);
    repaired();
    f.wait_event("Probe", "a", "did not answer");
}

#[test]
fn a_watch_does_not_outlive_the_modules_rights() {
    let f = Field::on(Rig::shared(), &["--watch-timeout", "2"], |_| {}, &[]);
    f.create(map("input"));
    let read = json!({ "get": core("ConfigMap", "input"), "pick": "/data/k" });
    f.run("a", json!({ "reads": { "k": read }, "logs": [{ "$": "/reads/k" }] }));
    f.list("RoleBinding").iter().for_each(|it| f.delete("RoleBinding", name_of(it)));
    let module = f.wait_condition("PolicyModule", &f.name("probe"), "Ready", "False");
    assert!(text(&condition(&module, "Ready")["message"]).contains("HTTP 403"), "{module}");

    let mark = f.mark();
    f.patch("ConfigMap", "input", json!({ "data": { "k": "after-revocation" } }));
    let lists =
        || f.proxy.requests(Match::read().path(&format!("{}/configmaps", f.namespace()))).len();
    let before = lists();
    wait_for("the host to try again", || lists() > before);
    assert!(!f.host.log().contains("after-revocation"));
    assert_eq!(f.writes(mark), NONE);

    f.swap(|_| {}, &[]);
    f.wait_until("Probe", "a", |it| it["status"]["reads"]["k"] == "after-revocation");
}

#[test]
fn case_27_a_kind_may_come_go_and_change_scope_beside_a_broken_api_group() {
    let t = Rig::bare();
    let spec = json!({
        "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1,
        "versionPriority": 1, "service": { "namespace": "test", "name": "missing" },
    });
    let name = "v1.broken.example.com";
    t.create(object("apiregistration.k8s.io/v1", "APIService", name, json!({ "spec": spec })));
    t.wait_condition("APIService", name, "Available", "False");
    let f = Field::on(t, &[], |_| {}, &[]);
    let says = |words: &str| {
        f.wait_until("PolicyModule", "probe", |it| {
            let ready = condition(it, "Ready");
            ready["status"] == "True" && text(&ready["message"]).contains(words)
        })
    };
    let reads =
        |answer: Value| f.wait_until("Probe", "a", |it| it["status"]["reads"]["all"] == answer);
    let mut script = applying(&[object("test.example.com/v1", "Widget", "w", json!({})), map("c")]);
    script["reads"]["all"]["list"] =
        json!({ "apiVersion": "test.example.com/v1", "kind": "Widget" });
    f.run("a", script);
    assert!(f.has("ConfigMap", "c"));
    says("Widget (test.example.com/v1) is not installed");

    f.install_kind("test.example.com", "Widget");
    reads(json!(["w"]));
    let name = "widgets.test.example.com";
    let spec = f.get("CustomResourceDefinition", name)["spec"].take();
    f.delete("CustomResourceDefinition", name);
    f.wait_gone("CustomResourceDefinition", name);
    reads(json!({ "error": "notInstalled" }));

    let rest = json!({ "spec": with(spec, json!({ "scope": "Cluster" })) });
    f.create(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, rest));
    says("is cluster-scoped here, and the module needs it namespaced");
    f.wait_no_failures();
    f.assert_quiet("a");
}

#[test]
fn case_29_unrelated_objects_never_reach_the_host_and_lists_are_paged() {
    let f = Field::with(|manifest| manifest["reads"] = json!([]));
    let big = config_map("", json!({ "k": "x".repeat(50_000) }));
    for n in 0..20 {
        f.create(with(big.clone(), json!({ "metadata": { "name": format!("unrelated-{n}") } })));
    }
    let reads = json!({ "mine": { "children": core("ConfigMap", "") } });
    let parent =
        f.run("a", json!({ "plan": [{ "apply": map("c-{i}"), "repeat": 260 }], "reads": reads }));
    assert_eq!(parent["status"]["reads"]["mine"].as_array().unwrap().len(), 260);
    f.assert_quiet_over_restart("a");

    let collection = format!("/namespaces/{}/configmaps?", f.namespace());
    let requests = f.proxy.requests(Match::any().when(move |it| it.uri.contains(&collection)));
    for request in &requests {
        let only_ours = request.uri.contains("labelSelector=kubegraft.dev%2Fmodule%3D");
        let only_metadata = request.headers["accept"].to_str().unwrap().contains("Metadata");
        assert!(only_ours || (only_metadata && !request.is_watch()), "{request:?}");
        assert!(request.is_watch() || request.uri.contains("limit="), "{request:?}");
    }
    assert!(requests.iter().any(|request| request.uri.contains("continue=e")));
}

#[test]
fn an_edit_during_an_outage_is_served_though_the_revision_on_trial_stays_cut_off() {
    let f = Field::start();
    f.want("a", &[map("c")]);
    let says = |words: &str| {
        f.wait_until("PolicyModule", &f.name("probe"), |module| {
            text(&condition(module, "Ready")["message"]).contains(words)
        })
    };
    // A `load` that is refused its steps grants the rights, and does not wait for the soak.
    let staged = ["--yes", "--step", "nobody", "--soak", "3600"];
    f.load_file("probe", &f.probe_variant(extended), &staged).fails(&["no step"]);
    let steps = json!([{ "selector": "nobody" }, { "percent": 1 }]);
    f.patch("PolicyModule", &f.name("probe"), json!({ "spec": { "rollout": { "steps": steps } } }));
    says("step 1 of 2: 0 of 1 parent");

    let cut_off = |path: &str| {
        let outage = f.proxy.on(Match::any().path(path), Fault::Status(500));
        f.proxy.cut_watches(Match::watch().path(path));
        outage
    };
    let _lasting = cut_off("/networkpolicies");
    says("NetworkPolicy");
    let brief = cut_off("/secrets");
    says("Secret");
    f.set_probe("a", applying(&[map("d")]));
    brief.wait_hits(brief.hits() + 2);
    brief.lift();
    f.wait("ConfigMap", "d");
}
