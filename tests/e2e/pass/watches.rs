//! Watches that break, lie or outlive their rights, and kinds that come and go.

use super::*;

#[test]
fn deletions_missed_by_a_watch_are_found_by_the_next_list() {
    let t = ProbeRig::start();
    let level = json!({ "metrics": [{ "name": "probe_level", "label": "x", "value": 1 }] });
    t.run("a", with(applying(&[map("c")]), level.clone()));
    t.run("b", level);
    assert_eq!(t.host.metrics().sum("probe_level", &[]), 2.0);

    let ours = Match::watch()
        .when(|request| request.uri.contains("/configmaps") || request.uri.contains("/probes"));
    let stall = t.proxy.on(ours.clone(), Fault::Hold);
    t.delete("ConfigMap", "c");
    t.delete("Probe", "b");
    stall.wait_hits(3);
    t.proxy.expire_watches(ours);
    t.wait("ConfigMap", "c");
    wait_for("the parent to be forgotten", || t.host.metrics().sum("probe_level", &[]) == 1.0);
}

#[test]
fn throttled_refused_and_silent_requests_are_survived() {
    let t = ProbeRig::on(
        Rig::shared(),
        &["--watch-timeout", "2", "--request-timeout", "3"],
        |_| {},
        &[],
    );
    t.want("a", &[map("c")]);
    let maps = || Match::watch().path("/configmaps");
    let repaired = || {
        t.patch("ConfigMap", "c", json!({ "data": { "k": "edited" } }));
        t.wait_until("ConfigMap", "c", |map| map["data"]["k"] == "v");
    };
    let throttle = t.proxy.on(maps(), Fault::Throttle(1));
    t.host.wait_log("cannot watch ConfigMap (v1) (HTTP 429)");
    throttle.lift();
    let refusal = t.proxy.on(maps(), Fault::Status(403));
    t.host.wait_log("cannot watch ConfigMap (v1) (HTTP 403): the fault proxy answered 403");
    refusal.lift();
    repaired();

    // The event never comes, and the stream never ends.
    t.host.settle();
    let open = t.proxy.requests(maps()).len();
    wait_for("a fresh watch", || t.proxy.requests(maps()).len() > open);
    t.proxy.on(maps(), Fault::Hold);
    repaired();
    t.proxy.heal();

    t.proxy.on(Match::write().path("/configmaps/").times(1), Fault::Hold);
    repaired();
    t.wait_event("Probe", "a", "did not answer");
}

#[test]
fn a_watch_does_not_outlive_the_modules_rights() {
    let t = ProbeRig::on(Rig::shared(), &["--watch-timeout", "2"], |_| {}, &[]);
    t.create(map("input"));
    let read = json!({ "get": core("ConfigMap", "input"), "pick": "/data/k" });
    t.run("a", json!({ "reads": { "k": read }, "logs": [{ "$": "/reads/k" }] }));
    t.list("RoleBinding").iter().for_each(|binding| t.delete("RoleBinding", name_of(binding)));
    let module = t.wait_condition("PolicyModule", &t.name("probe"), "Ready", "False");
    assert!(text(&condition(&module, "Ready")["message"]).contains("HTTP 403"), "{module}");

    let mark = t.mark();
    t.patch("ConfigMap", "input", json!({ "data": { "k": "after-revocation" } }));
    let lists =
        || t.proxy.requests(Match::read().path(&format!("{}/configmaps", t.namespace()))).len();
    let before = lists();
    wait_for("the host to try again", || lists() > before);
    assert!(!t.host.log().contains("after-revocation"));
    assert_eq!(t.writes(mark), NONE);

    t.swap(|_| {}, &[]);
    t.wait_until("Probe", "a", |probe| probe["status"]["reads"]["k"] == "after-revocation");
}

#[test]
fn a_kind_may_come_go_and_change_scope_beside_a_broken_api_group() {
    let bare = Rig::bare();
    let spec = json!({
        "group": "broken.example.com", "version": "v1", "groupPriorityMinimum": 1,
        "versionPriority": 1, "service": { "namespace": "test", "name": "missing" },
    });
    let name = "v1.broken.example.com";
    bare.create(object("apiregistration.k8s.io/v1", "APIService", name, json!({ "spec": spec })));
    bare.wait_condition("APIService", name, "Available", "False");
    let t = ProbeRig::on(bare, &[], |_| {}, &[]);
    let says = |words: &str| {
        t.wait_until("PolicyModule", "probe", |module| {
            let ready = condition(module, "Ready");
            ready["status"] == "True" && text(&ready["message"]).contains(words)
        })
    };
    let reads = |answer: Value| {
        t.wait_until("Probe", "a", |probe| probe["status"]["reads"]["all"] == answer)
    };
    let mut script = applying(&[object("test.example.com/v1", "Widget", "w", json!({})), map("c")]);
    script["reads"]["all"]["list"] =
        json!({ "apiVersion": "test.example.com/v1", "kind": "Widget" });
    t.run("a", script);
    assert!(t.has("ConfigMap", "c"));
    says("Widget (test.example.com/v1) is not installed");

    t.install_kind("test.example.com", "Widget");
    reads(json!(["w"]));
    let name = "widgets.test.example.com";
    let spec = t.get("CustomResourceDefinition", name)["spec"].take();
    t.delete("CustomResourceDefinition", name);
    t.wait_gone("CustomResourceDefinition", name);
    reads(json!({ "error": "notInstalled" }));

    let rest = json!({ "spec": with(spec, json!({ "scope": "Cluster" })) });
    t.create(object("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, rest));
    says("is cluster-scoped here, and the module needs it namespaced");
    t.wait_no_failures();
    t.assert_quiet("a");
}

#[test]
fn unrelated_objects_never_reach_the_host_and_lists_are_paged() {
    let t = ProbeRig::with(|manifest| manifest["reads"] = json!([]));
    let big = config_map("", json!({ "k": "x".repeat(50_000) }));
    for n in 0..20 {
        t.create(with(big.clone(), json!({ "metadata": { "name": format!("unrelated-{n}") } })));
    }
    let reads = json!({ "mine": { "children": core("ConfigMap", "") } });
    let parent =
        t.run("a", json!({ "plan": [{ "apply": map("c-{i}"), "repeat": 260 }], "reads": reads }));
    assert_eq!(parent["status"]["reads"]["mine"].as_array().unwrap().len(), 260);
    t.assert_quiet_over_restart("a");

    let collection = format!("/namespaces/{}/configmaps?", t.namespace());
    let requests =
        t.proxy.requests(Match::any().when(move |request| request.uri.contains(&collection)));
    for request in &requests {
        let only_ours = request.uri.contains("labelSelector=kubegraft.dev%2Fmodule%3D");
        let only_metadata = request.headers["accept"].to_str().unwrap().contains("Metadata");
        assert!(only_ours || (only_metadata && !request.is_watch()), "{request:?}");
        assert!(request.is_watch() || request.uri.contains("limit="), "{request:?}");
    }
    assert!(requests.iter().any(|request| request.uri.contains("continue=e")));
}

#[test]
fn an_edit_during_an_outage_is_served_though_the_candidate_stays_cut_off() {
    let t = ProbeRig::start();
    t.want("a", &[map("c")]);
    let says = |words: &str| {
        t.wait_until("PolicyModule", &t.name("probe"), |module| {
            text(&condition(module, "Ready")["message"]).contains(words)
        })
    };
    // A `load` that no host answers leaves the rights granted, and does not wait for the soak.
    let staged = ["--yes", "--step", "nobody", "--step", "1%", "--soak", "3600", "--timeout", "1"];
    t.host.stop();
    t.load_file("probe", &t.probe_variant(extended), &staged).fails(&["The new rights stay"]);
    t.host.start();
    says("step 1 of 2: 0 of 1 parent");

    let cut_off = |path: &str| {
        let outage = t.proxy.on(Match::any().path(path), Fault::Status(500));
        t.proxy.cut_watches(Match::watch().path(path));
        outage
    };
    let _lasting = cut_off("/networkpolicies");
    says("NetworkPolicy");
    let brief = cut_off("/secrets");
    says("Secret");
    t.set_probe("a", applying(&[map("d")]));
    brief.wait_hits(brief.hits() + 2);
    brief.lift();
    t.wait("ConfigMap", "d");
}
